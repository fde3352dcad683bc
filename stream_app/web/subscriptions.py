"""Server-sent events. An event's id is its subscriber's place in the log, so any node can go on from it.

One reader of each topic feeds the subscribers who keep up. One who is behind reads the log at their own pace.
"""

import asyncio
import logging
import re
import time
from collections import deque
from contextlib import aclosing, suppress

import msgspec
from aiohttp import web

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Page, Record, decode_output
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.worker.node import RETRY_S, Node

MAX_SUBSCRIBERS = 64
QUEUE_PAGES = 32
_SEND_RECORDS = 200
_KEEP_ALIVE_S = 5

logger = logging.getLogger(__name__)


class _Subscriber:
    def __init__(self, topic: Topic, user_id: str | None, offsets: list[int]) -> None:
        self.topic = topic
        self.key = None if user_id is None else user_id.encode()
        self.offsets = offsets  # of the next record in each partition
        self.is_behind = True
        self.alive_s = time.monotonic()
        self.queue: deque[Page] = deque()
        self.woken = asyncio.Event()
        self.reply = web.StreamResponse(
            headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"}
        )

    def offer(self, page: Page) -> None:
        if len(self.queue) == QUEUE_PAGES:
            self.queue.clear()
            self.is_behind = True
        self.queue.append(page)
        self.woken.set()

    def id_line(self) -> bytes:
        return f"id: {self.topic}:{'.'.join(map(str, self.offsets))}\n".encode()

    async def skip_to(self, partition: int, offset: int) -> None:
        if (missed := offset - self.offsets[partition]) > 0:
            self.offsets[partition] = offset
            await self.reply.write(b"event: skipped\n%sdata: %d\n\n" % (self.id_line(), missed))


def _offsets_after(event_id: str, topic: Topic, held: list[range]) -> list[int]:
    if not re.fullmatch(rf"{topic}:[0-9]{{1,18}}(\.[0-9]{{1,18}})*", event_id):
        raise HttpError(400, f"the last event's id is not one that the stream of {topic} gave")
    offsets = [*map(int, event_id.partition(":")[2].split(".")), *[0] * len(held)]
    # An offset past the end is of a log that has been made anew, or restored: all that it holds is news.
    return [offset if offset <= each.stop else 0 for offset, each in zip(offsets, held, strict=False)]


class Subscriptions:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._log = node.client.log
        self._subscribers: dict[_Subscriber, web.Request] = {}
        self._readers: dict[Topic, asyncio.Task[None]] = {}
        # The subscribers together encode one slice of records in each round of the loop.
        self._turn = asyncio.Lock()

    async def stream(
        self, request: web.Request, topic: Topic, user_id: str | None, after_id: str | None
    ) -> web.StreamResponse:
        held = await self._log.held(topic)
        ends = [each.stop for each in held]
        subscriber = _Subscriber(topic, user_id, _offsets_after(after_id, topic, held) if after_id else ends)
        if len(self._subscribers) >= MAX_SUBSCRIBERS:
            raise HttpError(429, f"this node has {MAX_SUBSCRIBERS} subscribers already")
        self._subscribers[subscriber] = request
        if topic not in self._readers:
            self._readers[topic] = asyncio.create_task(self._read(topic, list(ends)))
        try:
            # If the log fails, the stream ends, and its client comes back with the last id.
            with suppress(ConnectionError, WayfoldError):
                await subscriber.reply.prepare(request)
                await subscriber.reply.write(b": connected\n%s\n" % subscriber.id_line())
                while not self._node.ended.done():
                    await self._step(subscriber)
        finally:
            del self._subscribers[subscriber]
            if all(other.topic is not topic for other in self._subscribers):
                self._readers.pop(topic).cancel()
        return subscriber.reply

    async def _step(self, subscriber: _Subscriber) -> None:
        if subscriber.is_behind:
            subscriber.is_behind = False
            await self._catch_up(subscriber)
        elif subscriber.queue:
            await self._send(subscriber, subscriber.queue.popleft())
        else:
            subscriber.woken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(subscriber.woken.wait(), _KEEP_ALIVE_S)
        if time.monotonic() - subscriber.alive_s >= _KEEP_ALIVE_S:
            subscriber.alive_s = time.monotonic()
            await subscriber.reply.write(b": alive\n%s\n" % subscriber.id_line())

    async def _catch_up(self, subscriber: _Subscriber) -> None:
        """Up to the log's present end. All that comes later is in the queue."""
        held, offsets = await self._log.held(subscriber.topic), subscriber.offsets
        for partition, each in enumerate(held):
            await subscriber.skip_to(partition, each.start)
        async with aclosing(self._log.follow_from(subscriber.topic, list(offsets))) as pages:
            while any(offset < each.stop for offset, each in zip(offsets, held, strict=True)):
                await self._send(subscriber, await anext(pages))

    async def _send(self, subscriber: _Subscriber, page: Page) -> None:
        await subscriber.skip_to(page.partition, page.offsets.start)
        first, key = subscriber.offsets[page.partition], subscriber.key
        records = [each for each in page.records if each.offset >= first and key in (None, each.key)]
        for start in range(0, len(records), _SEND_RECORDS):
            async with self._turn:
                await asyncio.sleep(0)
                part = records[start : start + _SEND_RECORDS]
                frames = b"".join(self._frame(subscriber, page.partition, each) for each in part)
            await subscriber.reply.write(frames)
        subscriber.offsets[page.partition] = max(first, page.offsets.stop)

    def _frame(self, subscriber: _Subscriber, partition: int, record: Record) -> bytes:
        subscriber.offsets[partition] = record.offset + 1
        erasures = self._node.client.erasures
        if not erasures.hides(record) and not erasures.covers(record.key or b"", record.timestamp):
            with suppress(msgspec.DecodeError):  # someone else's record
                data = msgspec.json.encode(decode_output(record.value))
                return b"%sdata: %s\n\n" % (subscriber.id_line(), data)
        return b""

    async def _read(self, topic: Topic, offsets: list[int]) -> None:
        while True:
            try:
                async with aclosing(self._log.follow_from(topic, list(offsets))) as pages:
                    async for page in pages:
                        offsets[page.partition] = page.offsets.stop
                        for subscriber in self._subscribers:
                            if subscriber.topic is topic:
                                subscriber.offer(page)
            except WayfoldError as error:
                logger.warning("The live stream of %s is interrupted: %s", topic, error)
                await asyncio.sleep(5 * RETRY_S)

    def close(self) -> None:
        """Without waiting for any subscriber to read."""
        for subscriber, request in self._subscribers.items():
            subscriber.woken.set()
            if request.transport:
                request.transport.abort()
