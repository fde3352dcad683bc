import numpy as np
import pytest

from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import PLACE, UNITS_PER_DEGREE
from wayfold.core.places.cells import nearest_cell, write_cell_id


def find(places, lat, lon):
    rows, text = np.zeros(len(places), PLACE), bytearray()
    for row, (key, place_id, place_lat, place_lon) in zip(rows, places, strict=True):
        row["key"], row["text_start"], row["id_bytes"] = key, len(text), len(place_id)
        row["lat_units"], row["lon_units"] = place_lat * UNITS_PER_DEGREE, place_lon * UNITS_PER_DEGREE
        text += place_id
    return nearest_cell(rows, np.frombuffer(text, np.uint8), lat, lon, 100.0)


@pytest.mark.parametrize(
    ("lat", "lon", "geohash"),
    [(57.64911, 10.40744, "u4pruyd"), (90.0, 180.0, "zzzzzzz"), (-90.0, -180.0, "0000000")],
)
def test_a_new_place_is_named_by_its_geohash(lat, lon, geohash):
    out = np.zeros(32, np.uint8)
    assert out[: write_cell_id(lat, lon, out)].tobytes().decode() == f"cell-{geohash}"


def test_the_nearest_place_within_the_radius_wins():
    places = [
        (1, b"cell-aaaaaaa", 48.0007, 2),
        (2, b"cell-bbbbbbb", 48.0003, 2),
        (3, b"cell-ccccccc", 48.0005, 2),
    ]
    assert find(places, 48.0, 2.0) == 1
    assert find(places, 47.999, 2.0) == ABSENT


def test_venues_and_forgotten_places_are_passed_over():
    assert find([(1, b"venue-123456", 48, 2), (NO_KEY, b"cell-aaaaaaa", 48, 2)], 48.0, 2.0) == ABSENT


def test_a_place_is_found_across_the_antimeridian():
    assert find([(1, b"cell-aaaaaaa", -16.8, 179.9998)], -16.8, -179.9998) == 0
