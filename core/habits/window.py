"""A habit's window: the part of each cycle, and for a daily one the weekdays, in which its visits arrive."""

from math import comb, exp, floor, sqrt
from typing import NamedTuple

import numpy as np

from wayfold.core.habits.evidence import Peak
from wayfold.core.habits.search import DAY_HOURS
from wayfold.core.habits.series import Series
from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS

EVERY_DAY, WEEKDAYS, WEEKENDS = 0b1111111, 0b0011111, 0b1100000  # Monday is the lowest bit
NO_DAYS = 0
LOYALTY = 5.0  # the evidence that it takes to overturn a known habit's days or period

_DAY_BITS = 2**24 - 1  # a mask that spares the remainder its handling of signs
_MIN_DAILY_DAYS = 5
_HALF_LIFE_VISITS = 32
_FADE = 0.5 ** (1 / _HALF_LIFE_VISITS)
_ROUNDS = 4
_NARROWEST_HOURS = 0.25
_HALF_LENGTH_WIDTHS = 1.645  # holds nine tenths of a bell
_MAX_SHARE_OF_PERIOD = 0.7
_HOLLOW_ERRORS = 2.0
_OFF_DAY_RATE = 0.1
# Monday, Wednesday and Friday; Tuesday and Thursday; Tuesday to Thursday; other working weeks.
_COMMON_DAYS = [0b0010101, 0b0001010, 0b0001110, 0b0111111, 0b0001111, 0b1001111, 0b0111110]

_DAY_COUNTS = np.array([days.bit_count() for days in range(EVERY_DAY + 1)])
_LOG_WEEK_RATE = np.log(_DAY_COUNTS + _OFF_DAY_RATE * (7 - _DAY_COUNTS))
_LOG_OFF_DAY_RATE = float(np.log(_OFF_DAY_RATE))


def _days_prior() -> Array:
    prior = np.array([0.1 / (6 * comb(7, count)) for count in _DAY_COUNTS])
    prior[[EVERY_DAY, WEEKDAYS, WEEKENDS]] = 0.55, 0.25, 0.04
    prior[_COMMON_DAYS] = 0.01
    return prior


_DAYS_LOG_PRIOR = np.log(_days_prior())


class Window(NamedTuple):
    """Occurrence `k` opens `start_min` minutes after local hour `k * period` since 1970."""

    period: int
    start_min: int
    length_min: int
    days: int  # on which a daily window opens; otherwise `EVERY_DAY`


@lean_kernel
def opening_s(window: Window, occurrence: int) -> int:
    return occurrence * window.period * HOUR_S + 60 * window.start_min


@lean_kernel
def is_due(window: Window, occurrence: int) -> bool:
    return bool((window.days >> ((occurrence + EPOCH_WEEKDAY & _DAY_BITS) % 7)) & 1)


@lean_kernel
def locate(window: Window, local_time_s: int) -> tuple[int, int]:
    """The occurrence whose middle is nearest, and how long after its opening the time is."""
    period_s = window.period * HOUR_S
    shifted_s = local_time_s - 60 * window.start_min - 30 * window.length_min + period_s // 2
    occurrence = floor((shifted_s + 0.5) * (1 / period_s))  # in a loop, far quicker than dividing
    return occurrence, local_time_s - opening_s(window, occurrence)


@lean_kernel
def holds(window: Window, local_time_s: int) -> bool:
    occurrence, after_s = locate(window, local_time_s)
    return 0 <= after_s <= 60 * window.length_min and is_due(window, occurrence)


@lean_kernel
def habit_period(window: Window) -> int:
    """The period to report: a time of day that is kept on four days or fewer repeats weekly."""
    return WEEK_HOURS if _DAY_COUNTS[window.days] < _MIN_DAILY_DAYS else window.period


@lean_kernel
def _offset(hour: float, period: int, centre: float) -> float:
    return hour - centre - period * floor((hour - centre) / period + 0.5)


@lean_kernel
def _refit(series: Series, period: int, centre: float, width: float, height: float) -> tuple[float, float]:
    """The mean and standard deviation of the visits, each by its age and its chance of being the bell's."""
    total = moment = spread = 1e-9
    for hour in series.hours:
        offset = _offset(hour, period, centre)
        bell = height * exp(-0.5 * (offset / width) ** 2) if abs(offset) < 5 * width else 0.0
        in_peak = bell / (1 + bell)
        total = _FADE * total + in_peak
        moment = _FADE * moment + in_peak * offset
        spread = _FADE * spread + in_peak * offset * offset
    return centre + moment / total, sqrt(max(spread / total - (moment / total) ** 2, _NARROWEST_HOURS**2))


@lean_kernel
def _fuller_side(series: Series, period: int, centre: float, width: float) -> int:
    """-1 or 1 if the bell is hollow, as when it spans the morning's arrival and the one after lunch."""
    early = middle = late = 0
    for hour in series.hours:
        widths = _offset(hour, period, centre) / width
        early += -1.5 <= widths < -0.5
        middle += -0.5 <= widths <= 0.5
        late += 0.5 < widths <= 1.5
    side, fuller = (1, late) if 4 * late > 5 * early else (-1, early)
    return side if fuller - middle > _HOLLOW_ERRORS * sqrt(fuller + middle) else 0


@lean_kernel
def fit_window(series: Series, peak: Peak, held_days: int) -> Window:
    """Refine the peak on exact times, and round it as a person would."""
    period, centre, width = peak.period, peak.centre_hours, peak.width_hours
    area = peak.height * width
    for step in range(2 * _ROUNDS):
        if step == _ROUNDS:
            side = _fuller_side(series, period, centre, width)
            if side == 0:
                break
            centre, width = centre + side * width, width / 3
        centre, width = _refit(series, period, centre, width, area / width)
    half_min = 60 * min(_HALF_LENGTH_WIDTHS * width, _MAX_SHARE_OF_PERIOD * period / 2)
    if half_min < 50:
        length_min = 60 if half_min < 35 else 90
        start_min = 15 * floor(4 * centre + 0.5) - length_min // 2
    else:
        start_min = 30 * floor((60 * centre - half_min) / 30 + 0.5)
        length_min = max(30 * floor((60 * centre + half_min) / 30 + 0.5) - start_min, 120)
    window = Window(period, start_min % (60 * period), length_min, EVERY_DAY)
    if DAY_HOURS % period != 0:
        return window
    # Twice a day is no 12-hour habit if it clearly skips weekends.
    daily = Window(DAY_HOURS, window.start_min, length_min, EVERY_DAY)
    daily = _on_its_days(series, daily, held_days if period == DAY_HOURS else EVERY_DAY)
    return daily if period == DAY_HOURS or daily.days != EVERY_DAY else window


@lean_kernel
def _on_its_days(series: Series, window: Window, held_days: int) -> Window:
    """The window on its likeliest set of weekdays."""
    hits = series.work
    for day in range(7):
        hits[day] = 0.0
    total, previous = 0.0, -1
    for hour in series.hours:
        occurrence, after_s = locate(window, int(hour * HOUR_S))
        if 0 <= after_s <= 60 * window.length_min and occurrence != previous:
            hits[(occurrence + EPOCH_WEEKDAY) % 7] += 1
            total, previous = total + 1, occurrence
    best_days, best_score, loyalty = 0, -np.inf, LOYALTY
    for day in range(7):  # days that were only ever a guess give way sooner
        loyalty = (
            LOYALTY / 2 if held_days != EVERY_DAY and held_days >> day & 1 and hits[day] == 0 else loyalty
        )
    for days in range(1, EVERY_DAY + 1):
        score = _DAYS_LOG_PRIOR[days] - total * _LOG_WEEK_RATE[days] + (loyalty if days == held_days else 0.0)
        for day in range(7):
            score += 0.0 if days >> day & 1 else hits[day] * _LOG_OFF_DAY_RATE
        if score > best_score:
            best_days, best_score = days, score
    return on_days(window, best_days)


@lean_kernel
def on_days(daily: Window, days: int) -> Window:
    """A single day makes the window a weekly one."""
    for day in range(7):
        if days == 1 << day:
            start_min = daily.start_min + (day - EPOCH_WEEKDAY) % 7 * DAY_HOURS * 60
            return Window(WEEK_HOURS, start_min, daily.length_min, EVERY_DAY)
    return Window(daily.period, daily.start_min, daily.length_min, days)


@lean_kernel
def overlap(held: Window, found: Window) -> bool:
    """Whether either of two windows of one period holds the other's middle."""
    _, after_s = locate(held, 60 * found.start_min + 30 * found.length_min)
    return abs(after_s - 30 * held.length_min) <= 30 * max(held.length_min, found.length_min)
