"""Every version must open, whole, each store that an earlier format wrote.

After raising a format number, add its fixture with `python -m tests.stream_app.stores.test_formats NAME`.
"""

import asyncio
import json
import lzma
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.chaos.checker import train_models
from tests.live import WAIT_S, city_events, feed, running
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.rules import HistoryRules, Rules
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection, RedisSettings, Servers
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import decode_stored
from wayfold.stream_app.stores.database import FILE_NAME
from wayfold.stream_app.stores.heads import Head, read_head
from wayfold.stream_app.stores.layout import Layout
from wayfold.stream_app.stores.models import Listing, Models, Published
from wayfold.stream_app.stores.users import all_records

FOLDER = Path(__file__).with_name("fixtures")
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))
_WAITING_EVENTS = 100


async def describe(store):
    users = {}
    async for page in all_records(store):
        for user_id, record in page.items():
            user = read_user(record)
            places = [user.place_id(place) for place in user.visits["place"]]
            visits = zip(
                user.visits["arrival_s"].tolist(), user.visits["intent"].tolist(), places, strict=True
            )
            users[user_id] = {
                "visits": " ".join(f"{arrival_s}:{intent}:{place}" for arrival_s, intent, place in visits),
                "folded": int(user.folds.bins["count"].sum()),
                "has_fixes": user.tracker is not None,
            }
    head, model = await read_head(store, 0), await Models(store).current()
    return {
        "offset": head.offset,
        "counters": head.counters,
        "intents": list(model.intents.names),
        "users": users,
    }


@pytest.fixture(params=NAMES)
def expected(request, tmp_path):
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress((FOLDER / f"{request.param}.sqlite.xz").read_bytes()))
    return json.loads((FOLDER / f"{request.param}.json").read_text())


async def test_an_old_folder_opens_whole_and_goes_on(expected, tmp_path):
    async with open_store(connection := Connection(str(tmp_path))) as store:
        assert await describe(store) == expected
    async with running(connection, rules=Rules(history=HistoryRules(expire_idle_days=0))) as node:
        assert await node.client.applied({0: expected["offset"] + _WAITING_EVENTS}, WAIT_S)
        counters = (await read_head(node.client.store, 0)).counters
    assert counters["visits"] > expected["counters"]["visits"]
    assert not [name for name in counters if name.startswith("rejected:")]


async def test_the_same_values_open_under_their_redis_keys(expected, tmp_path, redis_server, prefix):
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database, redis_server.client() as redis:
        for name, value in database.execute("SELECT name, value FROM shared"):
            redis.set(f"{prefix}:{{0}}:head" if name == "head:0" else f"{prefix}:{{shared}}:{name}", value)
        for user_id, record in database.execute("SELECT id, record FROM users"):
            redis.set(f"{prefix}:{{0}}:user:{user_id.decode()}", record)
            redis.sadd(f"{prefix}:{{0}}:users", user_id)
    async with open_store(
        Connection(servers=Servers(prefix, store=RedisSettings(redis_server.url)))
    ) as store:
        assert await describe(store) == expected


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(
        [
            Head(token="t", models=((3, "m"),), counters={"records": 1}),
            Layout(log_id="id", partitions=8),
            Listing(current="m", versions=(Published("m", 1.5, 10, "summary"),)),
        ]
    ),
    st.integers(0, 120),
    st.integers(0, 3),
    st.binary(max_size=4),
)
def test_damaged_bookkeeping_is_refused_without_a_traceback(value, start, removed, inserted):
    stored = value.to_bytes()
    with suppress(WayfoldError):
        assert isinstance(
            decode_stored(stored[:start] + inserted + stored[start + removed :], type(value)), type(value)
        )


async def write_fixture(name):
    events, [model] = city_events(users=8, days=10), train_models(1)
    with TemporaryDirectory() as folder:
        async with connect(connection := Connection(folder), create=True) as client:
            await client.models.publish(model, "simulated", await client.models.listing())
        async with running(connection) as node:
            await feed(node.client, events[:-_WAITING_EVENTS])
        async with connect(connection) as client:
            await client.submit(events[-_WAITING_EVENTS:])
            (FOLDER / f"{name}.json").write_text(json.dumps(await describe(client.store), indent=1) + "\n")
        (FOLDER / f"{name}.sqlite.xz").write_bytes(lzma.compress(Path(folder, FILE_NAME).read_bytes()))


if __name__ == "__main__":
    asyncio.run(write_fixture(sys.argv[1]))
