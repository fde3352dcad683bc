"""When a stay will end. Its precedents add up to one distribution, cut off at its length so far."""

from typing import NamedTuple

from wayfold.core.clock_changes import instant_of, reading_of
from wayfold.core.jit.kernels import Array, int64, vector_kernel
from wayfold.core.jit.simd import Lanes, largest, load, sqrt, sum_of, where
from wayfold.core.localtime import HOUR_S
from wayfold.core.prediction.arithmetic import F32, bump, rough_exp2, rough_log2
from wayfold.core.presence.precedents import HOURS, LIKENESS, PROPOSALS, RECENT_VISITS, WEIGHT, WIDTH, propose
from wayfold.core.user_calendar import Calendar

# Outside the tenths, since the next stay is less like the earlier ones than they are like each other.
_EARLY, _LATE = 0.09, 0.91
_SHORTEST_S, _LOG_LONGEST_HOURS = 60, 8.4  # two weeks
_HALVINGS = 14
_PEAK_SHARE, _WIDEST_PEAK_HOURS, _CLIMBS = 0.25, 1.6, 2  # a peak is this share of the interval wide
_LEAST_PEAK_WEIGHT = 0.15  # of the heaviest proposal's, for one to be tried as the peak
_SHARP_WIDTH, _LEAST_SHARP_SHARE = 0.5, 0.5


class Departure(NamedTuple):
    """The likeliest time, inside an 80% interval."""

    early_s: int
    likely_s: int
    late_s: int


@vector_kernel
def expect_departure(visits: Array, now_s: int, calendar: Calendar, work: Array) -> Departure:
    """The end of the last of `visits`, which still goes on at `now_s`. Leaves its distribution in `work`."""
    stay = visits[len(visits) - 1]
    arrival_s = int64(stay["arrival_s"])
    propose(visits, LIKENESS, calendar, work)
    stayed_s = max(reading_of(calendar, stay, now_s) - arrival_s, _SHORTEST_S)
    early_s, late_s = _quantile_s(work, stayed_s, _EARLY), _quantile_s(work, stayed_s, _LATE)
    likely_s = min(max(_likeliest_s(work, stayed_s, late_s - early_s), early_s), late_s)
    return Departure(
        instant_of(calendar, stay, arrival_s + early_s),
        instant_of(calendar, stay, arrival_s + likely_s),
        instant_of(calendar, stay, arrival_s + late_s),
    )


@vector_kernel
def chance_to_last(work: Array, stayed_s: int, length_s: int) -> float:
    """After `expect_departure`: that a stay of `stayed_s` so far will last `length_s`, both by the clock."""
    return float(min(_longer(work, _log_hours(length_s)) / _longer(work, _log_hours(stayed_s)), 1.0))


@vector_kernel
def earlier_stays(visits: Array) -> int:
    """How many at the place of the last visit its departure can rest on."""
    last, count = len(visits) - 1, 0
    for index in range(max(last - RECENT_VISITS, 0), last):
        count += visits[index]["place"] == visits[last]["place"] and visits[index]["departure_s"] > 0
    return count


@vector_kernel
def _log_hours(length_s: int) -> Lanes:
    return rough_log2(F32(max(length_s, _SHORTEST_S) / HOUR_S))


@vector_kernel
def _longer(work: Array, log_hours: Lanes) -> Lanes:
    """The weight of the stays that are longer. Each bell is Student's, with two degrees of freedom."""
    apart, widths = log_hours - rough_log2(load(work, HOURS, PROPOSALS)), load(work, WIDTH, PROPOSALS)
    return sum_of(load(work, WEIGHT, PROPOSALS) * (0.5 - 0.5 * apart / sqrt(widths * widths + apart * apart)))


@vector_kernel
def _quantile_s(work: Array, stayed_s: int, share: float) -> int:
    low = _log_hours(stayed_s)
    high, wanted = max(F32(_LOG_LONGEST_HOURS), low + F32(1)), (1 - share) * _longer(work, low)
    for _ in range(_HALVINGS):
        middle = (low + high) / F32(2)
        is_early = _longer(work, middle) > wanted
        low, high = where(is_early, middle, low), where(is_early, high, middle)
    return max(int(rough_exp2(high) * HOUR_S), stayed_s)


@vector_kernel
def _likeliest_s(work: Array, stayed_s: int, interval_s: int) -> int:
    """The peak, since the median of two usual lengths is neither. With few precedents left, the median."""
    hours = load(work, HOURS, PROPOSALS)
    is_sharp = (hours > stayed_s / HOUR_S) & (load(work, WIDTH, PROPOSALS) < _SHARP_WIDTH)
    weights = where(is_sharp, load(work, WEIGHT, PROPOSALS), 0)
    if sum_of(weights) <= _LEAST_SHARP_SHARE * _longer(work, _log_hours(stayed_s)):
        return _quantile_s(work, stayed_s, 0.5)
    width = min(_PEAK_SHARE * (interval_s + _SHORTEST_S) / HOUR_S, _WIDEST_PEAK_HOURS)
    peak, most, least = F32(0), F32(0), _LEAST_PEAK_WEIGHT * largest(weights)
    for lane in range(PROPOSALS):
        if work[WEIGHT + lane] >= least:
            support = sum_of(weights * bump(hours - work[HOURS + lane], width))
            peak, most = where(support > most, work[HOURS + lane], peak), max(support, most)
    for _ in range(_CLIMBS):
        near = bump(hours - peak, width)
        peak = sum_of(weights * near * near * hours) / sum_of(weights * near * near)
    return int(peak * HOUR_S)
