"""Going over records again, after the store has lost writes."""

import asyncio
from collections import defaultdict

import msgspec
import pytest

from tests.live import WAIT_S, check_ins, feed, running, total, until
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import connect
from wayfold.stream_app.log.base import REVISION, Messages, decode_output
from wayfold.stream_app.settings import Connection, RedisSettings
from wayfold.stream_app.stores.layout import partition_of


@pytest.fixture
def restorable(servers, own_redis):
    return Connection(servers=servers._replace(store=RedisSettings(own_redis.url)))


async def deliveries(client):
    found = defaultdict(list)
    async for page in client.log.read(Topic.PREDICTIONS):
        for record in page:
            found[decode_output(record.value)["id"]].append(record)
    return list(found.values())


async def test_a_repeat_is_identical_while_its_model_exists_and_else_marked_newer(
    restorable, own_redis, trained_models
):
    async with connect(restorable) as client:
        for model in trained_models:
            await client.models.publish(model, "", await client.models.listing())
    async with running(restorable) as node:
        with own_redis.client() as redis:
            redis.save()
        for turn, version in enumerate([trained_models[0].version, "prior", trained_models[1].version]):
            await node.client.models.roll_back(version)
            await node.check_model()
            await feed(node.client, check_ins("ann", 4, first=4 * turn))
    own_redis.kill()
    own_redis.start()

    async def replay(node):
        assert await node.client.applied({partition_of("ann", 3): 12}, WAIT_S)
        return await deliveries(node.client)

    async with running(restorable) as node:
        assert [[each.value for each in group] for group in await replay(node)] == [
            [group[0].value] * 2 for group in await deliveries(node.client)
        ]
    with own_redis.client() as redis:
        redis.flushall()
    async with running(restorable) as node:
        groups = await replay(node)
    assert len(groups) == 12 and groups[0][2].value != groups[0][0].value
    for group in groups:
        revisions = [int(dict(each.headers).get(REVISION, 0)) for each in group]
        assert revisions == sorted(set(revisions)) and len(revisions) == 3


async def test_a_forwarded_record_counts_once_when_the_store_is_emptied(restorable, own_redis):
    values = [msgspec.msgpack.encode(event) for event in check_ins("ann", 6)]
    async with running(restorable) as node:
        client = node.client
        await client.log.append(Messages(Topic.EVENTS, partition_of("ann", 3) + 1, [None] * 6, values))

        async def has_read(records):
            await asyncio.sleep(0.1)
            return await total(client, "records") == records

        await until(lambda: has_read(12))
        with own_redis.client() as redis:
            redis.flushall()
        await until(lambda: has_read(18))
        counts = [
            await total(client, name) for name in ("check_ins", "duplicates", "dropped:forwarded_again")
        ]
    assert counts == [6, 0, 6]
