"""The rows of a user's history. Their layout is part of the stored format."""

from math import nan

import numpy as np

from wayfold.core.geo import distance_m
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS

MAX_INTENTS = 15
NO_INTENT = MAX_INTENTS  # the label of every visit until there is a model
NO_DEPARTURE = 0
NO_COORDINATE = -(2**31)
UNITS_PER_DEGREE = 10_000_000
MIN_USERS = 5  # a place or a category enters a model only when this many users have it

VISIT = np.dtype(
    [
        ("arrival_s", "<u4"),
        ("departure_s", "<u4"),
        ("place", "<u2"),  # its index among this user's places
        ("offset_min", "<i2"),
        ("intent", "u1"),
        ("day_type", "u1"),
        ("usage", "u1"),  # how the user had used the place until then
        ("is_stay", "u1"),  # from GPS fixes, not a check-in
    ],
    align=True,
)

PLACE = np.dtype(
    [
        ("key", "<i8"),  # of its id; `NO_KEY` once no retained visit is to it
        ("category_key", "<i8"),
        ("lat_units", "<i4"),
        ("lon_units", "<i4"),
        ("text_start", "<u4"),  # the id, then the category, in the user's text
        ("id_bytes", "<u2"),
        ("category_bytes", "<u2"),
    ],
    align=True,
)


@lean_kernel
def local_s(visit: Row) -> int:
    """The arrival as the user's clock showed it, in seconds since that clock's 1970."""
    return int(int64(visit["arrival_s"]) + 60 * int64(visit["offset_min"]))


@lean_kernel
def hour_of_week(local_time_s: int) -> int:
    """From 0, the first hour of Monday, to 167."""
    return (local_time_s // HOUR_S + 24 * EPOCH_WEEKDAY) % WEEK_HOURS


@lean_kernel
def id_range(place: Row) -> tuple[int, int]:
    """Where the place's id lies in its text."""
    return int64(place["text_start"]), int64(place["text_start"]) + int64(place["id_bytes"])


@lean_kernel
def degrees(units: int) -> float:
    return nan if units == NO_COORDINATE else units / UNITS_PER_DEGREE


@lean_kernel
def place_distance_m(place: Row, other: Row) -> float:
    """NaN if either place has no coordinates."""
    if place["lat_units"] == NO_COORDINATE or other["lat_units"] == NO_COORDINATE:
        return nan
    lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
    return distance_m(lat, lon, degrees(other["lat_units"]), degrees(other["lon_units"]))
