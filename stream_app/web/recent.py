"""The newest outputs of the whole cluster. Reading them opens a consumer, so all viewers share one read."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import msgspec

from wayfold.stream_app.client import Client
from wayfold.stream_app.log.base import Topic, decode_output

SHOWN_RECORDS = 12
_KEPT_S = 0.9


class Recent:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._reads: dict[Topic, tuple[float, asyncio.Task[list[Any]]]] = {}

    def clear(self) -> None:
        self._reads.clear()

    async def of(self, topic: Topic, kind: type) -> list[Any]:
        started_s, read = self._reads.get(topic, (0, None))
        if read is None or (read.done() and time.monotonic() - started_s > _KEPT_S):
            read = asyncio.create_task(self._read(topic, kind))
            self._reads[topic] = time.monotonic(), read
        return await asyncio.shield(read)

    async def _read(self, topic: Topic, kind: type) -> list[Any]:
        outputs = []
        for record in await self._client.recent(topic, SHOWN_RECORDS):
            with suppress(msgspec.DecodeError):  # someone else's record
                outputs.append(decode_output(record.value, kind))
        return outputs
