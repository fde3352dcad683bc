"""Feeding the engine in tests."""

import msgspec

from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.model import PRIOR
from wayfold.core.state.record import read_user
from wayfold.schemas.events import Event
from wayfold.schemas.outputs import Prediction
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time

MONDAY_S = 1_704_092_400  # midnight at UTC-7
OFFSET_MIN = -420
NOW_S = 1_800_000_000
DAY_S = 86_400


def check_in(user_id, hour, place_id, **fields):
    return Event(user_id, format_time(MONDAY_S + int(hour * 3600), OFFSET_MIN), place_id=place_id, **fields)


def process(engine, records, ingested_s=NOW_S):
    events, rejections = to_events(records, range(len(records)), [ingested_s] * len(records))
    assert not rejections
    return engine.process_in_memory(events)


def predictions(outcome):
    return [msgspec.msgpack.decode(value, type=Prediction) for value in outcome.predictions.values]


def engine_after(records, model=PRIOR, **rules):
    engine = Engine(Rules(**rules), model)
    process(engine, records)
    return engine


def user_in(engine, user_id):
    return read_user(engine.users.record(user_id))


def history(user):
    return [
        ((int(visit["arrival_s"]) - MONDAY_S) / 3600, user.place_id(visit["place"])) for visit in user.visits
    ]
