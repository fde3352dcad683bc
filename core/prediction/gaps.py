"""How long the wait for the next visit may be, from the gaps after earlier visits like this one."""

import numpy as np

from wayfold.core.jit.kernels import Array, uint64, vector_kernel
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.prediction import features as names
from wayfold.core.prediction.arithmetic import F32, rough_exp2
from wayfold.core.prediction.recent import log_gap
from wayfold.core.prediction.workspace import (
    AGE_S,
    CLASSES,
    CLOCK_S,
    FOLLOWING_BELL,
    LANES,
    LIKENESS,
    LOG_WAIT,
    PLACE,
    WAIT_WEIGHT,
    Workspace,
)

# In log2 of seconds: each class's bounds, and its middle, variance and share for a user with no gaps.
_BOUNDS = np.array([-1, 10, 12.8, 15.1, 17, 32], np.float32)
_MIDDLES = np.array([7.5, 11.5, 14, 16.1, 18.3], np.float32)
_VARIANCES = np.array([3.2, 0.7, 0.5, 0.3, 1.5], np.float32)
_PRIOR_WEIGHT = 0.2
_ELSEWHERE_WEIGHT = 0.15  # of a gap that followed another place, against one that followed this
WIDTH_PER_DEVIATION = 0.72  # a bell of this width holds 80% where a normal curve does
_WEIGHTS, _MEANS, _SQUARES = range(0, 3 * LANES, LANES)
_TYPICAL = 14  # taken off before squaring, to spare float32's digits


@vector_kernel
def weigh_gaps(count: int, waited_s: int, work: Workspace) -> int:
    """Fill the classes' bells, and their shares in the context. Returns the median wait, roughly."""
    recent, context = work.recent, work.context
    _propose_waits(recent, count, F32(waited_s))
    total, log_waited = F32(0), log_gap(F32(waited_s))
    for bell in range(CLASSES):
        low, high, middle = _BOUNDS[bell], _BOUNDS[bell + 1], _MIDDLES[bell]
        weight, mean, square = F32(0), F32(0), F32(0)
        for age in range(count - 1):
            wait, share = recent[LOG_WAIT + age], recent[WAIT_WEIGHT + age]
            share = share if (low <= wait) & (wait < high) else F32(0)
            weight += share
            mean += share * (wait - middle)
            square += share * (wait - middle) * (wait - middle)
        weight += F32(_PRIOR_WEIGHT)
        mean /= weight
        variance = (square + F32(_PRIOR_WEIGHT) * _VARIANCES[bell]) / weight - mean * mean
        width = F32(WIDTH_PER_DEVIATION) * np.sqrt(max(variance, F32(1e-3)))
        work.centres[bell * LANES : (bell + 1) * LANES] = middle + mean
        work.widths[bell * LANES : (bell + 1) * LANES] = width
        context[names.FIRST_GAP_SHARE + bell] = weight = weight if log_waited < high else F32(0)
        total += weight

    below, median = F32(0), F32(0)
    for bell in range(CLASSES):
        share = context[names.FIRST_GAP_SHARE + bell] = context[names.FIRST_GAP_SHARE + bell] / total
        if below < 0.5 <= below + share:
            off_centre = F32(3) * (F32(0.5) - below) / share - F32(1.5)
            median = work.centres[bell * LANES] + off_centre * work.widths[bell * LANES]
        below += share
    return max(int(rough_exp2(median)), waited_s)


@vector_kernel
def _propose_waits(recent: Array, count: int, waited_s: np.float32) -> None:
    """A short gap will be as long again, and a long one will end at the same time of day."""
    here, now = recent[PLACE], recent[CLOCK_S]
    for age in range(count - 1):
        gap_s = max(recent[AGE_S + age + 1] - recent[AGE_S + age], F32(0))
        later_s = recent[CLOCK_S + age + 1] - now
        later_s -= F32(DAY_S) * np.rint(later_s * F32(1 / DAY_S))
        by_clock = min(max((gap_s - F32(HOUR_S)) * F32(1 / (7 * HOUR_S)), F32(0)), F32(1))
        wait_s = max(gap_s + by_clock * later_s, gap_s * F32(0.25))
        weight = recent[LIKENESS + age + 1]
        weight *= F32(1) if recent[PLACE + age + 1] == here else F32(_ELSEWHERE_WEIGHT)
        recent[LOG_WAIT + age] = log_gap(wait_s)
        recent[WAIT_WEIGHT + age] = weight if wait_s >= waited_s else F32(0)


@vector_kernel
def weigh_followers(count: int, ahead_s: int, work: Workspace) -> None:
    """Each candidate's bell of the waits after which it has followed this place. With none, it is wide."""
    recent, tallies, seen, rows, features = work.recent, work.spare, work.seen, work.rows, work.features
    tallies[:] = 0
    for age in range(count - 1):
        if recent[PLACE + age + 1] == recent[PLACE]:
            lane, weight = seen[uint64(rows[age])]["lane"], recent[WAIT_WEIGHT + age]
            wait = recent[LOG_WAIT + age] - F32(_TYPICAL)
            tallies[uint64(_WEIGHTS + lane)] += weight
            tallies[uint64(_MEANS + lane)] += weight * wait
            tallies[uint64(_SQUARES + lane)] += weight * wait * wait
    tallies[_WEIGHTS] = tallies[_MEANS] = tallies[_SQUARES] = 0
    usual, centres, widths = log_gap(F32(ahead_s)) - F32(_TYPICAL), work.centres, work.widths
    for lane in range(LANES):
        weight = tallies[_WEIGHTS + lane] + F32(1e-4)
        mean = (tallies[_MEANS + lane] + F32(1e-4) * usual) / weight
        variance = max(tallies[_SQUARES + lane] / weight - mean * mean, F32(1e-4))
        doubt = F32(1) / (weight + F32(0.55))
        deviation = np.sqrt(variance * (F32(1) + doubt) + F32(0.5) * doubt * doubt * doubt * doubt)
        centres[FOLLOWING_BELL * LANES + lane] = mean + F32(_TYPICAL)
        widths[FOLLOWING_BELL * LANES + lane] = F32(WIDTH_PER_DEVIATION) * deviation
        features[names.FOLLOWING_HOURS * LANES + lane] = rough_exp2(mean + F32(_TYPICAL)) * F32(1 / HOUR_S)
        features[names.FOLLOWING_SPREAD * LANES + lane] = deviation
