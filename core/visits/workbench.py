"""The tracker's scratch space. Memory that is never touched costs nothing."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.layout.tracker import CHECKPOINT, LONGEST_TRAIL, TRAIL_FIX
from wayfold.core.visits.steps import STEP
from wayfold.schemas.rules import MAX_VISITS

_MAX_STAYS = 2 * LONGEST_TRAIL + MAX_VISITS + 64  # a fix gives at most one, which may split a visit


class Workbench(NamedTuple):
    steps: Array
    stays: Array
    merged: Array
    spare: Array
    fix: Array


@kernel
def new_workbench() -> Workbench:
    rows = np.empty(4 * _MAX_STAYS, STEP)
    stays, merged, steps = rows[:_MAX_STAYS], rows[_MAX_STAYS : 2 * _MAX_STAYS], rows[2 * _MAX_STAYS :]
    return Workbench(steps, stays, merged, np.empty(1, CHECKPOINT), np.empty(1, TRAIL_FIX))
