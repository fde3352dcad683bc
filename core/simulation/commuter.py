"""One simulated commuter, whose phone reports on the way and goes quiet soon after stopping."""

from collections import deque
from itertools import pairwise
from math import cos, radians
from typing import NamedTuple

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.schemas.events import Event
from wayfold.schemas.times import format_time

OFFSET_MIN = -420
_TOWN = np.array([33.45, -112.07])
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

    def __init__(self, user_id: str, seed: int, monday_s: int, jitter_s: float = 300) -> None:
        self.user_id = user_id
        self.stays: list[TrueStay] = []  # those that have ended on the days simulated so far
        self._random = np.random.default_rng(seed)
        self._monday_s, self._jitter_s, self._shift_hours = monday_s, jitter_s, self._random.uniform(-1, 1)
        self._home = _TOWN + self._random.uniform(-0.05, 0.05, 2)
        self._days, self._place, self._arrival_s = 0, "home", monday_s
        self._waiting: deque[tuple[int, Event]] = deque()
        self._rest(self._place, monday_s)

    def events(self, until_s: int) -> list[Event]:
        """The fixes before this time that no earlier call has given."""
        while self._monday_s + self._days * DAY_S < until_s:
            self._live_a_day()
        events = []
        while self._waiting and self._waiting[0][0] < until_s:
            events.append(self._waiting.popleft()[1])
        return events

    def _live_a_day(self) -> None:
        for hour, destination in _plan(self._days % 7):
            planned_s = self._monday_s + self._days * DAY_S + (hour + self._shift_hours) * HOUR_S
            departure_s = int(planned_s + self._random.normal(0, self._jitter_s))
            self.stays.append(TrueStay(self._place, self._arrival_s, departure_s))
            self._place, self._arrival_s = destination, self._travel(self._place, destination, departure_s)
            self._rest(destination, self._arrival_s)
        self._days += 1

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
        degrees = self._random.normal((north_m, east_m), _FIX_ERROR_M) / _METRES_PER_DEGREE
        lat, lon = (self._home + degrees / (1, cos(radians(_TOWN[0])))).round(6).tolist()
        event = Event(self.user_id, format_time(time_s, OFFSET_MIN), lat, lon, accuracy_m=15.0)
        self._waiting.append((time_s, event))


def _plan(weekday: int) -> list[tuple[float, str]]:
    """The hour of each departure, and where to."""
    if weekday in (_TUESDAY, _THURSDAY):
        return [(8, "work"), (17.25, "gym"), (19, "home")]
    if weekday == _SATURDAY:
        return [(10.5, "shop"), (11.5, "home")]
    return [(8, "work"), (17.25, "home")] if weekday < _SATURDAY else []
