"""Time and peak memory of `wayfold refresh` over 5 million visits to a million places, in real Redis.

Usage: python -m benchmarks.refresh_scale [--visits 5000000]

The visits are the simulated city's, with a third of them moved to a long tail of further places.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from deploy.services import Redis
from wayfold.stream_app.cli.output import note, print_table

START_S = 1_704_092_400
VISITS_PER_USER = 200
TAIL_SHARE = 1 / 3
VISITS_PER_SHARED_PLACE = 50
CATEGORIES = 400
BATCH_DAYS = 4


def with_long_tail(events, random, shared_places):
    """Two moved visits in three go to a place that nobody visits again, and the third to a shared one."""
    moved = np.flatnonzero(random.random(len(events.user_id)) < TAIL_SHARE)
    places = random.integers(np.where(random.random(len(moved)) < 2 / 3, 2**62, shared_places))
    for row, place in zip(moved.tolist(), places.tolist(), strict=True):
        events.place_id[row], events.category[row] = f"{place:024x}", f"Category {place % CATEGORIES}"
    return events


async def fill(url, visits):
    """Put the visits through the engine into the store, and count them and their places."""
    from wayfold.core.engine.engine import Engine
    from wayfold.core.localtime import DAY_S
    from wayfold.core.simulation.city import City
    from wayfold.schemas.rules import Rules
    from wayfold.stream_app.settings import RedisSettings
    from wayfold.stream_app.stores.heads import Lease
    from wayfold.stream_app.stores.layout import Layout, write_layout
    from wayfold.stream_app.stores.redis import RedisStore

    city, engine = City(visits // VISITS_PER_USER, 0, START_S, gps_share=0), Engine(Rules())
    store = await RedisStore.connect(RedisSettings(url), "wayfold")
    await write_layout(store, Layout(log_id="benchmark", partitions=1))
    lease = await Lease.claim(store, 0, "benchmark")
    random, places, count, from_s = np.random.default_rng(0), set(), 0, START_S
    while count < visits:
        events = city.columns(from_s, from_s + BATCH_DAYS * DAY_S)
        events = events.take(np.argsort(events.user_id[: visits - count], kind="stable"))
        events = with_long_tail(events, random, visits // VISITS_PER_SHARED_PLACE)
        for rows in np.array_split(np.arange(len(events.user_id)), len(events.user_id) // 10_000 + 1):
            await lease.commit(engine.process_in_memory(events.take(rows)).changes)
        places.update(events.place_id)
        count, from_s = count + len(events.user_id), from_s + BATCH_DAYS * DAY_S
    await store.close()
    return count, len(places)


def fill_store(url, visits):
    return asyncio.run(fill(url, visits))


def refresh(url, sample_visits):
    command = [sys.executable, "-m", "wayfold", "refresh", "--redis", url]
    started = time.monotonic()
    child = subprocess.Popen([*command, "--sample-visits", str(sample_visits)], stdout=sys.stderr)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("the refresh failed")
    seconds = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    return *(f"{value:.1f}" for value in seconds), f"{usage.ru_maxrss * 1024 / 1e9:.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visits", type=int, default=5_000_000)
    visits = parser.parse_args().visits
    with TemporaryDirectory() as folder, Redis(Path(folder)) as server:
        note("Filling the store...")
        with ProcessPoolExecutor(1) as other:  # a child's peak memory starts from its parent's
            count, places = other.submit(fill_store, server.url, visits).result()
        refresh(server.url, 1000)  # compiles the kernels, if they are not cached
        rows = [(name, *refresh(server.url, visits)) for name in ("first", "next")]
    print_table(["refresh", "wall s", "CPU s", "peak GB"], rows, f"{count:,} visits to {places:,} places")


if __name__ == "__main__":
    main()
