"""What happens to one visit: it is labelled, folded, scored and followed by a prediction."""

from typing import NamedTuple

import numpy as np

from wayfold.core.engine import outbox as notices
from wayfold.core.engine.habits import follow_habits
from wayfold.core.engine.outbox import Outbox, post
from wayfold.core.engine.scores import remember, settle
from wayfold.core.engine.setup import Scratch, Setup
from wayfold.core.intents.classifier import label_visit
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.rows import text_end
from wayfold.core.layout.sections import SCORED_PLACES
from wayfold.core.model import Served
from wayfold.core.prediction.predicting import draft_prediction, put_prediction, rank
from wayfold.core.prediction.questions import NEXT, NEXT_AT_TIME, Question
from wayfold.core.state.history import (
    find_place,
    fold_visit,
    is_known,
    is_too_old,
    locate_place,
    note_place,
    open_gap,
    position_for,
    trim,
)
from wayfold.core.state.user import User
from wayfold.core.visits.usage import usage_of
from wayfold.schemas.rules import HistoryRules


class Arrival(NamedTuple):
    row: int
    is_stay: bool
    user_id: Array
    place_id: Array
    key: int
    category: Array
    name: Array
    origin: int
    lat: float
    lon: float


@lean_kernel
def is_news(user: User, arrival: Arrival, step: Row, rules: HistoryRules, outbox: Outbox) -> bool:
    """False for a duplicate, and for a visit that is too old to keep."""
    arrival_s = step["time_s"]
    position = position_for(user, arrival_s)
    if is_known(user, position, arrival_s, arrival.key):
        outbox.counts[notices.DUPLICATES] += 1
        return False
    if is_too_old(user, arrival_s, rules):
        post(outbox, notices.TOO_OLD, arrival.row, arrival_s, 0)
        return False
    return True


@lean_kernel
def take_visit(
    user: User, arrival: Arrival, step: Row, model: Served, setup: Setup, scratch: Scratch, outbox: Outbox
) -> None:
    """The user must have room for it."""
    header, work = user.header[0], scratch.work
    position = position_for(user, step["time_s"])
    on_time = position == header["end_visit"]
    if on_time and position > header["first_visit"] and not setup.visits_only:
        post(outbox, notices.SCORE, arrival.row, settle(header, arrival.key), 0)
        if setup.hindsight:
            _predict(
                user,
                position - 1,
                Question(NEXT_AT_TIME, step["time_s"]),
                arrival,
                model,
                setup.top,
                scratch,
                outbox,
            )

    place = find_place(user, arrival.key)
    place = note_place(user, place, arrival.place_id, arrival.category, arrival.name, arrival.origin)
    locate_place(user.places[place], arrival.lat, arrival.lon)
    open_gap(user, position)
    visit = user.visits[position]
    visit["arrival_s"], visit["offset_min"], visit["day_type"] = (
        step["time_s"],
        step["offset_min"],
        step["day_type"],
    )
    visit["place"], visit["is_stay"] = place, arrival.is_stay
    history = user.visits[header["first_visit"] : position + 1]
    visit["usage"] = usage_of(history, len(history) - 1, user.places[: header["place_count"]], user.text)
    visit["intent"] = label_visit(model.classifier, history, len(history) - 1, user.places, scratch.intents)
    header["used_bins"] += fold_visit(user.folds, visit, 1)
    trim(user, setup.history)
    outbox.counts[notices.VISITS] += 1
    outbox.counts[notices.LATE_VISITS] += not on_time
    if setup.visits_only:
        if not arrival.is_stay:
            report_visit(user, position, False, arrival.row, outbox)
        return

    if position >= header["first_visit"]:
        follow_habits(user, position, arrival.row, setup, scratch, outbox)
    ranked = _predict(user, position, Question(NEXT, 0), arrival, model, setup.top, scratch, outbox)
    if on_time:
        remember(header, model.tag, ranked, work)


@lean_kernel
def report_visit(user: User, position: int, is_withdrawn: bool, row: int, outbox: Outbox) -> None:
    place, out = user.visits[position]["place"], outbox.payload
    end = put_bytes(out, outbox.fill[0]["bytes"], user.visits[position : position + 1].view(np.uint8))
    end = put_bytes(out, end, user.places[place : place + 1].view(np.uint8))
    end = put_bytes(out, end, user.text[user.places[place]["text_start"] : text_end(user.places[place])])
    post(outbox, notices.VISIT, row, int(is_withdrawn), end)


@lean_kernel
def _predict(
    user: User,
    position: int,
    question: Question,
    arrival: Arrival,
    model: Served,
    top: int,
    scratch: Scratch,
    outbox: Outbox,
) -> int:
    ranked = rank(user, position, question, model, max(top, SCORED_PLACES), scratch.work)
    draft_prediction(scratch.draft, arrival.user_id, user, position, model, min(ranked, top), scratch.work)
    end = put_prediction(outbox.payload, outbox.fill[0]["bytes"], scratch.draft)
    post(outbox, notices.PREDICTION if question.kind == NEXT else notices.HINDSIGHT, arrival.row, 0, end)
    return ranked
