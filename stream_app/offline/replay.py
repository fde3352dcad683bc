"""The engine over files, with state in memory and models refreshed from the past as event time goes by."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise

import msgspec
import numpy as np

from wayfold.core.engine.engine import Engine, Outcome
from wayfold.core.events import CHECK_IN, Events, to_events
from wayfold.core.localtime import DAY_S
from wayfold.core.model import Model
from wayfold.schemas.events import Control
from wayfold.schemas.outputs import Prediction
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time
from wayfold.stream_app.files.table import EventTable

BATCH_EVENTS = 8192
# A refresh comes at a UTC midnight: once the visits have doubled, or have grown by a fifth and the model is
# stale. One that was quick to train goes stale in a week, and a costly one in ten.
_FIRST_REFRESH_VISITS = 200
_DOUBLED, _GROWN, _LEAST_GROWTH_VISITS = 2.0, 1.2, 500
_STALE_DAYS, _VISITS_PER_STALE_DAY = (7, 70), 800


class Visit(msgspec.Struct, gc=False):
    """A check-in has no departure. That of a stay that is still open is when the user was last seen."""

    user_id: str
    place_id: str
    arrival: str
    departure: str | None
    lat: float | None
    lon: float | None


class Replay:
    """With no `refresh_options`, the prior serves throughout. `report` is told of each refresh."""

    def __init__(
        self,
        rules: Rules,
        refresh_options: RefreshOptions | None,
        report: Callable[[str], None] = lambda _: None,
        hindsight: bool = False,
    ) -> None:
        self.engine = Engine(rules, hindsight=hindsight)
        self._options = refresh_options
        self._report = report
        self._tracked: dict[str, None] = {}
        self.tally: Counter[str] = Counter()
        self._refreshed_visits = self._day = self._refreshed_day = 0

    @property
    def model(self) -> Model:
        return self.engine.model

    def run(self, table: EventTable, batch_events: int = BATCH_EVENTS) -> Iterator[tuple[Events, Outcome]]:
        """Each batch with its outcome. The last batch flushes the fixes that still wait."""
        for batch in table.batches(batch_events):
            yield from self.feed(batch)
        yield self.flush(len(table))

    def feed(self, batch: Events) -> Iterator[tuple[Events, Outcome]]:
        fixes = np.flatnonzero(batch.kind != CHECK_IN).tolist()
        self._tracked.update(dict.fromkeys(map(batch.user_id.__getitem__, fixes)))
        return map(self._process, self._between_refreshes(batch))

    def flush(self, position: int) -> tuple[Events, Outcome]:
        flushes = [Control("flush", user_id) for user_id in self._tracked]
        return self._process(
            to_events(flushes, range(position, position + len(flushes)), [0] * len(flushes))[0]
        )

    def finish(self, table: EventTable) -> "Replay":
        """Run for the state alone, and end with a model of everything."""
        for _ in self.run(table):
            pass
        self.refresh()
        return self

    def visits(self, table: EventTable) -> list[Visit]:
        """Every visit, in order of arrival, whether or not it is still retained."""
        visits: dict[tuple[str, str, str], Visit] = {}
        decoder = msgspec.msgpack.Decoder(Prediction)
        for _, outcome in self.run(table):
            for made in map(decoder.decode, outcome.predictions.values):
                place = made.visit
                visit = Visit(made.user_id, place.place_id, made.time, None, place.lat, place.lon)
                visits[made.user_id, made.time, place.place_id] = visit
            for user_id, place_id, arrival_s, departure_s in outcome.departures:
                visits[user_id, format_time(arrival_s), place_id].departure = format_time(departure_s)
        return sorted(visits.values(), key=lambda visit: visit.arrival)

    def records(self) -> Iterator[tuple[str, bytes]]:
        """Each user's id and record, in order of first appearance."""
        users = self.engine.users
        return ((user_id, record) for user_id in users.user_ids() if (record := users.record(user_id)))

    def refresh(self) -> None:
        if self._options is None:
            return
        from wayfold.core.training.refresh import refresh  # small files never need scikit-learn

        refreshed = refresh((record for _, record in self.records()), self.model, self._options)
        self.engine.model = refreshed.model or self.model
        self._refreshed_visits, self._refreshed_day = self.tally["visits"], self._day
        self._report(refreshed.summary)

    def _process(self, events: Events) -> tuple[Events, Outcome]:
        outcome = self.engine.process_in_memory(events)
        self.tally.update(outcome.tally)
        return events, outcome

    def _between_refreshes(self, batch: Events) -> Iterator[Events]:
        """Cut the batch at each midnight, and refresh there if one is due."""
        days = np.maximum.accumulate(np.maximum(batch.time_s // DAY_S, self._day))
        midnights = np.flatnonzero(np.diff(days, prepend=self._day)).tolist() if self._options else []
        for start, end in pairwise(sorted({0, *midnights, len(days)})):
            if days[start] > self._day:
                self._day = int(days[start])
                if self._is_due():
                    self.refresh()
            yield batch.take(np.arange(start, end)) if midnights else batch

    def _is_due(self) -> bool:
        visits, before = self.tally["visits"], self._refreshed_visits
        is_stale = self._day - self._refreshed_day >= np.clip(before / _VISITS_PER_STALE_DAY, *_STALE_DAYS)
        has_grown = visits >= max(_GROWN * before, before + _LEAST_GROWTH_VISITS)
        return visits >= max(_FIRST_REFRESH_VISITS, _DOUBLED * before) or bool(is_stale and has_grown)
