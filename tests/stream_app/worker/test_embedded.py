"""The SQLite store and log under `kill -9`."""

import asyncio
import signal
import sqlite3
from contextlib import closing

import pytest

from benchmarks.chaos.checker import contents
from benchmarks.chaos.rig import Worker
from tests.live import WAIT_S, city_events, feed, running, stored_users
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores.base import STORE_FORMAT
from wayfold.stream_app.stores.database import FILE_NAME

# The two runs differ in their clocks, and so in their timers.
SECTIONS, COUNTERS = ("visits", "places", "text", "bins"), ("check_ins", "fixes", "visits")


async def test_kill_9_at_every_step_loses_and_repeats_nothing(tmp_path):
    events, folder = city_events(), tmp_path / "killed"
    async with connect(Connection(str(folder)), create=True) as client:
        receipt = await client.submit(events)
        for number, step in enumerate(2 * ["after_store", "after_load", "after_engine", "after_outputs"]):
            server = Worker(tmp_path / str(number), [str(folder)], (f"kill_{step}",), embedded=True)
            assert await asyncio.to_thread(server.exit_code) == -signal.SIGKILL, server.output()
        for number in range(3):  # and wherever it happens to be, a write of the store's included
            [before] = await client.status()
            server = Worker(tmp_path / f"random-{number}", [str(folder)], embedded=True)
            assert await client.applied({0: min(before.offset + 1, len(events))}, WAIT_S)
            server.kill()
    results = []
    for name in ("killed", "calm"):
        async with running(Connection(str(tmp_path / name))) as node:
            await (node.client.applied(receipt, WAIT_S) if name == "killed" else feed(node.client, events))
            [status], users = await node.client.status(), await stored_users(node.client)
            kept = {user: [contents(record)[name] for name in SECTIONS] for user, record in users.items()}
            results.append(([status.counters[name] for name in COUNTERS], kept))
    assert results[0] == results[1]


async def test_a_folder_that_is_missing_newer_or_damaged_is_refused(tmp_path):
    async def assert_refused(cause):
        with pytest.raises(WayfoldError, match=cause):
            async with connect(Connection(str(tmp_path))):
                pass

    await assert_refused("holds no store")
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute(f"PRAGMA user_version = {STORE_FORMAT + 1}")
    await assert_refused("upgrade")
    (tmp_path / FILE_NAME).write_bytes(b"not a database" * 100)
    await assert_refused("damaged")
