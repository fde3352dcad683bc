import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from benchmarks.chaos.worker import POISON, poisoned
from tests.live import WAIT_S, check_ins, feed, outputs, running, stored_users, total, until
from wayfold.core.engine.engine import Engine
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Control, Event
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import connect
from wayfold.stream_app.log.base import ORIGIN_MS, Messages
from wayfold.stream_app.log.rejections import read_rejected
from wayfold.stream_app.settings import Connection, RedisSettings
from wayfold.stream_app.stores.database import FILE_NAME
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.worker.maintenance import recover

GONE = "someone-erased"


@pytest.fixture
def restorable(servers, own_redis):
    return Connection(servers=servers._replace(store=RedisSettings(own_redis.url)))


async def test_erasure_reaches_the_cache_and_the_outputs_shown(connection):
    async with running(connection) as node:
        client = node.client
        await feed(client, [*check_ins(GONE, 5), Event(GONE, "noon"), *check_ins("kept", 1)])
        assert await client.erase(GONE, WAIT_S)
        assert list(await stored_users(client)) == ["kept"]

        async def only_kept_is_shown():
            return {record.key for record in await client.recent(Topic.PREDICTIONS, 10)} == {b"kept"}

        await until(only_kept_is_shown)
        assert [each async for page in read_rejected(client.log) for each in page] == []
        await feed(client, check_ins(GONE, 1, first=5))
        assert len(read_user(await client.read_user(GONE)).visits) == 1


async def test_no_byte_of_an_erased_user_stays_in_the_data_folder(tmp_path):
    def is_on_disk():
        return any(GONE.encode() in path.read_bytes() for path in Path(tmp_path).iterdir())

    async with running(Connection(str(tmp_path))) as node:
        await feed(node.client, [*check_ins(GONE, 300), Event(GONE, "noon")])
        assert is_on_disk()
        assert await node.client.erase(GONE, WAIT_S)
        assert not is_on_disk()

        await feed(node.client, check_ins(GONE, 3, first=300))
        with closing(sqlite3.connect(tmp_path / FILE_NAME)) as backup:
            backup.execute("BEGIN")
            backup.execute("SELECT * FROM users").fetchall()
            assert not await node.client.erase(GONE, 1.5)
            await feed(node.client, check_ins("kept", 1))
            assert (is_on_disk(), list(await stored_users(node.client))) == (True, ["kept"])
        await until(lambda: not is_on_disk())


async def test_a_replay_of_the_topic_neither_restores_nor_republishes(restorable, own_redis):
    async with running(restorable) as node:
        client = node.client
        await feed(client, [*check_ins(GONE, 5), *check_ins("kept", 2)])
        assert await client.erase(GONE, WAIT_S)
        receipt = await client.submit(check_ins(GONE, 1, first=9))
        assert await client.applied(receipt, WAIT_S)
        with own_redis.client() as redis:
            redis.flushall()

        async def is_replayed():
            return await total(client, "records") == 9

        await until(is_replayed)
        visits = {
            user: len(read_user(record).visits) for user, record in (await stored_users(client)).items()
        }
        assert (visits, await total(client, "dropped:erased")) == ({GONE: 1, "kept": 2}, 5)
        assert [each["user_id"] for each in await outputs(client, Topic.PREDICTIONS)].count(GONE) == 5 + 2


async def test_erasure_outlives_a_backup_older_than_the_log(restorable, own_redis):
    from kafka import TopicPartition

    async with running(restorable) as node:
        await feed(node.client, [*check_ins(GONE, 5), *check_ins("kept", 2)])
    with own_redis.client() as redis:
        redis.save()
    await asyncio.sleep(1)  # stored ingestion times are whole seconds
    async with running(restorable) as node:
        receipt = await node.client.submit([Control("erase", GONE)])
        assert await node.client.applied(receipt, WAIT_S)
    own_redis.kill()
    own_redis.start()
    async with connect(restorable) as client:
        name = client.log.name(Topic.EVENTS)
        client.log.admin._admin.delete_records(
            {TopicPartition(name, each): end for each, end in receipt.items()}
        )
        await client.load_erasures()
        assert GONE in await stored_users(client)
        assert await client.read_user(GONE) is None
        with pytest.raises(WayfoldError, match="wayfold recover"):
            async with running(restorable):
                pass
        assert any("erased 1 users again" in line for line in await recover(client))
    async with running(restorable) as node:
        assert list(await stored_users(node.client)) == ["kept"]


async def test_a_record_still_on_its_way_does_not_bring_the_user_back(servers):
    erase, event = map(msgspec.msgpack.encode, (Control("erase", GONE), *check_ins(GONE, 1)))
    partition, late = partition_of(GONE, 3), [(ORIGIN_MS, b"1000")]
    async with running(Connection(servers=servers)) as node:
        for values, headers in ([erase, event], [[], late]), ([event], [late]):
            end = await node.client.log.append(Messages(Topic.EVENTS, partition, [None] * 2, values, headers))
            assert await node.client.applied({partition: end}, WAIT_S)
        assert (await stored_users(node.client), await total(node.client, "dropped:erased")) == ({}, 2)


async def test_an_erasure_beside_an_event_that_raises_still_happens(connection, monkeypatch):
    monkeypatch.setattr(Engine, "prepare", poisoned(Engine.prepare))
    async with running(connection) as node:
        await feed(node.client, check_ins(GONE, 2))
        await feed(node.client, [Event(GONE, 1_500_000_000, place_id=POISON), Control("erase", GONE)])
        assert await stored_users(node.client) == {}
