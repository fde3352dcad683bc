"""Events as steps, and what each step does. A check-in is one; a fix can also begin, end or change stays."""

import numpy as np

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.arrivals import is_news, take_visit
from wayfold.core.engine.context import Context
from wayfold.core.engine.fixes import steps_of_fix, steps_of_flush
from wayfold.core.engine.inbox import DEVICE_ID, Inbox, text_range
from wayfold.core.engine.outbox import post_bytes
from wayfold.core.engine.placing import arrival_of, find_check_in, is_within_stay
from wayfold.core.engine.presence import note_position
from wayfold.core.engine.stays import (
    find_given,
    find_rival,
    find_tracked,
    is_elsewhere,
    tell,
    update_stay,
    withdraw,
)
from wayfold.core.events import CHECK_IN, FLUSH
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, text_key
from wayfold.core.layout.rows import LEARNED, NO_DEPARTURE
from wayfold.core.lifestyle.live import observe_fix
from wayfold.core.presence.records import ADDED
from wayfold.core.state.history import is_too_old, position_for, text_to_note
from wayfold.core.state.repacking import has_room, is_current
from wayfold.core.state.user import User
from wayfold.core.visits.steps import (
    CHECKED_IN,
    DUPLICATE,
    GIVEN,
    LATE,
    PASSED,
    STAYED,
    WITHDRAWN,
    write_step,
)

# What `change_visits` returns, unless it is the bytes of text that the user needs room for.
STEP_DONE, STEP_GOES_ON = -1, -2
# A stay moves to another place at most once in a step.
_STILL, _LEFT_OPEN, _MOVED = range(3)


@lean_kernel
def steps_of(user: User, inbox: Inbox, context: Context) -> int:
    """Write the event's steps to the scratch space, and count them."""
    event, steps = inbox.events[context.row], context.scratch.tracking.steps
    if event["kind"] == FLUSH:
        return steps_of_flush(user, context)
    if event["kind"] == CHECK_IN or event["end_s"]:
        context.outbox.counts[notices.CHECK_INS if event["kind"] == CHECK_IN else notices.FIXES] += 1
        write_step(steps, 0, GIVEN if event["end_s"] else CHECKED_IN, event, event["lat"], event["lon"])
        steps[0]["end_s"] = event["end_s"]
        return 1
    start, end = text_range(inbox, DEVICE_ID, context.row)
    return steps_of_fix(user, event, text_key(inbox.text[start:end]), context)


@lean_kernel
def note_fate(user: User, step: Row, context: Context) -> None:
    """Take a step that says what became of a fix."""
    kind, outbox = step["kind"], context.outbox
    if kind == PASSED:
        local_time_s = step["time_s"] + 60 * int64(step["offset_min"])
        if observe_fix(user.lifestyle[0], local_time_s, step["lat"], step["lon"]):
            post_bytes(
                outbox, notices.UNUSUAL_DAY, context.row, step["time_s"], user.lifestyle.view(np.uint8)
            )
        note_position(user, step, context)
    elif kind in (LATE, DUPLICATE):
        outbox.counts[notices.LATE_FIXES if kind == LATE else notices.DUPLICATES] += 1
    else:
        outbox.counts[notices.FIRST_DROP + kind] += 1


@lean_kernel
def change_visits(user: User, step: Row, inbox: Inbox, context: Context) -> int:
    """Take a step that adds, changes or withdraws visits, as far as one visit."""
    need = _change_one(user, step, inbox, context)
    if need == STEP_DONE:
        context.scratch.moving[0] = _STILL
    return need


@lean_kernel
def _change_one(user: User, step: Row, inbox: Inbox, context: Context) -> int:
    kind, arrival_s, setup, outbox = step["kind"], step["time_s"], context.setup, context.outbox
    position = ABSENT
    if kind in (WITHDRAWN, STAYED):
        position = find_tracked(user, arrival_s, step["end_s"] if kind == WITHDRAWN else arrival_s)
    if kind == WITHDRAWN or (kind == STAYED and find_rival(user, step) != ABSENT):
        if position == ABSENT:
            return STEP_DONE
        withdraw(user, position, context)
        return STEP_GOES_ON

    arrival, moving = arrival_of(user, inbox, step, context), context.scratch.moving
    is_listed = arrival.origin != LEARNED
    if kind == CHECKED_IN and is_listed and is_within_stay(user, arrival_s, arrival.key):
        outbox.counts[notices.DUPLICATES] += 1
        return STEP_DONE
    unwanted = ABSENT
    if kind == GIVEN:
        position, unwanted = find_given(user, arrival_s, arrival.key), find_rival(user, step)
        outbox.counts[notices.DUPLICATES] += position != ABSENT and unwanted == ABSENT
    elif position != ABSENT and moving[0] == _STILL and is_elsewhere(user, position, step, arrival, context):
        unwanted = position
        moving[0] = _LEFT_OPEN if user.visits[position]["departure_s"] == NO_DEPARTURE else _MOVED
    elif position != ABSENT and is_listed:
        unwanted = find_check_in(user, position)
    if unwanted != ABSENT:
        withdraw(user, unwanted, context)
        return STEP_GOES_ON

    is_new = position == ABSENT
    if is_new:
        if len(arrival.place_id) == 0:
            return STEP_DONE
        if kind == STAYED and is_too_old(user, arrival_s, setup.history):  # no one event is at fault
            outbox.counts[notices.STAYS_TOO_OLD] += 1
            return STEP_DONE
        if not is_news(user, arrival, step, setup.history, outbox):
            return STEP_DONE
        text_bytes = text_to_note(user, arrival.key, arrival.place_id, arrival.category, arrival.name)
        if not (
            is_current(user, context.model.generation, setup.base_periods) and has_room(user, text_bytes)
        ):
            return text_bytes
        if kind != STAYED:
            user.header[0]["ingested_s"] = inbox.events[context.row]["ingested_s"]
        take_visit(user, arrival, step, context.model, setup, context.scratch, outbox)
        position = position_for(user, arrival_s) - 1
        if moving[0] == _LEFT_OPEN:  # so that its departure is still told as one
            moving[0] = _MOVED
            tell(user, position, ADDED, context)
            return STEP_GOES_ON
    if arrival.is_stay:
        update_stay(user, position, step, is_new, context)
        if kind == STAYED and is_listed and find_check_in(user, position) != ABSENT:
            moving[0] = _MOVED
            return STEP_GOES_ON
    return STEP_DONE
