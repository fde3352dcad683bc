"""The loop over a batch, user by user. All allocation is here, so the work below counts no references."""

from typing import Any

import numpy as np

from wayfold.core.engine.inbox import USER_ID, Inbox, text_range
from wayfold.core.engine.outbox import Outbox, grown, grown_outbox
from wayfold.core.engine.setup import Setup, new_scratch
from wayfold.core.engine.user_loop import CURSOR, DONE, FORGET, GROW_OUTBOX, advance
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.packing import MAX_HEAD_BYTES, put_array_head
from wayfold.core.model import Served
from wayfold.core.state.cache import DAMAGED_BYTES
from wayfold.core.state.changes import change_room, new_snapshot, put_change, put_due, start_snapshot
from wayfold.core.state.repacking import is_blank, new_record, repacked
from wayfold.core.state.user import open_user


@kernel
def run_batch(
    records: Any, slots: Array, inbox: Inbox, model: Served, setup: Setup, outbox: Outbox, changes: Array
) -> tuple[Outbox, Array]:
    """Apply the events in `inbox.order` to the cached `records`, and add to the notices and the changes."""
    events, order, text = inbox.events, inbox.order, inbox.text
    largest = 0
    for event in events:
        largest = max(largest, slots[event["slot"]]["size"])
    scratch, snapshot, fill = new_scratch(), new_snapshot(largest), outbox.fill
    written = max(len(changes), MAX_HEAD_BYTES)
    changes = grown(changes, len(changes), 256 * len(order) + MAX_HEAD_BYTES)
    cursors = np.zeros(1, CURSOR)
    while cursors[0]["next"] < len(order):
        cursor = cursors[0]
        first_row = order[cursor["next"]]
        slot = cursor["slot"] = events[first_row]["slot"]
        stored = records[slot]
        cursor["damaged"], cursor["was_ticked"] = len(stored) == DAMAGED_BYTES, False
        user = open_user(stored if len(stored) > DAMAGED_BYTES else new_record())
        start_snapshot(snapshot, stored, user)
        indexed_s = user.header[0]["indexed_s"]
        id_start, id_end = text_range(inbox, USER_ID, first_row)
        user_id = text[id_start:id_end]
        while True:
            cursor["text_bytes"] = 0
            for section, rows in enumerate(user.header[0]["rows"]):
                cursor["rows"][section] = rows
            need = advance(user, user_id, cursor, inbox, model, setup, scratch, snapshot, stored, outbox)
            if need == DONE:
                break
            if need == GROW_OUTBOX:
                outbox = grown_outbox(outbox)
            elif need == FORGET:
                user = open_user(new_record())
            else:
                user = open_user(repacked(user, setup.base_periods, cursor["rows"], cursor["text_bytes"]))

        header, record = user.header[0], user.record[: 0 if is_blank(user) else len(user.record)]
        if written + change_room(user_id, record) > len(changes):
            changes = grown(changes, written, change_room(user_id, record))
        if not cursor["damaged"]:
            records[slot] = record
            slots[slot]["size"], slots[slot]["due_s"] = len(record), header["indexed_s"]
            before, written = written, put_change(changes, written, user_id, record, header, snapshot)
            fill[0]["changes"] += written > before
        if cursor["was_ticked"] or (len(record) and header["indexed_s"] != indexed_s):
            written = put_due(changes, written, user_id, header["indexed_s"])
            fill[0]["changes"] += 1
    put_array_head(changes, 0, fill[0]["changes"])
    return outbox, changes[:written]
