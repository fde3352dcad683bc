"""Whether the user has left `here` for `ahead`, and whether what they left was a stay."""

from math import sqrt

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.visits.clusters import absorb, drift_m_s, is_creeping, lasted_s, spread_m, write_stay
from wayfold.core.visits.jumps import LONGEST_PHANTOM_S, is_teleport
from wayfold.core.visits.motion import CRAWL_M_S, VEHICLE_M_S
from wayfold.core.visits.own_places import is_own_place, note_own_place
from wayfold.core.visits.points import apart_m, point_of
from wayfold.schemas.stay_rules import StayRules

FIXES_TO_LEAVE = 2
_INCHING_M_S = 0.1
_STRAIGHT_ON = 0.25  # the cosine of the turn
_LONGEST_HALT, _SETTLED_NEIGHBOUR = 3, 9  # in multiples of the shortest stay


@lean_kernel
def _is_traffic(segmenter: Row, rules: StayRules) -> bool:
    """Whether `here` was only a halt in a ride: short or creeping, and then the ride went on the same way."""
    here, last = segmenter["here"], segmenter["last"]
    if not (here["is_after_ride"] and segmenter["ahead"]["fixes"]) or is_own_place(segmenter, here, rules):
        return False
    if is_creeping(here, rules):
        return True
    heading, left_m = here["heading"], apart_m(here, point_of(last))
    along = heading[0] * (last["x"] - here["x"]) + heading[1] * (last["y"] - here["y"])
    along += heading[2] * (last["z"] - here["z"])
    came_m = sqrt(heading[0] ** 2 + heading[1] ** 2 + heading[2] ** 2)
    leaving_m_s = left_m / max(int64(last["time_s"]) - here["until_s"], 1)
    rides_on = segmenter["ride_s"] > here["until_s"] or not CRAWL_M_S < leaving_m_s < VEHICLE_M_S
    halts = 2 if drift_m_s(here) >= _INCHING_M_S else 1
    is_short = lasted_s(here) < halts * _LONGEST_HALT * rules.min_stay_s
    is_seen = 2 * here["observed_s"] >= lasted_s(here) and here["fixes"] > 3
    return bool(is_short and is_seen and rides_on and along > _STRAIGHT_ON * came_m * left_m)


@lean_kernel
def move_on(segmenter: Row, rules: StayRules, steps: Array, count: int) -> int:
    """End `here`, report it if it was a stay, and put `ahead` in its place."""
    here = segmenter["here"]
    if here["is_stay"]:
        segmenter["area"] = segmenter["ahead"]
    if here["is_stay"] and not _is_traffic(segmenter, rules):
        note_own_place(segmenter, here, rules)
        count = write_stay(steps, count, here, False)
    elif here["is_after_ride"] and 2 * lasted_s(here) >= rules.min_stay_s and drift_m_s(here) < CRAWL_M_S:
        segmenter["ahead"]["is_after_ride"] = True  # a queue is still a part of the ride
        segmenter["ride_s"] = max(int64(segmenter["ride_s"]), int64(here["until_s"]))
    segmenter["here"] = segmenter["ahead"]
    come_back(segmenter)
    return count


@lean_kernel
def come_back(segmenter: Row) -> None:
    segmenter["ahead"]["fixes"] = segmenter["ahead"]["is_stay"] = 0
    segmenter["fixes_far"] = segmenter["jump_s"] = 0


@lean_kernel
def take_in_ahead(segmenter: Row) -> None:
    absorb(segmenter["here"], segmenter["ahead"])
    come_back(segmenter)


@lean_kernel
def _is_neighbour(here: Row, ahead: Row, rules: StayRules) -> bool:
    """Whether a stay close to `here` is one of its own, and no corner of the same venue."""
    apart = apart_m(here, point_of(ahead))
    is_settled = max(lasted_s(here), lasted_s(ahead)) >= _SETTLED_NEIGHBOUR * rules.min_stay_s
    blur_m = 3 * (spread_m(here) + spread_m(ahead))
    return bool(
        is_settled
        and lasted_s(ahead) >= 2 * rules.min_stay_s
        and apart >= max(blur_m, rules.stay_radius_m + ahead["accuracy_m"])
    )


@lean_kernel
def is_gone(segmenter: Row, rules: StayRules) -> bool:
    here, ahead = segmenter["here"], segmenter["ahead"]
    if not here["is_stay"] and not (segmenter["jump_s"] and is_teleport(segmenter, segmenter["jump_s"])):
        return bool(ahead["is_stay"] or ahead["fixes"] >= FIXES_TO_LEAVE)
    if segmenter["jump_s"]:  # only the way in which it ends tells a visit from a teleport
        return bool(lasted_s(ahead) > LONGEST_PHANTOM_S)
    if segmenter["fixes_far"] == 0:
        return bool(ahead["is_stay"] and _is_neighbour(here, ahead, rules))
    is_long = ahead["until_s"] >= segmenter["far_since_s"] + rules.min_stay_s
    return bool(ahead["is_stay"] or (is_long and segmenter["fixes_far"] >= FIXES_TO_LEAVE))
