"""The crowd forecast of a store's users, and its forms."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import AsyncExitStack, suppress
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from wayfold.core.localtime import DAY_S, HOUR_S, localise
from wayfold.core.places.catalogue import Catalogue
from wayfold.core.places.crowds import AREA_DEGREES, By, forecasts
from wayfold.core.screening import EARLIEST_TIME_S
from wayfold.core.state.record import DamagedRecordError, StoredUser, read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.places import Crowd, Forecast
from wayfold.schemas.times import format_time, parse_time
from wayfold.stream_app.catalogue.versions import Versions
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import Store
from wayfold.stream_app.stores.layout import read_layout
from wayfold.stream_app.stores.users import sampled_records

SAMPLED_USERS = 10_000
_MOST_DAYS_AHEAD = 7

Forecasts = dict[By, Forecast]


def period_of(at: str | None, now_s: int, zone: str, hours: int) -> tuple[int, range]:
    """The time to forecast from, and the hours. For a past time, only what was known then counts."""
    at_s = now_s
    if at is not None:
        time_s, offset_min = parse_time(at)
        if not EARLIEST_TIME_S <= time_s <= now_s + _MOST_DAYS_AHEAD * DAY_S:
            raise WayfoldError(f"a forecast begins after 1990, and at most {_MOST_DAYS_AHEAD} days ahead")
        nowhere = np.full(1, np.nan)
        at_s = int(
            localise(np.array([time_s]), np.array([offset_min], np.int16), nowhere, nowhere, zone).time_s[0]
        )
    return min(at_s, now_s), range(at_s // HOUR_S, at_s // HOUR_S + hours)


def forecast_records(
    records: Iterable[bytes], users: int, catalogue: Catalogue, as_of_s: int, hours: range
) -> Forecasts:
    return forecasts(_users(records), users, catalogue, as_of_s, hours)


def forecast_store(connection: Connection, as_of_s: int, hours: range) -> Forecasts:
    """Blocks for a few seconds, however many users there are."""
    with asyncio.Runner() as runner:
        stack = AsyncExitStack()
        try:
            store = runner.run(stack.enter_async_context(open_store(connection)))
            users, edition = runner.run(count_users(store)), runner.run(Versions(store).current())
            records = islice(sampled_records(runner, store), SAMPLED_USERS)
            return forecast_records(records, users, edition.catalogue, as_of_s, hours)
        finally:
            runner.run(stack.aclose())


async def count_users(store: Store) -> int:
    layout = await read_layout(store)
    return sum(
        [await store.count_users(partition) for partition in range(layout.partitions if layout else 0)]
    )


def during(forecast: Forecast, hours: range) -> Forecast:
    start, end = format_time(hours.start * HOUR_S), format_time(hours.stop * HOUR_S)
    return msgspec.structs.replace(
        forecast, crowds=[each for each in forecast.crowds if start <= each.time < end]
    )


def as_geojson(forecast: Forecast) -> dict[str, Any]:
    """A feature for each hour of each area, as a square, or of each place, as a point."""
    geometries = {crowd.id: crowd for crowd in forecast.crowds}
    encoded = {
        key: msgspec.Raw(msgspec.json.encode(_geometry(each, forecast.by)))
        for key, each in geometries.items()
    }
    features = [
        {"type": "Feature", "geometry": encoded[each.id], "properties": each} for each in forecast.crowds
    ]
    about = {name: value for name, value in msgspec.structs.asdict(forecast).items() if name != "crowds"}
    return {"type": "FeatureCollection", **about, "features": features}


def _geometry(crowd: Crowd, by: By) -> dict[str, Any] | None:
    if crowd.lat is None or crowd.lon is None:
        return None
    if by == "place":
        return {"type": "Point", "coordinates": [crowd.lon, crowd.lat]}
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]) * AREA_DEGREES / 2 + (
        crowd.lon,
        crowd.lat,
    )
    return {"type": "Polygon", "coordinates": [corners.round(6).tolist()]}


def _users(records: Iterable[bytes]) -> Iterator[StoredUser]:
    for record in records:
        with suppress(DamagedRecordError):
            yield read_user(record)
