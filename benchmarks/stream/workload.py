"""Simulated users with long histories, a model trained on them, and the events that they send next."""

from collections.abc import Iterator
from itertools import islice
from math import ceil

import msgspec
import numpy as np
from msgspec.structs import replace

from wayfold.core.engine.engine import Engine
from wayfold.core.localtime import DAY_S
from wayfold.core.model import PRIOR
from wayfold.core.places.catalogue import NO_EDITION, Edition
from wayfold.core.simulation.city import City
from wayfold.core.state.record import read_user
from wayfold.core.training.refresh import refresh
from wayfold.schemas.events import Event
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules

START_S = 1_704_092_400
_HISTORY_DAYS = 166  # about 500 visits
_MODEL_DAYS = 120
_TRACKED_DAYS = 3
_WEEK_S = 7 * DAY_S

Message = tuple[bytes, bytes]


class Workload:
    """Only `people` are simulated. The other users are copies under other ids, each with its own state."""

    def __init__(self, users: int, people: int) -> None:
        self.copies = ceil(users / people)
        self.city = City(people, 11, START_S, gps_share=0)
        engine = Engine(Rules())
        self._next_s = START_S + _HISTORY_DAYS * DAY_S
        for day in range(_HISTORY_DAYS):
            if day == _MODEL_DAYS:
                records = map(engine.users.record, engine.users.user_ids())
                engine.model = refresh(filter(None, records), PRIOR, RefreshOptions()).model or PRIOR
            engine.process_in_memory(self.city.columns(START_S + day * DAY_S, START_S + (day + 1) * DAY_S))
        self.model, self._engine = engine.model, engine
        self._upcoming = self._events()

    def switch_to_gps(self, edition: Edition = NO_EDITION) -> None:
        """The same people now carry trackers, and have done for a few days."""
        self.city = City(len(self.city.user_ids), 11, START_S, gps_share=1)
        records = [self._engine.users.record(person) for person in self.city.user_ids]
        self._engine = Engine(Rules(), self.model.with_catalogue(edition))
        self._engine.load(self.city.user_ids, records)
        start_s = START_S + ((self._next_s - START_S) // _WEEK_S + 9) * _WEEK_S  # a weekend is less work
        self._next_s = start_s + _TRACKED_DAYS * DAY_S + DAY_S // 3  # the morning, when most stays begin
        self._engine.process_in_memory(self.city.columns(start_s, self._next_s))
        self._upcoming = self._events()

    def records(self) -> Iterator[tuple[str, bytes]]:
        for person in self.city.user_ids:
            record = self._engine.users.record(person) or b""
            yield from ((f"{person}-{copy}", record) for copy in range(self.copies))

    def mean_visits(self) -> float:
        records = map(self._engine.users.record, self.city.user_ids)
        return float(np.mean([len(read_user(record).visits) for record in records if record]))

    def take(self, count: int) -> list[Message]:
        encode = msgspec.msgpack.Encoder().encode
        return [(str(event.user_id).encode(), encode(event)) for event in islice(self._upcoming, count)]

    def _events(self) -> Iterator[Event]:
        """In rounds of one event for each user, so that a batch has nothing to gain from repeated users."""
        waiting: dict[str, list[Event]] = {person: [] for person in self.city.user_ids}
        while True:
            while not all(waiting.values()):
                for event in self.city.events(self._next_s, self._next_s + DAY_S // 4):
                    waiting[str(event.user_id)].append(event)
                self._next_s += DAY_S // 4
            firsts = [events.pop(0) for events in waiting.values()]
            for turn in np.random.default_rng(self._next_s).permutation(len(firsts) * self.copies).tolist():
                copy, person = divmod(turn, len(firsts))
                yield replace(firsts[person], user_id=f"{firsts[person].user_id}-{copy}")
