"""The loop over a batch: user by user, event by event, step by step."""

from typing import Any

import numpy as np

from core.batch import outbox as notices
from core.batch.inbox import USER_ID, Inbox, text_range
from core.batch.outbox import Outbox, grown, grown_outbox, is_full, new_outbox, post
from core.batch.setup import Scratch, Setup, new_scratch
from core.batch.stepping import arrival_of, note_step, steps_of
from core.batch.visiting import is_news, take_visit
from core.compiled import Array, kernel
from core.events import ERASE, EXPIRE, FIX
from core.model import Served
from core.packing import MAX_HEAD_BYTES, put_array_head
from core.state.cache import DAMAGED_BYTES
from core.state.changes import (
    Snapshot,
    change_room,
    extend_snapshot,
    new_snapshot,
    put_change,
    start_snapshot,
)
from core.state.record import User, open_user
from core.state.repacking import has_room, is_blank, is_current, new_record, relabel, repacked
from core.visits.steps import ARRIVED, DEPARTED


@kernel
def run_batch(records: Any, sizes: Array, inbox: Inbox, model: Served, setup: Setup) -> tuple[Outbox, Array]:
    """Apply the events to the cached `records`. Returns the notices, and the changes for the store."""
    outbox, scratch = new_outbox(len(inbox.events)), new_scratch()
    largest = 0
    for event in inbox.events:
        largest = max(largest, sizes[event["slot"]])
    snapshot = new_snapshot(largest)
    changes, written, changed_users = np.empty(256 * len(inbox.events) + 8, np.uint8), MAX_HEAD_BYTES, 0
    end = 0
    while end < len(inbox.order):
        start, slot = end, inbox.events[inbox.order[end]]["slot"]
        while end < len(inbox.order) and inbox.events[inbox.order[end]]["slot"] == slot:
            end += 1
        record = records[slot]
        record, outbox = _run_user(
            record, inbox.order[start:end], inbox, model, setup, scratch, snapshot, outbox
        )
        records[slot], sizes[slot] = record, len(record)

        id_start, id_end = text_range(inbox, USER_ID, inbox.order[start])
        user_id = inbox.text[id_start:id_end]
        if written + change_room(user_id, record) > len(changes):
            changes = grown(changes, written, change_room(user_id, record))
        before, written = written, put_change(changes, written, user_id, record, snapshot)
        changed_users += written > before
    put_array_head(changes, 0, changed_users)
    return outbox, changes[:written]


@kernel
def _run_user(
    record: Array,
    rows: Array,
    inbox: Inbox,
    model: Served,
    setup: Setup,
    scratch: Scratch,
    snapshot: Snapshot,
    outbox: Outbox,
) -> tuple[Array, Outbox]:
    """Returns the user's record, which is empty if they have none, and the outbox, which may have grown."""
    damaged = len(record) == DAMAGED_BYTES
    user = open_user(record if len(record) > DAMAGED_BYTES else new_record())
    start_snapshot(snapshot, record, user.header[0])
    for row in rows:
        event = inbox.events[row]
        if is_full(outbox):
            outbox = grown_outbox(outbox)
        if event["kind"] == ERASE or event["kind"] == EXPIRE:
            is_idle = not is_blank(user) and user.header[0]["ingested_s"] <= event["time_s"]
            if event["kind"] == ERASE or is_idle:
                outbox.counts[notices.ERASED if event["kind"] == ERASE else notices.EXPIRED] += 1
                user, damaged = open_user(new_record()), False
            continue
        if damaged:
            post(outbox, notices.DAMAGED, row, 0, 0)
            continue
        if event["kind"] == FIX and len(user.tracker) == 0:
            user = _repacked(user, setup, 1, 0)

        for step in scratch.steps[: steps_of(user, inbox, row, setup, scratch, outbox)]:
            if is_full(outbox):
                outbox = grown_outbox(outbox)
            if step["kind"] == ARRIVED or step["kind"] == DEPARTED:
                extend_snapshot(snapshot, record)
            if step["kind"] != ARRIVED:
                note_step(user, step, row, outbox)
                continue
            arrival = arrival_of(user, inbox, row, step, setup, scratch)
            if not is_news(user, arrival, step, setup.history, outbox):
                continue
            text_bytes = len(arrival.place_id) + len(arrival.category)
            current = is_current(user, model.generation, setup.base_periods)
            if not current:
                relabel(user, model.classifier, model.generation, scratch.intents)
            if not (current and has_room(user, text_bytes)):
                user = _repacked(user, setup, len(user.tracker), text_bytes)
            user.header[0]["ingested_s"] = event["ingested_s"]
            take_visit(user, arrival, step, model, setup, scratch, outbox)
    if damaged:
        return record, outbox
    return user.record[: 0 if is_blank(user) else len(user.record)], outbox


@kernel
def _repacked(user: User, setup: Setup, gps_rows: int, text_bytes: int) -> User:
    return open_user(repacked(user, setup.base_periods, gps_rows, text_bytes))
