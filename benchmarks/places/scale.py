"""What a large catalogue costs, and how fast the forecast is read with many users stored."""

import asyncio
import json
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import msgpack
import msgspec
import numpy as np
import polars as pl

from benchmarks.places.cities import START_S, engine_with, users_after, venues_of
from benchmarks.reads import running
from wayfold.core.events import to_events
from wayfold.core.localtime import DAY_S
from wayfold.core.places.catalogue import Edition
from wayfold.core.simulation.city import City
from wayfold.core.simulation.population import CENTRE_LAT, CENTRE_LON
from wayfold.schemas.events import decode_ordinary
from wayfold.stream_app.catalogue.versions import Versions
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import require_layout

_ROUNDS, _BATCH_EVENTS = 5, 2000


def large_catalogue(city: City, count: int) -> pl.DataFrame:
    """The city's venues among others: about 90 a square kilometre at a million, one in a thousand private."""
    venues, random = venues_of(city).with_columns(name="place_id"), np.random.default_rng(7)
    others = count - len(venues)
    places = {
        "place_id": [f"node/{number}" for number in range(10**9, 10**9 + others)],
        "category": random.choice(venues["category"].unique().sort().to_numpy(), others).tolist(),
        "lat": CENTRE_LAT + random.uniform(-0.5, 0.5, others).round(7),
        "lon": CENTRE_LON + random.uniform(-0.5, 0.5, others).round(7),
        "name": [f"Corner shop no. {number}" for number in range(others)],
        "private": np.arange(others) % 1000 == 0,
    }
    return pl.concat([venues, pl.DataFrame(places)], how="diagonal")


def catalogue(count: int) -> None:
    city = City(600, 7, START_S, gps_share=1)
    with TemporaryDirectory() as folder:
        large_catalogue(city, count).write_csv(path := Path(folder, "places.csv"))
        started_s = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "wayfold", "places", "load", path, "--data-dir", folder], check=True
        )
        load_s = time.perf_counter() - started_s
        tracemalloc.start()
        edition = asyncio.run(_read(Connection(data_dir=folder)))
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    without_us, with_us = np.min(
        [[_fix_us(city, each) for each in (Edition(), edition)] for _ in range(_ROUNDS)], axis=0
    )
    figures = [
        f"{count:,}",
        f"{load_s:.1f}",
        f"{peak_bytes / 1e6:.0f}",
        f"{without_us:.2f}",
        f"{with_us:.2f}",
    ]
    columns = ["places", "load (s)", "worker (MB)", "us a fix without", "with", "rate lost"]
    print_table(columns, [[*figures, f"{1 - without_us / with_us:.1%}"]], "A large catalogue")


async def _read(connection: Connection) -> Edition:
    async with open_store(connection) as store:
        return await Versions(store).current()


def _fix_us(city: City, edition: Edition) -> float:
    """The processor time of a worker's decoding and engine. Its store and log would add the same to both."""
    engine = engine_with(None)
    engine.model = engine.model.with_catalogue(edition)
    engine.process_in_memory(city.columns(0, START_S + 3 * DAY_S))
    values = list(map(msgspec.msgpack.encode, city.events(START_S + 3 * DAY_S, START_S + 4 * DAY_S)))
    started_s = time.process_time()
    for start in range(0, len(values), _BATCH_EVENTS):
        records = decode_ordinary(values[start : start + _BATCH_EVENTS])
        engine.process(to_events(records, range(len(records)), [START_S + 4 * DAY_S] * len(records))[0])
    return 1e6 * (time.process_time() - started_s) / len(values)


def reads(users: int) -> None:
    now_s = int(time.time())
    city, engine = City(2000, 7, now_s - 28 * DAY_S, gps_share=0), engine_with(None, visits_only=True)
    people = list(users_after(engine, city.columns(0, now_s)))
    records = [engine.users.record(person) for person in people]
    rows = []
    with TemporaryDirectory() as folder:
        asyncio.run(_store(Connection(data_dir=folder), records, users))
        with running(["serve", "--data-dir", folder], city) as reader:
            started_s = time.perf_counter()
            while reader.get("/v1/forecast?hours=1")[0] != 200:
                time.sleep(1)
            made_s = time.perf_counter() - started_s
            for query in ("by=area", "by=place", "by=area&format=geojson"):
                times_ms = []
                for _ in range(20):
                    started_s = time.perf_counter()
                    _, body = reader.get(f"/v1/forecast?{query}")
                    times_ms.append(1000 * (time.perf_counter() - started_s))
                reply = json.loads(body)
                crowds = len(reply.get("crowds") or reply["features"])
                rows.append(
                    (query, f"{reply['users']:,}", crowds, f"{times_ms[0]:.0f}", f"{np.median(times_ms):.1f}")
                )
    title = f"Reads of the coming day, whose first forecast took {made_s:.0f} s"
    print_table(["query", "users", "crowds", "first (ms)", "median (ms)"], rows, title)


async def _store(connection: Connection, records: list[bytes | None], users: int) -> None:
    async with connect(connection, create=True) as client:
        await require_layout(client.store, client.layout)
        lease = await Lease.claim(client.store, 0, "")
        for start in range(0, users, len(records)):
            copies = [(f"user-{start + n}", record) for n, record in enumerate(records[: users - start])]
            await lease.commit(msgpack.packb(copies, use_bin_type=False))
