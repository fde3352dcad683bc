"""What stays the same for every event of a batch: the rules, and scratch space."""

from math import ceil
from typing import NamedTuple

import numpy as np

from wayfold.core.habits.watch import HABIT_CHANGE
from wayfold.core.habits.watch import SCRATCH_SIZE as HABIT_SCRATCH_SIZE
from wayfold.core.intents.classifier import SCRATCH_SIZE as INTENT_SCRATCH_SIZE
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.layout.habits import MAX_WATCHES
from wayfold.core.localtime import DAY_S
from wayfold.core.places.cells import CELL_ID_BYTES
from wayfold.core.places.lookup import NEAR
from wayfold.core.places.matching import NEAR_PLACES, STAY
from wayfold.core.prediction.predicting import PREDICTIONS
from wayfold.core.prediction.workspace import Workspace, new_workspace
from wayfold.core.presence.destination import Destinations, new_destinations
from wayfold.core.presence.records import PRESENCES
from wayfold.core.state.folds import base_periods_of
from wayfold.core.visits.workbench import Workbench, new_workbench
from wayfold.schemas.rules import HistoryRules, Rules
from wayfold.schemas.stay_rules import StayRules

_DRAFT_WORDS = max(PREDICTIONS.draft_words, PRESENCES.draft_words)


class Setup(NamedTuple):
    """The rules as kernels take them."""

    top: int
    hindsight: bool
    visits_only: bool
    event_clock: bool
    idle_s: int  # 0 if nobody expires
    lead_s: int
    base_periods: Array
    history: HistoryRules
    stays: StayRules


def setup_of(rules: Rules, hindsight: bool, visits_only: bool, event_clock: bool) -> Setup:
    idle_s = 0 if event_clock else idle_seconds(rules)
    history = rules.history._replace(expire_idle_days=0.0)  # an integer here would compile everything again
    periods = base_periods_of(rules.periods)
    lead_s = 60 * rules.lead_minutes
    return Setup(
        rules.top, hindsight, visits_only, event_clock, idle_s, lead_s, periods, history, rules.stays
    )


def idle_seconds(rules: Rules) -> int:
    return ceil(rules.history.expire_idle_days * DAY_S)


class Scratch(NamedTuple):
    work: Workspace
    destinations: Destinations
    draft: Array
    tracking: Workbench
    stay_id: Array
    stay: Array
    near: Array
    moving: Array  # how far the stay in hand has got in moving to another place
    intents: Array
    habits: Array
    habit_changes: Array


@kernel
def new_scratch() -> Scratch:
    return Scratch(
        new_workspace(),
        new_destinations(),
        np.empty(_DRAFT_WORDS, np.int64),
        new_workbench(),
        np.empty(CELL_ID_BYTES, np.uint8),
        np.empty(1, STAY),
        np.empty(NEAR_PLACES, NEAR),
        np.zeros(1, np.int64),
        np.empty(INTENT_SCRATCH_SIZE, np.float32),
        np.empty(HABIT_SCRATCH_SIZE, np.float64),
        np.empty(MAX_WATCHES, HABIT_CHANGE),
    )
