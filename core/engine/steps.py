"""Events as steps. A check-in is one arrival; a fix can release earlier ones, and begin or end a stay."""

import numpy as np

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.arrivals import Arrival, report_visit
from wayfold.core.engine.context import Context
from wayfold.core.engine.inbox import CATEGORY, DEVICE_ID, PLACE_ID, USER_ID, Inbox, text_range
from wayfold.core.engine.outbox import Outbox, post, post_bytes
from wayfold.core.engine.presence import announce, note_position
from wayfold.core.engine.setup import Scratch, Setup
from wayfold.core.events import CHECK_IN, FLUSH
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, text_key
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.rows import id_range
from wayfold.core.lifestyle.live import observe_fix
from wayfold.core.presence import records
from wayfold.core.state.history import set_departure
from wayfold.core.state.user import User
from wayfold.core.visits.places import find_stay_place, write_cell_id
from wayfold.core.visits.steps import ARRIVED, DEPARTED, DUPLICATE, INACCURATE, LATE, PASSED, write_step
from wayfold.core.visits.tracker import flush_fixes, push_fix


@lean_kernel
def steps_of(user: User, inbox: Inbox, row: int, setup: Setup, scratch: Scratch, outbox: Outbox) -> int:
    """Write the event's steps to `scratch.steps`, and count them."""
    event, steps = inbox.events[row], scratch.steps
    if event["kind"] == CHECK_IN:
        outbox.counts[notices.CHECK_INS] += 1
        return write_step(steps, 0, ARRIVED, event, event["lat"], event["lon"])
    if event["kind"] == FLUSH:
        return flush_fixes(user.tracker[0], setup.stays, steps) if len(user.tracker) else 0
    outbox.counts[notices.FIXES] += 1
    fix = scratch.fix[0]
    fix["time_s"], fix["offset_min"], fix["day_type"] = (
        event["time_s"],
        event["offset_min"],
        event["day_type"],
    )
    fix["lat"], fix["lon"], fix["accuracy_m"] = event["lat"], event["lon"], event["accuracy_m"]
    start, end = text_range(inbox, DEVICE_ID, row)
    fix["device_key"] = text_key(inbox.text[start:end])
    count = push_fix(user.tracker[0], fix, setup.stays, steps)
    if count == 0 or steps[0]["kind"] not in (DUPLICATE, LATE, INACCURATE):
        user.header[0]["ingested_s"] = event["ingested_s"]
    return count


@lean_kernel
def steps_of_timer(user: User, timer: int, setup: Setup, scratch: Scratch) -> int:
    """Write the steps of a timer that has come due to `scratch.steps`, and count them."""
    return 0


@lean_kernel
def note_step(user: User, step: Row, context: Context) -> None:
    """Take any step but an arrival."""
    kind, row, setup, outbox = step["kind"], context.row, context.setup, context.outbox
    if kind == PASSED:
        local_time_s = step["time_s"] + 60 * int64(step["offset_min"])
        if observe_fix(user.lifestyle[0], local_time_s, step["lat"], step["lon"]):
            post_bytes(outbox, notices.UNUSUAL_DAY, row, step["time_s"], user.lifestyle.view(np.uint8))
        note_position(user, step, context)
    elif kind == DEPARTED:
        position = set_departure(user, step["time_s"])
        if position != ABSENT and setup.visits_only:
            report_visit(user, position, False, row, outbox)
        elif position != ABSENT:
            announce(user, position, records.DEPARTED, context)
    elif kind == LATE:
        post(outbox, notices.LATE_FIX, row, 0, 0)
    else:
        outbox.counts[notices.DUPLICATES if kind == DUPLICATE else notices.FIRST_DROP + kind] += 1


@lean_kernel
def arrival_of(
    user: User, inbox: Inbox, row: int, is_check_in: int, step: Row, setup: Setup, scratch: Scratch
) -> Arrival:
    start, end = text_range(inbox, USER_ID, row)
    user_id = inbox.text[start:end]
    if not is_check_in:
        stay_id = scratch.stay_id[: _write_stay_id(user, step, setup, scratch)]
        return Arrival(row, True, user_id, stay_id, stay_id[:0])
    start, end = text_range(inbox, PLACE_ID, row)
    place_id = inbox.text[start:end]
    start, end = text_range(inbox, CATEGORY, row)
    return Arrival(row, False, user_id, place_id, inbox.text[start:end])


@lean_kernel
def _write_stay_id(user: User, step: Row, setup: Setup, scratch: Scratch) -> int:
    places = user.places[: user.header[0]["place_count"]]
    known = find_stay_place(places, user.text, step["lat"], step["lon"], setup.stays)
    if known == ABSENT:
        return write_cell_id(step["lat"], step["lon"], scratch.stay_id)
    start, end = id_range(places[known])
    return put_bytes(scratch.stay_id, 0, user.text[start:end])
