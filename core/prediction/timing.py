"""When the next visit comes: from the gaps after the user's visits like this one, and the population's."""

import numpy as np

from wayfold.core.jit.kernels import Array, uint64, vector_kernel
from wayfold.core.prediction.arithmetic import F32, rough_exp2
from wayfold.core.prediction.recent import log_gap
from wayfold.core.prediction.workspace import (
    GAP_BINS,
    GAP_BINS_PER_OCTAVE,
    LIKENESS,
    LOG_GAP,
    PLACE,
)

_POPULATION_WEIGHT = 1.0
_ELSEWHERE_WEIGHT = 0.15  # of a gap that followed another place, against one that followed this

# With no model: gaps spread evenly, on a log scale, from a quarter of an hour to a day and a half.
PRIOR_GAPS = np.zeros(GAP_BINS, np.float32)
PRIOR_GAPS[10 * GAP_BINS_PER_OCTAVE : 17 * GAP_BINS_PER_OCTAVE] = 1 / (7 * GAP_BINS_PER_OCTAVE)


@vector_kernel
def gap_bin(log_gap_s: np.float32) -> int:
    return min(int(log_gap_s * F32(GAP_BINS_PER_OCTAVE)), GAP_BINS - 1)


@vector_kernel
def weigh_gaps(recent: Array, count: int, usual_gaps: Array, gap_weights: Array) -> None:
    """Fill `gap_weights` with a running total over the bins."""
    for index in range(GAP_BINS):
        gap_weights[index] = F32(_POPULATION_WEIGHT) * usual_gaps[index]
    here = recent[PLACE]
    for age in range(count - 1):
        elsewhere = F32(recent[PLACE + age + 1] != here) * F32(1 - _ELSEWHERE_WEIGHT)
        gap_weights[uint64(gap_bin(recent[LOG_GAP + age]))] += recent[LIKENESS + age + 1] * (
            F32(1) - elsewhere
        )
    for index in range(1, GAP_BINS):
        gap_weights[index] += gap_weights[index - 1]


@vector_kernel
def gap_quantile_s(gap_weights: Array, share: float) -> int:
    wanted, index = gap_weights[GAP_BINS - 1] * F32(share), 0
    for other in range(GAP_BINS - 1):
        index += gap_weights[other] <= wanted
    below = gap_weights[index - 1] if index else F32(0)
    return (
        int(rough_exp2((index + (wanted - below) / (gap_weights[index] - below)) / GAP_BINS_PER_OCTAVE)) - 1
    )


@vector_kernel
def share_within(gap_weights: Array, gap_s: int) -> float:
    return float(gap_weights[gap_bin(log_gap(gap_s))] / gap_weights[GAP_BINS - 1])
