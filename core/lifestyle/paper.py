"""The similarity score of Thao, "Influences of Temporal Factors on GPS-based Human Mobility Lifestyle"."""

from typing import NamedTuple

import numpy as np

from core.compiled import Array, kernel
from core.lifestyle.cells import WEIGHTED_CELL, add_weight, cell_of, clear, held_s, representative
from core.lifestyle.live import DAY_HOURS
from core.localtime import HOUR_S

_MAX_HOUR_CELLS = 256  # an airliner crosses more, but stays in none of them


class PaperScore(NamedTuple):
    score: float
    hours: int  # observed in the later half
    days: Array  # the local days of those hours


@kernel
def _cells(lat: Array, lon: Array) -> Array:
    cells = np.empty(len(lat), np.int64)
    for index in range(len(lat)):
        cells[index] = cell_of(lat[index], lon[index])
    return cells


@kernel
def _representatives(local_time_s: Array, cells: Array) -> Array:
    """For fixes sorted by local time, the representative cell of each hour that has any."""
    chosen = np.empty(len(cells), np.int64)
    dwell = np.zeros(_MAX_HOUR_CELLS, WEIGHTED_CELL)
    count = 0
    for index, time_s in enumerate(local_time_s):
        next_s = local_time_s[index + 1] if index + 1 < len(cells) else time_s + HOUR_S
        add_weight(dwell, cells[index], float(held_s(time_s, next_s)))
        if next_s // HOUR_S != time_s // HOUR_S:
            chosen[count] = representative(dwell)
            count += 1
            clear(dwell)
    return chosen[:count]


def paper_score(time_s: Array, local_time_s: Array, lat: Array, lon: Array) -> PaperScore:
    """Sum, over each observed hour of the later half, the earlier half's weight of that hour's cell."""
    cells = _cells(np.ascontiguousarray(lat), np.ascontiguousarray(lon))
    is_early = 2 * time_s < time_s.min() + time_s.max()
    early_hours = local_time_s[is_early] // HOUR_S % DAY_HOURS
    templates = np.sort(cells[is_early] * DAY_HOURS + early_hours)
    fixes_by_hour = np.bincount(early_hours, minlength=DAY_HOURS)

    later = np.flatnonzero(~is_early)
    later = later[np.argsort(local_time_s[later], kind="stable")]
    days, hours = np.divmod(np.unique(local_time_s[later] // HOUR_S), DAY_HOURS)
    wanted = _representatives(local_time_s[later], cells[later]) * DAY_HOURS + hours
    matches = np.searchsorted(templates, wanted, "right") - np.searchsorted(templates, wanted, "left")
    weights = matches / np.maximum(fixes_by_hour[hours], 1)
    return PaperScore(float(weights.sum()), len(hours), np.unique(days))
