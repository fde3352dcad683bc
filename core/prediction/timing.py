"""When the next visit comes: the candidates' bells as the ranker weighed them, cut off at the wait so far.

A bell is Student's t with two degrees of freedom over the logarithm of the wait. Its tails are heavy, and its
curve and the inverse need only a square root. Waits are in seconds from the newest visit.
"""

import numpy as np

from wayfold.core.jit.kernels import vector_kernel
from wayfold.core.jit.simd import Lanes, filled, load, maximum, sqrt, store, sum_of, where
from wayfold.core.prediction.arithmetic import F32, rough_exp2
from wayfold.core.prediction.recent import log_gap
from wayfold.core.prediction.workspace import BELLS, CLASSES, LANES, Workspace

TIMED_PLACES = 5  # the likeliest, whose own bells count towards the time of the visit
_MIXED = CLASSES + (BELLS - CLASSES) * TIMED_PLACES + 1
_CENTRES, _WIDTHS, _WEIGHTS = range(0, 3 * LANES, LANES)
_LOG_LONGEST_S = 26  # two years
_HALVINGS = 14


@vector_kernel
def _later(widths_past_centre: Lanes) -> Lanes:
    """The share of a bell that lies beyond a point, in a form that stays exact far into the tail."""
    root = sqrt(F32(2) + widths_past_centre * widths_past_centre)
    tail = F32(1) / (root * (root + abs(widths_past_centre)))
    return where(widths_past_centre > 0, tail, F32(1) - tail)


@vector_kernel
def _left(centre: Lanes, width: Lanes, waited_s: int) -> Lanes:
    return _later((log_gap(F32(waited_s)) - centre) / width)


@vector_kernel
def _quantile(centre: Lanes, width: Lanes, waited_s: int, share: float) -> Lanes:
    later = _left(centre, width, waited_s) * F32(1 - share)
    return centre + width * (F32(1) - F32(2) * later) / sqrt(
        maximum(F32(2) * later * (F32(1) - later), 1e-20)
    )


@vector_kernel
def seconds(log_wait: np.float32, waited_s: int) -> int:
    return max(int(rough_exp2(min(log_wait, F32(_LOG_LONGEST_S)))), waited_s + 1)


@vector_kernel
def bell_density(work: Workspace, bell: int, lane: int, waited_s: int, wait_s: int) -> np.float32:
    centre, width = work.centres[bell * LANES + lane], work.widths[bell * LANES + lane]
    apart = (log_gap(F32(wait_s)) - centre) / width
    return F32((F32(2) + apart * apart) ** F32(-1.5) / (width * _left(centre, width, waited_s)))


@vector_kernel
def bell_quantile_s(work: Workspace, bell: int, lane: int, waited_s: int, share: float) -> int:
    at = bell * LANES + lane
    return seconds(_quantile(work.centres[at], work.widths[at], waited_s, share), waited_s)


@vector_kernel
def place_waits(work: Workspace, waited_s: int) -> Lanes:
    """The logarithm of each candidate's wait if it comes next: the median of its middle bell, by weight."""
    lowest, width = filled(1e9, LANES), filled(1, LANES)
    for at in range(0, BELLS * LANES, LANES):
        centre, so_far = load(work.centres, at, LANES), filled(0, LANES)
        for other in range(0, BELLS * LANES, LANES):
            is_earlier = load(work.centres, other, LANES) <= centre
            so_far = so_far + where(is_earlier, load(work.probabilities, LANES + other, LANES), 0)
        is_middle = (so_far >= 0.5) & (centre < lowest)
        lowest, width = (
            where(is_middle, centre, lowest),
            where(is_middle, load(work.widths, at, LANES), width),
        )
    return _quantile(lowest, width, waited_s, 0.5)


@vector_kernel
def wait_quantiles_s(
    work: Workspace, ranked: int, waited_s: int, shares: tuple[float, float, float, float]
) -> tuple[int, int, int, int]:
    """Four quantiles of the wait for the next visit, wherever it is. They are found side by side."""
    weights, centres, widths = _mix(work, ranked)
    weights, sharpness = weights / (sum_of(weights) * _left(centres, widths, waited_s)), 1 / widths
    a = b = c = d = step = F32(_LOG_LONGEST_S / 2)
    for _ in range(_HALVINGS):
        step *= F32(0.5)
        a += where(sum_of(weights * _later((a - centres) * sharpness)) > F32(1 - shares[0]), step, -step)
        b += where(sum_of(weights * _later((b - centres) * sharpness)) > F32(1 - shares[1]), step, -step)
        c += where(sum_of(weights * _later((c - centres) * sharpness)) > F32(1 - shares[2]), step, -step)
        d += where(sum_of(weights * _later((d - centres) * sharpness)) > F32(1 - shares[3]), step, -step)
    return seconds(a, waited_s), seconds(b, waited_s), seconds(c, waited_s), seconds(d, waited_s)


@vector_kernel
def _mix(work: Workspace, ranked: int) -> tuple[Lanes, Lanes, Lanes]:
    """The weights, centres and widths of the bells that matter."""
    mixture, probabilities = work.spare, work.probabilities
    store(mixture, _WEIGHTS, filled(0, _MIXED))
    store(mixture, _CENTRES, filled(0, _MIXED))
    store(mixture, _WIDTHS, filled(1, _MIXED))
    for at in range(CLASSES + (BELLS - CLASSES) * min(ranked, TIMED_PLACES)):
        if at < CLASSES:  # these are alike for all candidates
            source = at * LANES
            weight = sum_of(load(probabilities, 0, LANES) * load(probabilities, LANES + source, LANES))
        else:
            lane = work.ranking[(at - CLASSES) // (BELLS - CLASSES)]
            source = (CLASSES + (at - CLASSES) % (BELLS - CLASSES)) * LANES + lane
            weight = probabilities[lane] * probabilities[LANES + source]
        mixture[_CENTRES + at], mixture[_WIDTHS + at] = work.centres[source], work.widths[source]
        mixture[_WEIGHTS + at] = weight
    return load(mixture, _WEIGHTS, _MIXED), load(mixture, _CENTRES, _MIXED), load(mixture, _WIDTHS, _MIXED)
