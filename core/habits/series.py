"""A series: the local times of one intent's or one place's visits, with what the period search needs."""

from typing import NamedTuple

import numpy as np

from core.compiled import Array, Row, lean_kernel
from core.localtime import HOUR_S, WEEK_HOURS
from core.state.rows import local_s
from schemas.rules import MAX_PERIOD_HOURS

MIN_OBSERVATIONS = 11
ANY = -1
BURST_SCALES = 6

_WORK_SIZE = 4 * (MAX_PERIOD_HOURS + 1)
_PER_OBSERVATION = 2 + BURST_SCALES


class Subject(NamedTuple):
    """Whose visits make the series: an intent's or a place's. The other is `ANY`."""

    intent: int
    place: int


class Series(NamedTuple):
    hours: Array  # on the user's clock since 1970, oldest first
    weights: Array  # one row for each of `BURST_SCALES + 1` choices of what counts as a burst, flattened
    exposure: Array  # the relative rate of visits if there were no habit, by local hour modulo a week
    work: Array


def scratch_size(observations: int) -> int:
    return WEEK_HOURS + _WORK_SIZE + _PER_OBSERVATION * observations


@lean_kernel
def belongs(visit: Row, subject: Subject) -> bool:
    return bool(visit["intent"] == subject.intent or visit["place"] == subject.place)


@lean_kernel
def empty_series(scratch: Array, observations: int) -> Series:
    """A series laid out in `scratch`, with the same exposure at every hour. The caller fills its hours."""
    hours_start = WEEK_HOURS + _WORK_SIZE
    weights_start = hours_start + observations
    for hour in range(WEEK_HOURS):
        scratch[hour] = 1.0
    return Series(
        scratch[hours_start:weights_start],
        scratch[weights_start : hours_start + _PER_OBSERVATION * observations],
        scratch[0:WEEK_HOURS],
        scratch[WEEK_HOURS:hours_start],
    )


@lean_kernel
def gather(visits: Array, subject: Subject, since_s: int, limit: int, scratch: Array) -> tuple[Series, int]:
    """The subject's newest `limit` visits from `since_s` on, and the index of the first of them."""
    first = len(visits)
    observations = 0
    for index in range(len(visits) - 1, -1, -1):
        if observations == limit or visits[index]["arrival_s"] < since_s:
            break
        if belongs(visits[index], subject):
            first = index
            observations += 1
    series = empty_series(scratch, observations)
    filled = 0
    for index in range(first, len(visits)):
        if belongs(visits[index], subject):
            series.hours[filled] = local_s(visits[index]) / HOUR_S
            filled += 1
    return series, first


def series_of_hours(hours: Array) -> Series:
    """A series of these times in arrays of its own, with the same exposure at every hour."""
    weights = np.empty((BURST_SCALES + 1) * len(hours))
    return Series(np.array(hours, np.float64), weights, np.ones(WEEK_HOURS), np.empty(_WORK_SIZE))
