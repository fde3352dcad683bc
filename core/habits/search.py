"""The search over periods: a cheap screen of every candidate, then the full evidence of a short list."""

from math import exp, log
from typing import NamedTuple

import numpy as np

from core.compiled import Array, lean_kernel
from core.habits.bursts import weigh_bursts, weights_start
from core.habits.evidence import NO_EVIDENCE, Peak, score_any_shape, score_peak
from core.habits.series import Series
from core.localtime import WEEK_HOURS
from schemas.rules import MAX_PERIOD_HOURS

DAY_HOURS = 24
MIN_CYCLES = 3
SCORES_SIZE = 2 * (MAX_PERIOD_HOURS + 1)

_SCREEN_BINS = 64
_MULTIPLES = (2, 3, 5)
_UNSCORED = -1e9
_OUT_OF_REACH = 12.0


def _log_prior() -> Array:
    """Four fifths log-normal around two days, and one fifth on the calendar's own periods."""
    periods = np.arange(2, MAX_PERIOD_HOURS + 1)
    smooth = np.exp(-0.5 * (np.log(periods / 48) / 1.2) ** 2) / periods
    prior = np.concatenate([[np.nan, np.nan], 0.8 * smooth / smooth.sum()])
    prior[[DAY_HOURS, WEEK_HOURS, 2 * WEEK_HOURS]] += 0.11, 0.08, 0.01
    return np.log(prior, out=prior)


LOG_PRIOR = _log_prior()


class Finding(NamedTuple):
    peak: Peak  # of the likeliest period
    log_odds: float  # of that period against no habit
    confidence: float  # its share of all explanations, no habit among them
    no_habit: float  # that one's share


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
        sums[int((cycles - int(cycles)) * bins)] += weights[index]
        total += weights[index]
    best, length = 0.0, 1
    while 2 * length <= bins:
        for slot in range(length):
            sums[bins + slot] = sums[slot]
        fullest = 0.0
        for slot in range(bins):
            fullest = max(fullest, sums[slot])
            sums[slot] += sums[slot + length]
        due, rest = total * length / bins, total - fullest + 1e-9
        if fullest > due and (fullest - due) ** 2 > best * due * (1 - length / bins):
            best = max(best, fullest * log(fullest / due) + rest * log(rest / (total - due)))
        length *= 2
    return float(best + LOG_PRIOR[period] - log(bins))


@lean_kernel
def find_period(series: Series, candidates: Array, short_list: int, scores: Array) -> Finding:
    """The likeliest of the candidates, the day, the week and their best one's multiples.

    `scores` is left holding each scored period's log odds, by period.
    """
    weigh_bursts(series)
    span_hours = abs(series.hours[len(series.hours) - 1] - series.hours[0])
    longest = min(MAX_PERIOD_HOURS, int(span_hours / MIN_CYCLES))
    screened = scores[MAX_PERIOD_HOURS + 1 :]
    for period in range(MAX_PERIOD_HOURS + 1):
        scores[period] = _UNSCORED
    for index in range(len(candidates)):
        period = int(candidates[index])
        screened[index] = screen(series, period) if period <= longest else _UNSCORED
    best = Peak(NO_EVIDENCE, DAY_HOURS, 0.0, 1.0, 1.0)
    for rank in range(short_list):
        top = 0
        for index in range(len(candidates)):
            if screened[index] > screened[top]:
                top = index
        if screened[top] == _UNSCORED or (rank > 0 and screened[top] < scores[best.period] - _OUT_OF_REACH):
            break
        screened[top] = _UNSCORED
        best = _better(series, best, int(candidates[top]), longest, scores)
    best = _better(series, best, np.int64(DAY_HOURS), longest, scores)  # type: ignore[arg-type]
    if scores[best.period] > 0:
        best = _longest_true(series, best, longest, scores)
    top_odds = max(scores[best.period], 0.0)
    explanations = exp(-top_odds)
    for period in range(2, longest + 1):
        if scores[period] > top_odds - 20:
            explanations += exp(min(scores[period] - top_odds, 0.0))
    log_odds = scores[best.period]
    return Finding(best, log_odds, exp(log_odds - top_odds) / explanations, exp(-top_odds) / explanations)


@lean_kernel
def _better(series: Series, best: Peak, period: int, longest: int, scores: Array) -> Peak:
    if period > longest or scores[period] != _UNSCORED:
        return best
    peak = score_peak(series, period)
    scores[period] = peak.evidence + LOG_PRIOR[period]
    return peak if scores[period] >= scores[best.period] else best


@lean_kernel
def _longest_true(series: Series, best: Peak, longest: int, scores: Array) -> Peak:
    """A habit also shows at each divisor of its period, and several daily or weekly peaks mimic one."""
    divisor = best.period
    for multiple in _MULTIPLES:
        period = divisor * multiple
        if period <= longest and screen(series, period) > scores[divisor] - _OUT_OF_REACH:
            best = _better(series, best, period, longest, scores)
    for period in (DAY_HOURS, WEEK_HOURS):
        if best.period < period <= longest and best.period != DAY_HOURS:
            log_odds = score_any_shape(series, period) + LOG_PRIOR[period]
            if log_odds > scores[best.period]:
                scores[period] = log_odds
                best = score_peak(series, period)
    return best
