"""When the log and the store no longer fit: loud stops, `recover` and `repartition`."""

import asyncio
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from tests.live import WAIT_S, check_ins, feed, running, stored_users, total, until
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.client import connect
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.worker.maintenance import recover, repartition

USERS = [f"user-{number}" for number in range(30)]


@pytest.fixture
def admin(kafka):
    with closing(KafkaAdminClient(bootstrap_servers=kafka.address)) as admin:
        yield admin


@pytest.fixture
async def filled(servers):
    connection = Connection(servers=servers)
    async with running(connection) as node:
        await feed(node.client, [event for user in USERS for event in check_ins(user, 2)])
    return connection


async def assert_refused(connection, advice):
    with pytest.raises(WayfoldError, match=advice):
        async with running(connection):
            pass


async def assert_everyone_goes_on(connection):
    async with running(connection) as node:
        await feed(node.client, [event for user in USERS for event in check_ins(user, 1, first=9)])
        assert [len(read_user(await node.client.read_user(user)).visits) for user in USERS] == [3] * len(
            USERS
        )
        assert sum(each.users for each in await node.client.status()) == len(USERS)
        assert await total(node.client, "forwarded") == 0


async def test_offsets_that_left_retention_stop_the_worker(filled, admin, prefix):
    async with connect(filled) as client:
        receipt = await client.submit(check_ins("unread", 4))
        admin.delete_records({TopicPartition(f"{prefix}.events", each): end for each, end in receipt.items()})
        await assert_refused(filled, "wayfold recover")
        [line] = await recover(client)
    assert "skips 4 records" in line
    await assert_everyone_goes_on(filled)


@pytest.mark.parametrize("partitions", [3, 2])
async def test_a_topic_made_anew_stops_the_worker(filled, admin, prefix, partitions):
    with pytest.raises(WayfoldError, match="made anew"):
        async with running(filled) as node:
            admin.delete_topics([f"{prefix}.events"])
            admin.create_topics({f"{prefix}.events": {"num_partitions": partitions}}, raise_errors=False)
            await asyncio.wait([node.ended], timeout=WAIT_S)
            await asyncio.sleep(0.1)
    await assert_refused(filled, "made anew")
    async with connect(filled) as client:
        await recover(client)
        await repartition(client, client.layout.partitions)
    await assert_everyone_goes_on(filled)


async def test_partitions_added_unprepared_are_refused_without_harm(filled, admin, prefix):
    async with connect(filled) as client:
        before = await stored_users(client)
        admin.create_partitions({f"{prefix}.events": 5})

        async def has_grown():
            return (await client.log.layout()).partitions == 5

        await until(has_grown)
    await assert_refused(filled, "wayfold repartition 5")
    async with connect(filled) as client:
        assert await stored_users(client) == before
        await repartition(client, 5)
    await assert_everyone_goes_on(filled)


async def test_an_interrupted_repartition_holds_workers_off_and_resumes(filled, monkeypatch):
    commit, writes = Lease.commit, iter(range(100))

    async def die_between_copy_and_delete(lease, *changes, **fields):
        if changes and next(writes) == 3:
            raise UnavailableError("gone")
        await commit(lease, *changes, **fields)

    async with connect(filled) as client:
        before = await stored_users(client)
        with monkeypatch.context() as patch, pytest.raises(UnavailableError):
            patch.setattr(Lease, "commit", die_between_copy_and_delete)
            await repartition(client, 7)
    await assert_refused(filled, "has not finished")
    async with connect(filled) as client:
        assert await repartition(client, 7) > 0
        assert await stored_users(client) == before
    await assert_everyone_goes_on(filled)


async def test_repartition_refuses_what_would_do_harm(filled):
    async with running(filled) as node:
        await feed(node.client, check_ins("ann", 1))
        with pytest.raises(WayfoldError, match="stop the workers"):
            await repartition(node.client, 4)
    async with connect(filled) as client:
        await client.submit(check_ins("ann", 1, first=1))
        for count, refusal in (2, "cannot remove"), (4, "1 records wait"):
            with pytest.raises(WayfoldError, match=refusal):
                await repartition(client, count)


async def test_a_topic_that_a_producer_made_is_put_right(servers, kafka, prefix):
    with closing(KafkaProducer(bootstrap_servers=kafka.address)) as producer:
        event = b'{"user_id": "ann", "time": 1500000000, "place_id": "cafe"}'
        producer.send(f"{prefix}.events", event).get(WAIT_S)
        async with running(Connection(servers=servers)) as node:
            assert producer.send(f"{prefix}.events", event, timestamp_ms=1).get(WAIT_S).timestamp > 1
            assert await node.client.applied({0: 2}, WAIT_S)
            assert list(await stored_users(node.client)) == ["ann"]
