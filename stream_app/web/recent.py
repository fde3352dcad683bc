"""The newest outputs of the whole cluster. Reading them opens a consumer, so all viewers share one read."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec

from wayfold.schemas.topics import OUTPUT_TOPICS, Topic
from wayfold.stream_app.client import Client
from wayfold.stream_app.log.base import decode_output
from wayfold.stream_app.stores.refusals import Tally

SHOWN_RECORDS = 12
TALLIED_RECORDS = 5000
_KEPT_S = {Topic.REJECTED: 4.0}
_USUALLY_KEPT_S = 0.9


class Recent:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._reads: dict[Topic, tuple[float, asyncio.Task[Any]]] = {}

    def clear(self) -> None:
        self._reads.clear()

    async def of(self, topic: Topic) -> list[Any]:
        return await self._shared(topic, partial(self._newest, topic))

    async def rejections(self) -> Tally:
        return await self._shared(Topic.REJECTED, self._tally)

    async def _shared[Result](
        self, topic: Topic, start: Callable[[], Coroutine[None, None, Result]]
    ) -> Result:
        started_s, read = self._reads.get(topic, (0, None))
        kept_s = _KEPT_S.get(topic, _USUALLY_KEPT_S)
        if read is None or (read.done() and time.monotonic() - started_s > kept_s):
            read = asyncio.create_task(start())
            self._reads[topic] = time.monotonic(), read
        result: Result = await asyncio.shield(read)
        return result

    async def _newest(self, topic: Topic) -> list[Any]:
        outputs = []
        for record in await self._client.recent(topic, SHOWN_RECORDS):
            with suppress(msgspec.DecodeError):  # someone else's record
                outputs.append(decode_output(record.value, OUTPUT_TOPICS[topic]))
        return outputs

    async def _tally(self) -> Tally:
        tally, client = Tally(), self._client
        async for records in client.log.read(Topic.REJECTED, TALLIED_RECORDS // client.layout.partitions):
            for record in records:
                if not client.erasures.hides(record):
                    with suppress(msgspec.DecodeError):
                        rejected = decode_output(record.value, OUTPUT_TOPICS[Topic.REJECTED])
                        tally.add_rejected(rejected, record.timestamp / 1000)
        return tally
