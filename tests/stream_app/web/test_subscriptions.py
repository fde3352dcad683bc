import asyncio
import json
import socket

from tests.live import check_ins, total, until
from tests.served import served
from wayfold.stream_app.web import subscriptions


async def next_data(reply):
    while not (line := await reply.content.readline()).startswith(b"data: "):
        assert line
    return json.loads(line.removeprefix(b"data: "))


async def test_the_stream_carries_one_users_predictions(connection):
    async with served(connection) as server, server.session.get(f"{server.url}/v1/stream?user=bob") as reply:
        assert reply.content_type == "text/event-stream"
        received, hour = asyncio.create_task(next_data(reply)), 0
        while not received.done():  # a Kafka consumer takes a moment to start
            await server.post([*check_ins("ann", 1, hour), *check_ins("bob", 1, hour)])
            hour += 1
        assert received.result()["user_id"] == "bob"


async def test_a_reader_that_stops_holds_nothing_up_and_is_told_what_it_missed(server):
    sock = socket.socket()
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    sock.connect(("127.0.0.1", int(server.url.rpartition(":")[2])))
    reader, writer = await asyncio.open_connection(sock=sock)
    writer.write(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await reader.readuntil(b": connected")
    for user in range(30):
        await server.post(check_ins(f"user-{user}", 1000))
    await server.settle()
    assert await total(server.site.client, "visits") == 30_000
    [subscriber] = server.site.subscriptions._subscribers
    assert len(subscriber.queue) == subscriptions.QUEUE_RECORDS
    while await reader.readline() != b"event: skipped\n":
        pass
    writer.close()


async def test_subscribers_are_limited_and_leave_nothing_behind(server, monkeypatch):
    monkeypatch.setattr(subscriptions, "MAX_SUBSCRIBERS", 1)
    monkeypatch.setattr(subscriptions, "_KEEP_ALIVE_S", 0.05)
    async with server.session.get(f"{server.url}/v1/stream?topic=alerts"):
        assert (await server.get("/v1/stream")).status == 429
    await until(lambda: not server.site.subscriptions._readers)
