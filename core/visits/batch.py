"""The tracker run over one user's fixes at once, for analyses that need no other state."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.visits.steps import STEP
from wayfold.core.visits.tracker import MAX_STEPS, TRACKER, flush_fixes, push_fix
from wayfold.schemas.stay_rules import StayRules


@lean_kernel
def _push_all(tracker: Row, fixes: Array, rules: StayRules, steps: Array) -> int:
    count = 0
    for index in range(len(fixes)):
        count += push_fix(tracker, fixes[index], rules, steps[count:])
    return count + flush_fixes(tracker, rules, steps[count:])


def track(fixes: Array, rules: StayRules) -> Array:
    """Every `STEP` that a new user's `FIX` rows give, pushed in order and then flushed."""
    steps = np.empty(3 * len(fixes) + MAX_STEPS, STEP)  # a fix gives a step, and starts at most one stay
    return steps[: _push_all(np.zeros(1, TRACKER)[0], fixes, rules, steps)]
