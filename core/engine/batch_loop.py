"""The loop over a batch, user by user. All allocation is here, so the work below counts no references."""

from typing import Any

import numpy as np

from wayfold.core.engine.inbox import USER_ID, Inbox, text_range
from wayfold.core.engine.outbox import Outbox, grown, grown_outbox, new_outbox
from wayfold.core.engine.setup import Setup, new_scratch
from wayfold.core.engine.user_loop import CURSOR, DONE, FORGET, GROW_OUTBOX, advance
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.packing import MAX_HEAD_BYTES, put_array_head
from wayfold.core.model import Served
from wayfold.core.state.cache import DAMAGED_BYTES
from wayfold.core.state.changes import change_room, new_snapshot, put_change, start_snapshot
from wayfold.core.state.record import open_user
from wayfold.core.state.repacking import is_blank, new_record, repacked


@kernel
def run_batch(records: Any, sizes: Array, inbox: Inbox, model: Served, setup: Setup) -> tuple[Outbox, Array]:
    """Apply the events to the cached `records`. Returns the notices, and the changes for the store."""
    events, order, text = inbox.events, inbox.order, inbox.text
    largest = 0
    for event in events:
        largest = max(largest, sizes[event["slot"]])
    outbox, scratch, snapshot = new_outbox(len(events)), new_scratch(), new_snapshot(largest)
    changes, written, changed_users = np.empty(256 * len(events) + 8, np.uint8), MAX_HEAD_BYTES, 0
    cursors = np.zeros(1, CURSOR)
    while cursors[0]["next"] < len(order):
        cursor = cursors[0]
        first_row = order[cursor["next"]]
        slot = cursor["slot"] = events[first_row]["slot"]
        stored = records[slot]
        cursor["damaged"] = len(stored) == DAMAGED_BYTES
        user = open_user(stored if len(stored) > DAMAGED_BYTES else new_record())
        start_snapshot(snapshot, stored, user.header[0])
        while True:
            need = advance(user, cursor, inbox, model, setup, scratch, snapshot, stored, outbox)
            if need == DONE:
                break
            if need == GROW_OUTBOX:
                outbox = grown_outbox(outbox)
            elif need == FORGET:
                user = open_user(new_record())
            else:
                user = open_user(repacked(user, setup.base_periods, cursor["gps_rows"], cursor["text_bytes"]))
        if cursor["damaged"]:
            continue

        record = user.record[: 0 if is_blank(user) else len(user.record)]
        records[slot], sizes[slot] = record, len(record)
        id_start, id_end = text_range(inbox, USER_ID, first_row)
        user_id = text[id_start:id_end]
        if written + change_room(user_id, record) > len(changes):
            changes = grown(changes, written, change_room(user_id, record))
        before, written = written, put_change(changes, written, user_id, record, snapshot)
        changed_users += written > before
    put_array_head(changes, 0, changed_users)
    return outbox, changes[:written]
