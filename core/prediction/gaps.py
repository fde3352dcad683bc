"""How long the wait for the next visit may be, from the gaps after earlier visits like this one."""

import numpy as np

from wayfold.core.jit.kernels import Array, uint64, vector_kernel
from wayfold.core.jit.simd import WIDTH, filled, load, maximum, minimum, rint, sqrt, store, sum_of, where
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
    ORDINALS,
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
        weights = offsets = squares = filled(0, WIDTH)
        for age in range(0, count, WIDTH):
            wait = load(recent, LOG_WAIT + age, WIDTH)
            shares = where((wait >= low) & (wait < high), load(recent, WAIT_WEIGHT + age, WIDTH), 0)
            weights, offsets = weights + shares, offsets + shares * (wait - middle)
            squares = squares + shares * (wait - middle) * (wait - middle)
        weight, mean, square = sum_of(weights) + F32(_PRIOR_WEIGHT), sum_of(offsets), sum_of(squares)
        mean /= weight
        variance = (square + F32(_PRIOR_WEIGHT) * _VARIANCES[bell]) / weight - mean * mean
        width = F32(WIDTH_PER_DEVIATION) * np.sqrt(max(variance, F32(1e-3)))
        store(work.centres, bell * LANES, filled(middle + mean, LANES))
        store(work.widths, bell * LANES, filled(width, LANES))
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
    for age in range(0, count, WIDTH):
        gap_s = maximum(load(recent, AGE_S + age + 1, WIDTH) - load(recent, AGE_S + age, WIDTH), 0)
        later_s = load(recent, CLOCK_S + age + 1, WIDTH) - now
        later_s = later_s - DAY_S * rint(later_s * (1 / DAY_S))
        by_clock = minimum(maximum((gap_s - HOUR_S) * (1 / (7 * HOUR_S)), 0), 1)
        wait_s = maximum(gap_s + by_clock * later_s, gap_s * 0.25)
        is_here = load(recent, PLACE + age + 1, WIDTH) == here
        weight = load(recent, LIKENESS + age + 1, WIDTH) * where(is_here, 1, _ELSEWHERE_WEIGHT)
        is_possible = (wait_s >= waited_s) & (load(ORDINALS, age, WIDTH) < count - 1)
        store(recent, LOG_WAIT + age, log_gap(wait_s))
        store(recent, WAIT_WEIGHT + age, where(is_possible, weight, 0))


@vector_kernel
def weigh_followers(count: int, ahead_s: int, work: Workspace) -> None:
    """Each candidate's bell of the waits after which it has followed this place. With none, it is wide."""
    recent, tallies, by_age, features = work.recent, work.spare, work.by_age, work.features
    for start in (_WEIGHTS, _MEANS, _SQUARES):
        store(tallies, start, filled(0, LANES))
    followers = 0
    for age in range(count - 1):  # listed first, since a branch on it could not be guessed
        work.ages[uint64(followers)] = age
        followers += by_age[age + 1]["row"] == 0
    for age in work.ages[:followers]:
        lane, weight = work.seen[by_age[age]["row"]]["lane"], recent[uint64(WAIT_WEIGHT + age)]
        wait = recent[uint64(LOG_WAIT + age)] - F32(_TYPICAL)
        tallies[uint64(_WEIGHTS + lane)] += weight
        tallies[uint64(_MEANS + lane)] += weight * wait
        tallies[uint64(_SQUARES + lane)] += weight * wait * wait
    tallies[_WEIGHTS] = tallies[_MEANS] = tallies[_SQUARES] = 0
    weights = load(tallies, _WEIGHTS, LANES) + 1e-4
    mean = (load(tallies, _MEANS, LANES) + 1e-4 * (log_gap(F32(ahead_s)) - _TYPICAL)) / weights
    variance, doubt = (
        maximum(load(tallies, _SQUARES, LANES) / weights - mean * mean, 1e-4),
        1 / (weights + 0.55),
    )
    deviation = sqrt(variance * (1 + doubt) + 0.5 * doubt * doubt * doubt * doubt)
    store(work.centres, FOLLOWING_BELL * LANES, mean + _TYPICAL)
    store(work.widths, FOLLOWING_BELL * LANES, WIDTH_PER_DEVIATION * deviation)
    store(features, names.FOLLOWING_HOURS * LANES, rough_exp2(mean + _TYPICAL) * (1 / HOUR_S))
    store(features, names.FOLLOWING_SPREAD * LANES, deviation)
