"""The five-user rule: which of a sample's places and categories may enter a model."""

import re
from typing import NamedTuple

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import ABSENT, NO_KEY, text_key
from wayfold.core.layout.rows import GIVEN_HOME, LISTED_FOR_USER, MIN_USERS, NO_COORDINATE, UNITS_PER_DEGREE
from wayfold.core.localtime import DAY_S, DAY_STARTS_S
from wayfold.core.training.sample import Sample
from wayfold.core.visits.usage import HOME

AGREED_M = 250  # users agree on where a place is when they put it this near to their median
_HOME_IDS = (b"home", b"Home", b"HOME")
_HOME_CATEGORY = re.compile(r"home( \(private\))?|house|apartments?|residen(ce|tial).*", re.IGNORECASE)


class Shared(NamedTuple):
    """Places or categories, by ascending key."""

    keys: Array
    users: Array
    examples: Array  # a row of the sample's places for each
    index_of: Array  # for each row of the sample's places: which of these it has, or `ABSENT`


def shared_categories(sample: Sample) -> Shared:
    keys = sample.places["category_key"]
    return _shared(sample, keys, _is_visited(sample) & (keys != NO_KEY))


def shared_places(sample: Sample) -> Shared:
    """Those on whose position five users agree, and most of them, unless it is home to most who do.

    An id such as `work` means another place to each user. One who gave no position contradicts nobody.
    """
    keys = sample.places["key"]
    named = _shared(sample, keys, _is_visited(sample) & (sample.places["origin"] != LISTED_FOR_USER))
    rows = np.flatnonzero(named.index_of != ABSENT)
    groups, places = named.index_of[rows], sample.places[rows]
    lat, lon = (axis[groups].astype(np.float64) for axis in middles(sample, named, least=1))
    east = (places["lon_units"] - lon) * np.cos(np.radians(lat / UNITS_PER_DEGREE))
    apart_m = np.radians(np.hypot(places["lat_units"] - lat, east) / UNITS_PER_DEGREE) * EARTH_RADIUS_M
    agrees = (apart_m <= AGREED_M) | (places["lat_units"] == NO_COORDINATE)
    agreeing, residents = (
        np.bincount(groups, counted, len(named.keys)) for counted in (agrees, agrees & _is_home(sample)[rows])
    )
    is_counted = np.zeros(len(keys), bool)
    is_counted[rows] = agrees & ((2 * agreeing > named.users) & (2 * residents <= agreeing))[groups]
    return _shared(sample, keys, is_counted)


def middles(sample: Sample, places: Shared, least: int = MIN_USERS) -> tuple[Array, Array]:
    """Each place's median coordinates. Those that under `least` users gave would be theirs, and are none."""
    located = np.flatnonzero((places.index_of != ABSENT) & (sample.places["lat_units"] != NO_COORDINATE))
    groups = places.index_of[located]
    counts = np.bincount(groups, minlength=len(places.keys))
    positions = (np.cumsum(counts) - counts + counts // 2)[counts >= least]
    lat, lon = np.full((2, len(counts)), NO_COORDINATE, np.int32)
    for medians, axis in ((lat, "lat_units"), (lon, "lon_units")):
        values = sample.places[axis][located]
        medians[counts >= least] = values[np.lexsort((values, groups))][positions]
    return lat, lon


def agreed_categories(sample: Sample, places: Shared) -> Shared:
    """The pairs of a shared place and a category that five users gave it."""
    categories = sample.places["category_key"]
    is_counted = (places.index_of != ABSENT) & (categories != NO_KEY)
    return _shared(sample, categories ^ sample.places["key"], is_counted)


def _shared(sample: Sample, keys: Array, is_counted: Array) -> Shared:
    rows = np.flatnonzero(is_counted)
    distinct, first, group = np.unique(keys[rows], return_index=True, return_inverse=True)
    owners = np.repeat(np.arange(sample.user_count), np.diff(sample.place_starts))[rows]
    pairs = np.sort(owners * len(distinct) + group)
    users = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % max(len(distinct), 1))
    is_shared = users >= MIN_USERS
    index_of = np.full(len(keys), ABSENT)
    index_of[rows] = np.where(is_shared, np.cumsum(is_shared) - 1, ABSENT)[group]
    return Shared(distinct[is_shared], users[is_shared], rows[first[is_shared]], index_of)


def _is_visited(sample: Sample) -> Array:
    return np.bincount(sample.visit_places(), minlength=len(sample.places)) > 0


def _is_home(sample: Sample) -> Array:
    """Whether a place's user calls it home, has used it as one, or has spent a night there."""
    visits, places = sample.visits, sample.places
    arrival_s = visits["arrival_s"].astype(np.int64)
    since_night_s = (arrival_s + 60 * visits["offset_min"].astype(np.int64) - DAY_STARTS_S) % DAY_S
    is_overnight = since_night_s + visits["departure_s"] - arrival_s >= DAY_S
    is_used = np.bincount(sample.visit_places(), is_overnight | (visits["usage"] == HOME), len(places)) > 0
    is_used |= places["given_role"] == GIVEN_HOME
    categories, examples = np.unique(places["category_key"], return_index=True)
    homely = [bool(_HOME_CATEGORY.fullmatch(sample.category(row))) for row in examples]
    ids = [text_key(np.frombuffer(bytearray(text), np.uint8)) for text in _HOME_IDS]
    is_home: Array = (
        is_used | np.isin(places["category_key"], categories[homely]) | np.isin(places["key"], ids)
    )
    return is_home
