"""Each test visit beside what was predicted for it, before it was learned."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import msgspec
import numpy as np

from wayfold.core.engine.outcome import Outcome
from wayfold.core.evaluation.baselines import Baseline, Past
from wayfold.core.evaluation.presence import PresenceTrials, StayTrial, TripTrial
from wayfold.core.events import CHECK_IN, Events
from wayfold.core.geo import distance_m
from wayfold.core.localtime import DAY_S, localise
from wayfold.schemas.outputs import Prediction
from wayfold.schemas.presence import Presence
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_time

RANKS = 10
NEXT, AT_TIME = "wayfold", "wayfold_at_time"
_DENSITY_VISITS = 32
_WITHDRAWABLE = 4
_Key = tuple[str, str, str]  # of a visit: its user, arrival and place
_PRESENCE = msgspec.msgpack.Decoder(Presence)


class Guess(NamedTuple):
    place_ids: list[str]
    error_km: float  # of the first place; NaN if either place has no coordinates
    probability: float = nan


class Trial(NamedTuple):
    """A user's first visit has no guesses, and is not scored."""

    user_id: str
    time: str
    place_id: str
    guesses: dict[str, Guess]
    visits_per_day: float = nan
    hours_off: float = nan
    within_interval: bool = False
    stay: StayTrial | None = None
    trip: TripTrial | None = None  # that ended here


def _key_of(made: Prediction) -> _Key:
    return made.user_id, made.time, made.visit.place_id


def _take_hindsight(waiting: list[Prediction], made: Prediction) -> Prediction | None:
    """From the same event. A first visit has none, even if others were withdrawn before it."""
    if (
        waiting
        and waiting[0].time <= made.time
        and (waiting[0].time, waiting[0].visit) != (made.time, made.visit)
    ):
        return waiting.pop(0)
    return None


class Trials:
    """Collects `trials` from the outcomes of an engine that has `hindsight`."""

    def __init__(
        self,
        test_from_s: int,
        baselines: Sequence[Baseline],
        default_zone: str,
        lead_minutes: int = Rules().lead_minutes,
    ) -> None:
        self._trials: dict[_Key, Trial] = {}
        self._presence = PresenceTrials(lead_minutes)
        self.pasts: dict[str, Past] = defaultdict(Past)
        self._test_from_s = test_from_s
        self._baselines = baselines
        self._default_zone = default_zone
        self._latest: dict[str, deque[Prediction]] = defaultdict(lambda: deque(maxlen=_WITHDRAWABLE))
        self._offsets_s: dict[str, int] = {}
        self._decode = msgspec.msgpack.Decoder(Prediction).decode

    @property
    def trials(self) -> list[Trial]:
        stays = {(each.user_id, each.arrival_s): each for each in self._presence.stays}
        trips = {(each.user_id, each.arrival_s): each for each in self._presence.trips}
        keys = ((trial.user_id, parse_time(trial.time)[0]) for trial in self._trials.values())
        return [
            trial._replace(stay=stays.get(key), trip=trips.get(key))
            for trial, key in zip(self._trials.values(), keys, strict=True)
        ]

    def take(self, events: Events, outcome: Outcome) -> None:
        presence = list(map(_PRESENCE.decode, outcome.presence.values))
        self._presence.take(presence)
        withdrawn = Counter(
            (each.user_id, each.visit.arrival, each.visit.place_id)
            for each in presence
            if each.visit and each.correction == "withdrawn"
        )
        withdrawn.subtract([key for key in withdrawn if self._withdraw(key)])
        offsets = localise(
            events.time_s, events.offset_min, events.lat, events.lon, self._default_zone
        ).offset_min
        rows = np.searchsorted(events.position, outcome.predictions.positions).tolist()
        hindsights: dict[tuple[str, int], list[Prediction]] = defaultdict(list)
        for user_id, value, position in zip(*outcome.hindsight, strict=True):
            hindsights[user_id, position].append(self._decode(value))
        for row, made in zip(rows, map(self._decode, outcome.predictions.values), strict=True):
            if made.late:
                continue
            if events.kind[row] <= CHECK_IN or made.user_id not in self._offsets_s:
                self._offsets_s[made.user_id] = 60 * int(offsets[row])
            past, visit, time_s = self.pasts[made.user_id], made.visit, parse_time(made.time)[0]
            local_s = time_s + self._offsets_s[made.user_id]
            at_time = _take_hindsight(hindsights[made.user_id, events.position[row]], made)
            if withdrawn[_key_of(made)] > 0:
                withdrawn[_key_of(made)] -= 1
                continue
            if time_s >= self._test_from_s:
                self._trials[_key_of(made)] = self._trial(made, at_time, past, time_s, local_s)
            past.place_ids.append(visit.place_id)
            past.local_s.append(local_s)
            if visit.lat is not None and visit.lon is not None:
                past.coordinates[visit.place_id] = visit.lat, visit.lon
            self._latest[made.user_id].append(made)

    def _withdraw(self, key: _Key) -> bool:
        """A visit of an earlier batch that never was is no target, and no part of the baselines' past."""
        latest, past = self._latest[key[0]], self.pasts[key[0]]
        keys = list(map(_key_of, latest))
        if key in keys:
            index = keys.index(key) - len(keys)
            del latest[index], past.place_ids[index], past.local_s[index]
            self._trials.pop(key, None)
        return key in keys

    def _trial(
        self, actual: Prediction, at_time: Prediction | None, past: Past, time_s: int, local_s: int
    ) -> Trial:
        trial = Trial(actual.user_id, actual.time, actual.visit.place_id, {})
        if at_time is None or not self._latest[actual.user_id]:
            return trial

        def error_km(lat: float | None, lon: float | None) -> float:
            if lat is None or lon is None or actual.visit.lat is None or actual.visit.lon is None:
                return nan
            return distance_m(lat, lon, actual.visit.lat, actual.visit.lon) / 1000

        latest = self._latest[actual.user_id][-1]
        for name, prediction in ((NEXT, latest), (AT_TIME, at_time)):
            best, place_ids = prediction.next[0], [place.place_id for place in prediction.next]
            trial.guesses[name] = Guess(place_ids, error_km(best.lat, best.lon), best.probability)
        for baseline in self._baselines:
            place_ids = baseline.rank(past, local_s)[:RANKS]
            trial.guesses[baseline.name] = Guess(
                place_ids, error_km(*past.coordinates.get(place_ids[0], (None, None)))
            )
        recent = past.local_s[-_DENSITY_VISITS:]
        return trial._replace(
            visits_per_day=len(recent) / max((recent[-1] - recent[0]) / DAY_S, 1),
            hours_off=abs(parse_time(latest.expected_time)[0] - time_s) / 3600,
            within_interval=latest.expected_between[0] <= actual.time <= latest.expected_between[1],
        )
