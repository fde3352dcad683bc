"""The engine over files, with state in memory and models refreshed from the past as event time goes by."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from wayfold.core.engine.engine import Engine, Outcome
from wayfold.core.events import CHECK_IN, Events, to_events
from wayfold.core.localtime import DAY_S, localise, localise_ends
from wayfold.core.model import Model
from wayfold.core.places.catalogue import NO_EDITION, Edition
from wayfold.schemas.events import Control
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import WALL_CLOCK
from wayfold.schemas.topics import USER_TOPICS, Topic
from wayfold.stream_app.files.table import EventTable
lazy from wayfold.core.training.refresh import refresh  # small files never need scikit-learn

BATCH_EVENTS = 8192
# A refresh comes at a UTC midnight: once the visits have doubled, or have grown by a fifth and the model is
# stale. One that was quick to train goes stale in a week, and a costly one in ten.
_FIRST_REFRESH_VISITS = 200
_DOUBLED, _GROWN, _LEAST_GROWTH_VISITS = 2.0, 1.2, 500
_STALE_DAYS, _VISITS_PER_STALE_DAY = (7, 70), 800


_DECODERS = {topic: msgspec.msgpack.Decoder(kind) for topic, kind in USER_TOPICS.items()}


def records_of(outcome: Outcome, topic: Topic) -> list[Any]:
    """As the topic's Structs. The engine gives rare records so, and the others as msgpack."""
    made: Any = outcome._asdict().get(topic, [])
    return made if isinstance(made, list) else list(map(_DECODERS[topic].decode, made.values))


def _as_events(controls: list[Control], position: int) -> Events:
    return to_events(controls, [position] * len(controls), [0] * len(controls))[0]


def _with_instants(batch: Events, rules: Rules) -> Events:
    """The events' times are the clock, and a local reading would set it hours wrong."""
    if not (batch.offset_min == WALL_CLOCK).any():
        return batch
    local = localise(batch.time_s, batch.offset_min, batch.lat, batch.lon, rules.timezone)
    end_s = localise_ends(batch.end_s, batch.offset_min, batch.lat, batch.lon, rules.timezone, local)
    return batch._replace(time_s=local.time_s, offset_min=local.offset_min, end_s=end_s)


class Replay:
    """With no `refresh_options`, the prior serves throughout. `report` is told of each refresh."""

    def __init__(
        self,
        rules: Rules,
        refresh_options: RefreshOptions | None,
        report: Callable[[str], None] = lambda _: None,
        hindsight: bool = False,
        visits_only: bool = False,
    ) -> None:
        self.engine = Engine(rules, hindsight=hindsight, visits_only=visits_only, event_clock=True)
        self._rules, self._options = rules, refresh_options
        self._report = report
        self.progress: Callable[[float], None] = lambda _: None
        self._tracked: dict[str, None] = {}
        self.tally: Counter[str] = Counter()
        self._refreshed_visits = self._day = self._refreshed_day = self.now_s = 0

    def __getstate__(self) -> tuple[Any, ...]:
        """For one that predicts. The engine's own arrays are compiled code's, so it goes as its records."""
        kept = {
            name: value for name, value in vars(self).items() if name not in ("engine", "progress", "_report")
        }
        return kept, self.model, dict(self.records())

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        kept, model, records = state
        vars(self).update(vars(Replay(kept["_rules"], None)) | kept)
        self.engine.model = model
        self.engine.load(list(records), list(records.values()))

    @property
    def model(self) -> Model:
        return self.engine.model

    def run(self, table: EventTable, batch_events: int = BATCH_EVENTS) -> Iterator[tuple[Events, Outcome]]:
        """Each batch with its outcome. The last batch flushes the fixes that still wait."""
        self.use_catalogue(table.edition)
        for batch in table.batches(batch_events):
            yield from self.feed(batch)
            self.progress((batch.position[-1] + 1) / len(table))
        yield self.flush(len(table))

    def use_catalogue(self, edition: Edition) -> None:
        """Users who are known already are brought into line with it."""
        if edition is not NO_EDITION:
            self.engine.model = self.model.with_catalogue(edition)
            self.control(*(Control("match_places", user_id) for user_id, _ in self.records()))

    def feed(self, batch: Events) -> Iterator[tuple[Events, Outcome]]:
        batch = _with_instants(batch, self._rules)
        fixes = np.flatnonzero(batch.kind != CHECK_IN).tolist()
        self._tracked.update(dict.fromkeys(map(batch.user_id.__getitem__, fixes)))
        for part in self._between_refreshes(batch):
            if part.user_id:
                yield self._process(part)

    def flush(self, position: int) -> tuple[Events, Outcome]:
        flushes = [Control("flush", user_id, time_s=self.now_s) for user_id in self._tracked]
        return self._process(_as_events([*flushes, *self.engine.ticks(self.now_s)], position))

    def tick(self, now_s: int) -> tuple[Events, Outcome]:
        self.now_s = max(self.now_s, now_s)
        return self.control(*self.engine.ticks(self.now_s))

    def control(self, *controls: Control) -> tuple[Events, Outcome]:
        return self._process(_as_events(list(controls), 0))

    def finish(self, table: EventTable) -> Replay:
        """Run for the state alone, and end with a model of everything."""
        for _ in self.run(table):
            pass
        self.refresh()
        return self

    def records(self) -> Iterator[tuple[str, bytes]]:
        """Each user's id and record, in order of first appearance."""
        users = self.engine.users
        return ((user_id, record) for user_id in users.user_ids() if (record := users.record(user_id)))

    def refresh(self) -> None:
        if self._options is None:
            return
        refreshed = refresh((record for _, record in self.records()), self.model, self._options)
        self.engine.model = (refreshed.model or self.model).with_catalogue(self.model.edition)
        self._refreshed_visits, self._refreshed_day = self.tally["visits"], self._day
        self._report(refreshed.summary)

    def _process(self, events: Events) -> tuple[Events, Outcome]:
        outcome = self.engine.process_in_memory(events)
        self.tally.update(outcome.tally)
        return events, outcome

    def _between_refreshes(self, batch: Events) -> Iterator[Events]:
        """Cut the batch at each midnight, and refresh there if one is due. Ticks keep up with the events."""
        days = np.maximum.accumulate(np.maximum(batch.time_s // DAY_S, self._day))
        midnights = np.flatnonzero(np.diff(days, prepend=self._day)).tolist() if self._options else []
        for start, end in pairwise(sorted({0, *midnights, len(days)})):
            if days[start] > self._day:
                yield _as_events(self.engine.ticks(int(days[start]) * DAY_S - 1), int(batch.position[start]))
                self._day = int(days[start])
                if self._is_due():
                    self.refresh()
            yield batch.take(np.arange(start, end)) if midnights else batch
        self.now_s = max(self.now_s, int(batch.time_s.max(initial=0)))
        yield _as_events(self.engine.ticks(self.now_s - 1), int(batch.position.max(initial=0)))

    def _is_due(self) -> bool:
        visits, before = self.tally["visits"], self._refreshed_visits
        is_stale = self._day - self._refreshed_day >= np.clip(before / _VISITS_PER_STALE_DAY, *_STALE_DAYS)
        has_grown = visits >= max(_GROWN * before, before + _LEAST_GROWTH_VISITS)
        return visits >= max(_FIRST_REFRESH_VISITS, _DOUBLED * before) or bool(is_stale and has_grown)
