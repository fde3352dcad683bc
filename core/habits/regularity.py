"""Evidence that a fold cannot show: a habit is kept once in a cycle, while chance often strikes twice."""

from math import exp, lgamma, log

from wayfold.core.habits.evidence import Peak
from wayfold.core.habits.series import Series
from wayfold.core.jit.kernels import lean_kernel

_ONCE_PRIOR = 0.75
_EVEN_GAPS_PRIOR = 0.01  # of each of these gamma shapes
_EVEN_SHAPES = (2.0, 4.0, 8.0, 16.0)
_DECISIVE = 200.0


@lean_kernel
def even_gaps_evidence(series: Series) -> float:
    """How far evenly spaced visits, on no clock, explain the series better than random ones do."""
    hours = series.hours
    gaps = len(hours) - 1
    span_hours = abs(hours[gaps] - hours[0]) + 1
    log_shares = 0.0
    for index in range(gaps):
        log_shares += log((abs(hours[index + 1] - hours[index]) + 1 / gaps) / span_hours)
    ratio = 1.0
    for shape in _EVEN_SHAPES:
        log_ratio = lgamma(gaps * shape) - gaps * lgamma(shape) - lgamma(gaps) + (shape - 1) * log_shares
        ratio += _EVEN_GAPS_PRIOR * exp(min(log_ratio, _DECISIVE))
    return log(ratio)


@lean_kernel
def once_a_cycle_evidence(series: Series, peak: Peak, even_gaps: float) -> float:
    """What a peak gains if it may be limited to one visit in each cycle, beyond what `even_gaps` explains."""
    _, period, centre_hours, width_hours, height = peak
    first = cycle = int((series.hours[0] - centre_hours) / period + 0.5)
    # Relative to "all noise": the odds of one of this cycle's visits being the habit's, and of any of them.
    once, any_number = 1.0, 1.0
    log_ratio = kept = 0.0
    for index in range(len(series.hours) + 1):
        cycles = (series.hours[min(index, len(series.hours) - 1)] - centre_hours) / period
        if index == len(series.hours) or int(cycles + 0.5) != cycle:
            if once > 1:
                kept += 1 - 1 / once
                log_ratio += log(once / any_number)
            cycle, once, any_number = int(cycles + 0.5), 1.0, 1.0
        widths = abs(cycles - cycle) * period / width_hours
        if widths < 4:
            odds = height * exp(-0.5 * widths * widths)
            once, any_number = once + odds, min(any_number * (1 + odds), 1e300)
    count = max(cycle - first + 1.0, kept)
    log_ratio += kept * log(count) - lgamma(count + 1) + lgamma(count - kept + 1)
    if log_ratio > 0:
        log_ratio = min(max(log_ratio - even_gaps, 0.0), _DECISIVE)
    return log(1 - _ONCE_PRIOR + _ONCE_PRIOR * exp(log_ratio))
