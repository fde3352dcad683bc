import json

import numpy as np
import polars as pl
import pytest
import shapely

from tests.core.places.listing import LAT, LON, catalogue_of, place
from wayfold.core.geo import distance_m
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.places.catalogue import digest_of, from_bytes, texts_of, to_bytes
from wayfold.core.places.editing import find_all, keys_of, with_rows, without_rows
from wayfold.core.places.lookup import METRES_PER_DEGREE, NEAR, find_near
from wayfold.stream_app.catalogue.reading import read_catalogue, read_places
from wayfold.stream_app.files.options import FileOptions


def near(part, lat, lon, reach_m, owner_key=NO_KEY):
    found = np.empty(1000, NEAR)
    found = found[: find_near(part, owner_key, False, lat, lon, reach_m, found)]
    return {texts_of(part, row)[0]: gap_m for row, gap_m, _ in found.tolist()}


def ids_in(part):
    return sorted(texts_of(part, row)[0] for row in range(len(part.places)))


@pytest.mark.parametrize(("lat", "lon"), [(52.5, 13.4), (-16.8, 180), (0.001, 0), (78.2, -179.99)])
def test_a_search_finds_what_measuring_every_place_does(lat, lon):
    random = np.random.default_rng(1)
    lats, lons = lat + random.normal(0, 0.01, 500), (lon + random.normal(0, 0.01, 500) + 180) % 360 - 180
    radii = np.exp(random.uniform(1, 8, 500))
    rows = [{"place_id": str(n), "lat": lats[n], "lon": lons[n], "radius_m": radii[n]} for n in range(400)]
    shared = catalogue_of(*rows).shared
    for here in zip(lats[400:].tolist(), lons[400:].tolist(), strict=True):
        found = near(shared, *here, 100.0)
        gaps = {row["place_id"]: distance_m(*here, row["lat"], row["lon"]) - row["radius_m"] for row in rows}
        assert {key for key, gap in gaps.items() if gap < 95} <= set(found)
        assert all(abs(gap - max(gaps[key], 0)) < 5 for key, gap in found.items())
        assert list(found.values()) == sorted(found.values())


def test_the_gap_to_an_area_with_a_hole_is_what_shapely_measures(tmp_path):
    ring = shapely.Point(0, 0).buffer(300, quad_segs=2).difference(shapely.box(-100, -100, 150, 100))
    area = shapely.MultiPolygon([ring, shapely.box(500, 0, 600, 40)])
    scale = METRES_PER_DEGREE * np.array([np.cos(np.radians(LAT)), 1])
    geometry = shapely.transform(area, lambda points: points / scale + (LON, LAT)).__geo_interface__
    (tmp_path / "park.geojson").write_text(
        json.dumps({"type": "Feature", "id": "park", "geometry": geometry})
    )
    shared = read_catalogue([tmp_path / "park.geojson"], FileOptions())[0].shared
    for point in np.random.default_rng(2).uniform(-400, 700, (300, 2)):
        lon, lat = (point / scale + (LON, LAT)).tolist()
        assert near(shared, lat, lon, 2000.0)["park"] == pytest.approx(
            area.distance(shapely.Point(point)), abs=1
        )


def test_one_users_place_is_found_for_that_user_alone():
    personal = catalogue_of(place("den", 0, user_id="ann"), place("den", 5000, user_id="bob")).personal
    ann, bob = keys_of(["ann", "bob"]).tolist()
    assert [list(near(personal, LAT, LON, 50.0, owner)) for owner in (ann, bob, NO_KEY)] == [["den"], [], []]


def test_a_load_replaces_places_by_id_and_leaves_a_private_one_private():
    def load(catalogue, *rows, replaces=False):
        return with_rows(catalogue, read_places(pl.DataFrame(list(rows)), FileOptions())[0], replaces)

    first = catalogue_of(place("shop", 0, name="Old"), place("clinic", 500, private=True), place("bar", 900))
    second = load(first, place("shop", 10, name="New"), place("clinic", 500, name="Clinic"))
    assert (ids_in(second.shared), ids_in(second.personal)) == (["bar", "shop"], ["clinic"])
    [row] = find_all(second.shared, NO_KEY, keys_of(["shop"]))
    assert texts_of(second.shared, row) == ["shop", "", "New", ""]
    replaced = load(second, place("gym", 0), replaces=True)
    assert (ids_in(replaced.shared), ids_in(replaced.personal)) == (["gym"], ["clinic"])
    opened = load(replaced, place("clinic", 500, private=False))
    assert (ids_in(opened.shared), ids_in(opened.personal)) == (["clinic", "gym"], [])


def test_the_same_places_have_the_same_bytes_however_they_came_together():
    rows = [place(f"p{n}", 70 * n, name="é" * n) for n in range(20)]
    whole = catalogue_of(*reversed(rows), place("gone", 5, name="Secret")).shared
    trimmed = to_bytes(without_rows(whole, find_all(whole, NO_KEY, keys_of(["gone"]))))
    assert digest_of(trimmed) == digest_of(to_bytes(catalogue_of(*rows).shared))
    assert ids_in(from_bytes(bytearray(trimmed))) == sorted(row["place_id"] for row in rows)
