"""The log of one machine: one partition, in the store's SQLite file."""

import asyncio
import fcntl
import sqlite3
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import repeat

import msgpack

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Messages, Page, Record
from wayfold.stream_app.log.embedded_outputs import EmbeddedOutputs, Row
from wayfold.stream_app.stores.database import Database
from wayfold.stream_app.stores.layout import Layout

_POLL_S = 0.2  # for records that another process appends


def _end_of_events(connection: sqlite3.Connection) -> int:
    """Offsets count from 0, and SQLite's row numbers from 1."""
    row = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return row[0] if row else 0


class EmbeddedLog:
    """Both the `Log` and the `Feed`. An event is deleted once the store has taken it in."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._outputs = EmbeddedOutputs(database)
        self._appended = {topic: asyncio.Event() for topic in Topic}
        self._position = 0
        self._scrubbed_to = -1  # the last run may have been killed before it could

    def name(self, topic: Topic) -> str:
        return topic.value

    async def layout(self) -> Layout:
        return Layout(log_id="embedded", partitions=1)

    async def bounds(self, partitions: int) -> list[range]:
        with self._database.snapshot() as connection:
            [first], end = (
                connection.execute("SELECT min(offset) FROM events").fetchone(),
                _end_of_events(connection),
            )
        return [range(end if first is None else first - 1, end)]

    async def append(self, messages: Messages) -> int:
        topic, now_ms = messages.topic, time.time_ns() // 1_000_000
        end = 0
        if topic is Topic.EVENTS:
            end = await self._database.write(lambda db: self._add_events(db, messages, now_ms))
        elif topic is Topic.ERASURES:
            await self._outputs.forget(set(messages.keys))
        else:
            end = await self._outputs.append(messages, now_ms)
        self._appended[topic].set()
        self._appended[topic] = asyncio.Event()
        return end

    @staticmethod
    def _add_events(connection: sqlite3.Connection, messages: Messages, now_ms: int) -> int:
        headers = (msgpack.packb(each) if each else None for each in messages.headers or repeat(()))
        rows = zip(repeat(now_ms), messages.keys, messages.values, headers, strict=False)
        connection.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)
        return _end_of_events(connection)

    async def read(self, topic: Topic, last: int | None = None) -> AsyncGenerator[Sequence[Record]]:
        yield self._outputs.newest(topic, last)

    async def held(self, topic: Topic) -> list[range]:
        return [self._outputs.held(topic)]

    async def follow_from(self, topic: Topic, offsets: Sequence[int]) -> AsyncGenerator[Page]:
        [offset] = offsets
        while True:
            appended, page = self._appended[topic], self._outputs.page(topic, offset)
            if page.offsets.stop > offset:
                offset = page.offsets.stop
                yield page
                await asyncio.sleep(0)
            else:
                await appended.wait()

    async def follow(self, topic: Topic, from_start: bool = False) -> AsyncGenerator[Sequence[Record]]:
        async for page in self.follow_from(topic, [0 if from_start else self._outputs.held(topic).stop]):
            yield page.records

    async def close(self) -> None:
        pass

    @contextmanager
    def lock(self) -> Iterator[None]:
        with self._database.path.with_suffix(".lock").open("w") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise WayfoldError(
                    f"another wayfold is already serving {self._database.path.parent}"
                ) from None
            yield

    async def join(self, assign: Callable[[set[int]], Awaitable[None]]) -> None:
        await assign({0})

    async def fetch(self, partition: int, offset: int, limit: int) -> tuple[Sequence[Record], int]:
        self._position = offset
        query = "SELECT * FROM events WHERE offset > ? ORDER BY offset LIMIT ?"
        for _ in range(round(1 / _POLL_S)):
            if rows := self._database.read(query, offset, limit):
                self._position = rows[-1][0]
                break
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_S):
                    await self._appended[Topic.EVENTS].wait()
        records = [
            Row(row - 1, timestamp, key, value, msgpack.unpackb(headers) if headers else ())
            for row, timestamp, key, value, headers in rows
        ]
        return records, self._position

    async def acknowledge(self, offsets: Mapping[int, int]) -> None:
        await self._outputs.expire(time.time_ns() // 1_000_000)
        if offsets:
            await self.scrub(offsets[0])

    async def scrub(self, offset: int) -> bool:
        """Leave no byte of the events before `offset`, which the store has taken in, or of what they deleted.

        False while a reader holds the old pages: ask again.
        """
        if offset > self._scrubbed_to:
            await self._database.write(
                lambda db: db.execute("DELETE FROM events WHERE offset <= ?", [offset])
            )
            if await self._database.scrub():
                self._scrubbed_to = offset
        return offset <= self._scrubbed_to

    async def leave(self) -> None:
        pass
