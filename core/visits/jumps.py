"""Positions that the user was never at: fixes out of reach, and fixes that teleport and then stick."""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.visits.clusters import VENUE_RADII, lasted_s
from wayfold.core.visits.motion import least_travel_s, reports_journeys, usual_travel_s
from wayfold.core.visits.own_places import is_own_place
from wayfold.core.visits.points import apart_m, point_of
from wayfold.schemas.stay_rules import StayRules

INSISTENT_FIXES = 3
INSISTENT_S = 900
LONGEST_PHANTOM_S = 12 * 3600
_LONGEST_DOUBT_S = 3 * 3600
_SHORTEST_DOUBT_S = 2700
_KMH_PER_M_S = 3.6
_NO_CAR_M_S = 40.0
_LEAST_HASTY_M = 1000.0
_TOWER_M, _COARSER = 100.0, 3.0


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
def is_jump(segmenter: Row, step_before_m: float, rules: StayRules) -> bool:
    """Whether the step to the newest fix leaves `here` in one bound, and is no usual step of a journey."""
    if segmenter["here"]["is_stay"]:
        return bool(segmenter["step_m"] > VENUE_RADII * rules.stay_radius_m)
    return bool(segmenter["step_m"] > max(_LEAST_HASTY_M, 3 * step_before_m))


@lean_kernel
def has_coarser_fixes(cluster: Row, other: Row) -> bool:
    return bool(0 < _COARSER * other["accuracy_m"] <= cluster["accuracy_m"])


@lean_kernel
def is_teleport(segmenter: Row, jump_s: int) -> bool:
    """Whether a move between `here` and `ahead` in this time, with no fix on the way, is not to be believed.

    A moved router or a tower shows as haste or as coarser fixes. An old fix that is sent again shows as a
    position that never changes. A device that reports its journeys would have reported this one.
    """
    here, ahead = segmenter["here"], segmenter["ahead"]
    jump_m = apart_m(here, point_of(ahead))
    is_far, is_expected = jump_m >= _LEAST_HASTY_M, reports_journeys(segmenter)
    is_coarser = has_coarser_fixes(ahead, here)
    is_frozen = is_far and ahead["fixes"] > 1 and not ahead["is_alive"]
    if jump_s >= usual_travel_s(jump_m):
        return bool(is_expected and is_frozen and is_coarser)
    is_hasty = is_far and jump_s < least_travel_s(jump_m)
    if is_expected and (is_hasty or is_frozen):
        return True
    is_tower = is_coarser and ahead["accuracy_m"] >= _TOWER_M
    # A track that has neither journeys nor noise, such as a list of places, has only jumps to go by.
    is_too_fast = here["is_alive"] and jump_m > _NO_CAR_M_S * jump_s
    is_odd = is_too_fast or ahead["accuracy_m"] > 1.25 * here["accuracy_m"]
    return bool((is_tower or (is_hasty and is_odd)) and (is_frozen or lasted_s(ahead) < _LONGEST_DOUBT_S))


@lean_kernel
def is_doubted(segmenter: Row) -> bool:
    """Whether the user seems to have teleported to `ahead`, and has not been there for long enough since."""
    if segmenter["jump_s"] == 0:
        return False
    doubt_s = min(max(lasted_s(segmenter["here"]), _SHORTEST_DOUBT_S), _LONGEST_DOUBT_S)
    return lasted_s(segmenter["ahead"]) < doubt_s and is_teleport(segmenter, int64(segmenter["jump_s"]))


@lean_kernel
def was_phantom(segmenter: Row, fix: Row, rules: StayRules) -> bool:
    """Whether this fix, which ends `ahead`, shows that the user never went there."""
    here, ahead, point = segmenter["here"], segmenter["ahead"], point_of(fix)
    if not segmenter["jump_s"] or 3 * apart_m(here, point) > apart_m(ahead, point):
        return False
    if not (here["is_stay"] or apart_m(here, point) <= rules.stay_radius_m or not ahead["is_alive"]):
        return False  # `here` may be only where the signal is lost on the way in and found on the way out
    if is_teleport(segmenter, min(int64(segmenter["jump_s"]), int64(segmenter["interval_s"]))):
        return True
    is_brief = lasted_s(ahead) < _LONGEST_DOUBT_S
    return bool(ahead["fixes"] == 1 and is_brief and not is_own_place(segmenter, ahead, rules))
