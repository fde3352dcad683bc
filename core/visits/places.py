"""Which of a user's places a stay is at, the id of a new one, and the centre of a known one."""

from math import degrees as to_degrees

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M, distance_m
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import LEARNED, NO_COORDINATE, UNITS_PER_DEGREE, degrees
from wayfold.core.visits.points import coordinates_of, to_point
from wayfold.schemas.stay_rules import StayRules

CELL_PREFIX = "cell-"
_GEOHASH_LETTERS = 7
_MEMORY_VISITS = 32  # a centre rests on about this many visits
_BITS_PER_LETTER = 5
CELL_ID_BYTES = len(CELL_PREFIX) + _GEOHASH_LETTERS

_PREFIX = np.frombuffer(CELL_PREFIX.encode(), np.uint8)
_ALPHABET = np.frombuffer(b"0123456789bcdefghjkmnpqrstuvwxyz", np.uint8)


@lean_kernel
def _is_cell(place: Row, text: Array) -> bool:
    matches = place["id_bytes"] == CELL_ID_BYTES
    for index in range(len(_PREFIX)):
        matches = matches and text[place["text_start"] + index] == _PREFIX[index]
    return bool(matches)


@lean_kernel
def find_stay_place(places: Array, text: Array, lat: float, lon: float, rules: StayRules) -> int:
    """The index of the user's nearest GPS place within the place radius, or `ABSENT`."""
    nearest, nearest_m = ABSENT, rules.place_radius_m
    reach_units = to_degrees(rules.place_radius_m / EARTH_RADIUS_M) * UNITS_PER_DEGREE
    for index in range(len(places)):
        place = places[index]
        if place["key"] == NO_KEY or place["lat_units"] == NO_COORDINATE:
            continue
        if abs(place["lat_units"] - lat * UNITS_PER_DEGREE) <= reach_units and _is_cell(place, text):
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


@lean_kernel
def improve_centre(places: Array, visits: Array, index: int, stay: Row, rules: StayRules) -> None:
    """Move a learned place towards the centre of a stay there, by that stay's share of its visits."""
    place, count = places[index], 0
    lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
    is_close = distance_m(lat, lon, stay["centre_lat"], stay["centre_lon"]) <= rules.place_radius_m
    if place["origin"] != LEARNED or not is_close:
        return
    for position in range(len(visits) - 1, -1, -1):
        count += visits[position]["place"] == index
        if count == _MEMORY_VISITS:
            break
    old, new = to_point(lat, lon), to_point(stay["centre_lat"], stay["centre_lon"])
    x, y = old[0] + (new[0] - old[0]) / count, old[1] + (new[1] - old[1]) / count
    lat, lon = coordinates_of((x, y, old[2] + (new[2] - old[2]) / count))
    place["lat_units"], place["lon_units"] = round(lat * UNITS_PER_DEGREE), round(lon * UNITS_PER_DEGREE)
