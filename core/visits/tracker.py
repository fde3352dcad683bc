"""One user's fixes, in any order, become steps.

The newest fix is segmented at once. A late one waits in the trail until the upload pauses, and is settled.
"""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.separate import separate
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.layout.tracker import LONGEST_TRAIL, ORIGIN, PAST, USUAL_TRAIL
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.state.user import User
from wayfold.core.visits.checkpoints import move_origin
from wayfold.core.visits.outlook import look_ahead, tell, told_arrival_s
from wayfold.core.visits.segmenter import feed, finish
from wayfold.core.visits.settling import settle
from wayfold.core.visits.steps import LATE, PASSED, RESIZED, write_span, write_step
from wayfold.core.visits.trail import novelty, thin_out
from wayfold.core.visits.workbench import Workbench
from wayfold.schemas.rules import HistoryRules
from wayfold.schemas.stay_rules import StayRules

OLD_FIX_S = 600  # an older fix is part of an upload, and an upload is over after a pause as long
_FREE_ROWS = 6
_KEPT_ROWS, _WHOLE_ROWS = 128, 48  # after thinning: in all, and the newest that are left as they came
_UPLOAD_SPAN_S = 16 * DAY_S  # at least half of this is kept whole during an upload
_LONGEST_WAIT_S = 45  # for late fixes that are no upload, and so may never pause
_NEXT_REQUEST_S = 30


@lean_kernel
def is_live(tracker: Row, now_s: int) -> bool:
    """Whether the user's newest fix is recent enough for the silence since to mean something."""
    return bool(now_s <= tracker["newest_s"] + 2 * HOUR_S)


@lean_kernel
def _update(
    tracker: Row, silent_until_s: int, certain: int, rules: StayRules, bench: Workbench, count: int
) -> int:
    """Tell of the first `certain` of `bench.stays`, and of what now seems to follow them."""
    spare = bench.spare[0]
    spare["segmenter"] = tracker["segmenter"]
    found, tracker["quiet_s"] = look_ahead(
        spare["segmenter"], told_arrival_s(tracker), silent_until_s, rules, bench.stays, certain
    )
    return tell(tracker, bench.stays[:found], certain, bench.steps, count)


@lean_kernel
def _is_staying(tracker: Row) -> bool:
    """Whether the user is plainly still at the stay that was told, as most fixes find."""
    segmenter, told = tracker["segmenter"], tracker["told"][0]
    is_told = told["arrival_s"] == segmenter["here"]["time_s"] and told["departure_s"] == 0
    return bool(is_told and segmenter["ahead"]["fixes"] == 0 and segmenter["pending"]["time_s"] == 0)


@separate
@lean_kernel
def push_fix(user: User, now_s: int, rules: StayRules, bench: Workbench, count: int) -> int:
    """Take in `bench.fix`, add what follows from it to `bench.steps`, and return their new count."""
    tracker, fix = user.tracker[0], bench.fix[0]
    time_s, lat, lon = (
        int64(fix["time_s"]),
        fix["lat_units"] / UNITS_PER_DEGREE,
        fix["lon_units"] / UNITS_PER_DEGREE,
    )
    fate = novelty(user.trail[: tracker["sorted_fixes"]], fix, rules)
    if fate != PASSED:
        return write_step(bench.steps, count, fate, fix, lat, lon)
    user.trail[tracker["fixes"]] = fix
    tracker["fixes"] += 1
    is_old = now_s - time_s > OLD_FIX_S
    if is_old:
        tracker["upload_s"] = now_s
    elif now_s >= tracker["upload_s"] + OLD_FIX_S and len(user.trail) <= USUAL_TRAIL:
        tracker["upload_s"] = 0
    is_newest = (time_s, int64(fix["device"])) > (int64(tracker["newest_s"]), int64(tracker["newest_device"]))
    if is_newest:
        tracker["newest_s"], tracker["newest_device"] = time_s, fix["device"]
    is_before_trail = tracker["sorted_fixes"] == 0 and time_s <= user.checkpoints[ORIGIN]["until_s"]
    if not is_newest or is_before_trail or (is_old and tracker["late_from_s"]):
        if tracker["late_from_s"] == 0:
            tracker["late_from_s"], tracker["late_since_s"] = time_s, now_s
        tracker["late_from_s"] = min(int64(tracker["late_from_s"]), time_s)
        latest_s = now_s + rules.reorder_window_s if is_old else tracker["late_since_s"] + _LONGEST_WAIT_S
        tracker["settle_s"] = min(now_s + rules.reorder_window_s, latest_s)
        return write_step(bench.steps, count, LATE, fix, lat, lon)

    if tracker["late_from_s"] == 0:
        tracker["sorted_fixes"] = tracker["fixes"]
    fate, certain = feed(tracker["segmenter"], fix, rules, bench.stays, 0)
    count = write_step(bench.steps, count, fate, fix, lat, lon)
    if certain == 0 and _is_staying(tracker):
        tracker["quiet_s"] = 0
        return count
    count = _update(tracker, 0, certain, rules, bench, count)
    if tracker["quiet_s"] and now_s > time_s + _NEXT_REQUEST_S:  # the rest of a queue may be on its way
        tracker["quiet_s"] = max(int64(tracker["quiet_s"]), now_s + _NEXT_REQUEST_S) * is_live(tracker, now_s)
    return count


@lean_kernel
def _thin_trail(user: User, oldest_s: int, rules: StayRules, bench: Workbench) -> None:
    fixes = thin_out(user.trail, user.tracker[0]["fixes"], _WHOLE_ROWS, rules)
    move_origin(user, fixes, _KEPT_ROWS, oldest_s, rules, bench.stays)


@lean_kernel
def _lacks_past(user: User) -> bool:
    late_from_s = user.tracker[0]["late_from_s"]
    return bool(len(user.checkpoints) == PAST and 0 < late_from_s <= user.checkpoints[ORIGIN]["until_s"])


@lean_kernel
def _oldest_kept_s(tracker: Row, history: HistoryRules) -> int:
    return int64(tracker["newest_s"]) - history.max_age_days * DAY_S if history.max_age_days else 0


@lean_kernel
def needs_room(user: User, history: HistoryRules) -> bool:
    """Whether `make_room` must come before the next event."""
    if len(user.tracker) == 0:
        return False
    tracker = user.tracker[0]
    if tracker["late_from_s"]:
        needs = _lacks_past(user)
    else:
        needs = 0 < user.trail[0]["time_s"] < _oldest_kept_s(tracker, history) - HOUR_S
    return bool(needs or len(user.trail) - tracker["fixes"] < _FREE_ROWS)


@separate
@lean_kernel
def make_room(user: User, history: HistoryRules, rules: StayRules, bench: Workbench) -> int:
    """Grow the trail during an upload, and otherwise thin it. Returns the count of steps."""
    tracker, room, count = user.tracker[0], len(user.trail), 0
    late_from_s, first_s = int64(tracker["late_from_s"]), int64(user.trail[0]["time_s"])
    oldest_s = _oldest_kept_s(tracker, history)
    if _lacks_past(user):
        return write_span(bench.steps, count, RESIZED, room, PAST + 1)
    is_full = room - tracker["fixes"] < _FREE_ROWS
    may_grow = tracker["upload_s"] != 0 and (
        late_from_s != 0 or tracker["newest_s"] - first_s < _UPLOAD_SPAN_S
    )
    if is_full and room < (LONGEST_TRAIL if may_grow else USUAL_TRAIL):
        larger = min(max(2 * room, USUAL_TRAIL), LONGEST_TRAIL)
        return write_span(bench.steps, count, RESIZED, larger, len(user.checkpoints))
    count = settle(user, 0, rules, bench, count)
    if room > USUAL_TRAIL or not is_full:
        move_origin(user, tracker["fixes"], room // 2 if is_full else room, oldest_s, rules, bench.stays)
    else:
        _thin_trail(user, oldest_s, rules, bench)
    return count


@lean_kernel
def _end_upload(user: User, rules: StayRules, bench: Workbench, count: int) -> int:
    user.tracker[0]["upload_s"] = 0
    if len(user.trail) > USUAL_TRAIL and user.tracker[0]["fixes"] > _KEPT_ROWS:
        _thin_trail(user, 0, rules, bench)
    return write_span(bench.steps, count, RESIZED, min(len(user.trail), USUAL_TRAIL), 1)


@lean_kernel
def due_s(user: User) -> int:
    """When `wake` has something to do, or 0."""
    tracker = user.tracker[0]
    if tracker["late_from_s"]:
        return max(int64(tracker["settle_s"]), 1)
    quiet_s = int64(tracker["quiet_s"])
    is_large = max(len(user.trail), tracker["fixes"] + _FREE_ROWS) > USUAL_TRAIL
    if (is_large and tracker["upload_s"]) or len(user.checkpoints) > PAST:
        over_s = int64(tracker["upload_s"]) + OLD_FIX_S
        return min(quiet_s, over_s) if quiet_s else over_s
    return quiet_s


@lean_kernel
def wake(user: User, now_s: int, rules: StayRules, bench: Workbench) -> int:
    """Settle late fixes, confirm a quiet phone's arrival, or shrink the trail. Returns the count of steps."""
    tracker, count = user.tracker[0], 0
    if tracker["late_from_s"]:
        return settle(user, now_s if is_live(tracker, now_s) else 0, rules, bench, count)
    if 0 < tracker["quiet_s"] <= now_s:
        count = _update(tracker, now_s, 0, rules, bench, count)
    return _end_upload(user, rules, bench, count) if tracker["upload_s"] + OLD_FIX_S <= now_s else count


@lean_kernel
def flush_fixes(user: User, is_last: bool, rules: StayRules, bench: Workbench) -> int:
    """End an upload. If no more fixes are expected, the open stay departs for now, until one comes."""
    tracker = user.tracker[0]
    count = settle(user, 0, rules, bench, 0)
    if is_last:
        spare = bench.spare[0]
        spare["segmenter"] = tracker["segmenter"]
        found = finish(spare["segmenter"], rules, bench.stays, 0)
        if found:
            bench.stays[found - 1]["is_cut"] = True
        count, tracker["quiet_s"] = tell(tracker, bench.stays[:found], 0, bench.steps, count), 0
    return _end_upload(user, rules, bench, count)
