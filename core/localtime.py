"""Local time and the kind of day, from an event's own offset, else its coordinates, else a default zone."""

from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import tzfpy
from numpy.typing import NDArray

from wayfold.core.calendars import calendar_of, region_of
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK

HOUR_S = 3600
DAY_S = 86_400
WEEK_HOURS = 168
EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday, and Monday is 0
SATURDAY = 5
DAY_STARTS_S = 4 * HOUR_S  # at the dead of night, so that a night out belongs to the day before

WORKDAY, SHORT_BREAK, LONG_HOLIDAY = range(3)
LONG_HOLIDAY_DAYS = 3
RECALLED_DAYS, KNOWN_DAYS = 16, 32  # before a day, and in all

_CELLS_PER_DEGREE = 100
_CELLS_PER_ROW = 360 * _CELLS_PER_DEGREE + 1
_NO_CELL = -1
_OFFSET_STEP_S = 900  # zones change their offset on a quarter of an hour
_EPOCH_DATE = date(1970, 1, 1)
_Integers = NDArray[np.int64]


# Of the known days around a local one: see `core.user_calendar`.
CALENDAR = np.dtype([("days_off", "<u4"), ("change_s", "<i8"), ("before_min", "<i2"), ("after_min", "<i2")])
_DAY = np.dtype([("type", "u1"), ("calendar", CALENDAR)])


class LocalTimes(NamedTuple):
    time_s: NDArray[np.int64]
    offset_min: NDArray[np.int16]
    day_type: NDArray[np.uint8]
    calendar: NDArray[np.void]
    zone: list[str]


def localise(
    time_s: NDArray[np.int64],
    offset_min: NDArray[np.int16],
    lat: NDArray[np.float64],
    lon: NDArray[np.float64],
    default_zone: str,
    regions: tuple[str, ...] = (),
) -> LocalTimes:
    """Resolve `NO_OFFSET` and `WALL_CLOCK` in screened events. Missing coordinates are NaN."""
    cells = np.rint((lat + 90) * _CELLS_PER_DEGREE) * _CELLS_PER_ROW + np.rint(
        (lon + 180) * _CELLS_PER_DEGREE
    )
    cells[np.isnan(cells)] = _NO_CELL
    distinct, cell_of_row = np.unique(cells.astype(np.int64), return_inverse=True)
    zone_of_cell = [zone or default_zone for zone in map(_zone_of_cell, distinct.tolist())]
    names = list(dict.fromkeys(zone_of_cell))
    zones = np.fromiter(map(names.index, zone_of_cell), np.int64, len(distinct))[cell_of_row]

    def looked_up(
        function: Callable[[str, int], Any], zones: _Integers, values: _Integers, dtype: Any
    ) -> Any:
        """A batch has few distinct zones and times, so each pair is looked up once."""
        pairs, pair_of_row = np.unique(values * len(names) + zones, return_inverse=True)
        found = [function(names[pair % len(names)], pair // len(names)) for pair in pairs.tolist()]
        return np.array(found, dtype)[pair_of_row]

    resolved = offset_min.copy()
    for marker, offset_of in ((NO_OFFSET, _offset_at_instant), (WALL_CLOCK, _offset_at_reading)):
        if len(rows := np.flatnonzero(offset_min == marker)):
            resolved[rows] = looked_up(offset_of, zones[rows], time_s[rows] // _OFFSET_STEP_S, np.int16)
    offset_s = resolved.astype(np.int64) * 60
    instants = np.where(offset_min == WALL_CLOCK, time_s - offset_s, time_s)
    days = looked_up(partial(_days_around, regions=regions), zones, (instants + offset_s) // DAY_S, _DAY)
    return LocalTimes(
        instants, resolved, days["type"], days["calendar"], np.array(names, object)[zones].tolist()
    )


def localise_ends(
    end_s: _Integers,
    offset_min: NDArray[np.int16],
    lat: NDArray[np.float64],
    lon: NDArray[np.float64],
    default_zone: str,
    starts: LocalTimes,
) -> _Integers:
    """The instants at which stays end, none before its start. Other events keep their 0."""
    instants = end_s.astype(np.int64)
    if len(stays := np.flatnonzero(end_s)):
        ends = localise(instants[stays], offset_min[stays], lat[stays], lon[stays], default_zone)
        instants[stays] = np.maximum(ends.time_s, starts.time_s[stays])
    return instants


def check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise WayfoldError(f"{zone!r} is not an IANA time zone such as Europe/Paris") from None


@lru_cache(maxsize=1 << 17)
def _zone_of_cell(cell: int) -> str:
    if cell == _NO_CELL:
        return ""
    row, column = divmod(cell, _CELLS_PER_ROW)
    return tzfpy.get_tz(column / _CELLS_PER_DEGREE - 180, row / _CELLS_PER_DEGREE - 90)


@lru_cache(maxsize=1 << 16)
def _offset_at_instant(zone: str, step: int) -> int:
    return _offset_min(datetime.fromtimestamp(step * _OFFSET_STEP_S, ZoneInfo(zone)))


@lru_cache(maxsize=1 << 16)
def _offset_at_reading(zone: str, step: int) -> int:
    return _offset_min(datetime.fromtimestamp(step * _OFFSET_STEP_S, UTC).replace(tzinfo=ZoneInfo(zone)))


def _offset_min(moment: datetime) -> int:
    return (moment.utcoffset() or timedelta()) // timedelta(minutes=1)


@lru_cache(maxsize=1 << 16)
def _is_day_off(zone: str, local_day: int, regions: tuple[str, ...]) -> bool:
    return not calendar_of(region_of(zone, regions)).is_working_day(_EPOCH_DATE + timedelta(days=local_day))


@lru_cache(maxsize=1 << 16)
def _days_around(zone: str, local_day: int, regions: tuple[str, ...]) -> tuple[int, tuple[int, ...]]:
    """A `_DAY`."""
    first = local_day - RECALLED_DAYS
    days_off = sum(_is_day_off(zone, first + bit, regions) << bit for bit in range(KNOWN_DAYS))
    return day_type(zone, local_day, regions), (days_off, *_clock_change(zone, first * DAY_S))


def _clock_change(zone: str, from_s: int) -> tuple[int, int, int]:
    """When the offset changes within the known days from that time, if it does; and from what to what."""
    steps = range(from_s // _OFFSET_STEP_S, (from_s + KNOWN_DAYS * DAY_S) // _OFFSET_STEP_S)
    before, after = _offset_at_instant(zone, steps[0]), _offset_at_instant(zone, steps[-1])
    if before == after:
        return 0, before, after
    change = bisect_left(steps, True, key=lambda step: _offset_at_instant(zone, step) == after)
    return steps[change] * _OFFSET_STEP_S, before, after


def day_type(zone: str, local_day: int, regions: tuple[str, ...] = ()) -> int:
    """`WORKDAY`, or by the length of the run of days off, `SHORT_BREAK` or `LONG_HOLIDAY`."""

    def days_off(step: int) -> int:
        count = 0
        while count < LONG_HOLIDAY_DAYS and _is_day_off(zone, local_day + step * count, regions):
            count += 1
        return count

    ahead = days_off(1)
    if ahead == 0:
        return WORKDAY
    return LONG_HOLIDAY if ahead + days_off(-1) - 1 >= LONG_HOLIDAY_DAYS else SHORT_BREAK
