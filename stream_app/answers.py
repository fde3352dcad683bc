"""What HTTP and the command line say of one user, computed from their stored record."""

from math import isnan
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from wayfold.core.habits.places import roles_of
from wayfold.core.habits.report import fold_detail, habits_by_intent, habits_by_place
from wayfold.core.layout.rows import GIVEN_STAY, NO_DEPARTURE, NO_INTENT, NOT_MEASURED, degrees
from wayfold.core.lifestyle.live import DailyScore, daily_scores
from wayfold.core.localtime import DAY_S
from wayfold.core.model import Model
from wayfold.core.queries import current_user, predict
from wayfold.core.state.record import StoredUser
from wayfold.schemas.api import Habits, Place, RetainedVisit
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.habits import FoldDetail, Habit
from wayfold.schemas.presence import PresentPrediction
from wayfold.schemas.times import format_time

_RECENT_VISITS = 12
_LIVE_S = 30 * DAY_S


class NotFoundError(WayfoldError):
    pass


class AskedUser(NamedTuple):
    """A user as the store had them at `now_s`, and the model that was current."""

    user_id: str
    record: bytes
    model: Model
    now_s: int

    def open(self) -> StoredUser:
        return current_user(self.record, self.model)


class Profile(Struct):
    """A user at a glance. `places` come busiest first, and `recent_visits` newest first."""

    user_id: str
    visits: int
    first_visit: str | None
    prediction: PresentPrediction | None
    habits: list[Habit]
    places: list[Place]
    recent_visits: list[RetainedVisit]
    lifestyle: list[DailyScore]


def prediction_of(subject: AskedUser, top: int, at: str | None = None) -> PresentPrediction:
    prediction = predict(subject.user_id, subject.record, subject.model, top, at, subject.now_s)
    if prediction is None:
        raise NotFoundError("this user has sent fixes, but has not stayed anywhere long enough for a visit")
    return prediction


def habits_of(subject: AskedUser, by: Literal["intent", "place"] | None = None) -> Habits:
    """By intent or, until a model gives intents, by place."""
    user, intents = subject.open(), subject.model.intents
    by = by or ("intent" if intents.names else "place")
    # Old data is read as of its own last visit: its habits are not due today.
    is_live = len(user.visits) and subject.now_s - int(user.visits["arrival_s"][-1]) < _LIVE_S
    now_s = subject.now_s if is_live else 0
    if by == "intent":
        habits = habits_by_intent(
            user.visits, user.places, user.text, user.folds, intents, now_s, user.calendar
        )
    else:
        habits = habits_by_place(user.visits, user.places, user.text, now_s, user.calendar)
    return Habits(subject.user_id, subject.model.version, by, habits)


def fold_of(subject: AskedUser, intent: str, period_hours: int | None = None) -> FoldDetail:
    user, intents = subject.open(), subject.model.intents
    if intent not in intents.names:
        raise NotFoundError("the current model has no such intent")
    index = intents.names.index(intent)
    fold = fold_detail(user.visits, user.places, user.folds, intents, index, period_hours)
    if fold is None:
        raise NotFoundError("this user has too few visits with that intent")
    return fold


def profile_of(subject: AskedUser, top: int) -> Profile:
    user = subject.open()
    return Profile(
        user_id=subject.user_id,
        visits=len(user.visits),
        first_visit=next((visit.time for visit in visits_of(user, subject.model, slice(1))), None),
        prediction=predict(subject.user_id, subject.record, subject.model, top, now_s=subject.now_s),
        habits=habits_of(subject).habits,
        places=places_of(user, subject.model),
        recent_visits=visits_of(user, subject.model, slice(-_RECENT_VISITS, None))[::-1],
        lifestyle=lifestyle_of(user),
    )


def lifestyle_of(user: StoredUser) -> list[DailyScore]:
    return [] if user.lifestyle is None else daily_scores(user.lifestyle)


def places_of(user: StoredUser, model: Model) -> list[Place]:
    counts = np.zeros((len(user.places), NO_INTENT + 1), np.int64)
    np.add.at(counts, (user.visits["place"], user.visits["intent"]), 1)
    roles = roles_of(user.visits, user.places)
    names = dict(enumerate(model.intents.names))
    rows = zip(counts.sum(axis=1).tolist(), counts.argmax(axis=1).tolist(), _described(user), strict=True)
    places = [
        Place(*described, visits, names.get(intent), roles.get(index), user.name(index) or None)
        for index, (visits, intent, described) in enumerate(rows)
        if visits
    ]
    return sorted(places, key=lambda place: -place.visits)


def visits_of(user: StoredUser, model: Model, chosen: slice = slice(None)) -> list[RetainedVisit]:
    places, names = _described(user), dict(enumerate(model.intents.names))
    visits = user.visits[chosen]
    rows = visits[
        ["arrival_s", "departure_s", "offset_min", "place", "intent", "is_stay", "observed"]
    ].tolist()
    return [
        RetainedVisit(
            format_time(arrival_s, offset_min),
            None if departure_s == NO_DEPARTURE else format_time(departure_s, offset_min),
            *places[int(place)],
            names.get(intent),
            "gps" if is_stay else "check-in",
            None if departure_s == NO_DEPARTURE else departure_s - arrival_s,
            None if observed in (NOT_MEASURED, GIVEN_STAY) else (observed - 1) / 100,
        )
        for arrival_s, departure_s, offset_min, place, intent, is_stay, observed in rows
    ]


def _described(user: StoredUser) -> list[tuple[str, str | None, float | None, float | None]]:
    """The id, category and coordinates of each place."""
    return [
        (user.place_id(index), user.category(index) or None, _coordinate(lat), _coordinate(lon))
        for index, (lat, lon) in enumerate(user.places[["lat_units", "lon_units"]].tolist())
    ]


def _coordinate(units: int) -> float | None:
    value = degrees(units)
    return None if isnan(value) else value
