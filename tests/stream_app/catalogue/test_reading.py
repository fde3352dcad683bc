import gzip
import json

import pandas as pd
import polars as pl
import pytest

from wayfold.core.places.catalogue import Edition
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.catalogue.changes import page_of
from wayfold.stream_app.catalogue.reading import read_catalogue
from wayfold.stream_app.files.options import FileOptions

TABLE = """place_id,lat,lon,name,category,radius_m,private,user_id
007,52.52,13.405,"Café, Mitte",cafe,40,,
clinic,52.53,13.41,,,,yes,
den,52.54,13.42,Den,,,,ann
"""
SQUARE = [[[13.4, 52.5], [13.401, 52.5], [13.401, 52.501], [13.4, 52.501], [13.4, 52.5]]]


def listed(given, **options):
    catalogue, problems = read_catalogue(given, FileOptions(**options))
    places = page_of(Edition("", catalogue), None, None, 0, 100).places
    return {place.place_id: place for place in places}, problems.summary()


@pytest.fixture
def read(tmp_path):
    def read(content, name="places.txt", **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return listed([tmp_path / name], **options)

    return read


def feature(properties, geometry=None, **more):
    geometry = geometry or {"type": "Point", "coordinates": [13.4, 52.5]}
    return {"type": "Feature", "properties": properties, "geometry": geometry, **more}


def collection(*features):
    return {"type": "FeatureCollection", "features": features}


def test_a_table_gives_every_field(read):
    places, problems = read(TABLE)
    cafe, clinic, den = places["007"], places["clinic"], places["den"]
    assert (cafe.lat, cafe.lon, cafe.name, cafe.category, cafe.radius_m) == (
        52.52,
        13.405,
        "Café, Mitte",
        "cafe",
        40,
    )
    assert (clinic.private, clinic.radius_m, den.user_id, den.private, problems) == (
        True,
        50,
        "ann",
        False,
        [],
    )


def test_a_table_is_the_same_however_it_was_saved(read, tmp_path):
    expected = read(TABLE)
    german = "Filialen\r\n\r\n" + TABLE.replace(",", ";").replace("é;", "é,").replace(".", ",").replace(
        "\n", "\r\n"
    )
    assert read(german.encode("cp1252"), encoding="cp1252") == expected
    assert read(TABLE.encode("utf-16")) == read(gzip.compress(TABLE.encode())) == expected
    frame = pl.read_csv(TABLE.encode()).with_columns(pl.col("private") == "yes")
    frame.write_parquet(tmp_path / "places.parquet")
    assert (
        listed([tmp_path / "places.parquet"])
        == listed(frame)
        == listed(pd.DataFrame(frame.to_dicts()))
        == expected
    )
    assert read(frame.to_dicts()) == read(frame.write_ndjson()) == expected


def test_bad_rows_are_reported_by_line_and_cost_no_other(read):
    places, problems = read(
        "id,lat,lon,radius\na,52,13,\nb,95,13,\n,52,13,\nc,52,13,-4\na,53,13,\na,52,13,\n"
    )
    assert list(places) == ["a"]
    assert sorted(problem[problem.index("line") :] for problem in problems) == [
        f"line {n})" for n in (3, 4, 5, 6)
    ]


@pytest.mark.parametrize(
    "row", ["b,95,13,true", "b,52,13,maybe", "b,52,13,x,true", "a,53,14,true", '"b,52,13,true', ",52,13,1"]
)
def test_a_row_that_may_be_private_is_never_just_left_out(read, row):
    with pytest.raises(WayfoldError, match=r"line 3 .* private place"):
        read(f"place_id,lat,lon,private\na,52,13,\n{row}\nc,52,13,\n")


def test_a_private_feature_is_never_just_left_out(read):
    line = {"type": "LineString", "coordinates": SQUARE[0]}
    with pytest.raises(WayfoldError, match="line 2 may be a private place"):
        read(collection(feature({"place_id": "a"}), feature({"place_id": "b", "private": True}, line)))


def test_an_overpass_export_is_read_as_it_comes(read):
    places, problems = read(
        collection(
            feature(
                {"@id": "node/1", "amenity": "cafe", "name": "Kaffee", "uid": 5, "user": "x"}, id="node/1"
            ),
            feature(
                {"@id": "way/1", "shop": "supermarket;bakery"}, {"type": "Polygon", "coordinates": SQUARE}
            ),
            feature({"tags": {"office": "yes", "private": "customers"}}, id="node/2"),
            feature({"osm_way_id": "3", "amenity": None, "other_tags": '"leisure"=>"park"'}),
            feature({"amenity": "bench"}, id="node/4"),
            feature(
                {"boundary": "administrative", "name": "Mitte"}, {"type": "Polygon", "coordinates": SQUARE}
            ),
        )
    )
    categories = {"node/1": "cafe", "way/1": "supermarket", "node/2": "office", "way/3": "park"}
    assert {key: place.category for key, place in places.items()} == categories
    assert not any(place.private or place.user_id for place in places.values())
    assert (places["node/1"].name, places["way/1"].is_area) == ("Kaffee", True)
    assert places["way/1"].radius_m == pytest.approx(65, abs=1)
    [problem] = problems
    assert problem.startswith("2 rows")


def test_overpass_json_and_a_sequence_without_ids_are_read(read):
    way = {"type": "way", "id": 7, "center": {"lat": 52.5, "lon": 13.4}, "tags": {"tourism": "hotel"}}
    assert read({"version": 0.6, "elements": [way]})[0]["way/7"].category == "hotel"
    sequence = "".join(f"\x1e{json.dumps(feature({'amenity': 'pub', 'name': name}))}\n" for name in "AB")
    assert len(read(sequence)[0]) == 2
    assert read(sequence) == read(sequence.replace(", ", ","))


def test_a_polygon_that_crosses_itself_is_mended_and_a_broken_one_is_reported(read):
    bow, flat = [SQUARE[0][n] for n in (0, 2, 1, 3, 0)], [SQUARE[0][n] for n in (0, 1, 1, 0)]
    shapes = {"bow": [bow], "open": [SQUARE[0][:-1]], "flat": [flat], "empty": [], "text": "x"}
    places, [problem] = read(
        collection(
            *(feature({}, {"type": "Polygon", "coordinates": rings}, id=key) for key, rings in shapes.items())
        )
    )
    assert sorted(places) == ["bow"]
    assert problem.startswith("4 rows")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        ("store,lat,lon\n1,52,13\n", "no column for place_id .* --columns place_id=COLUMN"),
        ("place_id,lat,lon\n", "no usable places"),
        ('{"type": "FeatureCollection", "features": [', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('<?xml version="1.0"?>\n<osm version="0.6">', "export it as GeoJSON"),
        ("place_id,lat,lon,name\n1,52,13,Café\n".encode("cp1252"), "line 2 .* another encoding"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_cannot_be_used_says_why(read, content, message):
    with pytest.raises(WayfoldError, match=message):
        read(content)
