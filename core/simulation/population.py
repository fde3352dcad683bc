"""The simulated city's places and people, and where they mean to go on a given day."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S
from wayfold.core.simulation.routines import HOME, NOISE, ROUTINES

CENTRE_LAT, CENTRE_LON, OFFSET_MIN = 33.48, -112.07, -420  # Phoenix, whose clocks never change

_USERS_PER_VENUE = 12
_BLOCK_DEGREES = 0.004  # about 400 m, so that no stay reaches a neighbouring place
_MOST_BLOCKS = 50
_JITTER_S = 900
_NOISE_SLOTS = 2
_NOISE_FROM_S, _NOISE_TO_S = 8 * HOUR_S, 22 * HOUR_S
_NOISE_STAY_S = 2400


class Plans(NamedTuple):
    """One day as [user, slot] arrays: a slot for each routine, then the slots for noise."""

    happens: Array
    arrival_s: Array
    place: Array


SLOT_INTENTS = np.array([*range(NOISE), *[NOISE] * _NOISE_SLOTS])
SLOT_STAYS_S = [
    *(round(routine.stay_hours * HOUR_S) for routine in ROUTINES),
    *[_NOISE_STAY_S] * _NOISE_SLOTS,
]


class Population:
    """Place `u` is the home of user `u`. The venues follow, the same number for each other routine."""

    def __init__(self, users: int, seed: int, noise_per_day: float) -> None:
        self._users, self._seed, self._noise_per_day = users, seed, noise_per_day
        self._venues = max(2, users // _USERS_PER_VENUE)
        self._first_venues = users + self._venues * (np.arange(len(ROUTINES)) - 1)
        random = np.random.default_rng([seed])
        self.place_ids, self.categories = self._name_places()
        self.lat, self.lon = _lay_out(len(self.place_ids), random)

        shape = users, len(ROUTINES)
        self.follows = random.random(shape) < [routine.followers for routine in ROUTINES]
        schedules = np.stack([random.choice(routine.schedules, users) for routine in ROUTINES], axis=1)
        period_hours, first_hour, weekdays = schedules.transpose(2, 0, 1)
        first_hour += random.uniform(-1, 1, shape) * [routine.spread_hours for routine in ROUTINES]
        self.first_hour = first_hour
        self.period_s = period_hours.astype(np.int64) * HOUR_S
        self.phase_s = ((first_hour - 24 * EPOCH_WEEKDAY) * HOUR_S).astype(np.int64)
        self.weekdays = weekdays.astype(np.uint8)
        self.favourites = self._first_venues + random.integers(self._venues, size=shape)
        self.favourites[:, HOME] = np.arange(users)

    def _name_places(self) -> tuple[Array, Array]:
        places = [
            (f"sim-{routine.venue}-{number + 1:04}", routine.categories[number % len(routine.categories)])
            for intent, routine in enumerate(ROUTINES)
            for number in range(self._users if intent == HOME else self._venues)
        ]
        ids, categories = np.array(places, object).T
        return ids, categories

    def plans(self, day: int) -> Plans:
        """Depends on the seed and the local day alone. Every arrival falls within that day."""
        random = np.random.default_rng([self._seed, 1, day])
        shape = self.follows.shape
        due_s = (self.phase_s - day * DAY_S) % self.period_s
        happens = self.follows & (due_s < DAY_S) & (self.weekdays >> (day + EPOCH_WEEKDAY) % 7 & 1 == 1)
        happens &= random.random(shape) < [routine.kept for routine in ROUTINES]
        second = (due_s + random.normal(0, _JITTER_S, shape).astype(np.int64)).clip(0, DAY_S - 1)
        is_loyal = random.random(shape) < [routine.loyalty for routine in ROUTINES]
        place = np.where(
            is_loyal, self.favourites, self._first_venues + random.integers(self._venues, size=shape)
        )

        shape = self._users, _NOISE_SLOTS
        noise_second = random.integers(_NOISE_FROM_S, _NOISE_TO_S, shape)
        return Plans(
            np.hstack([happens, random.random(shape) < self._noise_per_day / _NOISE_SLOTS]),
            np.hstack([second, noise_second]) + (day * DAY_S - 60 * OFFSET_MIN),
            np.hstack([place, random.integers(self._users, len(self.place_ids), shape)]),
        )


def _lay_out(places: int, random: np.random.Generator) -> tuple[Array, Array]:
    """A block for each place, until the city is full and they share."""
    side = min(max(2 * isqrt(places), 12), _MOST_BLOCKS)
    blocks = np.resize(random.permutation(side * side), places)
    north, east = (
        np.divmod(blocks, side) + random.uniform(-0.1, 0.1, (2, places)) - side / 2
    ) * _BLOCK_DEGREES
    return (CENTRE_LAT + north).round(6), (CENTRE_LON + east).round(6)
