"""A node, on Kafka and Redis and on one SQLite file."""

import asyncio
import socket
import time
from contextlib import aclosing

import aiohttp
import msgpack
import msgspec
import numpy as np
import pytest
from aiohttp import web

from benchmarks.chaos.worker import POISON, poisoned
from tests.live import WAIT_S, check_ins, city_events, feed, outputs, running, stored_users, total, until
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.model import PRIOR
from wayfold.core.state.record import read_user
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import MAX_RECORD_BYTES, Event
from wayfold.schemas.rules import HistoryRules, Rules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import connect
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.log.kafka_feed import KafkaFeed
from wayfold.stream_app.settings import Connection, NodeSettings, WorkerSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.worker.app import Http, serve_node
from wayfold.stream_app.worker.owner import Owner


def by_user(predictions):
    return sorted(predictions, key=lambda prediction: prediction["user_id"])


async def publish(client, model):
    assert await client.models.publish(model, "", await client.models.listing())


@pytest.mark.parametrize(("batch_records", "cache_mb"), [(1000, 64), (17, 0)])
async def test_outputs_are_the_engines_whatever_the_batches(
    connection, trained_models, batch_records, cache_mb
):
    records, engine = city_events(), Engine(Rules(), trained_models[0])
    events, _ = to_events(records, range(len(records)), [int(time.time())] * len(records))
    expected = [
        msgspec.msgpack.decode(value) for value in engine.process_in_memory(events).predictions.values
    ]
    async with connect(connection, create=True) as client:
        await publish(client, trained_models[0])
    async with running(connection, NodeSettings(cache_mb, batch_records)) as node:
        await feed(node.client, records)
        assert by_user(await outputs(node.client, Topic.PREDICTIONS)) == by_user(expected) != []
        assert await total(node.client, "records") == len(records)
        assert node.cached_bytes <= cache_mb << 20


async def test_a_duplicate_changes_nothing_even_after_a_restart(connection):
    for _ in range(2):
        async with running(connection) as node:
            await feed(node.client, check_ins("ann", 5))
            assert len(read_user(await node.client.read_user("ann")).visits) == 5
            records, predictions = (
                await total(node.client, "records"),
                await outputs(node.client, Topic.PREDICTIONS),
            )
    assert (records, len(predictions)) == (10, 5)


async def test_bad_records_are_rejected_and_the_stream_goes_on(connection, monkeypatch):
    monkeypatch.setattr(Engine, "prepare", poisoned(Engine.prepare))
    good = [msgspec.json.encode(event) for event in check_ins("ann", 6)]
    bad = {
        b"\xc1": "undecodable",
        b'{"user_id": "ann"}': "invalid",
        b'{"user_id": "ann", "time": "noon", "place_id": "x"}': "bad_time",
        msgspec.json.encode(Event("ann", 1_500_000_000, place_id=POISON)): "engine_error",
        b" " * 500_000: "too_large",
    }
    values = [*good[:3], *bad, *good[3:]]
    async with running(connection) as node:
        client, partition = node.client, partition_of("ann", node.client.layout.partitions)
        end = await client.log.append(Messages(Topic.EVENTS, partition, [b"ann"] * len(values), values))
        assert await client.applied({partition: end}, WAIT_S)
        rejected = await outputs(client, Topic.REJECTED)
        assert [(each["value"], each["reason"], each["offset"]) for each in rejected] == [
            (value[:MAX_RECORD_BYTES], reason, offset)
            for offset, (value, reason) in enumerate(bad.items(), 3)
        ]
        assert (
            len(await outputs(client, Topic.PREDICTIONS))
            == len(read_user(await client.read_user("ann")).visits)
            == 6
        )


async def test_a_backfill_teaches_but_publishes_nothing(connection):
    async with connect(connection, create=True) as client:
        await client.submit(check_ins("ann", 2))
        await client.submit(check_ins("ann", 30, first=2), backfill=True)
    async with running(connection) as node:
        await feed(node.client, check_ins("ann", 1, first=32))
        assert len(await outputs(node.client, Topic.PREDICTIONS)) == 3
        assert len(read_user(await node.client.read_user("ann")).visits) == 33


async def test_models_are_taken_up_and_rolled_back_between_batches(connection, trained_models):
    async with running(connection) as node:
        for hour, model in enumerate([*trained_models, None]):
            await (publish(node.client, model) if model else node.client.models.roll_back())
            await node.check_model()
            await feed(node.client, check_ins("ann", 1, first=hour))
        used = [each["model"] for each in await outputs(node.client, Topic.PREDICTIONS)]
    assert used == [trained_models[number].version for number in (0, 1, 0)]


async def test_a_retried_batch_keeps_its_model(connection, trained_models, monkeypatch):
    async def fail_once(*_):
        monkeypatch.undo()
        await publish(node.client, trained_models[0])
        raise UnavailableError("gone")

    async with running(connection) as node:
        monkeypatch.setattr(Owner, "_write", fail_once)
        await feed(node.client, check_ins("ann", 1))
        await feed(node.client, check_ins("ann", 1, first=1))
        first, repeat, second = await outputs(node.client, Topic.PREDICTIONS)
    assert first == repeat
    assert (first["model"], second["model"]) == (PRIOR.version, trained_models[0].version)


async def test_idle_users_expire_and_active_ones_stay(connection):
    async with running(connection, rules=Rules(history=HistoryRules(expire_idle_days=3 / 86_400))) as node:
        await feed(node.client, check_ins("idle", 2))
        hours = iter(range(10_000))

        async def only_active_is_left():
            await feed(node.client, check_ins("active", 1, first=next(hours)))
            return list(await stored_users(node.client)) == ["active"]

        await until(only_active_is_left)
        assert len(read_user(await node.client.read_user("active")).visits) == next(hours)


async def test_health_fails_only_with_lag_and_no_progress(connection, monkeypatch):
    async def refuse(*_, **__):
        raise UnavailableError("gone")

    async with running(connection, NodeSettings(stall_timeout_s=0.01)) as node:
        await asyncio.sleep(0.05)
        assert (node.unhealthy(), node.unready()) == (None, None)
        monkeypatch.setattr(Lease, "commit", refuse)
        receipt = await node.client.submit(check_ins("ann", 1))
        await node.check_servers()
        await until(node.unhealthy)
        assert sum(each.lag for each in await node.client.status()) == 1
        monkeypatch.undo()
        assert await node.client.applied(receipt, WAIT_S)
        await until(lambda: not node.unhealthy())


async def test_subscribers_and_observers_see_new_batches(connection):
    async with running(connection) as node, aclosing(node.client.follow(Topic.PREDICTIONS)) as pages:
        reports, hours = [], iter(range(10_000))
        node.on_batch.append(reports.append)
        await feed(node.client, check_ins("before", 1))
        page = asyncio.ensure_future(anext(pages))
        while not page.done():
            await feed(node.client, check_ins("after", 1, first=next(hours)))
        assert {record.key for record in page.result()} == {b"after"}
        assert [record.key for record in await node.client.recent(Topic.PREDICTIONS, 1)] == [b"after"]
        assert reports[0].records == 1


async def test_the_web_server_has_only_the_given_routes(tmp_path):
    async def hello(_):
        return web.Response(text="hello")

    http = Http(lambda app, _: app.router.add_get("/hello", hello), socket.create_server(("127.0.0.1", 0)))
    base = f"http://127.0.0.1:{http.sock.getsockname()[1]}"
    async with running(Connection(str(tmp_path)), http=http), aiohttp.ClientSession() as session:
        assert [(await session.get(base + path)).status for path in ("/hello", "/", "/router/")] == [
            200,
            404,
            404,
        ]


async def test_one_folder_has_one_server(tmp_path):
    async with running(Connection(str(tmp_path))):
        with pytest.raises(WayfoldError, match="already serving"):
            async with running(Connection(str(tmp_path))):
                pass


async def test_json_outputs(servers):
    async with running(Connection(servers=servers), worker=WorkerSettings(output_format="json")) as node:
        await feed(node.client, [*check_ins("ann", 1), Event("ann", "noon")])
        [prediction], [rejection] = [
            await node.client.recent(each, 5) for each in (Topic.PREDICTIONS, Topic.REJECTED)
        ]
    assert msgspec.json.decode(prediction.value)["user_id"] == "ann"
    assert msgspec.json.decode(rejection.value)["reason"] == "bad_time"


async def test_records_on_the_wrong_partition_are_forwarded(servers):
    values = [msgspec.msgpack.encode(event) for event in check_ins("ann", 3)]
    async with running(Connection(servers=servers)) as node:
        client = node.client
        for partition, value in enumerate(values):
            await client.log.append(Messages(Topic.EVENTS, partition, [None], [value]))

        async def is_through():
            return await total(client, "records") == 5

        await until(is_through)
        assert [each.users for each in await client.status()].count(1) == 1
        assert (await total(client, "forwarded"), len(read_user(await client.read_user("ann")).visits)) == (
            2,
            3,
        )


async def test_a_fetch_starts_where_it_is_told_even_beside_another(servers):
    async def assign(_):
        pass

    async with connect(Connection(servers=servers)) as client:
        await client.log.append(Messages(Topic.EVENTS, 0, [None] * 9, [b"x"] * 9))
        source = KafkaFeed(client.log, 10)
        await source.join(assign)
        overtaken, _ = await asyncio.gather(
            source.fetch(0, 0, 2), source.fetch(0, 5, 2), return_exceptions=True
        )
        assert isinstance(overtaken, UnavailableError)
        for offset in (0, 2, 1, 7):
            while not (fetched := await source.fetch(0, offset, 2))[0]:
                pass
            assert ([record.offset for record in fetched[0]], fetched[1]) == (
                [offset, offset + 1],
                offset + 2,
            )
        await source.leave()


@pytest.mark.parametrize("slow_step", ["_publish", "_write"])
async def test_a_slow_broker_or_store_holds_the_next_batch_back(connection, monkeypatch, slow_step):
    step, waiting, go_on = getattr(Owner, slow_step), [], asyncio.Event()

    async def slowly(owner, batch, *rest):
        waiting.append(len(batch.records))
        await go_on.wait()
        await step(owner, batch, *rest)

    monkeypatch.setattr(Owner, slow_step, slowly)
    async with running(connection, NodeSettings(batch_records=10)) as node:
        receipt = await node.client.submit(check_ins("ann", 200))
        await until(lambda: waiting)
        await asyncio.sleep(0.3)
        assert waiting == [10]
        go_on.set()
        assert await node.client.applied(receipt, WAIT_S)


async def test_a_record_of_a_newer_format_stops_the_node_and_is_left_alone(connection):
    async with running(connection) as node:
        await feed(node.client, check_ins("ann", 1))
        words = np.frombuffer(await node.client.read_user("ann"), np.int64).copy()
    words[:2] += 1  # the format, and the checksum in which it weighs one
    async with connect(connection) as client:
        lease = await Lease.claim(client.store, partition_of("ann", client.layout.partitions), "")
        await lease.commit(msgpack.packb([["ann", words.tobytes()]], use_bin_type=False))
        await client.submit(check_ins("ann", 1, first=1))
        with pytest.raises(WayfoldError, match="upgrade"):
            await serve_node(connection, Rules(), NodeSettings())
        assert await client.read_user("ann") == words.tobytes()
