"""A series: the local times of one intent's or one place's visits, with what the period search needs."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.localtime import WEEK_HOURS
from wayfold.schemas.rules import MAX_PERIOD_HOURS

MIN_OBSERVATIONS = 11
MIN_AFTER_LAPSE = 5  # enough for the habit that replaces a lapsed one
ANY = -1
BURST_SCALES = 6
WORK_SIZE = 4 * (MAX_PERIOD_HOURS + 1)


class Subject(NamedTuple):
    """Whose visits make the series: an intent's or a place's. The other is `ANY`."""

    intent: int
    place: int


class Series(NamedTuple):
    hours: Array  # on the user's clock since 1970, oldest first
    weights: Array  # one row for each of `BURST_SCALES + 1` choices of what counts as a burst, flattened
    exposure: Array  # the relative rate of visits if there were no habit, by local hour modulo a week
    work: Array


@lean_kernel
def belongs(visit: Row, subject: Subject) -> bool:
    return bool(visit["intent"] == subject.intent or visit["place"] == subject.place)


def series_of_hours(hours: Array) -> Series:
    """A series of these times in arrays of its own, with the same exposure at every hour."""
    weights = np.empty((BURST_SCALES + 1) * len(hours))
    return Series(np.array(hours, np.float64), weights, np.ones(WEEK_HOURS), np.empty(WORK_SIZE))
