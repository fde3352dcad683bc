"""Positions that the user was never at: fixes out of reach, and fixes that teleport and then stick."""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.visits.clusters import lasted_s
from wayfold.core.visits.motion import least_travel_s, reports_journeys, usual_travel_s
from wayfold.core.visits.points import apart_m, point_of
from wayfold.schemas.stay_rules import StayRules

INSISTENT_FIXES = 3
INSISTENT_S = 900
LONGEST_PHANTOM_S = 12 * 3600
LONGEST_DOUBT_S = 3 * 3600
_SHORTEST_DOUBT_S = 2700
_KMH_PER_M_S = 3.6
_NO_CAR_M_S = 40.0
_LEAST_HASTY_M = 1000.0
_COARSE_M, _COARSER = 50.0, 3.0


@lean_kernel
def _is_reachable(seen: Row, fix: Row, rules: StayRules) -> bool:
    reach_m = (int64(fix["time_s"]) - seen["time_s"]) * rules.max_speed_kmh / _KMH_PER_M_S
    return bool(seen["time_s"] and apart_m(seen, point_of(fix)) <= reach_m + 2 * rules.max_accuracy_m)


@lean_kernel
def believe(segmenter: Row, fix: Row, is_at_stay: bool, rules: StayRules) -> bool:
    """Whether to accept a fix. Fixes that keep agreeing with each other overrule the last believed one."""
    newest, doubted = segmenter["newest"], segmenter["doubted"]
    time_s = int64(fix["time_s"])
    is_reachable = _is_reachable(newest, fix, rules)
    if not (is_reachable or is_at_stay or newest["time_s"] == 0):
        if segmenter["fixes_doubted"] == 0 or not _is_reachable(doubted, fix, rules):
            segmenter["doubted"] = fix
            segmenter["fixes_doubted"] = 1
            return False
        segmenter["fixes_doubted"] += 1
        insists = segmenter["fixes_doubted"] >= INSISTENT_FIXES and time_s - doubted["time_s"] >= INSISTENT_S
        if segmenter["is_backed"] and not insists:
            return False
    # A long silence puts the whole world in reach, so the fix after it has nothing to back it up.
    segmenter["is_backed"] = is_at_stay or (is_reachable and time_s - newest["time_s"] <= INSISTENT_S)
    segmenter["newest"] = fix
    segmenter["fixes_doubted"] = 0
    return True


@lean_kernel
def is_teleport(segmenter: Row, jump_s: int) -> bool:
    """Whether a move between `here` and `ahead` in this time, with no fix on the way, is not to be believed.

    A moved router or a tower shows as haste or as coarser fixes. An old fix that is sent again shows as a
    position that never changes. A device that reports its journeys would have reported this one.
    """
    here, ahead = segmenter["here"], segmenter["ahead"]
    jump_m = apart_m(here, point_of(ahead))
    if jump_s >= usual_travel_s(jump_m):
        return False
    if ahead["accuracy_m"] >= max(_COARSE_M, _COARSER * here["accuracy_m"]) and here["accuracy_m"] > 0:
        return True
    is_hasty = jump_m >= _LEAST_HASTY_M and jump_s < least_travel_s(jump_m)
    if reports_journeys(segmenter):
        return bool(is_hasty or (ahead["fixes"] > 1 and not ahead["is_alive"] and jump_m >= _LEAST_HASTY_M))
    is_odd = ahead["accuracy_m"] > 1.25 * here["accuracy_m"] or jump_m > _NO_CAR_M_S * jump_s
    return bool(is_hasty and is_odd and ahead["until_s"] < ahead["time_s"] + LONGEST_DOUBT_S)


@lean_kernel
def is_doubted(segmenter: Row) -> bool:
    """Whether the user seems to have teleported to `ahead`, and has not been there for long enough since."""
    if segmenter["jump_s"] == 0 or not segmenter["here"]["is_stay"]:
        return False
    doubt_s = min(max(lasted_s(segmenter["here"]), _SHORTEST_DOUBT_S), LONGEST_DOUBT_S)
    return lasted_s(segmenter["ahead"]) < doubt_s and is_teleport(segmenter, int64(segmenter["jump_s"]))
