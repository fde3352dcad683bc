"""Compiling ahead of time, by putting a throwaway server through all that a real one does."""

import asyncio
from tempfile import TemporaryDirectory

import aiohttp
import polars as pl

from wayfold.core.engine.engine import warm_up
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.city import City
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Control
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.catalogue.changes import load_places
from wayfold.stream_app.catalogue.reading import read_places
from wayfold.stream_app.compiling import compile_all
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.settings import Connection, NodeSettings
from wayfold.stream_app.web.routes import ROUTES
from wayfold.stream_app.web.server import serve_site
from wayfold.stream_app.web.settings import HttpSettings, listen, url_of
from wayfold.stream_app.web.site import Site
from wayfold.stream_app.worker.refresh import refresh_once

_START_S = 1_704_092_400
_PATIENCE_S = 1800


async def _teach(site: Site, connection: Connection, city: City) -> None:
    """Twice, since a refresh that has an earlier model also compares the two."""
    for start_s in (_START_S, _START_S + 14 * DAY_S):
        receipt = await site.client.submit(city.events(start_s, start_s + 14 * DAY_S))
        await site.client.applied(receipt, _PATIENCE_S)
        await asyncio.to_thread(refresh_once, connection, RefreshOptions(ranker_examples=1000))
        await site.node.check_model()


async def _edit(site: Site, city: City) -> None:
    fix = next(event for event in city.events(_START_S, _START_S + DAY_S) if not event.place_id)
    places = {"place_id": ["shop", "clinic"], "lat": [fix.lat, 0.5], "lon": [fix.lon, 0.5]}
    rows, _ = read_places(pl.DataFrame(places | {"private": [False, True]}), FileOptions())
    await load_places(site.client.places, rows, False, [], 0)
    await site.node.check_model()
    user_id = str(fix.user_id)
    edits = [
        Control("match_places", user_id),
        Control("name_place", user_id, place_id="shop", name="Shop", role="work"),
        Control("erase_private", user_id),
        Control("erase_visits", user_id, to_s=_START_S + DAY_S),
    ]
    await site.client.applied(await site.client.submit(edits), _PATIENCE_S)


async def _read(url: str, city: City) -> None:
    """Of a user who checks in and of one with fixes. A route answers 503 while it compiles."""
    paths = [route.path for route in ROUTES if route.method == "GET" and route.reply != "text/event-stream"]
    async with aiohttp.ClientSession(url) as session:
        for path in {path.replace("{id}", user_id) for path in paths for user_id in city.user_ids[2:4]}:
            for _ in range(_PATIENCE_S):
                async with session.get(path) as reply:
                    if reply.status != 503:
                        break
                await asyncio.sleep(1)
            if reply.status >= 500:
                raise WayfoldError(f"{path} failed with {reply.status}")


async def compile_kernels() -> None:
    http, city = HttpSettings(port=0), City(24, 1, _START_S)
    listener = listen(http)

    async def exercise(site: Site) -> None:
        await site.node.warmed.wait()
        await _teach(site, connection, city)
        await _edit(site, city)
        await _read(url_of(listener), city)
        site.node.stop()

    with TemporaryDirectory(prefix="wayfold-compile-") as folder:
        connection = Connection(data_dir=folder)
        await serve_site(listener, http, connection, {}, NodeSettings(), tasks=[exercise])
    compile_all(warm_up)  # also the kernels that these users never reached
