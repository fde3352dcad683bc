"""Small catalogues for tests, with positions in metres from one point."""

from math import cos, radians

import polars as pl

from wayfold.core.model import PRIOR
from wayfold.core.places.catalogue import Edition
from wayfold.core.places.lookup import METRES_PER_DEGREE
from wayfold.stream_app.catalogue.reading import read_catalogue
from wayfold.stream_app.files.options import FileOptions

LAT, LON = 33.4817, -112.0713


def at(east_m, north_m=0):
    lon = LON + east_m / METRES_PER_DEGREE / cos(radians(LAT))
    return {"lat": round(LAT + north_m / METRES_PER_DEGREE, 7), "lon": round(lon, 7)}


def place(place_id, east_m, north_m=0, **fields):
    return {"place_id": place_id, **at(east_m, north_m), **fields}


def catalogue_of(*places):
    catalogue, problems = read_catalogue(pl.DataFrame(list(places), infer_schema_length=None), FileOptions())
    assert not problems
    return catalogue


def model_with(*places, model=PRIOR):
    return model.with_catalogue(Edition("test", catalogue_of(*places)))
