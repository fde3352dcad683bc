"""The tracker run over one user's fixes at once, for analyses that need no other state."""

import numpy as np

from core.compiled import Array, kernel
from core.visits.steps import STEP
from core.visits.tracker import MAX_STEPS, TRACKER, flush_fixes, push_fix
from schemas.stay_rules import StayRules


@kernel
def track(fixes: Array, rules: StayRules) -> Array:
    """Every `STEP` that a new user's `FIX` rows give, pushed in order and then flushed."""
    tracker = np.zeros(1, TRACKER)[0]
    # A fix gives a step of its own, and at most starts one stay.
    steps = np.zeros(3 * len(fixes) + MAX_STEPS, STEP)
    count = 0
    for fix in fixes:
        count += push_fix(tracker, fix, rules, steps[count:])
    count += flush_fixes(tracker, rules, steps[count:])
    return steps[:count]
