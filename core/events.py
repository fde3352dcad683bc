"""A batch of events as columns: what the engine takes in."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import count
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wayfold.core.screening import FAULTS, UNREADABLE, screen, with_reports
from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import Control, Event
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, iso_time, parse_time

FIX, CHECK_IN, ERASE, EXPIRE, FLUSH, TICK, EDIT = range(7)
_CONTROL_KINDS = {"erase": ERASE, "expire": EXPIRE, "flush": FLUSH, "tick": TICK}  # any other is an edit
_MIDNIGHT = "1970-01-01T00:00:00"
_LOWEST, _HIGHEST = (
    np.frombuffer(each, np.uint8) for each in (b"1000-00-00 00:00:00", b"2999-19-39T29:59:59")
)


class Rejection(NamedTuple):
    position: int
    reason: Reason
    detail: str


class Events(NamedTuple):
    """Screened events and control records, in log order. Missing text is empty, and missing numbers NaN."""

    position: NDArray[np.int64]  # the caller's number for each, which outputs and rejections quote
    kind: NDArray[np.uint8]
    user_id: list[str]
    time_s: NDArray[np.int64]  # for `EXPIRE`, the time since which the user must have been idle
    offset_min: NDArray[np.int16]  # or a marker from `schemas.times`
    lat: NDArray[np.float64]
    lon: NDArray[np.float64]
    accuracy_m: NDArray[np.float64]
    place_id: list[str]
    category: list[str]
    device_id: list[str]
    ingested_s: NDArray[np.int64]
    end_s: NDArray[np.int64]  # a stay's end, or 0; a local reading if `time_s` is one
    reported_s: NDArray[np.int64]  # later than `time_s`, or 0
    stale: NDArray[np.bool_]
    edits: Mapping[int, Control] = {}  # the control record of each `EDIT`, by position

    def take(self, rows: NDArray[np.intp]) -> Events:
        listed = rows.tolist()
        columns: list[Any] = [
            [column[row] for row in listed] if isinstance(column, list) else column[rows]
            for column in self[:-1]
        ]
        return Events._make([*columns, self.edits])


def to_events(
    records: Sequence[Event | Control], positions: Sequence[int], ingested_s: Sequence[int], zone: str = "UTC"
) -> tuple[Events, list[Rejection]]:
    """Turn decoded records into columns, leaving out those with a value that cannot be right.

    `zone` is that of events with neither an offset nor coordinates.
    """
    events: Any = records
    controls = {row: each for row, each in enumerate(records) if isinstance(each, Control)}
    if controls:
        events = [Event(each.user_id, 0) if isinstance(each, Control) else each for each in records]
    place_ids = _texts([event.place_id for event in events])
    kinds = np.where(np.fromiter(map(bool, place_ids), np.bool_, len(events)), CHECK_IN, FIX).astype(np.uint8)
    time_s, offset_min, rejections = _times([event.time for event in events], positions)
    for row, control in controls.items():
        kinds[row], time_s[row] = (
            _CONTROL_KINDS.get(control.control, EDIT),
            control.idle_since_s or control.time_s,
        )
    edits = {positions[row]: control for row, control in controls.items() if kinds[row] == EDIT}
    ingested = np.array(ingested_s, np.int64)
    reported_s = _later_times([event.reported_time for event in events], offset_min)
    if reported_s.any():
        time_s, reported_s = with_reports(time_s, reported_s * (offset_min != WALL_CLOCK), ingested)
    columns = Events(
        position=np.array(positions, np.int64),
        kind=kinds,
        user_id=[str(event.user_id) for event in events],
        time_s=time_s,
        offset_min=offset_min,
        lat=_numbers([event.lat for event in events]),
        lon=_numbers([event.lon for event in events]),
        accuracy_m=_numbers([event.accuracy_m for event in events]),
        place_id=place_ids,
        category=[event.category or "" for event in events],
        device_id=_texts([event.device_id for event in events]),
        ingested_s=ingested,
        end_s=_later_times([event.end_time for event in events], offset_min),
        reported_s=reported_s,
        stale=np.array([event.stale for event in events], np.bool_),
        edits=edits,
    )
    return _without_faults(columns, rejections, zone)


def _times(
    values: list[object], positions: Sequence[int]
) -> tuple[NDArray[np.int64], NDArray[np.int16], list[Rejection]]:
    with suppress(TypeError, ValueError):
        return *_iso_times(values), []
    times, rejections = [], []
    for position, value in zip(positions, values, strict=True):
        try:
            times.append(parse_time(value))
        except RejectionError as error:
            times.append((0, NO_OFFSET))
            rejections.append(Rejection(position, error.reason, error.detail))
    return (
        np.array([time_s for time_s, _ in times], np.int64),
        np.array([offset for _, offset in times], np.int16),
        rejections,
    )


def _iso_times(texts: list[Any]) -> tuple[NDArray[np.int64], NDArray[np.int16]]:
    """All at once, or an error. numpy reads up to the seconds, and the grammar each different ending."""
    endings = [text[len(_MIDNIGHT) :] for text in texts]
    readings = {ending: iso_time(_MIDNIGHT + ending) for ending in set(endings)}
    starts = np.array(texts, f"S{len(_MIDNIGHT)}")
    letters = starts.view(np.uint8).reshape(-1, len(_MIDNIGHT))
    if None in readings.values() or not ((letters >= _LOWEST) & (letters <= _HIGHEST)).all():
        raise ValueError
    indexes = np.fromiter(map(dict(zip(readings, count())).__getitem__, endings), np.intp, len(texts))
    shifts_s, offset_min = np.array(list(readings.values()), np.int64).reshape(-1, 2).T[:, indexes]
    return starts.astype("datetime64[s]").astype(np.int64) + shifts_s, offset_min.astype(np.int16)


def _later_times(values: list[object], offset_min: NDArray[np.int16]) -> NDArray[np.int64]:
    """0 where there is none. One that has a zone where `time` has none, or the reverse, is `UNREADABLE`."""
    times_s = np.zeros(len(values), np.int64)
    if values.count(None) < len(values):
        for row, value in enumerate(values):
            if value not in (None, ""):
                times_s[row] = UNREADABLE
                with suppress(RejectionError):
                    time_s, offset = parse_time(value)
                    if time_s > 0 and (offset == WALL_CLOCK) == (offset_min[row] == WALL_CLOCK):
                        times_s[row] = time_s
    return times_s


def _numbers(values: list[float | None]) -> NDArray[np.float64]:
    return np.array(
        [nan if value is None else value if value == value else inf for value in values], np.float64
    )


def _texts(values: list[str | int | None]) -> list[str]:
    return ["" if value is None else str(value) for value in values]


def _without_faults(events: Events, unreadable: list[Rejection], zone: str) -> tuple[Events, list[Rejection]]:
    faults = screen(
        events.time_s,
        events.offset_min,
        events.lat,
        events.lon,
        events.accuracy_m,
        events.kind == CHECK_IN,
        events.ingested_s,
        events.end_s,
        zone,
    )
    faults[events.kind > CHECK_IN] = 0
    if not faults.any():
        return events, []
    rejections = {
        position: Rejection(position, *fault)
        for position, index in zip(events.position.tolist(), faults.tolist(), strict=True)
        if (fault := FAULTS[index])
    }
    rejections.update((rejection.position, rejection) for rejection in unreadable)
    return events.take(np.flatnonzero(faults == 0)), list(rejections.values())
