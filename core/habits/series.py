"""A series: the visits with one intent, to one place or to one category, and their local times."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel, uint64
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.localtime import WEEK_HOURS
from wayfold.schemas.rules import MAX_PERIOD_HOURS

MIN_OBSERVATIONS = 11
MIN_AFTER_LAPSE = 5  # enough for the habit that replaces a lapsed one
ANY = -1
BURST_SCALES = 6
WORK_SIZE = 4 * (MAX_PERIOD_HOURS + 1)


class Selection(NamedTuple):
    """A series among all of a user's visits. One of the last three picks it out."""

    visits: Array
    places: Array
    intent: int  # or `ANY`
    place: int  # or `ANY`
    category_key: int  # or `NO_KEY`


class Series(NamedTuple):
    hours: Array  # on the user's clock since 1970, oldest first
    weights: Array  # one row for each of `BURST_SCALES + 1` choices of what counts as a burst, flattened
    exposure: Array  # the relative rate of visits if there were no habit, by local hour modulo a week
    work: Array


@lean_kernel
def belongs(visit: Row, chosen: Selection) -> bool:
    if chosen.category_key != NO_KEY:
        return bool(chosen.places[uint64(visit["place"])]["category_key"] == chosen.category_key)
    return bool((visit["intent"] == chosen.intent) | (visit["place"] == chosen.place))


def series_of_hours(hours: Array) -> Series:
    """A series of these times in arrays of its own, with the same exposure at every hour."""
    weights = np.empty((BURST_SCALES + 1) * len(hours))
    return Series(np.array(hours, np.float64), weights, np.ones(WEEK_HOURS), np.empty(WORK_SIZE))
