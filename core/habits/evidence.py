"""The evidence for one period: the log Bayes factor of "one peak over noise" against "no habit".

The peak is a bell of unknown phase, width and height that multiplies the exposure. The factor averages the
likelihood ratio of the fold over all three, so a long period pays for its many phases.
"""

from math import ceil, exp, gcd, lgamma, log, log2, pi, sqrt
from typing import NamedTuple

import numpy as np

from wayfold.core.habits.bursts import weights_start
from wayfold.core.habits.series import Series
from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.localtime import WEEK_HOURS
from wayfold.schemas.rules import MAX_PERIOD_HOURS

NO_EVIDENCE = -50.0

_WIDTHS_HOURS = 0.4 * 1.6 ** np.arange(10)  # standard deviations
_WIDTH_PRIOR = np.minimum(1.0, 2.0 / _WIDTHS_HOURS)  # people are punctual to hours, whatever the period
_MIN_WIDTHS_PER_PERIOD = 4.5
_REACH_WIDTHS = 4
_STEPS_PER_WIDTH = 16
_BELL = np.exp(-0.5 * (np.arange(_REACH_WIDTHS * _STEPS_PER_WIDTH + 2) / _STEPS_PER_WIDTH) ** 2)

# A peak holds about 1/4, 1, 4 or 16 times as many visits as the noise.
_LOWEST_ODDS = 0.25
_ODDS_PRIOR = np.array([0.1, 0.3, 0.35, 0.25])
_HEIGHTS = 2.0 ** np.arange(-2, 16)
_LOG_GAIN = np.log1p(_BELL[:, None] * _HEIGHTS)

_CORE_WIDTHS = 1.5
_MIN_CORE_EXCESS = 1.5  # in standard errors; a phase with less adds next to nothing to the average
# Concentrations of Dirichlet priors:
_ANY_SHAPE_VISITS = 4.0
_VISITS_PER_REPEAT = 1.5

_ROW = MAX_PERIOD_HOURS + 1


class Peak(NamedTuple):
    """A period's evidence, and the likeliest bell."""

    evidence: float
    period: int
    centre_hours: float
    width_hours: float
    height: float  # over the noise


@lean_kernel
def _fold(series: Series, period: int, observed: Array, expected: Array) -> None:
    """The weighted fold, and the fold that the exposure would give over the same span with the same total."""
    weights = series.weights[weights_start(series, period) :]
    for phase in range(period):
        observed[phase] = expected[phase] = 0.0
    total = 0.0
    first = last = int(series.hours[0])
    for index in range(len(series.hours)):
        hour = int(series.hours[index])
        observed[hour % period] += weights[index]
        total += weights[index]
        first, last = min(first, hour), max(last, hour)
    repeat_hours = period * WEEK_HOURS // gcd(period, WEEK_HOURS)
    repeats, rest = divmod(last - first + 1, repeat_hours)
    phase, week_hour, exposed = first % period, first % WEEK_HOURS, 0.0
    for step in range(repeat_hours if repeats else rest):
        exposure = series.exposure[week_hour] * (repeats + (step < rest))
        expected[phase] += exposure
        exposed += exposure
        phase = phase + 1 if phase + 1 < period else 0
        week_hour = week_hour + 1 if week_hour + 1 < WEEK_HOURS else 0
    for phase in range(period):
        expected[phase] *= total / exposed


@lean_kernel
def _arc_sum(running: Array, start: int, length: int) -> float:
    period = len(running) - 1
    if start < 0:
        start += period
    if start + length <= period:
        return float(running[start + length] - running[start])
    return float(running[period] - running[start] + running[start + length - period])


@lean_kernel
def score_peak(series: Series, period: int) -> Peak:
    observed, expected = series.work[0:period], series.work[_ROW : _ROW + period]
    _fold(series, period, observed, expected)
    seen, due = series.work[2 * _ROW : 2 * _ROW + period + 1], series.work[3 * _ROW : 3 * _ROW + period + 1]
    seen[0] = due[0] = 0.0
    for phase in range(period):
        seen[phase + 1] = seen[phase] + observed[phase]
        due[phase + 1] = due[phase] + expected[phase]
    best = Peak(NO_EVIDENCE, period, 0.0, 1.0, 1.0)
    relative_sum = prior_sum = 0.0
    for index in range(len(_WIDTHS_HOURS)):
        width = _WIDTHS_HOURS[index]
        if index > 0 and width * _MIN_WIDTHS_PER_PERIOD > period:
            break
        prior_sum += _WIDTH_PRIOR[index]
        centres = int(period / (0.5 if width < 1 else max(1.0, 0.6 * width)))
        spacing = period / centres
        core = min(int(2 * _CORE_WIDTHS * width + 1), 2 * period // 3)
        lowest = max(0, int(log2(_LOWEST_ODDS * period / (width * sqrt(2 * pi)) / _HEIGHTS[0]) + 0.5))
        for step in range(centres):
            centre = step * spacing
            start = int(centre - 0.5 * core + 1 + period) - period
            core_due = _arc_sum(due, start, core)
            excess = _arc_sum(seen, start, core) - core_due
            if excess <= 1 or excess * excess < _MIN_CORE_EXCESS**2 * core_due * (1 - core_due / due[period]):
                continue
            gains, bell_due = _sum_under_bell(observed, expected, centre, width, lowest)
            for odds in range(len(_ODDS_PRIOR)):
                height = _HEIGHTS[lowest + 2 * odds]
                ratio = gains[odds] - seen[period] * log(1 + height * bell_due / due[period])
                if ratio > best.evidence:
                    relative_sum *= exp(best.evidence - ratio)
                    best = Peak(ratio, period, centre + 0.5, width, height)
                if ratio > best.evidence - 8:
                    prior = _WIDTH_PRIOR[index] * _ODDS_PRIOR[odds] / centres
                    relative_sum += prior * exp(ratio - best.evidence)
    evidence = best.evidence + log(relative_sum / prior_sum) if relative_sum > 0 else NO_EVIDENCE
    return Peak(evidence, period, best.centre_hours, best.width_hours, best.height)


@lean_kernel
def _sum_under_bell(
    observed: Array, expected: Array, centre: float, width: float, lowest: int
) -> tuple[tuple[float, float, float, float], float]:
    """The visits' log gain at each of four heights, and the expected fold weighted by the bell."""
    period = len(observed)
    reach = min(_REACH_WIDTHS * width, period / 2)
    first = ceil(centre - reach)
    steps_per_hour = _STEPS_PER_WIDTH / width
    faint = even = strong = pure = bell_due = 0.0
    phase = first + period if first < 0 else first
    for hour in range(first, min(int(centre + reach) + 1, first + period)):
        step = int(abs(hour - centre) * steps_per_hour + 0.5)
        bell_due += expected[phase] * _BELL[step]
        faint += observed[phase] * _LOG_GAIN[step, lowest]
        even += observed[phase] * _LOG_GAIN[step, lowest + 2]
        strong += observed[phase] * _LOG_GAIN[step, lowest + 4]
        pure += observed[phase] * _LOG_GAIN[step, lowest + 6]
        phase = phase + 1 if phase + 1 < period else 0
    return (faint, even, strong, pure), bell_due


@lean_kernel
def score_other_shapes(series: Series, period: int, divisor: int) -> tuple[float, float]:
    """Log Bayes factors of a fold of any shape against no habit, and against one that repeats `divisor`."""
    observed, expected = series.work[0:period], series.work[_ROW : _ROW + period]
    _fold(series, period, observed, expected)
    any_shape, unequal_repeats = _dirichlet(observed, expected, 0, 1, _ANY_SHAPE_VISITS), 0.0
    for phase in range(period):
        expected[phase] = 1.0  # repeats that differ are no repeats, even if the classifier made them so
    for phase in range(divisor if period % divisor == 0 else 0):
        unequal_repeats += _dirichlet(
            observed, expected, phase, divisor, _VISITS_PER_REPEAT * period / divisor
        )
    return any_shape, unequal_repeats


@lean_kernel
def _dirichlet(observed: Array, expected: Array, first: int, step: int, concentration: float) -> float:
    """The evidence that these bins share their visits otherwise than expected."""
    total = due = 0.0
    for phase in range(first, len(observed), step):
        total, due = total + observed[phase], due + expected[phase]
    evidence = lgamma(concentration) - lgamma(concentration + total)
    for phase in range(first, len(observed), step):
        if observed[phase] > 0:
            share = expected[phase] / due
            prior = concentration * share
            evidence += lgamma(prior + observed[phase]) - lgamma(prior) - observed[phase] * log(share)
    return evidence
