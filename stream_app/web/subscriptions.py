"""Server-sent events. One reader of each topic feeds every subscriber's queue, and never waits for any."""

import asyncio
import logging
from collections import deque
from contextlib import aclosing, suppress

import msgspec
from aiohttp import web

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.log.base import Record, Topic, decode_output
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.worker.node import RETRY_S, Node

MAX_SUBSCRIBERS = 64
QUEUE_RECORDS = 2000
_SEND_RECORDS = 200
_KEEP_ALIVE_S = 5

logger = logging.getLogger(__name__)


class _Subscriber:
    def __init__(self, topic: Topic, user_id: str | None) -> None:
        self.topic = topic
        self.key = None if user_id is None else user_id.encode()
        self.queue: deque[Record] = deque(maxlen=QUEUE_RECORDS)
        self.skipped = 0
        self.woken = asyncio.Event()

    def offer(self, records: list[Record]) -> None:
        if self.key is not None:
            records = [record for record in records if record.key == self.key]
        if records:
            self.skipped += max(0, len(self.queue) + len(records) - QUEUE_RECORDS)
            self.queue.extend(records)
            self.woken.set()


class Subscriptions:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscribers: dict[_Subscriber, web.Request] = {}
        self._readers: dict[Topic, asyncio.Task[None]] = {}
        # The subscribers together encode one slice of records in each round of the loop.
        self._turn = asyncio.Lock()

    async def stream(self, request: web.Request, topic: Topic, user_id: str | None) -> web.StreamResponse:
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            raise HttpError(429, f"this node has {MAX_SUBSCRIBERS} subscribers already")
        subscriber = _Subscriber(topic, user_id)
        reply = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
        self._subscribers[subscriber] = request
        if topic not in self._readers:
            self._readers[topic] = asyncio.create_task(self._read(topic))
        try:
            with suppress(ConnectionError):
                await reply.prepare(request)
                await reply.write(b": connected\n\n")
                while not self._node.ended.done():
                    await reply.write(await self._next_frames(subscriber) or b": alive\n\n")
        finally:
            del self._subscribers[subscriber]
            if all(other.topic is not topic for other in self._subscribers):
                self._readers.pop(topic).cancel()
        return reply

    async def _next_frames(self, subscriber: _Subscriber) -> bytes:
        if not subscriber.queue:
            subscriber.woken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(subscriber.woken.wait(), _KEEP_ALIVE_S)
        async with self._turn:
            await asyncio.sleep(0)
            frames = [b"event: skipped\ndata: %d\n\n" % subscriber.skipped] if subscriber.skipped else []
            subscriber.skipped = 0
            for _ in range(min(len(subscriber.queue), _SEND_RECORDS)):
                record = subscriber.queue.popleft()
                if not self._node.client.erasures.hides(record):
                    with suppress(msgspec.DecodeError):  # someone else's record
                        frames.append(b"data: %s\n\n" % msgspec.json.encode(decode_output(record.value)))
            return b"".join(frames)

    async def _read(self, topic: Topic) -> None:
        while True:
            try:
                async with aclosing(self._node.client.follow(topic)) as pages:
                    async for page in pages:
                        for subscriber in self._subscribers:
                            if subscriber.topic is topic:
                                subscriber.offer(list(page))
            except WayfoldError as error:
                logger.warning("The live stream of %s is interrupted: %s", topic, error)
                await asyncio.sleep(5 * RETRY_S)

    def close(self) -> None:
        """Without waiting for any subscriber to read."""
        for subscriber, request in self._subscribers.items():
            subscriber.woken.set()
            if request.transport:
                request.transport.abort()
