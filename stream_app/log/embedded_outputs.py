"""The output topics of one machine, in the store's SQLite file, so that a subscriber can resume."""

import sqlite3
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgpack

from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Headers, Messages, Page
from wayfold.stream_app.log.erasures import DIGEST_BYTES, digest
from wayfold.stream_app.stores.database import Database

KEPT_RECORDS = 100_000  # of each topic
# The first two say where someone was. No record outlasts an idle user, who by default is kept for a year.
KEPT_DAYS = {Topic.PREDICTIONS: 7, Topic.PRESENCE: 7, Topic.ALERTS: 365, Topic.REJECTED: 365}
_PAGE_RECORDS = 1000
_SELECT_ROWS = "SELECT offset, timestamp, key, value FROM outputs"
_FIRST_SINCE = "SELECT offset, timestamp FROM outputs WHERE topic = ? AND timestamp >= ? ORDER BY 1 LIMIT 1"


class Row(NamedTuple):
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


def _held(connection: sqlite3.Connection, topic: Topic) -> range:
    """Stored apart from the rows, so that no offset is used again once an erasure has deleted its row."""
    if row := connection.execute("SELECT value FROM shared WHERE name = ?", [f"held:{topic}"]).fetchone():
        return range(*msgpack.unpackb(row[0]))
    query = "SELECT min(offset), max(offset) FROM outputs WHERE topic = ?"
    first, last = connection.execute(query, [topic.value]).fetchone()
    return range(0) if first is None else range(first, last + 1)


def _hold(connection: sqlite3.Connection, topic: Topic, start: int, stop: int) -> None:
    connection.execute("DELETE FROM outputs WHERE topic = ? AND offset < ?", [topic.value, start])
    connection.execute("REPLACE INTO shared VALUES (?, ?)", [f"held:{topic}", msgpack.packb([start, stop])])


def _trim(topic: Topic, oldest_ms: int, connection: sqlite3.Connection) -> None:
    stop = _held(connection, topic).stop
    kept = connection.execute(_FIRST_SINCE, [topic.value, oldest_ms]).fetchone()
    _hold(connection, topic, kept[0] if kept else stop, stop)


class EmbeddedOutputs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def held(self, topic: Topic) -> range:
        with self._database.snapshot() as connection:
            return _held(connection, topic)

    def newest(self, topic: Topic, last: int | None) -> Sequence[Row]:
        query = f"{_SELECT_ROWS} WHERE topic = ? ORDER BY offset DESC LIMIT ?"
        rows = self._database.read(query, topic.value, -1 if last is None else last)
        return [Row(*row) for row in reversed(rows)]

    def page(self, topic: Topic, offset: int) -> Page:
        query = f"{_SELECT_ROWS} WHERE topic = ? AND offset >= ? ORDER BY offset LIMIT ?"
        with self._database.snapshot() as connection:
            held = _held(connection, topic)
            rows = [Row(*row) for row in connection.execute(query, [topic.value, offset, _PAGE_RECORDS])]
        stop = rows[-1].offset + 1 if len(rows) == _PAGE_RECORDS else held.stop
        return Page(0, range(max(offset, held.start), stop), rows)

    async def append(self, messages: Messages, now_ms: int) -> int:
        topic = messages.topic

        def add(connection: sqlite3.Connection) -> int:
            held = _held(connection, topic)
            numbered = enumerate(zip(messages.keys, messages.values, strict=True), held.stop)
            rows = [(topic.value, offset, now_ms, *pair) for offset, pair in numbered]
            connection.executemany("INSERT INTO outputs VALUES (?, ?, ?, ?, ?)", rows)
            stop = held.stop + len(rows)
            _hold(connection, topic, max(held.start, stop - KEPT_RECORDS), stop)
            return stop

        return await self._database.write(add)

    async def expire(self, now_ms: int) -> None:
        for topic, days in KEPT_DAYS.items():
            oldest_ms = now_ms - days * 86_400_000
            if any(
                timestamp < oldest_ms for _, timestamp in self._database.read(_FIRST_SINCE, topic.value, 0)
            ):
                await self._database.write(partial(_trim, topic, oldest_ms))

    async def forget(self, digests: set[bytes | None]) -> None:
        """Nothing here is ever replayed, so an erasure need not be kept: the user's outputs go instead."""

        digests = {key and key[:DIGEST_BYTES] for key in digests}

        def delete(connection: sqlite3.Connection) -> None:
            keys = connection.execute("SELECT DISTINCT key FROM outputs").fetchall()
            if erased := {key for [key] in keys if key and digest(key) in digests}:
                rows = connection.execute("SELECT rowid, key FROM outputs")
                doomed = [(row,) for row, key in rows if key in erased]
                connection.executemany("DELETE FROM outputs WHERE rowid = ?", doomed)

        await self._database.write(delete)
