"""The places that are learned from stays alone. Each is named for the cell of its first stay."""

from math import degrees as to_degrees

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M, distance_m
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import (
    LEARNED,
    NO_COORDINATE,
    NOT_GIVEN,
    UNITS_PER_DEGREE,
    degrees,
    place_distance_m,
)

CELL_PREFIX = "cell-"
_GEOHASH_LETTERS = 7
_BITS_PER_LETTER = 5
CELL_ID_BYTES = len(CELL_PREFIX) + _GEOHASH_LETTERS

_PREFIX = np.frombuffer(CELL_PREFIX.encode(), np.uint8)
_ALPHABET = np.frombuffer(b"0123456789bcdefghjkmnpqrstuvwxyz", np.uint8)


@lean_kernel
def is_cell(place: Row, text: Array) -> bool:
    matches = place["id_bytes"] == CELL_ID_BYTES and place["origin"] == LEARNED
    for index in range(len(_PREFIX)):
        matches = matches and text[place["text_start"] + index] == _PREFIX[index]
    return bool(matches)


@lean_kernel
def nearest_cell(places: Array, text: Array, lat: float, lon: float, radius_m: float) -> int:
    """The index of the user's nearest cell within the radius, or `ABSENT`."""
    nearest, nearest_m = ABSENT, radius_m
    reach_units = _reach_units(radius_m)
    for index in range(len(places)):
        place = places[index]
        if place["key"] == NO_KEY or place["lat_units"] == NO_COORDINATE:
            continue
        if abs(place["lat_units"] - lat * UNITS_PER_DEGREE) <= reach_units and is_cell(place, text):
            away_m = distance_m(lat, lon, degrees(place["lat_units"]), degrees(place["lon_units"]))
            if away_m <= nearest_m:
                nearest, nearest_m = index, away_m
    return nearest


@lean_kernel
def cell_for(visits: Array, places: Array, text: Array, lat: float, lon: float, radius_m: float) -> int:
    """The nearest cell or, where centres have drifted together, the one that stands for them all."""
    chosen = nearest = nearest_cell(places, text, lat, lon, radius_m)
    if nearest == ABSENT or _is_labelled(places[nearest]):
        return nearest
    reach_units = _reach_units(radius_m / 2)
    for index in range(len(places)):
        place = places[index]
        if index == nearest or abs(int64(place["lat_units"]) - places[nearest]["lat_units"]) > reach_units:
            continue
        is_twin = is_cell(place, text) and place_distance_m(place, places[nearest]) <= radius_m / 2
        if is_twin and _standing(visits, places, index) > _standing(visits, places, chosen):
            chosen = index
    return chosen


@lean_kernel
def _is_labelled(place: Row) -> bool:
    return bool(place["is_named"] or place["given_role"] != NOT_GIVEN)


@lean_kernel
def _standing(visits: Array, places: Array, place: int) -> tuple[int, int, int]:
    count = 0
    for visit in visits:
        count += visit["place"] == place
    return int64(_is_labelled(places[place])), count, int64(places[place]["key"])


@lean_kernel
def _reach_units(radius_m: float) -> float:
    return to_degrees(radius_m / EARTH_RADIUS_M) * UNITS_PER_DEGREE


@lean_kernel
def write_cell_id(lat: float, lon: float, out: Array) -> int:
    """Write the prefix and the geohash of a cell about 150 m across, and return the length."""
    for index in range(len(_PREFIX)):
        out[index] = _PREFIX[index]
    share, other_share = (lon + 180) / 360, (lat + 90) / 180
    for index in range(len(_PREFIX), CELL_ID_BYTES):
        letter = 0
        for _ in range(_BITS_PER_LETTER):
            bit = 1 if share >= 0.5 else 0
            letter = 2 * letter + bit
            share, other_share = other_share, 2 * share - bit
        out[index] = _ALPHABET[letter]
    return CELL_ID_BYTES
