"""A user's folds: visits counted by intent and by local hour modulo each period.

A fold yields every divisor of its period, so only the base periods are kept: those that divide no other.
Most of their bins are empty, so the counts live in a small hash table, each updated in place.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, int64, lean_kernel
from wayfold.core.layout.folds import MAX_BASE_PERIODS
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.localtime import WEEK_HOURS
from wayfold.schemas.errors import WayfoldError

_LABELS = NO_INTENT + 1
_MAX_BASE_HOURS = 2**16 // _LABELS - 1
_UNUSED = 0


class Folds(NamedTuple):
    base_periods: Array  # in hours; the first is a multiple of a week, and zeros pad the end
    bins: Array


def base_periods_of(periods: Sequence[int]) -> Array:
    """The base periods that yield these, and the week, which predictions always use."""
    wanted = {*periods, WEEK_HOURS}
    bases = [
        period for period in wanted if not any(other > period and other % period == 0 for other in wanted)
    ]
    bases.sort(key=lambda period: (period % WEEK_HOURS != 0, period))
    if len(bases) > MAX_BASE_PERIODS or sum(bases) > _MAX_BASE_HOURS:
        raise WayfoldError(
            f"too many periods: those that divide no other may number {MAX_BASE_PERIODS}"
            f" and add up to {_MAX_BASE_HOURS} hours"
        )
    return np.array(bases + [0] * (MAX_BASE_PERIODS - len(bases)), np.uint16)


@lean_kernel
def _address(hour: int, intent: int) -> int:
    return 1 + hour * _LABELS + intent


@lean_kernel
def _slot(bins: Array, address: int) -> int:
    slot = (((address * 40503) & 0xFFFF) * len(bins)) >> 16
    while bins[slot]["address"] != address and bins[slot]["address"] != _UNUSED:
        slot = slot + 1 if slot + 1 < len(bins) else 0
    return slot


@lean_kernel
def add_to_folds(folds: Folds, intent: int, local_hour: int, change: int) -> int:
    """Count a visit in every fold, or with -1 take it out. Returns how many free bins that took up."""
    first_hour = 0
    taken = 0
    for period in folds.base_periods:
        if period == 0:
            break
        address = _address(first_hour + local_hour % period, intent)
        counted = folds.bins[_slot(folds.bins, address)]
        taken += counted["address"] == _UNUSED
        counted["address"] = address
        counted["count"] += change
        first_hour += period
    return taken


@lean_kernel
def weekly_count(folds: Folds, intent: int, local_hour: int) -> int:
    """The intent's visits in this hour of the week."""
    total = 0
    for hour in range(local_hour % WEEK_HOURS, folds.base_periods[0], WEEK_HOURS):
        total += folds.bins[_slot(folds.bins, _address(hour, intent))]["count"]
    return total


@lean_kernel
def read_fold(folds: Folds, intent: int, counts: Array) -> bool:
    """Fill `counts` with the intent's fold of period `len(counts)`; false if that period is not kept.

    Bin `i` counts the visits whose local hour since 1970 is `i` modulo the period.
    """
    first_hour = 0
    for period in folds.base_periods:
        if period != 0 and period % len(counts) == 0:
            counts[:] = 0
            for counted in folds.bins:
                hour, label = divmod(int64(counted["address"]) - 1, _LABELS)
                if label == intent and first_hour <= hour < first_hour + period:
                    counts[(hour - first_hour) % len(counts)] += counted["count"]
            return True
        first_hour += period
    return False
