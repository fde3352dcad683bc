"""Fixes that nobody could have reached in the time since the last one."""

import numpy as np

from wayfold.core.jit.kernels import Row, lean_kernel
from wayfold.core.visits.points import POINT_FIELDS, Point, apart_m, move_to
from wayfold.schemas.stay_rules import StayRules

INSISTENT_FIXES = 3
INSISTENT_S = 900
_KMH_PER_M_S = 3.6

_SIGHTING = np.dtype([*POINT_FIELDS, ("time_s", "<u4"), ("fixes", "<u4")], align=True)

# `last` is the last believed fix, and `doubted` the first of a run that contradicts it.
TRAIL = np.dtype([("last", _SIGHTING), ("doubted", _SIGHTING)], align=True)


@lean_kernel
def _is_reachable(sighting: Row, point: Point, time_s: int, rules: StayRules) -> bool:
    reach_m = (time_s - sighting["time_s"]) * rules.max_speed_kmh / _KMH_PER_M_S
    return bool(apart_m(sighting, point) <= reach_m + 2 * rules.max_accuracy_m)


@lean_kernel
def believe(trail: Row, point: Point, time_s: int, is_at_stay: bool, rules: StayRules) -> bool:
    """Whether to accept a fix. Fixes that keep agreeing with each other overrule the last believed one."""
    last, doubted = trail["last"], trail["doubted"]
    is_reachable = last["fixes"] > 0 and _is_reachable(last, point, time_s, rules)
    if not (is_reachable or is_at_stay or last["fixes"] == 0):
        if doubted["fixes"] == 0 or not _is_reachable(doubted, point, time_s, rules):
            move_to(doubted, point)
            doubted["time_s"] = time_s
            doubted["fixes"] = 1
            return False
        doubted["fixes"] += 1
        insists = doubted["fixes"] >= INSISTENT_FIXES and time_s - doubted["time_s"] >= INSISTENT_S
        if last["fixes"] > 1 and not insists:
            return False
    # A long silence puts the whole world in reach, so the fix after it has nothing to back it up.
    is_backed = is_at_stay or (is_reachable and time_s - last["time_s"] <= INSISTENT_S)
    last["fixes"] = 2 if is_backed else 1
    last["time_s"] = time_s
    move_to(last, point)
    doubted["fixes"] = 0
    return True
