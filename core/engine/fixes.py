"""Fixes, flushes and the tracker's timer as steps."""

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.context import Context, now_of
from wayfold.core.engine.presence import note_evidence
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.layout.sections import TRACKER_TIMER
from wayfold.core.layout.tracker import ORIGIN, REPEATED, STALE
from wayfold.core.localtime import DAY_S
from wayfold.core.screening import MAX_CLOCK_LEAD_S, ROLLOVER_S
from wayfold.core.state.timers import arm, disarm
from wayfold.core.state.user import User
from wayfold.core.visits.steps import DUPLICATE, INACCURATE, write_span
from wayfold.core.visits.tracker import due_s, flush_fixes, push_fix, wake
from wayfold.core.visits.trail import SLOT_S, pack_fix

_ROLLOVER_NEIGHBOUR_S = 30 * DAY_S


@lean_kernel
def _set_timer(user: User, context: Context) -> None:
    if context.outbox.clock[0]["is_backfill"]:
        user.tracker[0]["quiet_s"] = 0
    if due_s(user):
        arm(user.header[0], TRACKER_TIMER, due_s(user), now_of(context))
    else:
        disarm(user.header[0], TRACKER_TIMER)


@lean_kernel
def _undo_rollover(tracker: Row, fix: Row, ingested_s: int) -> None:
    """A date that is 1,024 weeks before the user's other fixes comes from an old receiver."""
    time_s = int64(fix["time_s"]) + ROLLOVER_S
    if abs(time_s - tracker["newest_s"]) <= _ROLLOVER_NEIGHBOUR_S and time_s <= ingested_s + MAX_CLOCK_LEAD_S:
        fix["time_s"], fix["offset_min"] = time_s, tracker["segmenter"]["newest"]["offset_min"]


@lean_kernel
def steps_of_fix(user: User, event: Row, device_key: int, context: Context) -> int:
    """A fix that was reported later is two: itself, and the device's word that it had not moved since."""
    tracker, bench, rules = user.tracker[0], context.scratch.tracking, context.setup.stays
    fix, count = bench.fix[0], 0
    context.outbox.counts[notices.FIXES] += 1
    if not pack_fix(fix, event, device_key, rules):
        return write_span(bench.steps, 0, INACCURATE, 0, 0)
    _undo_rollover(tracker, fix, event["ingested_s"])
    fix["source"] = STALE * event["stale"]
    repeat_s = event["reported_s"] + int64(fix["time_s"]) - event["time_s"]
    is_repeat = event["reported_s"] >= event["time_s"] + 4 * SLOT_S
    is_recent = True
    if is_repeat and fix["time_s"] < tracker["newest_s"]:
        is_recent = fix["time_s"] > user.checkpoints[ORIGIN]["until_s"] or repeat_s < tracker["newest_s"]
    if is_recent:
        count = push_fix(user, now_of(context), rules, bench, count)
    if is_repeat and repeat_s <= event["ingested_s"] + MAX_CLOCK_LEAD_S:
        fix["time_s"], fix["source"] = repeat_s, REPEATED
        count = push_fix(user, now_of(context), rules, bench, count * (bench.steps[0]["kind"] != DUPLICATE))
    if count and bench.steps[0]["kind"] != DUPLICATE:
        user.header[0]["ingested_s"] = event["ingested_s"]
        note_evidence(user, int64(tracker["newest_s"]), context)
        _set_timer(user, context)
    return count


@lean_kernel
def steps_of_flush(user: User, context: Context) -> int:
    """A phone that is still reporting keeps its stay open through an import."""
    if len(user.tracker) == 0:
        return 0
    is_last = context.setup.event_clock or now_of(context) > user.tracker[0]["newest_s"] + DAY_S
    count = flush_fixes(user, is_last, context.setup.stays, context.scratch.tracking)
    _set_timer(user, context)
    return count


@lean_kernel
def steps_of_tracker_timer(user: User, context: Context) -> int:
    count = wake(user, now_of(context), context.setup.stays, context.scratch.tracking)
    _set_timer(user, context)
    return count
