"""A user's recent visits as columns, newest first, which later steps sweep in SIMD lanes."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s, rough_log2
from wayfold.core.prediction.workspace import (
    AGE_S,
    CLOCK_S,
    DAY,
    INTENT,
    LIKENESS,
    LOG_GAP,
    PLACE,
    SPAN,
    STAY_S,
    WEEKDAY,
    WINDOW,
)

DAY_STARTS_S = 4 * HOUR_S  # a night out belongs to the day before
SATURDAY = 5
_BLANK = -1


@vector_kernel
def split_time(local_time_s: int) -> tuple[int, int, int]:
    """The day, the second of that day, and the weekday."""
    day, clock_s = divmod(uint64(local_time_s - DAY_STARTS_S), uint64(DAY_S))
    return int64(day), int64(clock_s), int64((day + uint64(EPOCH_WEEKDAY)) % uint64(7))


@vector_kernel
def log_gap(gap_s: float) -> np.float32:
    return rough_log2(F32(gap_s) + F32(1))


@vector_kernel
def unpack_recent(visits: Array, recent: Array) -> int:
    """Returns how many visits the window holds.

    `LOG_GAP` is of the time from the visit before. `STAY_S` is not above 0 without a departure.
    """
    count = min(len(visits), WINDOW)
    now_s = later_s = int64(visits[-1]["arrival_s"])
    for age in range(count):
        visit = visits[uint64(len(visits) - 1 - age)]
        day, clock_s, weekday = split_time(local_s(visit))
        recent[PLACE + age], recent[INTENT + age] = int64(visit["place"]), int64(visit["intent"])
        recent[DAY + age], recent[CLOCK_S + age], recent[WEEKDAY + age] = day, clock_s, weekday
        recent[AGE_S + age] = now_s - int64(visit["arrival_s"])
        recent[LOG_GAP + age - (age > 0)] = later_s - int64(visit["arrival_s"])
        recent[STAY_S + age] = int64(visit["departure_s"]) - int64(visit["arrival_s"])
        later_s = int64(visit["arrival_s"])
    for age in range(count, count + SPAN - WINDOW):
        recent[uint64(PLACE + age)] = recent[uint64(INTENT + age)] = _BLANK
        recent[uint64(CLOCK_S + age)] = recent[uint64(LIKENESS + age)] = 0
    # Training must not see the end of the newest stay, which is unknown when it begins.
    recent[LOG_GAP + count - 1] = recent[STAY_S] = 0

    now, weekend = recent[CLOCK_S], recent[WEEKDAY] >= SATURDAY
    for age in range(count):
        recent[LOG_GAP + age] = log_gap(recent[LOG_GAP + age])
        such_a_day = F32(1) if (recent[WEEKDAY + age] >= SATURDAY) == weekend else F32(0.4)
        recent[LIKENESS + age] = such_a_day * bump(clock_distance_s(recent[CLOCK_S + age], now), 1.2 * HOUR_S)
    return count
