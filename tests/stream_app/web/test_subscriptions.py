import asyncio
import json
import socket
import sqlite3
from contextlib import asynccontextmanager, closing
from pathlib import Path

import pytest

from tests.live import check_ins, outputs, until
from tests.served import served
from wayfold.schemas.topics import OUTPUT_TOPICS, Topic
from wayfold.stream_app.log import embedded_outputs
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.web import subscriptions


async def next_event(lines):
    """The fields of the next event, which may be only an id."""
    text = (await lines.readuntil(b"\n\n")).decode()
    return dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)


async def next_records(lines, count):
    events = []
    while len(events) < count:
        if "data" in (event := await next_event(lines)):
            events.append(event | {"data": json.loads(event["data"])})
    return events


@asynccontextmanager
async def subscribed(server, query="", after=None):
    headers = {"Last-Event-ID": after} if after else {}
    async with server.session.get(f"{server.url}/v1/stream{query}", headers=headers) as reply:
        assert reply.content_type == "text/event-stream"
        yield reply.content


async def publish(server, user_id, numbers, topic=Topic.PRESENCE):
    values = [json.dumps({"user_id": user_id, "n": n}).encode() for n in numbers]
    await server.site.client.log.append(Messages(topic, 0, [user_id.encode()] * len(values), values))


async def test_a_subscriber_resumes_after_a_restart_and_misses_nothing(connection):
    def visits(first):
        return [event for user in range(6) for event in check_ins(f"user-{user}", 2, first)]

    async with served(connection) as server:
        await server.post(visits(0))
        await server.settle()
        before = {each["id"] for each in await outputs(server.site.client, Topic.PREDICTIONS)}
        async with subscribed(server) as lines:
            await server.post(visits(2))
            events = await next_records(lines, 5)
        await server.post(visits(4))
        await server.settle()
    async with served(connection) as server, subscribed(server, after=events[-1]["id"]) as lines:
        events += await next_records(lines, 19)
        await server.post(visits(6))
        events += await next_records(lines, 12)
        published = {each["id"] for each in await outputs(server.site.client, Topic.PREDICTIONS)}
    assert sorted(each["data"]["id"] for each in events) == sorted(published - before)


@pytest.mark.parametrize("topic", OUTPUT_TOPICS)
async def test_each_topic_is_carried_for_one_user_from_the_moment_of_connecting(folder, topic):
    async with served(folder, ready=False) as server:
        async with subscribed(server, f"?topic={topic}&user=bob") as lines:
            start = (await next_event(lines))["id"]
        await publish(server, "ann", [1], topic)
        await publish(server, "bob", [2], topic)
        async with subscribed(server, f"?topic={topic}&user=bob&last_event_id={start}") as lines:
            assert (await next_records(lines, 1))[0]["data"] == {"user_id": "bob", "n": 2}


async def test_a_reader_that_stops_holds_nothing_up_and_later_gets_everything(folder):
    async with served(folder, ready=False) as server:
        sock = socket.socket()
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 32_768)
        sock.connect(("127.0.0.1", int(server.url.rpartition(":")[2])))
        reader, writer = await asyncio.open_connection(sock=sock)
        writer.write(b"GET /v1/stream?topic=presence HTTP/1.0\r\nHost: localhost\r\n\r\n")
        await reader.readuntil(b": connected")
        [subscriber] = server.site.subscriptions._subscribers
        sent = 0
        while sent < 100 or not subscriber.is_behind:
            await publish(server, "x" * 1000, range(sent, sent := sent + 100))
        assert [each["data"]["n"] for each in await next_records(reader, sent)] == list(range(sent))
        writer.close()


async def test_what_has_expired_is_counted_in_its_place(folder, monkeypatch):
    monkeypatch.setattr(embedded_outputs, "KEPT_RECORDS", 4)
    async with served(folder, ready=False) as server:
        await publish(server, "ann", range(10))
        async with subscribed(server, "?topic=presence", "presence:1") as lines:
            skipped, first = await next_records(lines, 2)
        assert (skipped["event"], skipped["data"], first["data"]["n"]) == ("skipped", 5, 6)

        with closing(sqlite3.connect(Path(folder.data_dir) / "wayfold.sqlite")) as database, database:
            database.execute("UPDATE outputs SET timestamp = timestamp - 8 * 86400000 WHERE offset < 9")
        await server.site.client.log.acknowledge({})
        assert [each["n"] for each in await outputs(server.site.client, Topic.PRESENCE)] == [9]
        for wrong in ["alerts:1", "presence:x", "7"]:
            reply = await server.get("/v1/stream?topic=presence", headers={"Last-Event-ID": wrong})
            assert reply.status == 400


async def test_an_erased_user_is_not_resumed(connection):
    async with served(connection) as server:
        await server.post(check_ins("erased-ann", 3))
        assert (await server.call("DELETE", "/v1/users/erased-ann")).status == 200
        if connection.data_dir:
            assert not any(b"erased-ann" in file.read_bytes() for file in Path(connection.data_dir).iterdir())
        else:
            await until(lambda: server.site.client.erasures._logged_ms)
        await server.post(check_ins("bob", 3))
        async with subscribed(server, after="predictions:0") as lines:
            assert {each["data"]["user_id"] for each in await next_records(lines, 3)} == {"bob"}


async def test_subscribers_are_limited_and_leave_nothing_behind(server, monkeypatch):
    monkeypatch.setattr(subscriptions, "MAX_SUBSCRIBERS", 1)
    monkeypatch.setattr(subscriptions, "_KEEP_ALIVE_S", 0.05)
    async with server.session.get(f"{server.url}/v1/stream?topic=alerts"):
        assert (await server.get("/v1/stream")).status == 429
    await until(lambda: not server.site.subscriptions._readers)
