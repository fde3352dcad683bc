"""Habits keep to the clock when it changes, as for daylight saving time.

Times are worked out as if the latest visit's clock ran on. These turn such readings into instants and back.
"""

from wayfold.core.jit.kernels import Row, lean_kernel
from wayfold.core.localtime import DAY_S
from wayfold.core.user_calendar import Calendar


@lean_kernel
def _shift_s(calendar: Calendar, visit: Row) -> int:
    """A visit with another offset was made in another zone, or brought its own."""
    is_before = visit["arrival_s"] < calendar.change_s and visit["offset_min"] == calendar.before_min
    return 60 * (calendar.after_min - calendar.before_min) if is_before else 0


@lean_kernel
def reading_of(calendar: Calendar, visit: Row, time_s: int) -> int:
    change_s = calendar.change_s
    return time_s if time_s < change_s else max(time_s + _shift_s(calendar, visit), change_s)


@lean_kernel
def instant_of(calendar: Calendar, visit: Row, reading_s: int) -> int:
    """Never before the time that `reading_of` was given."""
    change_s = calendar.change_s
    return reading_s if reading_s < change_s else max(reading_s - _shift_s(calendar, visit), change_s)


@lean_kernel
def days_before_s(calendar: Calendar, time_s: int, days: int) -> int:
    """How long before an instant the clock showed the same time, so many days earlier."""
    spans_change = time_s - days * DAY_S < calendar.change_s <= time_s
    return days * DAY_S - (60 * (calendar.after_min - calendar.before_min) if spans_change else 0)
