"""The search over periods: a cheap screen of every candidate, then the full evidence of a short list."""

from math import exp, log
from typing import NamedTuple

import numpy as np

from wayfold.core.habits.bursts import weigh_bursts, weights_start
from wayfold.core.habits.evidence import NO_EVIDENCE, Peak, score_other_shapes, score_peak
from wayfold.core.habits.regularity import even_gaps_evidence, once_a_cycle_evidence
from wayfold.core.habits.series import Series
from wayfold.core.jit.kernels import Array, lean_kernel, uint64
from wayfold.core.localtime import WEEK_HOURS
from wayfold.schemas.rules import MAX_PERIOD_HOURS

DAY_HOURS = 24
MIN_CYCLES = 3
SCORES_SIZE = 2 * (MAX_PERIOD_HOURS + 1)

_CALENDAR_PRIOR = {12: 0.05, 24: 0.1, 48: 0.01, 168: 0.03, 336: 0.01}
_SCREEN_BINS = 64
_MAX_MULTIPLES = 6
_PRIMES = np.array([2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31])
UNSCORED = -1e9
_OUT_OF_REACH = 8.0
_HOPELESS = -6.0
_UNEQUAL_REPEATS = 2.5


def _prior() -> Array:
    """Four fifths log-normal around a day and a half, and one fifth on the calendar's own periods."""
    periods = np.arange(2, MAX_PERIOD_HOURS + 1)
    smooth = np.exp(-0.5 * (np.log(periods / 36)) ** 2) / periods
    prior = np.concatenate([[np.nan, np.nan], 0.8 * smooth / smooth.sum()])
    prior[list(_CALENDAR_PRIOR)] += list(_CALENDAR_PRIOR.values())
    return prior


LOG_PRIOR = np.log(_prior())


class Finding(NamedTuple):
    peak: Peak  # of the likeliest period
    log_odds: float  # of that period against no habit
    confidence: float  # its share of all explanations, no habit among them
    no_habit: float  # that one's share


@lean_kernel
def _fullness(inside: float, total: float, share: float) -> float:
    """The log likelihood ratio of so many visits in a part that should have had only `share` of them."""
    outside = total - inside + 1e-9
    return inside * log(inside / (total * share) + 1e-9) + outside * log(outside / (total * (1 - share)))


@lean_kernel
def screen(series: Series, period: int) -> float:
    """The log likelihood ratio of the fullest arc of a coarse fold, less the cost of choosing it."""
    weights, sums = series.weights[weights_start(series, period) :], series.work
    bins = min(period, _SCREEN_BINS)
    for slot in range(bins):
        sums[slot] = 0.0
    total = 0.0
    cycles_per_hour = 1 / period
    for index in range(len(series.hours)):
        cycles = (int(series.hours[index]) + 0.5) * cycles_per_hour
        sums[uint64((cycles - int(cycles)) * bins)] += weights[index]
        total += weights[index]
    best, length = 0.0, 1
    while 2 * length <= bins:
        # Each sum grows into that of an arc twice as long.
        for slot in range(length):
            sums[uint64(bins + slot)] = sums[slot]
        fullest = 0.0
        for slot in range(bins):
            fullest = max(fullest, sums[slot])
            sums[slot] += sums[uint64(slot + length)]
        due = total * length / bins
        if fullest > due and (fullest - due) ** 2 > best * due * (1 - length / bins):
            best = max(best, _fullness(fullest, total, length / bins))
        length *= 2
    return float(best + LOG_PRIOR[period] - log(bins))


@lean_kernel
def fold_log_odds(peak: Peak) -> float:
    return float(peak.evidence + LOG_PRIOR[peak.period])


@lean_kernel
def log_odds_of(series: Series, peak: Peak, even_gaps: float) -> float:
    """Of the peak's period against no habit."""
    return fold_log_odds(peak) + once_a_cycle_evidence(series, peak, even_gaps)


@lean_kernel
def find_period(series: Series, candidates: Array, short_list: int, scores: Array) -> Finding:
    """The likeliest of the best-screened candidates, the day, and the multiples of the best of those.

    `candidates` are floats, so that they can live in scratch. `scores` is left holding log odds by period.
    """
    weigh_bursts(series)
    even_gaps = even_gaps_evidence(series)
    span_hours = abs(series.hours[len(series.hours) - 1] - series.hours[0])
    longest = min(MAX_PERIOD_HOURS, int(span_hours / MIN_CYCLES))
    screened = scores[MAX_PERIOD_HOURS + 1 : MAX_PERIOD_HOURS + 1 + len(candidates)]
    for period in range(MAX_PERIOD_HOURS + 1):
        scores[period] = UNSCORED
    for index in range(len(candidates)):
        period = int(candidates[index])
        screened[index] = screen(series, period) if period <= longest else UNSCORED
    best = daily = Peak(NO_EVIDENCE, DAY_HOURS, 0.0, 1.0, 1.0)
    top_screened = UNSCORED
    for rank in range(short_list + 1 + _MAX_MULTIPLES):
        if rank < short_list:
            top = _highest(screened)
            top_screened = max(top_screened, screened[top])
            in_reach = screened[top] > max(min(top_screened, scores[best.period]) - _OUT_OF_REACH, _HOPELESS)
            period, screened[top] = int(candidates[top]) if in_reach else 0, UNSCORED
        elif rank == short_list:
            period = DAY_HOURS
        else:
            period = _likely_multiple(series, best, longest) if scores[best.period] > 0 else 0
            if period == 0 or scores[period] != UNSCORED:
                break
        if 0 < period <= longest and scores[period] == UNSCORED:
            peak = score_peak(series, period)
            scores[period] = log_odds_of(series, peak, even_gaps)
            if scores[period] >= scores[best.period]:
                best = peak
            if period == DAY_HOURS:
                daily = peak
    # Two peaks a day, such as 08:00 and 18:00, can pass for one peak of a shorter period.
    for period in (DAY_HOURS, WEEK_HOURS):
        if scores[best.period] > 0 and best.period < period <= longest and best.period != DAY_HOURS:
            any_shape, unequal_repeats = score_other_shapes(series, period, best.period)
            gain = max(
                any_shape + LOG_PRIOR[period] - fold_log_odds(best), unequal_repeats - _UNEQUAL_REPEATS
            )
            if gain > 0:
                peak = score_peak(series, period)
                peak = peak if peak.evidence > daily.evidence else daily
                scores[peak.period] = scores[best.period] + gain
                best = peak
    return _weigh_up(best, scores)


@lean_kernel
def _highest(values: Array) -> int:
    top = 0
    for index in range(len(values)):
        if values[index] > values[top]:
            top = index
    return top


@lean_kernel
def _likely_multiple(series: Series, peak: Peak, longest: int) -> int:
    """A habit also shows at each divisor of its period, where its visits keep to every n-th cycle."""
    best, most_evidence = 0, 0.0
    tally = series.work
    for prime in _PRIMES:
        if prime * peak.period > longest:
            break
        for turn in range(prime):
            tally[turn] = 0.0
        total = fullest = 0.0
        for hour in series.hours:
            cycles = (hour - peak.centre_hours) / peak.period
            cycle = int(cycles + 0.5)
            if abs(cycles - cycle) * peak.period < 2 * peak.width_hours + 0.5:
                turn = cycle - prime * int(cycle / prime)
                tally[turn] += 1
                total, fullest = total + 1, max(fullest, tally[turn])
        evidence = _fullness(fullest, total, 1 / prime) - log(prime)
        if 2 * fullest > total and evidence > most_evidence:
            best, most_evidence = prime * peak.period, evidence
    return best


@lean_kernel
def _weigh_up(best: Peak, scores: Array) -> Finding:
    log_odds = scores[best.period]
    top = max(log_odds, 0.0)
    explanations = exp(-top)
    for period in range(2, MAX_PERIOD_HOURS + 1):
        if scores[period] != UNSCORED:
            explanations += exp(scores[period] - top)
    return Finding(best, log_odds, exp(log_odds - top) / explanations, exp(-top) / explanations)
