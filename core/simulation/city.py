"""A seeded city of simulated people, whose intents and habits are known."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from wayfold.core.events import CHECK_IN, FIX, Events
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.simulation.population import OFFSET_MIN, SLOT_INTENTS, SLOT_STAYS_S, Population
from wayfold.core.simulation.routines import EVERY_DAY, INTENT_NAMES
from wayfold.schemas.events import Event
from wayfold.schemas.times import format_time

_NO_PLACE = -1
_FIX_ERROR_DEGREES = 0.0001
_FIX_ACCURACY_M = 15.0


class PlantedHabit(NamedTuple):
    intent: str
    period_hours: int  # a daily routine on some weekdays only has 168
    hour: float  # local hours into its schedule's period; from Monday's midnight if that is a week
    weekdays: tuple[int, ...]  # on which it may fall; Monday is 0
    place_id: str


class _Day(NamedTuple):
    """A local day's events in time order."""

    time_s: Array
    user: Array
    place: Array
    intent: Array
    lat: Array
    lon: Array


class City:
    """Some people check in, and the others carry GPS trackers. Nothing happens before `start_s`.

    The same arguments give the same events, however the time is cut into ranges. A person checks in
    about three times a day. Ranges include `from_s` and exclude `to_s`.
    """

    def __init__(
        self,
        users: int,
        seed: int,
        start_s: int,
        *,
        gps_share: float = 0.25,
        categories: bool = True,
        noise_per_day: float = 0.25,
        fix_every_s: int = 600,
    ) -> None:
        self.user_ids = [f"sim-{user + 1:04}" for user in range(users)]
        self.uses_gps = np.diff(np.floor(np.arange(users + 1) * gps_share)) > 0
        self.start_s = start_s
        self._seed, self._fix_every_s = seed, fix_every_s
        self._people = people = Population(users, seed, noise_per_day)
        self._user_ids = np.array(self.user_ids, object)
        # The last entry serves `_NO_PLACE`.
        self._place_ids = np.append(people.place_ids, "")
        self._categories = np.append(people.categories if categories else [""] * len(people.categories), "")
        self._categories = self._categories.astype(object)
        self._day: Callable[[int], _Day] = lru_cache(maxsize=1)(self._simulate)

    def events(self, from_s: int, to_s: int) -> Iterator[Event]:
        for day in self._days(from_s, to_s):
            for time_s, user, place, _, lat, lon in zip(*(column.tolist() for column in day), strict=True):
                yield Event(
                    self.user_ids[user],
                    format_time(time_s, OFFSET_MIN),
                    lat,
                    lon,
                    place_id=self._place_ids[place] or None,
                    category=self._categories[place] or None,
                    accuracy_m=_FIX_ACCURACY_M if place == _NO_PLACE else None,
                )

    def columns(self, from_s: int, to_s: int) -> Events:
        """The same events, far faster. Positions count from 0, and each is ingested as it happens."""
        rows = self._joined(from_s, to_s)
        count, is_fix = len(rows.time_s), rows.place == _NO_PLACE
        return Events(
            position=np.arange(count),
            kind=np.where(is_fix, FIX, CHECK_IN).astype(np.uint8),
            user_id=self._user_ids[rows.user].tolist(),
            time_s=rows.time_s,
            offset_min=np.full(count, OFFSET_MIN, np.int16),
            lat=rows.lat,
            lon=rows.lon,
            accuracy_m=np.where(is_fix, _FIX_ACCURACY_M, np.nan),
            place_id=self._place_ids[rows.place].tolist(),
            category=self._categories[rows.place].tolist(),
            device_id=[""] * count,
            ingested_s=rows.time_s.copy(),
            end_s=np.zeros(count, np.int64),
            reported_s=np.zeros(count, np.int64),
            stale=np.zeros(count, np.bool_),
        )

    def planted_intents(self, from_s: int, to_s: int) -> Array:
        """For each event, the index in `INTENT_NAMES` of why the person is there, or is going there."""
        return self._joined(from_s, to_s).intent

    def planted_habits(self, user_id: str) -> list[PlantedHabit]:
        people, user = self._people, self.user_ids.index(user_id)
        habits = []
        for intent in np.flatnonzero(people.follows[user]):
            period_s, mask = int(people.period_s[user, intent]), int(people.weekdays[user, intent])
            habits.append(
                PlantedHabit(
                    INTENT_NAMES[intent],
                    period_s // HOUR_S if mask == EVERY_DAY else 168,
                    float(people.first_hour[user, intent]),
                    tuple(weekday for weekday in range(7) if mask >> weekday & 1),
                    people.place_ids[people.favourites[user, intent]],
                )
            )
        return habits

    def _days(self, from_s: int, to_s: int) -> Iterator[_Day]:
        """At least one, though it may be empty."""
        from_s = max(from_s, self.start_s)
        first, last = ((time_s + 60 * OFFSET_MIN) // DAY_S for time_s in (from_s, max(from_s, to_s - 1)))
        for day in map(self._day, range(first, last + 1)):
            start, end = day.time_s.searchsorted([from_s, to_s])
            yield _Day._make(column[start:end] for column in day)

    def _joined(self, from_s: int, to_s: int) -> _Day:
        return _Day._make(map(np.concatenate, zip(*self._days(from_s, to_s), strict=True)))

    def _simulate(self, day: int) -> _Day:
        parts = [self._check_ins(day), *([self._fixes(day)] if self.uses_gps.any() else [])]
        rows = _Day._make(map(np.concatenate, zip(*parts, strict=True)))
        order = rows.time_s.argsort(kind="stable")
        return _Day._make(column[order] for column in rows)

    def _check_ins(self, day: int) -> _Day:
        plans = self._people.plans(day)
        user, slot = np.nonzero(plans.happens & ~self.uses_gps[:, None])
        place = plans.place[user, slot]
        lat, lon = self._people.lat[place], self._people.lon[place]
        return _Day(plans.arrival_s[user, slot], user, place, SLOT_INTENTS[slot], lat, lon)

    def _fixes(self, day: int) -> _Day:
        """A tracker is at home unless a plan says otherwise, with one fix halfway along each journey."""
        users, step_s = np.flatnonzero(self.uses_gps)[:, None], self._fix_every_s
        midnight_s = day * DAY_S - 60 * OFFSET_MIN
        first_s = midnight_s + (users * 37 - midnight_s) % step_s  # trackers do not all report at once
        time_s = first_s + step_s * np.arange(DAY_S // step_s + 2)
        place, intent = np.broadcast_to(users, time_s.shape), np.zeros(time_s.shape, np.int64)
        for plans in map(self._people.plans, (day - 1, day)):
            for slot, stay_s in enumerate(SLOT_STAYS_S):
                since_s = time_s - plans.arrival_s[users, slot]
                is_there = plans.happens[users, slot] & (since_s >= 0) & (since_s < stay_s + step_s)
                place = np.where(is_there, plans.place[users, slot], place)
                intent[is_there] = SLOT_INTENTS[slot]
        today = time_s[:, :-1] < midnight_s + DAY_S
        here, ahead = place[:, :-1][today], place[:, 1:][today]
        errors = np.random.default_rng([self._seed, 2, day]).normal(0, _FIX_ERROR_DEGREES, (2, len(here)))
        lat, lon = (
            ((degrees[here] + degrees[ahead]) / 2 + error).round(6)
            for degrees, error in zip((self._people.lat, self._people.lon), errors, strict=True)
        )
        user = np.broadcast_to(users, today.shape)[today]
        return _Day(
            time_s[:, :-1][today], user, np.full(len(user), _NO_PLACE), intent[:, 1:][today], lat, lon
        )
