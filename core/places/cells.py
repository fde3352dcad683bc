"""The places that are learned from stays alone. Each is named for the cell of its first stay."""

from math import degrees as to_degrees

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M, distance_m
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import LEARNED, NO_COORDINATE, UNITS_PER_DEGREE, degrees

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
    reach_units = to_degrees(radius_m / EARTH_RADIUS_M) * UNITS_PER_DEGREE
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
