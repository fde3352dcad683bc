"""One simulated commuter, whose phone reports on the way and goes quiet soon after stopping."""

from itertools import pairwise
from math import cos, radians
from typing import NamedTuple

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.schemas.events import Event
from wayfold.schemas.times import format_time

OFFSET_MIN = -420
_HOME = 33.45, -112.07
_METRES_PER_DEGREE = radians(EARTH_RADIUS_M)
_PLACES_M = {"home": (0, 0), "work": (6000, 5000), "gym": (5000, -1500), "shop": (-2000, 1500)}  # north, east
_SPEED_M_S, _FIX_EVERY_S, _QUIET_AFTER_S, _FIX_ERROR_M = 7.0, 60, 180, 8.0
_TUESDAY, _THURSDAY, _SATURDAY = 1, 3, 5


class TrueStay(NamedTuple):
    place: str
    arrival_s: int
    departure_s: int


class Commuter:
    """Works on weekdays, goes to the gym on Tuesdays and Thursdays, and shops on Saturdays.

    `monday_s` is a Monday's local midnight. Each departure is off its hour by a bell of `jitter_s`.
    """

    def __init__(self, user_id: str, seed: int, monday_s: int, days: int, jitter_s: float = 300) -> None:
        random = np.random.default_rng(seed)
        shift_hours = random.uniform(-1, 1)
        self.stays: list[TrueStay] = []
        self.events: list[Event] = []
        self._user_id, self._random = user_id, random
        place, arrival_s = "home", monday_s
        self._rest(place, arrival_s)
        for day in range(days):
            for hour, destination in _plan(day % 7):
                planned_s = monday_s + day * DAY_S + (hour + shift_hours) * HOUR_S
                departure_s = int(planned_s + random.normal(0, jitter_s))
                self.stays.append(TrueStay(place, arrival_s, departure_s))
                place, arrival_s = destination, self._travel(place, destination, departure_s)
                self._rest(place, arrival_s)

    def _travel(self, origin: str, destination: str, time_s: int) -> int:
        """Along a street grid, north or south first. Returns the arrival."""
        start, end = _PLACES_M[origin], _PLACES_M[destination]
        corners = np.array([start, (end[0], start[1]), end])
        along_m = np.cumsum([0, *(np.abs(b - a).sum() for a, b in pairwise(corners))])
        speed_m_s = _SPEED_M_S * self._random.uniform(0.95, 1.05)
        trip_s = int(along_m[-1] / speed_m_s)
        for after_s in range(_FIX_EVERY_S, trip_s, _FIX_EVERY_S):
            north_m, east_m = (float(np.interp(after_s * speed_m_s, along_m, axis)) for axis in corners.T)
            self._report(time_s + after_s, north_m, east_m)
        return time_s + trip_s

    def _rest(self, place: str, arrival_s: int) -> None:
        for after_s in range(0, _QUIET_AFTER_S + 1, _FIX_EVERY_S):
            self._report(arrival_s + after_s, *_PLACES_M[place])

    def _report(self, time_s: int, north_m: float, east_m: float) -> None:
        north, east = (self._random.normal((north_m, east_m), _FIX_ERROR_M) / _METRES_PER_DEGREE).tolist()
        lat, lon = round(_HOME[0] + north, 6), round(_HOME[1] + east / cos(radians(_HOME[0])), 6)
        self.events.append(Event(self._user_id, format_time(time_s, OFFSET_MIN), lat, lon, accuracy_m=15.0))


def _plan(weekday: int) -> list[tuple[float, str]]:
    """The hour of each departure, and where to."""
    if weekday in (_TUESDAY, _THURSDAY):
        return [(8, "work"), (17.25, "gym"), (19, "home")]
    if weekday == _SATURDAY:
        return [(10.5, "shop"), (11.5, "home")]
    return [(8, "work"), (17.25, "home")] if weekday < _SATURDAY else []
