"""Two catalogues of the city's venues, with one private place."""

import polars as pl

from benchmarks.chaos.rig import Rig
from benchmarks.chaos.traffic import DAY_S, START_S, city
from wayfold.core.places.catalogue import Places
from wayfold.stream_app.catalogue.changes import load_places
from wayfold.stream_app.catalogue.reading import read_places
from wayfold.stream_app.files.options import FileOptions

PRIVATE = "clinic", 33.45, -112.07  # in the middle of town


def catalogues(seed: int) -> list[Places]:
    check_ins = (each for each in city(seed).events(START_S, START_S + 7 * DAY_S) if each.place_id)
    rows = [(each.place_id, each.lat, each.lon, each.category) for each in check_ins]
    visited = pl.DataFrame(rows, ["place_id", "lat", "lon", "category"], orient="row")
    venues = visited.group_by("place_id").agg(pl.all().first(), visits=pl.len()).sort("visits", "place_id")
    venues = pl.concat([venues.drop("visits"), pl.DataFrame([(*PRIVATE, "")], visited.schema, orient="row")])
    venues = venues.with_columns(private=pl.col("place_id") == PRIVATE[0])
    return [read_places(venues.tail(count), FileOptions())[0] for count in (len(venues), len(venues) // 2)]


def load(rig: Rig, rows: Places) -> None:
    rig.persist(load_places, rig.client.places, rows, True, [], 0)
