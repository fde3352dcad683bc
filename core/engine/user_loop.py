"""One user's events, step by step. When it needs memory it returns, and the cursor lets it carry on."""

import numpy as np

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.arrivals import is_news, take_visit
from wayfold.core.engine.inbox import Inbox
from wayfold.core.engine.outbox import Outbox, is_full, post
from wayfold.core.engine.setup import Scratch, Setup
from wayfold.core.engine.steps import arrival_of, note_step, steps_of
from wayfold.core.events import ERASE, EXPIRE, FIX
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.model import Served
from wayfold.core.state.changes import Snapshot, extend_snapshot
from wayfold.core.state.record import User
from wayfold.core.state.repacking import has_room, is_blank, is_current, relabel
from wayfold.core.visits.steps import ARRIVED, DEPARTED

DONE, GROW_OUTBOX, FORGET, REPACK = range(4)

CURSOR = np.dtype(
    [
        ("slot", "<i8"),
        ("damaged", "<i8"),
        ("next", "<i8"),  # in `Inbox.order`: the first event that has not yet become steps
        ("step", "<i8"),
        ("steps", "<i8"),
        ("gps_rows", "<i8"),  # this and the next say how to repack
        ("text_bytes", "<i8"),
    ]
)


@lean_kernel
def advance(
    user: User,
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
    order = inbox.order
    while not is_full(outbox):
        if cursor["step"] == cursor["steps"]:
            if cursor["next"] == len(order) or inbox.events[order[cursor["next"]]]["slot"] != cursor["slot"]:
                return DONE
            need = _begin_event(user, cursor, inbox, setup, scratch, outbox)
            if need != DONE:
                return need
            continue
        row, step = order[cursor["next"] - 1], scratch.steps[cursor["step"]]
        if step["kind"] == ARRIVED or step["kind"] == DEPARTED:
            extend_snapshot(snapshot, stored)
        if step["kind"] != ARRIVED:
            note_step(user, step, row, outbox)
        else:
            arrival = arrival_of(user, inbox, row, step, setup, scratch)
            if is_news(user, arrival, step, setup.history, outbox):
                text_bytes = len(arrival.place_id) + len(arrival.category)
                if not (
                    is_current(user, model.generation, setup.base_periods) and has_room(user, text_bytes)
                ):
                    relabel(user, model.classifier, model.generation, scratch.intents)
                    cursor["gps_rows"], cursor["text_bytes"] = len(user.tracker), text_bytes
                    return REPACK
                user.header[0]["ingested_s"] = inbox.events[row]["ingested_s"]
                take_visit(user, arrival, step, model, setup, scratch, outbox)
        cursor["step"] += 1
    return GROW_OUTBOX


@lean_kernel
def _begin_event(
    user: User, cursor: Row, inbox: Inbox, setup: Setup, scratch: Scratch, outbox: Outbox
) -> int:
    row = inbox.order[cursor["next"]]
    kind = inbox.events[row]["kind"]
    if kind == FIX and len(user.tracker) == 0 and not cursor["damaged"]:
        cursor["gps_rows"], cursor["text_bytes"] = 1, 0
        return REPACK
    cursor["next"] += 1
    if kind in (ERASE, EXPIRE):
        is_idle = not is_blank(user) and user.header[0]["ingested_s"] <= inbox.events[row]["time_s"]
        if kind == ERASE or is_idle:
            outbox.counts[notices.ERASED if kind == ERASE else notices.EXPIRED] += 1
            cursor["damaged"] = False
            return FORGET
    elif cursor["damaged"]:
        post(outbox, notices.DAMAGED, row, 0, 0)
    else:
        cursor["step"], cursor["steps"] = 0, steps_of(user, inbox, row, setup, scratch, outbox)
    return DONE
