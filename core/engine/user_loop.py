"""One user's events, step by step. When it needs memory it returns, and the cursor lets it carry on."""

import numpy as np

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.context import Context
from wayfold.core.engine.fixes import steps_of_tracker_timer
from wayfold.core.engine.inbox import Inbox
from wayfold.core.engine.outbox import Outbox, is_full, post
from wayfold.core.engine.presence import review_presence
from wayfold.core.engine.reminders import remind, watch_windows
from wayfold.core.engine.setup import Scratch, Setup
from wayfold.core.engine.stays import relabel_from
from wayfold.core.engine.steps import STEP_DONE, change_visits, note_fate, steps_of
from wayfold.core.events import CHECK_IN, EDIT, ERASE, EXPIRE, FIX, FLUSH, TICK
from wayfold.core.intents.relabelling import relabel
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.presence import WAYPOINTS
from wayfold.core.layout.sections import PRESENCE_TIMER, SECTION, SECTIONS, TRACKER_TIMER
from wayfold.core.layout.tracker import FIRST_TRAIL
from wayfold.core.model import Served
from wayfold.core.state.changes import Snapshot, extend_snapshot, snapshot_free_fixes
from wayfold.core.state.repacking import is_blank
from wayfold.core.state.timers import NEVER, disarm, first_due, index_time
from wayfold.core.state.user import User
from wayfold.core.user_calendar import note_calendar
from wayfold.core.visits.steps import PASSED, RESIZED, SETTLED
from wayfold.core.visits.tracker import make_room, needs_room

DONE, GROW_OUTBOX, FORGET, REPACK = range(4)

CURSOR = np.dtype(
    [
        ("slot", "<i8"),
        ("damaged", "<i8"),
        ("was_ticked", "<i8"),
        ("next", "<i8"),  # in `Inbox.order`: the first event that has not yet become steps
        ("row", "<i8"),  # of the event that gave the steps, or whose time fired their timer
        ("step", "<i8"),
        ("steps", "<i8"),
        # What `REPACK` asks for. `rows` starts as the user's own.
        ("text_bytes", "<i8"),
        ("rows", "<i4", (len(SECTIONS),)),
    ],
    align=True,
)


@lean_kernel
def advance(
    user: User,
    user_id: Array,
    cursor: Row,
    inbox: Inbox,
    model: Served,
    setup: Setup,
    scratch: Scratch,
    snapshot: Snapshot,
    stored: Array,
    outbox: Outbox,
) -> int:
    """Returns `DONE` after the user's last event, or sooner with what it needs."""
    order, header = inbox.order, user.header[0]
    while not is_full(outbox):
        if cursor["step"] == cursor["steps"]:
            if needs_room(user, setup.history):
                extend_snapshot(snapshot, stored)
                cursor["step"] = 0
                cursor["steps"] = make_room(user, setup.history, setup.stays, scratch.tracking)
                continue
            if not is_blank(user):
                header["indexed_s"] = index_time(header, setup.idle_s)
            if cursor["next"] == len(order) or inbox.events[order[cursor["next"]]]["slot"] != cursor["slot"]:
                return DONE
            row = cursor["row"] = order[cursor["next"]]
            timer = _set_clock(header, inbox.events[row], setup, outbox.clock[0])
            if (timer != ABSENT or len(user.presence)) and header["generation"] != model.generation:
                # Presence ranks places between visits too.
                relabel(user, model.classifier, model.generation, scratch.intents)
                return REPACK
            context = Context(user_id, row, model, setup, scratch, outbox)
            if timer != ABSENT or inbox.events[row]["kind"] == FLUSH:
                extend_snapshot(snapshot, stored)
            if timer != ABSENT:
                due_s = int64(header["timers"][timer])
                disarm(header, timer)
                if timer == PRESENCE_TIMER:
                    review_presence(user, context)
                elif timer == TRACKER_TIMER:
                    cursor["step"], cursor["steps"] = 0, steps_of_tracker_timer(user, context)
                else:
                    remind(user, due_s, context)
                continue
            snapshot_free_fixes(snapshot, stored)
            need = _begin_event(user, cursor, inbox, context)
            if need != DONE:
                return need
            continue
        step = scratch.tracking.steps[cursor["step"]]
        context = Context(user_id, cursor["row"], model, setup, scratch, outbox)
        if step["kind"] >= PASSED:
            note_fate(user, step, context)
            cursor["step"] += 1
            continue
        extend_snapshot(snapshot, stored)
        if step["kind"] == RESIZED or step["kind"] == SETTLED:
            cursor["step"] += 1
            if _needs_repacking(user, step, cursor, context):
                return REPACK
            continue
        need = change_visits(user, step, inbox, context)
        if need >= 0:
            relabel(user, model.classifier, model.generation, scratch.intents)
            cursor["text_bytes"] = need
            return REPACK
        watch_windows(user, context)
        cursor["step"] += need == STEP_DONE
    return GROW_OUTBOX


@lean_kernel
def _needs_repacking(user: User, step: Row, cursor: Row, context: Context) -> bool:
    if step["kind"] == SETTLED:
        return relabel_from(user, step["time_s"], context)
    cursor["rows"][SECTION.trail], cursor["rows"][SECTION.checkpoints] = step["time_s"], step["end_s"]
    return bool(len(user.trail) != step["time_s"] or len(user.checkpoints) != step["end_s"])


@lean_kernel
def _set_clock(header: Row, event: Row, setup: Setup, clock: Row) -> int:
    """Set the time for what comes next, and return the timer that must fire before this event, if any.

    Live, only a tick fires timers: until then, what the phone has to say may still wait in the log.
    """
    clock["is_backfill"] = event["is_backfill"]
    if not setup.event_clock:
        is_tick = event["kind"] == TICK
        clock["now_s"] = event["time_s"] if is_tick else event["ingested_s"]
        return first_due(header, clock["now_s"]) if is_tick else ABSENT
    now_s = max(event["time_s"], event["reported_s"], int64(header["clock_s"]))
    timer = first_due(header, now_s)
    clock["now_s"] = now_s if timer == ABSENT else int64(header["timers"][timer])
    if event["kind"] <= CHECK_IN or header["rows"][SECTION.visits]:  # a user who is not stored has no past
        header["clock_s"] = clock["now_s"]
    return timer


@lean_kernel
def _is_forgotten(user: User, event: Row, setup: Setup) -> bool:
    if event["kind"] == EXPIRE or (event["kind"] == TICK and setup.idle_s):
        idle_since_s = event["time_s"] - (setup.idle_s if event["kind"] == TICK else 0)
        return not is_blank(user) and bool(user.header[0]["ingested_s"] <= idle_since_s)
    return bool(event["kind"] == ERASE)


@lean_kernel
def _begin_event(user: User, cursor: Row, inbox: Inbox, context: Context) -> int:
    row, setup, outbox = context.row, context.setup, context.outbox
    event = inbox.events[row]
    kind = event["kind"]
    if kind == FIX and not event["end_s"] and len(user.presence) == 0 and not cursor["damaged"]:
        user.header[0]["ingested_s"] = event["ingested_s"]
        cursor["rows"][SECTION.tracker] = cursor["rows"][SECTION.lifestyle] = 1
        cursor["rows"][SECTION.trail] = max(len(user.trail), FIRST_TRAIL)
        cursor["rows"][SECTION.checkpoints] = max(len(user.checkpoints), 1)
        cursor["rows"][SECTION.presence], cursor["rows"][SECTION.routes] = 1, WAYPOINTS
        return REPACK
    cursor["next"] += 1
    if _is_forgotten(user, event, setup):
        outbox.counts[notices.ERASED if kind == ERASE else notices.EXPIRED] += 1
        cursor["damaged"] = False
        return FORGET
    if kind == TICK:
        cursor["was_ticked"], user.header[0]["indexed_s"] = True, NEVER
    elif cursor["damaged"] and kind != EXPIRE:
        post(outbox, notices.DAMAGED, row, 0, 0)
    elif kind not in (EXPIRE, EDIT):
        if kind != FLUSH and not is_blank(user):
            note_calendar(user.header[0], event)
        cursor["step"], cursor["steps"] = 0, steps_of(user, inbox, context)
    return DONE
