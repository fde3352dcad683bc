import numpy as np
import pytest

from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import PLACE, UNITS_PER_DEGREE, VISIT
from wayfold.core.places.cells import cell_for, write_cell_id


def find(places, lat, lon, visited=(), named=()):
    rows, text, visits = np.zeros(len(places), PLACE), bytearray(), np.zeros(len(visited), VISIT)
    for row, (key, place_id, place_lat, place_lon) in zip(rows, places, strict=True):
        row["key"], row["text_start"], row["id_bytes"] = key, len(text), len(place_id)
        row["lat_units"], row["lon_units"] = place_lat * UNITS_PER_DEGREE, place_lon * UNITS_PER_DEGREE
        text += place_id
    visits["place"], rows["is_named"][list(named)] = visited, True
    return cell_for(visits, rows, np.frombuffer(text, np.uint8), lat, lon, 100.0)


@pytest.mark.parametrize(
    ("lat", "lon", "geohash"),
    [(57.64911, 10.40744, "u4pruyd"), (90.0, 180.0, "zzzzzzz"), (-90.0, -180.0, "0000000")],
)
def test_a_new_place_is_named_by_its_geohash(lat, lon, geohash):
    out = np.zeros(32, np.uint8)
    assert out[: write_cell_id(lat, lon, out)].tobytes().decode() == f"cell-{geohash}"


def test_the_nearest_place_within_the_radius_wins():
    places = [
        (1, b"cell-aaaaaaa", 48.0008, 2),
        (2, b"cell-bbbbbbb", 48.0002, 2),
        (3, b"cell-ccccccc", 47.9996, 2),
    ]
    assert find(places, 48.0, 2.0, visited=[0, 0, 1, 2, 2]) == 1
    assert find(places, 47.998, 2.0) == ABSENT


@pytest.mark.parametrize(
    ("visited", "named", "chosen"),
    [
        ([0, 0, 1], [], [0, 0]),
        ([0, 1, 1], [], [1, 1]),
        ([0, 1], [], [1, 1]),
        ([0, 0, 1], [1], [1, 1]),
        ([0, 0, 1], [0, 1], [0, 1]),
    ],
)
def test_places_that_have_drifted_together_do_not_share_the_later_stays(visited, named, chosen):
    twins = [(1, b"cell-aaaaaaa", 48.0, 2), (2, b"cell-bbbbbbb", 48.0002, 2)]
    assert [find(twins, lat, 2.0, visited, named) for lat in (47.9999, 48.0003)] == chosen


def test_venues_and_forgotten_places_are_passed_over():
    assert find([(1, b"venue-123456", 48, 2), (NO_KEY, b"cell-aaaaaaa", 48, 2)], 48.0, 2.0) == ABSENT


def test_a_place_is_found_across_the_antimeridian():
    assert find([(1, b"cell-aaaaaaa", -16.8, 179.9998)], -16.8, -179.9998) == 0
