"""The stays as they seem now, before they are certain. They are announced at once, and corrected later."""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.separate import separate
from wayfold.core.layout.tracker import MAX_TOLD
from wayfold.core.visits.clusters import drift_m_s, is_creeping, lasted_s, mark_stay, write_stay
from wayfold.core.visits.jumps import is_doubted
from wayfold.core.visits.leaving import FIXES_TO_LEAVE, move_on
from wayfold.core.visits.own_places import is_own_place
from wayfold.core.visits.silences import SLOW_M_S, SUDDEN_INTERVALS, end_silence
from wayfold.core.visits.stays import current
from wayfold.core.visits.steps import WITHDRAWN, write_span
from wayfold.schemas.stay_rules import StayRules

# How long an arrival waits, in multiples of the shortest stay.
_AT_OWN_PLACE, _ON_FOOT, _AFTER_RIDE, _IF_NEVER_AT_REST = 0.5, 1.0, 1.7, 4.0
_REST_S, _REST_M = 45, 25.0
_LONGEST_INTERVAL_S = 1200


@lean_kernel
def _arrival_due_s(segmenter: Row, cluster: Row, rules: StayRules) -> int:
    """When the user has been at the cluster for long enough to say so, if nothing else is heard."""
    is_own = is_own_place(segmenter, cluster, rules)
    wait = _AT_OWN_PLACE if is_own else _AFTER_RIDE if cluster["is_after_ride"] else _ON_FOOT
    interval_s = int64(segmenter["interval_s"])
    is_slow = lasted_s(cluster) >= _REST_S and drift_m_s(cluster) < SLOW_M_S
    has_stopped = interval_s >= _REST_S and segmenter["step_m"] <= _REST_M
    if cluster["is_stay"] or has_stopped or (is_slow and not is_creeping(cluster, rules)):
        return int64(cluster["time_s"]) + int(wait * rules.min_stay_s)
    quiet_s = SUDDEN_INTERVALS * min(interval_s, _LONGEST_INTERVAL_S)
    wait_s = int((wait if is_own else _IF_NEVER_AT_REST) * rules.min_stay_s)
    return max(int64(cluster["time_s"]) + wait_s, int64(cluster["until_s"]) + quiet_s)


@lean_kernel
def _has_arrived(segmenter: Row, cluster: Row, told_s: int, now_s: int, rules: StayRules) -> bool:
    if cluster["fixes"] == 0 or cluster["time_s"] == told_s:
        return bool(cluster["fixes"])
    return max(int64(cluster["until_s"]), now_s) >= _arrival_due_s(segmenter, cluster, rules)


@separate
@lean_kernel
def look_ahead(
    segmenter: Row, told_s: int, now_s: int, rules: StayRules, stays: Array, count: int
) -> tuple[int, int]:
    """Add the stays that are likely, and spoil `segmenter` in doing so.

    `told_s` is the arrival that stands announced, and `now_s` how long the phone has been silent until, or 0.
    Returns the new count, and when a silence would next change the answer, or 0.
    """
    here, ahead, pending = segmenter["here"], segmenter["ahead"], segmenter["pending"]
    if now_s or pending["time_s"] == told_s:
        count = end_silence(segmenter, pending, rules, stays, count)
    is_in_doubt = False
    if ahead["fixes"]:
        is_in_doubt = (here["is_stay"] != 0 and segmenter["fixes_far"] == 0) or is_doubted(segmenter)
        is_seen_away = ahead["fixes"] >= FIXES_TO_LEAVE or (
            segmenter["fixes_far"] >= FIXES_TO_LEAVE and segmenter["jump_s"] == 0
        )
        has_left = not is_in_doubt and (is_seen_away or _has_arrived(segmenter, ahead, 0, now_s, rules))
        if has_left or ahead["time_s"] == told_s:
            count = move_on(segmenter, rules, stays, count)
    is_there = _has_arrived(segmenter, here, told_s, 0 if ahead["fixes"] else now_s, rules)
    if is_there:
        if not here["is_stay"]:
            mark_stay(here)
        count = write_stay(stays, count, here, True)
    if pending["time_s"]:
        return count, int64(pending["time_s"]) + int(_AT_OWN_PLACE * rules.min_stay_s)
    if here["fixes"] == 0 or is_in_doubt or (is_there and ahead["fixes"] == 0):
        return count, 0
    return count, _arrival_due_s(segmenter, current(segmenter), rules)


@lean_kernel
def told_arrival_s(tracker: Row) -> int:
    """Of the open stay that stands announced, or 0."""
    for index in range(MAX_TOLD):
        if tracker["told"][index]["departure_s"] == 0:
            return int64(tracker["told"][index]["arrival_s"])
    return 0


@lean_kernel
def remember_told(tracker: Row, likely: Array) -> None:
    for index in range(MAX_TOLD):
        told = tracker["told"][index]
        told["arrival_s"] = told["departure_s"] = 0
        if index < len(likely):
            told["arrival_s"] = likely[index]["time_s"]
            told["departure_s"] = 0 if likely[index]["is_open"] else likely[index]["end_s"]


@lean_kernel
def tell(tracker: Row, stays: Array, certain: int, steps: Array, count: int) -> int:
    """Add the steps that bring what was told up to these stays, of which the first few are certain."""
    for index in range(MAX_TOLD):
        arrival_s = int64(tracker["told"][index]["arrival_s"])
        stands = arrival_s == 0
        for stay in stays:
            stands |= stay["time_s"] == arrival_s
        if not stands:
            count = write_span(steps, count, WITHDRAWN, arrival_s, arrival_s)
    for position in range(len(stays)):
        stay, told_s = stays[position], -1
        for index in range(MAX_TOLD):
            if tracker["told"][index]["arrival_s"] == stay["time_s"]:
                told_s = int64(tracker["told"][index]["departure_s"])
        if told_s < 0 and not stay["is_open"]:  # subscribers hear of an arrival before its departure
            steps[count] = stay
            steps[count]["is_open"] = True
            count += 1
        if position < certain or told_s != (0 if stay["is_open"] else stay["end_s"]):
            steps[count] = stay
            count += 1
    remember_told(tracker, stays[certain:])
    return count
