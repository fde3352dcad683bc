"""The calendar around a user's newest event, and which of their places they leave alone on its days off."""

from typing import NamedTuple

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel, uint64
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, KNOWN_DAYS, RECALLED_DAYS, SATURDAY, WORKDAY

_RECENT_VISITS = 256
_VISITS_PER_EXCEPTION = 10  # an office that sees the odd Saturday is still for working days


class Calendar(NamedTuple):
    first_day: int
    days_off: int  # a bit for each local day from the first on
    change_s: int  # when the clocks change within those days, or 0
    before_min: int  # the offsets from UTC
    after_min: int


NO_CALENDAR = Calendar(0, 0, 0, 0, 0)


@lean_kernel
def note_calendar(header: Row, event: Row) -> None:
    """A tick has no position, so the user keeps the calendar of where they were last."""
    day = (event["time_s"] + 60 * int64(event["offset_min"])) // DAY_S
    if day > header["calendar_day"]:
        header["calendar_day"], header["days_off"] = day, event["days_off"]
        header["change_s"] = event["change_s"]
        header["before_min"], header["after_min"] = event["before_min"], event["after_min"]


@lean_kernel
def calendar_in(header: Row) -> Calendar:
    return Calendar(
        int64(header["calendar_day"]) - RECALLED_DAYS,
        int64(header["days_off"]),
        int64(header["change_s"]),
        int64(header["before_min"]),
        int64(header["after_min"]),
    )


@lean_kernel
def is_off(calendar: Calendar, day: int) -> bool:
    """Where the bits do not reach, Saturdays and Sundays are."""
    bit = day - calendar.first_day
    return bool(calendar.days_off >> bit & 1) if 0 <= bit < KNOWN_DAYS else not is_weekday(day)


@lean_kernel
def is_weekday(day: int) -> bool:
    return (day + EPOCH_WEEKDAY) % 7 < SATURDAY


@lean_kernel
def is_holiday(calendar: Calendar, day: int) -> bool:
    """A day off that the folds, which know only Saturday and Sunday, would take for a working day."""
    return is_off(calendar, day) and is_weekday(day)


@lean_kernel
def next_working_day(calendar: Calendar, day: int) -> int:
    while is_off(calendar, day):
        day += 1
    return day


@lean_kernel
def is_for_working_days(visits: Array, place: int) -> bool:
    """Whether the user has stayed away from it on every holiday of late, and on nearly every weekend."""
    count = exceptions = 0
    for index in range(max(len(visits) - _RECENT_VISITS, 0), len(visits)):
        visit = visits[uint64(index)]
        if visit["place"] == place:
            if visit["day_type"] != WORKDAY and is_weekday(local_s(visit) // DAY_S):
                return False
            count, exceptions = count + 1, exceptions + (visit["day_type"] != WORKDAY)
    return exceptions * _VISITS_PER_EXCEPTION <= count
