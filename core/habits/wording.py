"""Windows as a person would say them."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from wayfold.core.habits.search import DAY_HOURS
from wayfold.core.habits.window import EVERY_DAY, WEEKDAYS, WEEKENDS, Window, habit_period
from wayfold.core.localtime import EPOCH_WEEKDAY, WEEK_HOURS
from wayfold.schemas.habits import HabitWindow

_DAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_NAMED_DAYS = {EVERY_DAY: "daily", WEEKDAYS: "weekdays", WEEKENDS: "weekends"}
_DAY_MIN = 60 * DAY_HOURS
_AROUND_MIN = 90
_MAX_LISTED_TIMES = 4
_ALWAYS_PERCENT = 75  # a window leaves out a tenth of a habit's visits


def describe(window: Window, kept_percent: int = 100) -> str:
    """
    >>> describe(Window(24, 8 * 60, 120, WEEKDAYS))
    'weekdays 08:00–10:00'
    >>> describe(Window(24, 1125, 60, EVERY_DAY), kept_percent=6)
    'on some days around 19:15 (1 in 17)'
    """
    words = _when(window)
    if kept_percent >= _ALWAYS_PERCENT:
        return words
    rate = _round_rate(kept_percent)
    if words.startswith("every"):
        return f"{words} (kept {rate.numerator} in {rate.denominator})"
    share = "most" if 2 * rate.numerator > rate.denominator else "some"
    return f"on {share} {words.replace('daily', 'days')} ({rate.numerator} in {rate.denominator})"


@cache
def _round_rate(percent: int) -> Fraction:
    return Fraction(percent, 100).limit_denominator(5) if percent > 20 else Fraction(1, round(100 / percent))


def _when(window: Window) -> str:
    period = window.period
    if period % DAY_HOURS == 0 and window.length_min < _DAY_MIN:
        return f"{_which_days(window)} {_time_of_day(window)}"
    if period % WEEK_HOURS == 0 and window.length_min < 7 * _DAY_MIN:
        start, end = window.start_min, window.start_min + window.length_min
        ends = (f"{_DAY_NAMES[_weekday(minute)]} {clock(minute)}" for minute in (start, end))
        return f"{_every(period)}, {' to '.join(ends)}"
    if DAY_HOURS % period == 0 and DAY_HOURS // period <= _MAX_LISTED_TIMES:
        starts = range(window.start_min, window.start_min + _DAY_MIN, 60 * period)
        return f"{_every(period)}, {_listed([_time_of_day(window._replace(start_min=at)) for at in starts])}"
    return f"{_every(period)}, give or take {window.length_min / 120:g} h"


def describe_all(windows: Sequence[Window], kept_percents: Sequence[int]) -> str:
    """
    >>> describe_all([Window(24, 17 * 60, 120, WEEKDAYS), Window(24, 450, 60, WEEKDAYS)], [90, 80])
    'weekdays around 08:00 and 17:00–19:00'
    """
    first = windows[0]
    is_alike = all(window.period == DAY_HOURS and window.days == first.days for window in windows)
    if len(windows) > 1 and is_alike and min(kept_percents) >= _ALWAYS_PERCENT:
        return f"{_which_days(min(windows))} {_listed([_time_of_day(window) for window in sorted(windows)])}"
    return "; ".join(map(describe, windows, kept_percents, strict=True))


def spell_window(window: Window) -> HabitWindow:
    on_the_clock = window.period % DAY_HOURS == 0 or DAY_HOURS % window.period == 0
    phase_min = window.start_min
    if habit_period(window) != window.period:
        phase_min += (_days(window)[0] - EPOCH_WEEKDAY) % 7 * _DAY_MIN
    return HabitWindow(
        days=[_DAY_NAMES[day] for day in _days(window)] or None,
        start=clock(window.start_min) if on_the_clock else None,
        end=clock(window.start_min + window.length_min) if on_the_clock else None,
        phase_hours=phase_min / 60,
        length_hours=window.length_min / 60,
    )


def _days(window: Window) -> list[int]:
    if window.period % WEEK_HOURS == 0:
        return [_weekday(window.start_min)]
    return [day for day in range(7) if window.days >> day & 1] if DAY_HOURS % window.period == 0 else []


def _which_days(window: Window) -> str:
    # "Around" names the window's middle, which may fall on the day after its opening.
    shift = (
        window.length_min <= _AROUND_MIN and window.start_min % _DAY_MIN + window.length_min // 2 >= _DAY_MIN
    )
    days = sorted((day + shift) % 7 for day in _days(window))
    names = [_DAY_NAMES[day] for day in days]
    if window.period == 2 * WEEK_HOURS:
        return f"every other {names[0]}"
    if window.period not in (DAY_HOURS, WEEK_HOURS):
        return _every(window.period) + (f" on {names[0]}" if names else "")
    if named := _NAMED_DAYS.get(sum(1 << day for day in days)):
        return named
    if len(days) >= WEEKDAYS.bit_count():
        return f"daily except {_listed([f'{name}s' for name in _DAY_NAMES if name not in names])}"
    return _listed([f"{name}s" for name in names])


def _every(period: int) -> str:
    unit_hours, unit = next(
        unit for unit in ((WEEK_HOURS, "week"), (DAY_HOURS, "day"), (1, "hour")) if period % unit[0] == 0
    )
    return f"every {unit}" if period == unit_hours else f"every {period // unit_hours} {unit}s"


def _time_of_day(window: Window) -> str:
    if window.length_min <= _AROUND_MIN:
        return f"around {clock(window.start_min + window.length_min // 2)}"
    return f"{clock(window.start_min)}–{clock(window.start_min + window.length_min)}"


def _weekday(minute: int) -> int:
    return (minute // _DAY_MIN + EPOCH_WEEKDAY) % 7


def clock(minute: int) -> str:
    return f"{minute // 60 % DAY_HOURS:02}:{minute % 60:02}"


def _listed(items: Sequence[str]) -> str:
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"
