"""The engine inside another program."""

import time as clock
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from wayfold.core.engine.outcome import Outcome
from wayfold.core.events import Events, to_events
from wayfold.library.calls import input_of, reporting, settings_of
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Control, Event
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_instant
from wayfold.schemas.topics import USER_TOPICS
from wayfold.stream_app import answers
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.offline.job import read_input
from wayfold.stream_app.offline.places import read_edition
from wayfold.stream_app.offline.replay import Replay, records_of
from wayfold.stream_app.offline.summary import Summary

Record = dict[str, Any]


class Published(NamedTuple):
    """The records that a node would have put on each topic."""

    predictions: list[Record]
    presence: list[Record]
    alerts: list[Record]


class Engine:
    """Takes events and answers questions, in memory. Its clock is the events' time. Use it from one thread.

    Keyword arguments are the flags of `wayfold replay`. Bad input raises `WayfoldError`, and changes nothing.
    """

    def __init__(self, *, places: Any = None, **settings: Any) -> None:
        with reporting(None) as summary:
            self._rules, refresh_options = settings_of(settings, Rules, RefreshOptions)
            self._run = Replay(self._rules, refresh_options)
            if places is not None:
                self._run.use_catalogue(read_edition(input_of(places), "", summary))

    def learn_one(self, event: Mapping[str, Any]) -> Published:
        """Take one event, with the fields of the input topic. Its times may be `datetime`s."""
        try:
            fields = {name: _plain(value) for name, value in event.items()}
            record = msgspec.convert(fields, Event)
        except (AttributeError, msgspec.ValidationError) as error:
            raise WayfoldError(f"that is not an event: {error}") from None
        events, rejections = to_events([record], [0], [int(clock.time())], self._rules.timezone)
        steps = list(self._run.feed(events)) if not rejections else []
        for rejection in rejections + [each for _, outcome in steps for each in outcome.rejections]:
            raise WayfoldError(rejection.detail)
        return _published(steps)

    def learn_many(self, data: Any, *, summary: Summary | None = None, **options: Any) -> Published:
        """Take files or a frame, as `wayfold.read` does."""
        with reporting(summary) as summary:
            [file_options] = settings_of(options, FileOptions)
            table = read_input(input_of(data), file_options, self._rules.timezone, summary)
            return _published(self._run.run(table))

    def tick(self, time: str | datetime | float) -> Published:
        """Move the clock on, so that warnings fall due and a quiet phone's arrival is noticed."""
        return _published([self._run.tick(parse_instant(time))])

    def refresh(self) -> None:
        """Fit a model to all the visits so far. That also happens by itself as they grow."""
        self._run.refresh()

    def forget(self, user_id: str) -> None:
        self._run.control(Control("erase", str(user_id)))

    @property
    def user_ids(self) -> list[str]:
        return [user_id for user_id, _ in self._run.records()]

    def predict_one(self, user_id: str, at: str | datetime | None = None) -> Record | None:
        """Where the user goes next, or is `at` a later time. None before their first visit."""
        subject = self._subject(user_id)
        if subject is None or not len(subject.open().visits):
            return None
        return _as_json(answers.prediction_of(subject, self._rules.top, _plain(at)))  # type: ignore[no-any-return]

    def visits(self, user_id: str) -> list[Record]:
        subject = self._subject(user_id)
        return _as_json(answers.visits_of(subject.open(), subject.model)) if subject else []

    def places(self, user_id: str) -> list[Record]:
        subject = self._subject(user_id)
        return _as_json(answers.places_of(subject.open(), subject.model)) if subject else []

    def habits(self, user_id: str, by: Literal["intent", "place"] | None = None) -> list[Record]:
        """By intent or, until a model gives intents, by place."""
        if by not in ("intent", "place", None):
            raise WayfoldError(f"by must be 'intent' or 'place', not {by!r}")
        subject = self._subject(user_id)
        return _as_json(answers.habits_of(subject, by).habits) if subject else []

    def _subject(self, user_id: str) -> answers.AskedUser | None:
        engine, user_id = self._run.engine, str(user_id)
        record = None if engine.missing([user_id]) else engine.users.record(user_id)
        return answers.AskedUser(user_id, record, engine.model, self._run.now_s) if record else None


def _plain(value: Any) -> Any:
    """A row of a frame has numpy's numbers, and NaN where a value is left out."""
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(value, float | date) and value != value:
        return None
    return value.isoformat() if isinstance(value, date) else value


def _as_json(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))


def _published(steps: Iterable[tuple[Events, Outcome]]) -> Published:
    published = Published([], [], [])
    for _, outcome in steps:
        for topic in USER_TOPICS:
            if records := records_of(outcome, topic):
                getattr(published, topic).extend(_as_json(records))
    return published
