"""Whether the user spent a silence where it began. It is judged by its two ends."""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.visits.clusters import hold
from wayfold.core.visits.motion import VEHICLE_M_S, speed_m_s, usual_travel_s
from wayfold.core.visits.own_places import is_own_place
from wayfold.core.visits.points import apart_m, point_of
from wayfold.core.visits.stays import advance, current, review
from wayfold.schemas.stay_rules import StayRules

SUDDEN_INTERVALS = 3
NEXT_FIX_S = 300  # a fix that comes later says nothing of the speed at the one before
_STEADY_S = 1800  # a phone that has reported for this long at rest does not fall silent for being still
_COLD_START_M, _COLD_START_S = 4000.0, 600  # how far a vehicle may get before its receiver has a fix
_LONGEST_STEP_M = 1500.0
_OPEN_ROAD_M_S = 14.0
SLOW_M_S = 0.7
_UNEXPLAINED_S, _CRAWL_S_PER_M = 1800, 1.5


@lean_kernel
def linger(segmenter: Row, until_s: int, rules: StayRules, steps: Array, count: int) -> int:
    """Take the user to have been at the last fix until then."""
    cluster, last = current(segmenter), segmenter["last"]
    if until_s <= cluster["until_s"]:
        return count
    hold(cluster, last, until_s)
    cluster["until_s"] = until_s
    return review(segmenter, rules, steps, count)


@lean_kernel
def _left_s(segmenter: Row, after_m: float, after_s: int, rules: StayRules) -> int:
    """When the user left the last fix for the pending one, or 0 if the silence was not spent there.

    The next fix came `after_s` later and `after_m` further on; `after_s` is 0 if that is unknown.
    """
    cluster, last, pending = current(segmenter), segmenter["last"], segmenter["pending"]
    gap_m, gap_s = apart_m(last, point_of(pending)), int64(pending["time_s"]) - last["heard_s"]
    before_s, before_m_s = int64(segmenter["interval_s"]), speed_m_s(segmenter)
    after_m_s = after_m / after_s if after_s else 0.0
    travel_s = usual_travel_s(gap_m)
    is_under_way = after_m_s >= VEHICLE_M_S and gap_m <= _COLD_START_M
    if after_m_s >= VEHICLE_M_S:
        travel_s = min(travel_s, gap_m / after_m_s)
    left_s = int64(pending["time_s"]) - int(travel_s)
    is_sudden = 0 < SUDDEN_INTERVALS * before_s <= gap_s or 0 < SUDDEN_INTERVALS * after_s <= gap_s
    if cluster["is_stay"]:
        broke_off = cluster["observed_s"] >= _STEADY_S and SUDDEN_INTERVALS * before_s <= gap_s
        is_close = gap_m <= max(_COLD_START_M, after_m_s * _COLD_START_S)
        return 0 if broke_off and not is_close else left_s
    if is_sudden:
        # No part of the way is missing, unless the silence began in a ride and ended at rest.
        step_m = min(1.5 * max(float(segmenter["step_m"]), after_m), _LONGEST_STEP_M)
        ends_ride = before_m_s >= VEHICLE_M_S and after_s > 0 and after_m_s < SLOW_M_S
        if gap_m <= 2 * rules.stay_radius_m or (gap_m <= step_m and not ends_ride):
            return left_s
        if is_own_place(segmenter, cluster, rules):
            return left_s
    if gap_s < _UNEXPLAINED_S + _CRAWL_S_PER_M * gap_m:
        return 0
    was_slow = before_m_s < (VEHICLE_M_S if before_s > NEXT_FIX_S else SLOW_M_S)
    return left_s if was_slow or (is_under_way and before_m_s < _OPEN_ROAD_M_S) else 0


@lean_kernel
def end_silence(segmenter: Row, following: Row, rules: StayRules, steps: Array, count: int) -> int:
    """Judge the silence before the pending fix, and take that fix in. `following` may be that same fix."""
    pending = segmenter["pending"]
    if pending["time_s"] == 0:
        return count
    after_s = int64(following["time_s"]) - pending["time_s"]
    after_m = apart_m(pending, point_of(following))
    if after_s > NEXT_FIX_S:
        after_s, after_m = 0, 0.0
    count = linger(segmenter, _left_s(segmenter, after_m, after_s, rules), rules, steps, count)
    count = advance(segmenter, pending, rules, steps, count)
    pending["time_s"] = 0
    return count
