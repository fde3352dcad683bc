"""The log of one machine: one partition, in the store's SQLite file."""

import asyncio
import fcntl
import sqlite3
import time
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice, repeat
from typing import NamedTuple

import msgpack

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Headers, Messages, Record
from wayfold.stream_app.log.erasures import digest
from wayfold.stream_app.stores.database import Database
from wayfold.stream_app.stores.layout import Layout

KEPT_OUTPUTS = 10_000  # of each topic; predictions only in memory
_POLL_S = 0.2  # for records that another process appends


class _Record(NamedTuple):
    topic: str
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


def _end_of_events(connection: sqlite3.Connection) -> int:
    """Offsets count from 0, and SQLite's row numbers from 1."""
    row = connection.execute("SELECT seq FROM sqlite_sequence WHERE name = 'events'").fetchone()
    return row[0] if row else 0


class EmbeddedLog:
    """Both the `Log` and the `Feed`. An event is deleted once the store has taken it in."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._recent: dict[Topic, deque[_Record]] = {topic: deque(maxlen=KEPT_OUTPUTS) for topic in Topic}
        self._ends = dict.fromkeys(Topic, 0)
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
        if topic is Topic.EVENTS:
            self._ends[topic] = await self._database.write(lambda db: self._add_events(db, messages, now_ms))
        elif topic is Topic.ERASURES:
            await self._forget(set(messages.keys))
        else:
            if topic is not Topic.PREDICTIONS:
                await self._database.write(lambda db: self._add_outputs(db, messages, now_ms))
            numbered = enumerate(zip(messages.keys, messages.values, strict=True), self._ends[topic])
            self._recent[topic].extend(_Record(topic, offset, now_ms, *pair) for offset, pair in numbered)
            self._ends[topic] += len(messages.keys)
        self._appended[topic].set()
        self._appended[topic] = asyncio.Event()
        return self._ends[topic]

    @staticmethod
    def _add_events(connection: sqlite3.Connection, messages: Messages, now_ms: int) -> int:
        headers = (msgpack.packb(each) if each else None for each in messages.headers or repeat(()))
        rows = zip(repeat(now_ms), messages.keys, messages.values, headers, strict=False)
        connection.executemany("INSERT INTO events VALUES (NULL, ?, ?, ?, ?)", rows)
        return _end_of_events(connection)

    @staticmethod
    def _add_outputs(connection: sqlite3.Connection, messages: Messages, now_ms: int) -> None:
        topic = messages.topic.value
        [last] = connection.execute("SELECT max(offset) FROM outputs WHERE topic = ?", [topic]).fetchone()
        numbered = enumerate(zip(messages.keys, messages.values, strict=True), (last or 0) + 1)
        rows = [(topic, offset, now_ms, *pair) for offset, pair in numbered]
        connection.executemany("INSERT INTO outputs VALUES (?, ?, ?, ?, ?)", rows)
        connection.execute(
            "DELETE FROM outputs WHERE topic = ? AND offset <= ?", [topic, rows[-1][1] - KEPT_OUTPUTS]
        )

    async def _forget(self, digests: set[bytes | None]) -> None:
        """Nothing here is ever replayed, so an erasure need not be kept: the user's outputs go instead."""
        held = {record.key for recent in self._recent.values() for record in recent}
        held.update(key for [key] in self._database.read("SELECT DISTINCT key FROM outputs"))
        keys = {key for key in held if key and digest(key) in digests}
        for topic, recent in self._recent.items():
            self._recent[topic] = deque((record for record in recent if record.key not in keys), KEPT_OUTPUTS)
        await self._database.write(lambda db: db.executemany("DELETE FROM outputs WHERE key = ?", zip(keys)))

    async def read(self, topic: Topic, last: int | None = None) -> AsyncGenerator[Sequence[Record]]:
        if topic is Topic.PREDICTIONS:
            newest = list(islice(reversed(self._recent[topic]), last))
        else:
            query = "SELECT * FROM outputs WHERE topic = ? ORDER BY offset DESC LIMIT ?"
            newest = [
                _Record(*row) for row in self._database.read(query, topic.value, -1 if last is None else last)
            ]
        yield newest[::-1]

    async def follow(self, topic: Topic, from_start: bool = False) -> AsyncGenerator[Sequence[Record]]:
        position = 0 if from_start else self._ends[topic]
        while True:
            if position == self._ends[topic]:
                await self._appended[topic].wait()
            newest = islice(reversed(self._recent[topic]), self._ends[topic] - position)
            records = [record for record in newest if record.offset >= position]
            position = self._ends[topic]
            yield records[::-1]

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
            _Record(Topic.EVENTS, row - 1, timestamp, key, value, msgpack.unpackb(headers) if headers else ())
            for row, timestamp, key, value, headers in rows
        ]
        return records, self._position

    async def acknowledge(self, offsets: Mapping[int, int]) -> None:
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
