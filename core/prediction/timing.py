"""When the next visit comes: from the gaps after the user's visits like this one, and the population's."""

import numpy as np

from core.compiled import Array, int64, uint64, vector_kernel
from core.localtime import DAY_S, HOUR_S
from core.prediction.arithmetic import F32, bump, clock_distance_s, rough_exp2, rough_log2
from core.prediction.workspace import (
    DAY_SLOTS,
    GAP_BINS,
    GAP_BINS_PER_OCTAVE,
    UNKNOWN_TIME,
    WINDOW,
    Workspace,
)
from core.state.rows import local_s

SLOT_S = DAY_S // DAY_SLOTS
_POPULATION_WEIGHT = 1.0
_ELSEWHERE_WEIGHT = 0.15  # of a gap that followed another place, against one that followed this

# With no model: gaps spread evenly, on a log scale, from a quarter of an hour to a day and a half.
PRIOR_GAPS = np.zeros(GAP_BINS, np.float32)
PRIOR_GAPS[10 * GAP_BINS_PER_OCTAVE : 17 * GAP_BINS_PER_OCTAVE] = 1 / (7 * GAP_BINS_PER_OCTAVE)


@vector_kernel
def gap_bin(gap_s: int) -> int:
    return min(int(rough_log2(F32(gap_s + 1)) * F32(GAP_BINS_PER_OCTAVE)), GAP_BINS - 1)


@vector_kernel
def weigh_gaps(visits: Array, target_s: int, usual_gaps: Array, work: Workspace) -> None:
    """Fill `gap_weights`, and `target_hours`: around the target, or where those gaps would land."""
    here = visits[-1]
    now = local_s(here) % DAY_S
    for index in range(GAP_BINS):
        work.gap_weights[index] = _POPULATION_WEIGHT * usual_gaps[index]
    landings = work.merits[:DAY_SLOTS]
    landings[:] = 0
    for index in range(max(len(visits) - WINDOW, 0) + 1, len(visits)):
        before, visit = visits[uint64(index - 1)], visits[uint64(index)]
        gap_s = int64(visit["arrival_s"]) - int64(before["arrival_s"])
        weight = bump(clock_distance_s(F32(local_s(before) % DAY_S), F32(now)), 1.5 * HOUR_S)
        weight *= F32(1 if before["place"] == here["place"] else _ELSEWHERE_WEIGHT)
        weight *= F32(1 if before["day_type"] == here["day_type"] else 0.5)
        work.gap_weights[uint64(gap_bin(gap_s))] += weight
        landings[uint64((now + gap_s) % DAY_S // SLOT_S)] += weight
    if target_s != UNKNOWN_TIME:
        target = F32((now + target_s - int64(here["arrival_s"])) % DAY_S)
        for slot in range(DAY_SLOTS):
            closeness = bump(clock_distance_s(F32(SLOT_S * slot + SLOT_S // 2), target), 1.25 * HOUR_S)
            work.target_hours[slot] = closeness * closeness
        return
    for slot in range(DAY_SLOTS):
        around = landings[slot - 1] + landings[(slot + 1) % DAY_SLOTS]
        work.target_hours[slot] = F32(0.01) + landings[slot] + F32(0.6) * around


@vector_kernel
def gap_quantile_s(gap_weights: Array, share: float) -> int:
    left = F32(0)
    for index in range(GAP_BINS):
        left += gap_weights[index]
    left *= F32(share)
    index = 0
    while index < GAP_BINS - 1 and left >= gap_weights[index]:
        left -= gap_weights[index]
        index += 1
    within = min(left / (gap_weights[index] + 1e-9), 1.0)
    return int(rough_exp2((index + within) / GAP_BINS_PER_OCTAVE)) - 1
