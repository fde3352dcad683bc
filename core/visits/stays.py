"""Believed fixes in time order become stays, each reported once, when no later fix can change it.

`here` becomes a stay once it has lasted long enough without creeping. `ahead` is where the user seems to
have gone since. A return to `here` before the move is certain forgets `ahead`.
"""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.visits.clusters import (
    VENUE_RADII,
    hold,
    holds,
    is_creeping,
    is_near,
    join,
    lasted_s,
    mark_stay,
)
from wayfold.core.visits.jumps import is_jump, was_phantom
from wayfold.core.visits.leaving import FIXES_TO_LEAVE, come_back, is_gone, move_on, take_in_ahead
from wayfold.core.visits.motion import note_move
from wayfold.core.visits.points import apart_m, point_of
from wayfold.schemas.stay_rules import StayRules

_RECENT_RIDE_S = 600
_WANDERING = 4  # in multiples of the shortest stay


@lean_kernel
def current(segmenter: Row) -> Row:
    """The cluster of the last fix."""
    return segmenter["ahead"] if segmenter["ahead"]["fixes"] else segmenter["here"]


@lean_kernel
def _review_area(segmenter: Row, rules: StayRules) -> None:
    """Someone who keeps walking about a venue is never in one spot for long, and yet is staying."""
    here, area = segmenter["here"], segmenter["area"]
    if area["fixes"] == 0 or area["is_stay"] or segmenter["jump_s"]:
        return
    before_s = int64(here["time_s"]) - area["time_s"]
    wandered_s = 2 * before_s if here["is_stay"] else int64(area["observed_s"])
    is_dense = area["fixes"] * rules.min_stay_s >= 2 * lasted_s(area)
    if wandered_s >= _WANDERING * rules.min_stay_s and is_dense and not is_creeping(area, rules):
        mark_stay(area)
        segmenter["here"] = area
        come_back(segmenter)
    area["is_stay"] = here["is_stay"]


@lean_kernel
def review(segmenter: Row, rules: StayRules, steps: Array, count: int) -> int:
    """Draw the conclusions from a cluster that has grown."""
    cluster = current(segmenter)
    if not cluster["is_stay"] and lasted_s(cluster) >= rules.min_stay_s and not is_creeping(cluster, rules):
        mark_stay(cluster)
    if segmenter["ahead"]["fixes"] and is_gone(segmenter, rules):
        count = move_on(segmenter, rules, steps, count)
    _review_area(segmenter, rules)
    return count


@lean_kernel
def _begin(segmenter: Row, cluster: Row, fix: Row) -> None:
    cluster["fixes"] = 0
    came_from = point_of(segmenter["here"]) if segmenter["here"]["fixes"] else point_of(segmenter["last"])
    for axis in range(3):
        cluster["heading"][axis] = point_of(fix)[axis] - came_from[axis]
    cluster["is_after_ride"] = segmenter["ride_s"] + _RECENT_RIDE_S >= fix["time_s"]


@lean_kernel
def _belongs(segmenter: Row, fix: Row, rules: StayRules) -> tuple[bool, bool]:
    """Whether the fix is at `here`, and whether it is at `ahead`. It is never at both."""
    here, ahead, point = segmenter["here"], segmenter["ahead"], point_of(fix)
    is_here, is_ahead = holds(here, fix, rules), holds(ahead, fix, rules)
    if is_here and is_ahead and ahead["is_stay"]:
        is_here = apart_m(here, point) <= apart_m(ahead, point)
    return is_here, is_ahead and not is_here


@lean_kernel
def _end_ahead(segmenter: Row, fix: Row, is_back: bool, rules: StayRules, steps: Array, count: int) -> int:
    """The fix is not at `ahead`, which was a phantom, a corner of `here`, the next spot, or nothing."""
    here, ahead = segmenter["here"], segmenter["ahead"]
    if ahead["is_stay"] and was_phantom(segmenter, fix, rules):
        here["until_s"] = segmenter["last"]["time_s"]
        if not here["is_stay"]:
            mark_stay(here)
        come_back(segmenter)
    elif here["is_stay"] and segmenter["fixes_far"] == 0:
        if ahead["is_stay"] or ahead["until_s"] >= here["until_s"] + 2 * rules.min_stay_s:
            take_in_ahead(segmenter)
    elif ahead["is_stay"] or not (here["is_stay"] or is_back):
        count = move_on(segmenter, rules, steps, count)
    return count


@lean_kernel
def _note_away(segmenter: Row, fix: Row, is_ahead: bool, step_before_m: float, rules: StayRules) -> None:
    if not is_ahead:
        _begin(segmenter, segmenter["ahead"], fix)
        segmenter["jump_s"] = 0
    if is_near(segmenter["here"], point_of(fix), rules):
        segmenter["fixes_far"] = segmenter["jump_s"] = 0
        return
    if segmenter["fixes_far"] == 0:
        segmenter["far_since_s"] = fix["time_s"]
        if not is_ahead and is_jump(segmenter, step_before_m, rules):
            segmenter["jump_s"] = max(int64(segmenter["interval_s"]), 1)
    segmenter["fixes_far"] = min(int64(segmenter["fixes_far"]) + 1, FIXES_TO_LEAVE)


@lean_kernel
def _add_to_area(segmenter: Row, fix: Row, rules: StayRules) -> None:
    area = segmenter["area"]
    is_growing = area["fixes"] and not area["is_stay"]
    if is_growing and apart_m(area, point_of(fix)) <= VENUE_RADII * rules.stay_radius_m:
        hold(area, segmenter["last"], fix["time_s"])
    else:
        _begin(segmenter, area, fix)
    join(area, fix, float(segmenter["step_m"]))


@lean_kernel
def advance(segmenter: Row, fix: Row, rules: StayRules, steps: Array, count: int) -> int:
    """Take in the next fix, add the stays that it ends, and return their new count."""
    here, ahead, step_before_m = segmenter["here"], segmenter["ahead"], float(segmenter["step_m"])
    if here["fixes"]:
        hold(current(segmenter), segmenter["last"], fix["time_s"])
    note_move(segmenter, fix)
    is_here, is_ahead = _belongs(segmenter, fix, rules)
    if ahead["fixes"] and not is_ahead:
        count = _end_ahead(segmenter, fix, is_here, rules, steps, count)
        is_here = holds(here, fix, rules)

    if here["fixes"] == 0:
        _begin(segmenter, here, fix)
    elif is_here:
        come_back(segmenter)
    else:
        _note_away(segmenter, fix, is_ahead, step_before_m, rules)
    join(here if is_here or here["fixes"] == 0 else ahead, fix, float(segmenter["step_m"]))
    if not here["is_stay"]:
        _add_to_area(segmenter, fix, rules)
    segmenter["last"] = fix
    return review(segmenter, rules, steps, count)
