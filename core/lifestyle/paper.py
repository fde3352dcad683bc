"""The similarity score of Thao, "Influences of Temporal Factors on GPS-based Human Mobility Lifestyle"."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.layout.lifestyle import DAY_HOURS, WEIGHTED_CELL
from wayfold.core.lifestyle.cells import add_weight, cell_of, clear, held_s, representative
from wayfold.core.localtime import HOUR_S

_MAX_HOUR_CELLS = 256  # an airliner crosses more, but stays in none of them


class PaperScore(NamedTuple):
    score: float
    hours: int  # observed in the later half
    days: Array  # the local days of those hours


@lean_kernel
def _find_cells(lat: Array, lon: Array, cells: Array) -> None:
    for index in range(len(cells)):
        cells[index] = cell_of(lat[index], lon[index])


@lean_kernel
def _find_representatives(local_time_s: Array, cells: Array, dwell: Array, chosen: Array) -> None:
    """For fixes sorted by local time, the representative cell of each hour that has any."""
    count = 0
    for index in range(len(cells)):
        time_s = local_time_s[index]
        next_s = local_time_s[index + 1] if index + 1 < len(cells) else time_s + HOUR_S
        add_weight(dwell, cells[index], float(held_s(time_s, next_s)))
        if next_s // HOUR_S != time_s // HOUR_S:
            chosen[count] = representative(dwell)
            count += 1
            clear(dwell)


def paper_score(time_s: Array, local_time_s: Array, lat: Array, lon: Array) -> PaperScore:
    """Sum, over each observed hour of the later half, the earlier half's weight of that hour's cell."""
    cells = np.empty(len(time_s), np.int64)
    _find_cells(np.ascontiguousarray(lat), np.ascontiguousarray(lon), cells)
    is_early = 2 * time_s < time_s.min() + time_s.max()
    early_hours = local_time_s[is_early] // HOUR_S % DAY_HOURS
    templates = np.sort(cells[is_early] * DAY_HOURS + early_hours)
    fixes_by_hour = np.bincount(early_hours, minlength=DAY_HOURS)

    later = np.flatnonzero(~is_early)
    later = later[np.argsort(local_time_s[later], kind="stable")]
    days, hours = np.divmod(np.unique(local_time_s[later] // HOUR_S), DAY_HOURS)
    chosen = np.empty(len(hours), np.int64)
    _find_representatives(local_time_s[later], cells[later], np.zeros(_MAX_HOUR_CELLS, WEIGHTED_CELL), chosen)
    wanted = chosen * DAY_HOURS + hours
    matches = np.searchsorted(templates, wanted, "right") - np.searchsorted(templates, wanted, "left")
    weights = matches / np.maximum(fixes_by_hour[hours], 1)
    return PaperScore(float(weights.sum()), len(hours), np.unique(days))
