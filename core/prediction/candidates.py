"""Which places are ranked: the user's likeliest, then other people's and the catalogue's."""

from typing import NamedTuple

import numpy as np

from wayfold.core.intents.classifier import NO_CLASSIFIER, Classifier, kind_of
from wayfold.core.jit.kernels import Array, Row, lean_kernel, uint64, vector_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.jit.simd import WIDTH, filled, load, store, sum_of, where
from wayfold.core.layout.rows import NO_COORDINATE, UNITS_PER_DEGREE, VISIT, hour_of_week
from wayfold.core.places.catalogue import NO_PLACES, Places
from wayfold.core.places.lookup import find_near
from wayfold.core.prediction import features as names
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.population import NO_POPULATION, Population, list_range, nearby_range
from wayfold.core.prediction.workspace import ELSEWHERE, LANES, OWN_LANES, SUM_ROOM, Workspace

_OWN = OWN_LANES - 1
_MERITS = (
    names.LATELY,
    names.THIS_WEEK,
    names.AFTER_HERE,
    names.AT_TARGET_HOUR_OF_SUCH_DAYS,
    names.AFTER_THIS_HOUR,
)
_IS_MERIT = np.isin(np.arange(SUM_ROOM), _MERITS).astype(np.float32)
_FIRST_VISIT = np.zeros(1, VISIT)
_LISTED_REACH_M = 400.0


class World(NamedTuple):
    """What is known beyond one user."""

    population: Population
    classifier: Classifier
    listed: Places = NO_PLACES


NO_WORLD = World(NO_POPULATION, NO_CLASSIFIER)


@lean_kernel
def place_of(candidate: Row, places: Array, world: World) -> Row:
    if candidate["own"] != ABSENT:
        return places[candidate["own"]]
    if candidate["public"] != ABSENT:
        return world.population.places[candidate["public"]]
    return world.listed.places[candidate["listed"]]


@vector_kernel
def choose_own(visits: Array, places: Array, seen: int, work: Workspace) -> int:
    """Give the best of the seen places a lane each, with the intent of its last visit. Returns the lanes."""
    bar, lanes = _merit_bar(seen, work), ELSEWHERE + 1
    for row in range(seen):
        work.own_rows[uint64(lanes)] = row
        lanes += work.merits[row] > bar
    for lane in range(ELSEWHERE + 1, lanes):
        place, candidate = work.seen[work.own_rows[lane]], work.candidates[lane]
        place["lane"], work.keys[lane] = lane, places[uint64(place["place"])]["key"]
        candidate["own"], candidate["public"], candidate["listed"] = place["place"], ABSENT, ABSENT
        candidate["intent"] = visits[uint64(len(visits) - 1 - place["last_age"])]["intent"]
    return lanes


@vector_kernel
def _merit_bar(seen: int, work: Workspace) -> np.float32:
    """Rate the user's places roughly, and find a bar that no more of them clear than there are lanes."""
    scales = load(_IS_MERIT, 0, SUM_ROOM) / (load(work.totals, 0, SUM_ROOM) + 1)
    store(work.merits, seen, filled(0, WIDTH))
    for row in range(seen):
        work.merits[row] = sum_of(load(work.sums, row * SUM_ROOM, SUM_ROOM) * scales)
    low, high = F32(0), F32(len(_MERITS) / _OWN)
    if seen <= _OWN:
        return low
    for _ in range(12):
        middle, above = (low + high) / F32(2), filled(0, WIDTH)
        for row in range(0, seen, WIDTH):
            above = above + (load(work.merits, row, WIDTH) > middle)
        is_low = sum_of(above) > _OWN
        low, high = where(is_low, middle, low), where(is_low, high, middle)
    return high


@vector_kernel
def suggest_others(world: World, places: Array, here: Row, local_s: int, own: int, work: Workspace) -> int:
    """Add where others go from here, and what is nearby, with the intent that a visit then would have."""
    start, end = list_range(world.population, here["key"])
    lanes = _suggest(world.population, start, end, names.CROWD_AFTER_HERE, work, own)
    work.context[names.CROWD_FROM_HERE] = 0
    for suggestion in world.population.suggestions[start:end]:
        work.context[names.CROWD_FROM_HERE] += suggestion["weight"]
    if len(world.listed.places) and here["lat_units"] != NO_COORDINATE:
        lat, lon = here["lat_units"] / UNITS_PER_DEGREE, here["lon_units"] / UNITS_PER_DEGREE
        for near in work.near[: find_near(world.listed, NO_KEY, False, lat, lon, _LISTED_REACH_M, work.near)]:
            key = world.listed.places[near["index"]]["key"]
            lanes = max(lanes, min(_lane_for(key, ABSENT, near["index"], lanes, work) + 1, LANES))
    start, end = nearby_range(world.population, here)
    lanes = _suggest(world.population, start, end, names.CROWD_NEARBY, work, lanes)
    for candidate in work.candidates[own:lanes]:
        kind = kind_of(world.classifier, _FIRST_VISIT[0], place_of(candidate, places, world))
        candidate["intent"] = world.classifier.labels[kind, hour_of_week(local_s)]
    return lanes


@vector_kernel
def _suggest(population: Population, start: int, end: int, feature: int, work: Workspace, lanes: int) -> int:
    for suggestion in population.suggestions[start:end]:
        lane = _lane_for(
            population.places[suggestion["place"]]["key"], suggestion["place"], ABSENT, lanes, work
        )
        if lane < LANES:
            lanes = max(lanes, lane + 1)
            work.features[feature * LANES + lane] = suggestion["weight"]
            work.features[names.CROWD_SIZE * LANES + lane] = population.user_counts[suggestion["place"]]
    return lanes


@vector_kernel
def _lane_for(key: int, public: int, listed: int, lanes: int, work: Workspace) -> int:
    """The lane that has this place, else the first free one, which it takes, else `LANES`."""
    lane = lanes
    for other in range(LANES):
        lane = min(lane, other if work.keys[other] == key else LANES)
    if lane == lanes < LANES:
        candidate, work.keys[lane] = work.candidates[lane], key
        candidate["own"], candidate["public"], candidate["listed"] = ABSENT, public, listed
    return lane
