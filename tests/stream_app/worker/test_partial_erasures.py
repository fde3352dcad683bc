import asyncio

import msgspec
import polars as pl
import pytest

from tests.core.places.listing import at, place
from tests.live import START_S, WAIT_S, check_ins, feed, outputs, running, total, until
from wayfold.core.state.record import read_user
from wayfold.schemas.events import Control, Event
from wayfold.schemas.topics import Topic
from wayfold.stream_app.catalogue.changes import load_places
from wayfold.stream_app.catalogue.reading import read_places
from wayfold.stream_app.client import connect
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.log.base import ORIGIN_MS, Messages
from wayfold.stream_app.settings import Connection, RedisSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.worker.maintenance import recover
from wayfold.stream_app.worker.owner import Owner

GONE = "place-ann-0"
ERASURE = Control("erase_visits", "ann", place_id=GONE)


@pytest.fixture
def restorable(servers, own_redis):
    return Connection(servers=servers._replace(store=RedisSettings(own_redis.url)))


async def places_of_ann(client):
    user = read_user(await client.read_user("ann"))
    return [user.place_id(row)[-1] for row in user.visits["place"]]


async def load(client, *places, timeout_s=WAIT_S):
    rows, _ = read_places(pl.DataFrame(list(places)), FileOptions())
    return await load_places(client.places, rows, False, [], timeout_s)


async def test_it_holds_against_a_late_record_and_a_replay_which_publishes_nothing_of_it(
    restorable, own_redis
):
    async with running(restorable) as node:
        client, partition = node.client, partition_of("ann", 3)
        await feed(client, check_ins("ann", 5))
        await asyncio.sleep(0.01)
        await feed(client, [ERASURE, *check_ins("ann", 1, first=7)])
        late = [msgspec.msgpack.encode(*check_ins("ann", 1, first=6))], [[(ORIGIN_MS, b"1000")]]
        end = await client.log.append(Messages(Topic.EVENTS, partition, [None], *late))
        assert await client.applied({partition: end}, WAIT_S)
        assert await places_of_ann(client) == ["1", "2", "1", "1"]
        with own_redis.client() as redis:
            redis.flushall()

        async def is_replayed():
            return await total(client, "records") == 8

        await until(is_replayed)
        assert await places_of_ann(client) == ["1", "2", "1", "1"]
        assert len(await outputs(client, Topic.PREDICTIONS)) == 5 + 2


async def test_it_outlives_a_backup_older_than_the_log(restorable, own_redis):
    from kafka import TopicPartition

    async with running(restorable) as node:
        await feed(node.client, check_ins("ann", 5))
    with own_redis.client() as redis:
        redis.save()
    async with running(restorable) as node:
        receipt = await node.client.submit([ERASURE])
        assert await node.client.applied(receipt, WAIT_S)
    own_redis.kill()
    own_redis.start()
    async with connect(restorable) as client:
        name = client.log.name(Topic.EVENTS)
        client.log.admin._admin.delete_records(
            {TopicPartition(name, each): end for each, end in receipt.items()}
        )
        assert "0" in await places_of_ann(client)
        await recover(client)
    async with running(restorable) as node:
        await feed(node.client, check_ins("ann", 1, first=7))
        assert await places_of_ann(node.client) == ["1", "2", "1", "1"]


async def test_a_place_made_private_is_erased_in_every_partition_and_is_no_rejections_example(connection):
    users = [f"user-{number}" for number in range(8)]
    async with running(connection) as node:
        client = node.client
        await feed(client, [Event(user, START_S, place_id="clinic", **at(0)) for user in users])
        assert (await load(client, place("anything", 10, private=True))).applied
        await feed(client, [Event("user-0", START_S + 99, **at(0)), Event("user-0", "noon", **at(0))])
        assert [b"clinic" in await client.read_user(user) for user in users] == [False] * 8
        assert await total(client, "dropped:private") == 1
        assert [each["value"] for each in await outputs(client, Topic.REJECTED)] == [b""]


async def test_a_retried_batch_has_the_catalogue_that_it_had(tmp_path, monkeypatch):
    async with running(Connection(str(tmp_path))) as node:
        client, write = node.client, Owner._write
        await load(client, place("shop", 0, name="Old"))

        async def failing(*_):
            monkeypatch.setattr(Owner, "_write", write)
            await load(client, place("shop", 0, name="New"), timeout_s=0)
            raise UnavailableError("gone")

        monkeypatch.setattr(Owner, "_write", failing)
        await feed(client, [Event("ann", START_S, place_id="shop")])
        assert await client.places.applied(2, WAIT_S)
        await feed(client, [Event("ann", START_S + 9000, place_id="shop")])
        first, again, later = await outputs(client, Topic.PREDICTIONS)
        assert (first, first["visit"]["name"], later["visit"]["name"]) == (again, "Old", "New")
