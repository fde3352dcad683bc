"""When the next visit comes: the candidates' bells as the ranker weighed them, cut off at the wait so far.

A bell is Student's t with two degrees of freedom over the logarithm of the wait. Its tails are heavy, and its
curve and the inverse need only a square root. Waits are in seconds from the newest visit.
"""

import numpy as np

from wayfold.core.jit.kernels import Array, uint64, vector_kernel
from wayfold.core.prediction.arithmetic import F32, rough_exp2
from wayfold.core.prediction.recent import log_gap
from wayfold.core.prediction.workspace import BELLS, CLASSES, LANES, Workspace

TIMED_PLACES = 5  # the likeliest, whose own bells count towards the time of the visit
_MIXED = CLASSES + (BELLS - CLASSES) * TIMED_PLACES + 1
_CENTRES, _SHARPNESS, _WEIGHTS = range(0, 3 * LANES, LANES)
_LOG_LONGEST_S = 26  # two years
_HALVINGS = 14


@vector_kernel
def _later(widths_past_centre: np.float32) -> np.float32:
    """The share of a bell that lies beyond a point, in a form that stays exact far into the tail."""
    root = np.sqrt(F32(2) + widths_past_centre * widths_past_centre)
    tail = F32(1) / (root * (root + abs(widths_past_centre)))
    return F32(tail if widths_past_centre > 0 else F32(1) - tail)


@vector_kernel
def _left(work: Workspace, at: int, waited_s: int) -> np.float32:
    return _later((log_gap(F32(waited_s)) - work.centres[at]) / work.widths[at])


@vector_kernel
def _seconds(log_wait: np.float32, waited_s: int) -> int:
    return max(int(rough_exp2(min(log_wait, F32(_LOG_LONGEST_S)))), waited_s + 1)


@vector_kernel
def bell_density(work: Workspace, bell: int, lane: int, waited_s: int, wait_s: int) -> np.float32:
    at = bell * LANES + lane
    apart = (log_gap(F32(wait_s)) - work.centres[at]) / work.widths[at]
    return F32((F32(2) + apart * apart) ** F32(-1.5) / (work.widths[at] * _left(work, at, waited_s)))


@vector_kernel
def bell_quantile_s(work: Workspace, bell: int, lane: int, waited_s: int, share: float) -> int:
    at = bell * LANES + lane
    later = _left(work, at, waited_s) * F32(1 - share)
    apart = (F32(1) - F32(2) * later) / np.sqrt(max(F32(2) * later * (F32(1) - later), F32(1e-20)))
    return _seconds(work.centres[at] + apart * work.widths[at], waited_s)


@vector_kernel
def place_wait_s(work: Workspace, lane: int, waited_s: int) -> int:
    """The likely wait if this candidate comes next: the median of its middle bell, by their weights."""
    centres, weights = work.centres, work.probabilities
    middle, lowest = 0, F32(1e9)
    for bell in range(BELLS):
        centre, so_far = centres[uint64(bell * LANES + lane)], F32(0)
        for other in range(BELLS):
            at = uint64(other * LANES + lane)
            so_far += weights[uint64(LANES) + at] * F32(centres[at] <= centre)
        is_middle = (so_far >= F32(0.5)) & (centre < lowest)
        middle, lowest = bell if is_middle else middle, centre if is_middle else lowest
    return bell_quantile_s(work, middle, lane, waited_s, 0.5)


@vector_kernel
def wait_quantiles_s(
    work: Workspace, ranked: int, waited_s: int, shares: tuple[float, float, float, float]
) -> tuple[int, int, int, int]:
    """Four quantiles of the wait for the next visit, wherever it is. They are found side by side."""
    mixture = work.spare
    total = _mix(work, ranked, waited_s)
    a = b = c = d = step = F32(_LOG_LONGEST_S / 2)
    for _ in range(_HALVINGS):
        step *= F32(0.5)
        a += step if _beyond(mixture, a) > total * F32(1 - shares[0]) else -step
        b += step if _beyond(mixture, b) > total * F32(1 - shares[1]) else -step
        c += step if _beyond(mixture, c) > total * F32(1 - shares[2]) else -step
        d += step if _beyond(mixture, d) > total * F32(1 - shares[3]) else -step
    return _seconds(a, waited_s), _seconds(b, waited_s), _seconds(c, waited_s), _seconds(d, waited_s)


@vector_kernel
def _beyond(mixture: Array, log_wait: np.float32) -> np.float32:
    total = F32(0)
    for at in range(_MIXED):
        total += mixture[_WEIGHTS + at] * _later(
            (log_wait - mixture[_CENTRES + at]) * mixture[_SHARPNESS + at]
        )
    return total


@vector_kernel
def _mix(work: Workspace, ranked: int, waited_s: int) -> np.float32:
    """Gather the bells that matter in `work.spare`. Returns their weight."""
    mixture, probabilities = work.spare, work.probabilities
    mixture[:] = 0
    total = F32(0)
    for at in range(CLASSES + (BELLS - CLASSES) * min(ranked, TIMED_PLACES)):
        if at < CLASSES:  # these are alike for all candidates
            source, weight = at * LANES, F32(0)
            for lane in range(LANES):
                weight += probabilities[lane] * probabilities[LANES + source + lane]
        else:
            rank, bell = divmod(at - CLASSES, BELLS - CLASSES)
            source = (CLASSES + bell) * LANES + work.ranking[rank]
            weight = probabilities[work.ranking[rank]] * probabilities[LANES + source]
        mixture[_CENTRES + at], mixture[_SHARPNESS + at] = work.centres[source], F32(1) / work.widths[source]
        mixture[_WEIGHTS + at] = weight / _left(work, source, waited_s)
        total += weight
    return total
