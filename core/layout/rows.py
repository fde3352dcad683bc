"""The rows of a user's history. Their layout is part of the stored format."""

from math import nan

import numpy as np

from wayfold.core.geo import distance_m
from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.localtime import EPOCH_WEEKDAY, HOUR_S, WEEK_HOURS

MAX_INTENTS = 15
NO_INTENT = MAX_INTENTS  # the label of every visit until there is a model
NO_DEPARTURE = 0
NOT_MEASURED, GIVEN_STAY = 0, 255
NO_COORDINATE = -(2**31)
UNITS_PER_DEGREE = 10_000_000
MIN_USERS = 5  # a place or a category enters a model only when this many users have it

# A place's `origin`: learned from events, in the catalogue, or in it for this user alone.
LEARNED, LISTED, LISTED_FOR_USER = range(3)
NOT_GIVEN, GIVEN_HOME, GIVEN_WORK, GIVEN_NEITHER = range(4)

VISIT = np.dtype(
    [
        ("arrival_s", "<u4"),
        ("departure_s", "<u4"),
        ("place", "<u2"),  # its index among this user's places
        ("offset_min", "<i2"),
        ("intent", "u1"),
        ("day_type", "u1"),
        ("usage", "u1"),  # how the user had used the place until then
        ("is_stay", "u1"),  # not a check-in
        ("observed", "u1"),  # `NOT_MEASURED`, `GIVEN_STAY`, or one more than the percentage that fixes saw
    ]
)

PLACE = np.dtype(
    [
        ("key", "<i8"),  # of its id; `NO_KEY` once no retained visit is to it
        ("category_key", "<i8"),
        ("lat_units", "<i4"),
        ("lon_units", "<i4"),
        ("text_start", "<u4"),  # the id, the category and the name, in the user's text
        ("id_bytes", "<u2"),
        ("category_bytes", "<u2"),
        ("name_bytes", "<u2"),
        ("origin", "u1"),
        ("given_role", "u1"),
        ("is_named", "u1"),  # by the user, whose name no catalogue replaces
    ],
    align=True,
)


@lean_kernel
def local_s(visit: Row) -> int:
    """The arrival as the user's clock showed it, in seconds since that clock's 1970."""
    return int(int64(visit["arrival_s"]) + 60 * int64(visit["offset_min"]))


@lean_kernel
def is_tracked(visit: Row) -> bool:
    """Whether it is a stay that was worked out from fixes."""
    return bool(visit["is_stay"] and visit["observed"] != GIVEN_STAY)


@lean_kernel
def mark_observed(visit: Row, observed_s: int) -> None:
    lasted_s = int64(visit["departure_s"]) - int64(visit["arrival_s"])
    visit["observed"] = 1 + min(round(100 * observed_s / lasted_s), 100) if lasted_s > 0 else NOT_MEASURED


@lean_kernel
def observed_share(visit: Row) -> float:
    """How much of a stay was seen, not inferred from silence. NaN unless it is from fixes and is over."""
    return nan if visit["observed"] in (NOT_MEASURED, GIVEN_STAY) else (int64(visit["observed"]) - 1) / 100


@lean_kernel
def hour_of_week(local_time_s: int) -> int:
    """From 0, the first hour of Monday, to 167."""
    return (local_time_s // HOUR_S + 24 * EPOCH_WEEKDAY) % WEEK_HOURS


@lean_kernel
def id_range(place: Row) -> tuple[int, int]:
    """Where the place's id lies in its text."""
    return int64(place["text_start"]), int64(place["text_start"]) + int64(place["id_bytes"])


@lean_kernel
def text_end(place: Row) -> int:
    """Where the place's name ends in its text."""
    return id_range(place)[1] + int64(place["category_bytes"]) + int64(place["name_bytes"])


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
