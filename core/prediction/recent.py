"""A user's recent visits as columns, newest first, which later steps sweep in SIMD lanes."""

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.simd import WIDTH, Lanes, filled, floor, load, maximum, store, where
from wayfold.core.layout.rows import UNITS_PER_DEGREE, local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S, EPOCH_WEEKDAY, HOUR_S, SATURDAY
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s, rough_log2
from wayfold.core.prediction.workspace import (
    AGE_S,
    CLOCK_S,
    DAY,
    LIKENESS,
    LOG_GAP,
    NEARNESS,
    ORDINALS,
    PLACE,
    STAY_S,
    WEEKDAY,
    WINDOW,
)

_BLANK, _BLANKS = -1, 2 * WIDTH
_NEAR_UNITS = 0.005 * UNITS_PER_DEGREE  # north plus east: about 400 m


@vector_kernel
def split_time(local_time_s: int) -> tuple[int, int, int]:
    """The day, the second of that day, and the weekday."""
    day = int64(uint64(local_time_s - DAY_STARTS_S) // uint64(DAY_S))
    return day, local_time_s - DAY_STARTS_S - day * DAY_S, (day + EPOCH_WEEKDAY) % 7


@vector_kernel
def log_gap(gap_s: Lanes) -> Lanes:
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
        recent[PLACE + age] = int64(visit["place"])
        place = places[visit["place"]]
        recent[NEARNESS + age] = abs(place["lat_units"] - lat) + abs(place["lon_units"] - lon)
        recent[AGE_S + age] = now_s - local_s(visit)
        recent[STAY_S + age] = int64(visit["departure_s"]) - int64(visit["arrival_s"])
    store(recent, PLACE + count, filled(_BLANK, _BLANKS))
    store(recent, AGE_S + count, filled(recent[AGE_S + count - 1], _BLANKS))
    recent[STAY_S] = 0  # training must not see the end of the newest stay, which is unknown when it begins

    _, now, today = split_time(now_s)
    for age in range(0, count + 1, WIDTH):
        age_s, is_visit = load(recent, AGE_S + age, WIDTH), load(ORDINALS, age, WIDTH) < count
        day = floor((now - age_s + 0.5) * (1 / DAY_S))
        clock, weekday = now - age_s - day * DAY_S, day + today - 7 * floor((day + today + 0.5) * (1 / 7))
        likeness = where(is_such_a_day(weekday, today), 1, 0.4) * bump(
            clock_distance_s(clock, now), 1.2 * HOUR_S
        )
        store(recent, DAY + age, day)
        store(recent, CLOCK_S + age, clock)
        store(recent, WEEKDAY + age, weekday)
        store(
            recent, NEARNESS + age, where(is_visit, bump(load(recent, NEARNESS + age, WIDTH), _NEAR_UNITS), 0)
        )
        store(recent, LIKENESS + age, where(is_visit, likeness, 0))
        store(recent, LOG_GAP + age, log_gap(maximum(load(recent, AGE_S + age + 1, WIDTH) - age_s, 0)))
    return count


@vector_kernel
def is_such_a_day(weekdays: Lanes, weekday: int) -> Lanes:
    """Whether both are on a weekend, or neither is."""
    return (weekdays - SATURDAY + 0.5) * (weekday - SATURDAY + 0.5) > 0
