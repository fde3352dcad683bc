"""Counting a sample into a `Population`."""

from itertools import product

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY, index_keys
from wayfold.core.layout.rows import NO_COORDINATE, PLACE, UNITS_PER_DEGREE
from wayfold.core.prediction.population import (
    CELL_UNITS,
    EVERYWHERE_KEY,
    NO_POPULATION,
    SUGGESTION,
    Population,
    cell_key,
)
from wayfold.core.training.categories import count_categories
from wayfold.core.training.sample import Sample
from wayfold.core.training.sharing import Shared, agreed_categories, middles, shared_places

FOLLOWERS = 12
NEIGHBOURS = 16
_TRIP_S = 12 * 3600  # after a longer gap, one place says little about the next
_STEP_VOTES = {1: 1.0, -1: 0.5, 2: 0.5, -2: 0.25}  # by how many visits later the other place came
_HALF_LIFE_S, _LEAST_FRESHNESS = 60 * 86_400, 0.4
_Lists = tuple[Array, Array, Array]  # for each suggestion: its list's key, its place and its weight


def count_population(sample: Sample) -> Population:
    if len(sample.visits) == 0:
        return NO_POPULATION
    visit_places, visit_users = sample.visit_places(), sample.visit_users()
    shared = shared_places(sample)
    places, text = _public_places(sample, shared)
    user_counts, public_of = shared.users.astype(np.float32), shared.index_of
    arrivals_s = sample.visits["arrival_s"].astype(np.int64)
    lists = [
        _followers(places, public_of[visit_places], visit_users, arrivals_s),
        *(_neighbours(places, user_counts, cell_units) for cell_units in CELL_UNITS),
        _best((np.full(len(places), EVERYWHERE_KEY), np.arange(len(places)), user_counts), NEIGHBOURS),
    ]
    keys, suggested, weights = map(np.concatenate, zip(*lists, strict=True))
    suggestions = np.empty(len(keys), SUGGESTION)
    suggestions["place"], suggestions["weight"] = suggested, weights
    starts = _run_starts(keys)
    return Population(
        places,
        text,
        user_counts,
        index_keys(keys[starts]),
        np.append(starts, len(keys)),
        suggestions,
        *count_categories(sample, visit_places),
    )


def _run_starts(keys: Array) -> Array:
    return np.flatnonzero(np.diff(keys, prepend=NO_KEY - 1))


def _public_places(sample: Sample, shared: Shared) -> tuple[Array, Array]:
    """The rows and their text: the id, and a category if five of the place's users gave it."""
    examples, categorised = shared.examples.copy(), agreed_categories(sample, shared).examples
    owners = shared.index_of[categorised]
    examples[owners] = categorised
    sources = sample.places[examples]
    places = np.zeros(len(examples), PLACE)
    places["key"], places["id_bytes"] = shared.keys, sources["id_bytes"]
    places["lat_units"], places["lon_units"] = middles(sample, shared)
    for field in ("category_key", "category_bytes"):
        places[field][owners] = sources[field][owners]
    lengths = places["id_bytes"].astype(np.int64) + places["category_bytes"]
    starts = places["text_start"] = np.cumsum(lengths) - lengths
    return places, sample.text[np.repeat(sources["text_start"] - starts, lengths) + np.arange(lengths.sum())]


def _followers(places: Array, visited: Array, users: Array, arrivals_s: Array) -> _Lists:
    """Each user votes once for each pair of public places that they have visited on one outing."""
    freshness = 0.5 ** ((arrivals_s.max() - arrivals_s) / _HALF_LIFE_S) + _LEAST_FRESHNESS
    parts = []
    for step, weight in _STEP_VOTES.items():
        here = np.arange(max(-step, 0), len(users) - max(step, 0))
        there = here + step
        is_trip = (users[here] == users[there]) & (abs(arrivals_s[there] - arrivals_s[here]) <= _TRIP_S)
        is_trip &= (visited[here] != ABSENT) & (visited[there] != ABSENT) & (visited[here] != visited[there])
        here, there = here[is_trip], there[is_trip]
        parts.append((visited[here] * len(places) + visited[there], users[here], weight * freshness[here]))
    trips, voters, votes = map(np.concatenate, zip(*parts, strict=True))
    pairs, pair_of = np.unique(trips, return_inverse=True)
    strongest = np.argsort(-votes, kind="stable")
    counted = strongest[np.unique((voters * len(pairs) + pair_of)[strongest], return_index=True)[1]]
    origin, destination = np.divmod(pairs, max(len(places), 1))
    weights = np.bincount(pair_of[counted], votes[counted]).astype(np.float32)
    return _best((places["key"][origin], destination, weights), FOLLOWERS)


def _neighbours(places: Array, user_counts: Array, cell_units: int) -> _Lists:
    """A place is suggested in its cell and the eight around, the more the nearer it is to their centres."""
    located = np.flatnonzero(places["lat_units"] != NO_COORDINATE)
    lat, lon = (places[axis][located].astype(np.int64) for axis in ("lat_units", "lon_units"))
    squeeze = np.cos(np.radians(lat / UNITS_PER_DEGREE))
    keys, weights = [], []
    for north, east in product((-1, 0, 1), repeat=2):
        keys.append(_cell_keys(cell_units, lat + north * cell_units, lon + east * cell_units))
        apart = np.hypot(north + 0.5 - lat / cell_units % 1, (east + 0.5 - lon / cell_units % 1) * squeeze)
        weights.append((user_counts[located] / (1 + 4 * apart**2)).astype(np.float32))
    return _best((np.concatenate(keys), np.tile(located, 9), np.concatenate(weights)), NEIGHBOURS)


def _best(lists: _Lists, limit: int) -> _Lists:
    keys, places, weights = lists
    order = np.lexsort((-weights, keys))
    starts = _run_starts(keys[order])
    ranks = np.arange(len(keys)) - np.repeat(starts, np.diff(starts, append=len(keys)))
    kept = order[ranks < limit]
    return keys[kept], places[kept], weights[kept]


@kernel
def _cell_keys(cell_units: int, lat_units: Array, lon_units: Array) -> Array:
    keys = np.empty(len(lat_units), np.int64)
    for index in range(len(keys)):
        keys[index] = cell_key(cell_units, lat_units[index], lon_units[index])
    return keys
