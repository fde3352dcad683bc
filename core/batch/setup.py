"""What stays the same for every event of a batch: the rules, and scratch space."""

from typing import NamedTuple

import numpy as np

from core.compiled import Array, kernel
from core.habits.watch import HABIT_CHANGE
from core.habits.watch import SCRATCH_SIZE as HABIT_SCRATCH_SIZE
from core.intents.classifier import SCRATCH_SIZE as INTENT_SCRATCH_SIZE
from core.prediction.workspace import Workspace, new_workspace
from core.state.folds import base_periods_of
from core.state.rows import MAX_INTENTS
from core.visits.places import CELL_ID_BYTES
from core.visits.steps import STEP
from core.visits.tracker import FIX, MAX_STEPS
from schemas.rules import HistoryRules, Rules
from schemas.stay_rules import StayRules


class Setup(NamedTuple):
    """The rules as kernels take them."""

    top: int
    hindsight: bool
    base_periods: Array
    history: HistoryRules
    stays: StayRules


def setup_of(rules: Rules, hindsight: bool = False) -> Setup:
    return Setup(rules.top, hindsight, base_periods_of(rules.periods), rules.history, rules.stays)


class Scratch(NamedTuple):
    work: Workspace
    fix: Array
    steps: Array
    stay_id: Array
    intents: Array
    habits: Array
    habit_changes: Array


@kernel
def new_scratch() -> Scratch:
    return Scratch(
        new_workspace(),
        np.empty(1, FIX),
        np.empty(MAX_STEPS, STEP),
        np.empty(CELL_ID_BYTES, np.uint8),
        np.empty(INTENT_SCRATCH_SIZE, np.float32),
        np.empty(HABIT_SCRATCH_SIZE, np.float64),
        np.empty(MAX_INTENTS, HABIT_CHANGE),
    )
