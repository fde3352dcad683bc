"""Every kind of read, on simulated users, so that the first real one finds its kernels ready."""

from contextlib import suppress

from wayfold.core.engine.engine import Engine
from wayfold.core.localtime import DAY_S
from wayfold.core.model import Model
from wayfold.core.simulation.city import City
from wayfold.schemas.rules import Rules
from wayfold.stream_app.ahead import day_ahead_of
from wayfold.stream_app.answers import (
    AskedUser,
    NotFoundError,
    fold_of,
    habits_of,
    prediction_of,
    profile_of,
)

_START_S = 1_704_092_400
_END_S = _START_S + 30 * DAY_S


def _subjects(model: Model) -> list[AskedUser]:
    city, engine = City(2, 0, _START_S, gps_share=0.5), Engine(Rules())
    engine.process_in_memory(city.columns(_START_S, _END_S))
    return [
        AskedUser(user_id, engine.users.record(user_id) or b"", model, _END_S) for user_id in city.user_ids
    ]


def warm_up_predictions(model: Model) -> None:
    for subject in _subjects(model):
        prediction_of(subject, 1, str(_END_S))


def warm_up_habits(model: Model) -> None:
    for subject in _subjects(model):
        day_ahead_of(subject)
        habits_of(subject, "place")
        for habit in profile_of(subject, 1).habits:
            with suppress(NotFoundError):
                fold_of(subject, habit.intent or "")
