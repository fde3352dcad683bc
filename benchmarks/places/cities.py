"""The simulated city with its venues as the catalogue."""

import numpy as np
import polars as pl

from wayfold.core.engine.engine import Engine
from wayfold.core.events import Events, to_events
from wayfold.core.model import PRIOR
from wayfold.core.places.catalogue import Edition
from wayfold.core.simulation.city import City
from wayfold.core.state.record import StoredUser, read_user
from wayfold.schemas.events import Control
from wayfold.schemas.rules import Rules
from wayfold.stream_app.catalogue.reading import read_catalogue
from wayfold.stream_app.files.options import FileOptions

START_S = 1_704_092_400


def venues_of(city: City) -> pl.DataFrame:
    people = city._people
    columns = {"place_id": people.place_ids.tolist(), "category": people.categories.tolist()}
    return pl.DataFrame(columns | {"lat": people.lat, "lon": people.lon})[len(city.user_ids) :]


def engine_with(places: pl.DataFrame | None, **options: bool) -> Engine:
    edition = Edition() if places is None else Edition("bench", read_catalogue(places, FileOptions())[0])
    return Engine(Rules(), PRIOR.with_catalogue(edition), event_clock=True, **options)


def users_after(engine: Engine, events: Events) -> dict[str, StoredUser]:
    for start in range(0, len(events.kind), 50_000):
        engine.process_in_memory(events.take(np.arange(start, min(start + 50_000, len(events.kind)))))
    user_ids, end_s = engine.users.user_ids(), int(events.time_s.max())
    flushes = [Control("flush", user_id, time_s=end_s) for user_id in user_ids]
    engine.process(to_events(flushes, range(len(flushes)), [end_s] * len(flushes))[0])
    return {user_id: read_user(record) for user_id in user_ids if (record := engine.users.record(user_id))}
