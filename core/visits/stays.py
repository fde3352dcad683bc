"""Believed fixes in time order become stays, each reported once, when no later fix can change it.

`here` becomes a stay once it has lasted long enough without creeping. `ahead` is where the user seems to
have gone since. A return to `here` before the move is certain forgets `ahead`.
"""

from math import sqrt

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.visits.clusters import (
    VENUE_RADII,
    absorb,
    drift_m_s,
    hold,
    holds,
    is_creeping,
    is_near,
    join,
    lasted_s,
    mark_stay,
    spread_m,
    write_stay,
)
from wayfold.core.visits.jumps import LONGEST_DOUBT_S, LONGEST_PHANTOM_S, is_teleport
from wayfold.core.visits.motion import CRAWL_M_S, VEHICLE_M_S, note_move
from wayfold.core.visits.own_places import is_own_place, note_own_place
from wayfold.core.visits.points import apart_m, point_of
from wayfold.schemas.stay_rules import StayRules

FIXES_TO_LEAVE = 2
_RECENT_RIDE_S = 600
_INCHING_M_S = 0.1
# In multiples of the shortest stay.
_LONGEST_HALT = 3
_WANDERING = 4
_SETTLED_NEIGHBOUR = 9
_STRAIGHT_ON = 0.5  # the cosine of the turn


@lean_kernel
def current(segmenter: Row) -> Row:
    """The cluster of the last fix."""
    return segmenter["ahead"] if segmenter["ahead"]["fixes"] else segmenter["here"]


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
    _come_back(segmenter)
    return count


@lean_kernel
def _come_back(segmenter: Row) -> None:
    segmenter["ahead"]["fixes"] = segmenter["ahead"]["is_stay"] = 0
    segmenter["fixes_far"] = segmenter["jump_s"] = 0


@lean_kernel
def take_in_ahead(segmenter: Row) -> None:
    absorb(segmenter["here"], segmenter["ahead"])
    _come_back(segmenter)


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
def _is_gone(segmenter: Row, rules: StayRules) -> bool:
    here, ahead = segmenter["here"], segmenter["ahead"]
    if not here["is_stay"]:
        return bool(ahead["is_stay"] or ahead["fixes"] >= FIXES_TO_LEAVE)
    if segmenter["jump_s"]:  # only the way in which it ends tells a visit from a teleport
        return bool(lasted_s(ahead) > LONGEST_PHANTOM_S)
    if segmenter["fixes_far"] == 0:
        return bool(ahead["is_stay"] and _is_neighbour(here, ahead, rules))
    is_long = ahead["until_s"] >= segmenter["far_since_s"] + rules.min_stay_s
    return bool(ahead["is_stay"] or (is_long and segmenter["fixes_far"] >= FIXES_TO_LEAVE))


@lean_kernel
def review(segmenter: Row, rules: StayRules, steps: Array, count: int) -> int:
    """Draw the conclusions from a cluster that has grown."""
    cluster, area = current(segmenter), segmenter["area"]
    if not cluster["is_stay"] and lasted_s(cluster) >= rules.min_stay_s and not is_creeping(cluster, rules):
        mark_stay(cluster)
    if segmenter["ahead"]["fixes"] and _is_gone(segmenter, rules):
        count = move_on(segmenter, rules, steps, count)
    here = segmenter["here"]
    if area["fixes"] and not area["is_stay"]:
        # Someone who keeps walking about a venue is never in one spot for long.
        before_s = int64(here["time_s"]) - area["time_s"] if here["is_stay"] else area["observed_s"] // 2
        is_dense = area["fixes"] * rules.min_stay_s >= 2 * lasted_s(area)
        if 2 * before_s >= _WANDERING * rules.min_stay_s and is_dense and not is_creeping(area, rules):
            mark_stay(area)
            segmenter["here"] = area
            _come_back(segmenter)
        area["is_stay"] = here["is_stay"]
    return count


@lean_kernel
def _was_phantom(segmenter: Row, fix: Row, rules: StayRules) -> bool:
    """Whether this fix, which ends `ahead`, shows that the user never went there."""
    here, ahead, point = segmenter["here"], segmenter["ahead"], point_of(fix)
    if not segmenter["jump_s"] or 3 * apart_m(here, point) > apart_m(ahead, point):
        return False
    if is_teleport(segmenter, min(int64(segmenter["jump_s"]), int64(segmenter["interval_s"]))):
        return True
    is_brief = lasted_s(ahead) < LONGEST_DOUBT_S
    return bool(ahead["fixes"] == 1 and is_brief and not is_own_place(segmenter, ahead, rules))


@lean_kernel
def _begin(segmenter: Row, cluster: Row, fix: Row) -> None:
    last = segmenter["last"]
    cluster["fixes"] = 0
    came_from = point_of(segmenter["here"]) if segmenter["here"]["fixes"] else point_of(last)
    for axis in range(3):
        cluster["heading"][axis] = point_of(fix)[axis] - came_from[axis]
    cluster["is_after_ride"] = segmenter["ride_s"] + _RECENT_RIDE_S >= fix["time_s"]


@lean_kernel
def advance(segmenter: Row, fix: Row, rules: StayRules, steps: Array, count: int) -> int:
    """Take in the next fix, add the stays that it ends, and return their new count."""
    here, ahead, area = segmenter["here"], segmenter["ahead"], segmenter["area"]
    point, time_s = point_of(fix), int64(fix["time_s"])
    if here["fixes"]:
        hold(current(segmenter), segmenter["last"], time_s)
    note_move(segmenter, fix)
    is_here = is_ahead = False
    while here["fixes"]:
        is_ahead = holds(ahead, fix, rules)
        is_here = holds(here, fix, rules)
        if is_here and is_ahead and ahead["is_stay"]:
            is_here = apart_m(here, point) <= apart_m(ahead, point)
        if ahead["fixes"] == 0 or (is_ahead and not is_here):
            break
        if not here["is_stay"]:
            if is_here:
                break
            count = move_on(segmenter, rules, steps, count)
        elif segmenter["fixes_far"] == 0:
            if not ahead["is_stay"] and ahead["until_s"] < here["until_s"] + 2 * rules.min_stay_s:
                break
            take_in_ahead(segmenter)
        elif not ahead["is_stay"]:
            break
        elif _was_phantom(segmenter, fix, rules):
            here["until_s"] = segmenter["last"]["time_s"]
            _come_back(segmenter)
        else:
            count = move_on(segmenter, rules, steps, count)

    if is_here:
        _come_back(segmenter)
    elif here["fixes"] == 0:
        _begin(segmenter, here, fix)
    else:
        if not is_ahead:
            _begin(segmenter, ahead, fix)
            segmenter["jump_s"] = 0
        if is_near(here, point, rules):
            segmenter["fixes_far"] = segmenter["jump_s"] = 0
        else:
            if segmenter["fixes_far"] == 0:
                segmenter["far_since_s"] = time_s
                if not is_ahead and segmenter["step_m"] > VENUE_RADII * rules.stay_radius_m:
                    segmenter["jump_s"] = max(int64(segmenter["interval_s"]), 1)
            segmenter["fixes_far"] = min(int64(segmenter["fixes_far"]) + 1, FIXES_TO_LEAVE)
    join(here if is_here or here["fixes"] == 0 else ahead, fix, float(segmenter["step_m"]))

    if not here["is_stay"]:
        if (
            area["fixes"]
            and not area["is_stay"]
            and apart_m(area, point) <= VENUE_RADII * rules.stay_radius_m
        ):
            hold(area, segmenter["last"], time_s)
        else:
            _begin(segmenter, area, fix)
        join(area, fix, float(segmenter["step_m"]))
    segmenter["last"] = fix
    return review(segmenter, rules, steps, count)
