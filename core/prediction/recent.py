"""A user's recent visits as columns, newest first, which later steps sweep in SIMD lanes."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.layout.rows import UNITS_PER_DEGREE, local_s
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s, rough_log2
from wayfold.core.prediction.workspace import (
    AGE_S,
    CLOCK_S,
    DAY,
    INTENT,
    LIKENESS,
    LOG_GAP,
    NEARNESS,
    PLACE,
    SPAN,
    STAY_S,
    WEEKDAY,
    WINDOW,
)

DAY_STARTS_S = 4 * HOUR_S  # a night out belongs to the day before
SATURDAY = 5
_BLANK = -1
_NEAR_UNITS = 0.005 * UNITS_PER_DEGREE  # north plus east: about 400 m


@vector_kernel
def split_time(local_time_s: int) -> tuple[int, int, int]:
    """The day, the second of that day, and the weekday."""
    day, clock_s = divmod(uint64(local_time_s - DAY_STARTS_S), uint64(DAY_S))
    return int64(day), int64(clock_s), int64((day + uint64(EPOCH_WEEKDAY)) % uint64(7))


@vector_kernel
def log_gap(gap_s: np.float32) -> np.float32:
    return rough_log2(gap_s + F32(1))


@vector_kernel
def unpack_recent(visits: Array, places: Array, recent: Array) -> int:
    """Returns how many visits the window holds.

    Ages are by the user's clock, and `DAY` is 0 for the newest visit's. `LOG_GAP` is of the time from the
    visit before. `STAY_S` is not above 0 without a departure.
    """
    count = min(len(visits), WINDOW)
    now_s, here = local_s(visits[-1]), places[visits[-1]["place"]]
    lat, lon = int64(here["lat_units"]), int64(here["lon_units"])
    for age in range(count):
        visit = visits[uint64(len(visits) - 1 - age)]
        recent[PLACE + age], recent[INTENT + age] = int64(visit["place"]), int64(visit["intent"])
        place = places[visit["place"]]
        recent[NEARNESS + age] = abs(place["lat_units"] - lat) + abs(place["lon_units"] - lon)
        recent[AGE_S + age] = now_s - local_s(visit)
        recent[STAY_S + age] = int64(visit["departure_s"]) - int64(visit["arrival_s"])
    for age in range(count, count + SPAN - WINDOW):
        recent[uint64(PLACE + age)] = recent[uint64(INTENT + age)] = _BLANK
        recent[uint64(CLOCK_S + age)] = recent[uint64(LIKENESS + age)] = recent[uint64(NEARNESS + age)] = 0
    recent[AGE_S + count] = recent[AGE_S + count - 1]
    recent[STAY_S] = 0  # training must not see the end of the newest stay, which is unknown when it begins

    _, clock_s, today = split_time(now_s)
    now, weekend = F32(clock_s), today >= SATURDAY
    for age in range(count):
        day = np.floor((now - recent[AGE_S + age] + F32(0.5)) * F32(1 / DAY_S))
        clock = now - recent[AGE_S + age] - day * F32(DAY_S)
        weekday = day + F32(today) - F32(7) * np.floor((day + F32(today) + F32(0.5)) * F32(1 / 7))
        recent[DAY + age], recent[CLOCK_S + age], recent[WEEKDAY + age] = day, clock, weekday
        recent[NEARNESS + age] = bump(recent[NEARNESS + age], _NEAR_UNITS)
        such_a_day = F32(1) if (weekday >= F32(SATURDAY)) == weekend else F32(0.4)
        recent[LIKENESS + age] = such_a_day * bump(clock_distance_s(clock, now), 1.2 * HOUR_S)
    for age in range(count):
        recent[LOG_GAP + age] = log_gap(max(recent[AGE_S + age + 1] - recent[AGE_S + age], F32(0)))
    return count
