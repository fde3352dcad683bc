"""The store in SQLite."""

import sqlite3
from collections.abc import AsyncIterator, Mapping, Sequence
from zlib import crc32

import msgpack

from wayfold.stream_app.stores.base import DUE
from wayfold.stream_app.stores.database import Database

_PAGE_USERS = 500
_THE_USER = "partition = ? AND hash = ? AND id = ?"


def _get(connection: sqlite3.Connection, name: str) -> bytes:
    row = connection.execute("SELECT value FROM shared WHERE name = ?", [name]).fetchone()
    return row[0] if row else b""


def _compare_and_set(connection: sqlite3.Connection, name: str, expected: bytes, value: bytes) -> bool:
    if _get(connection, name) != expected:
        return False
    connection.execute("REPLACE INTO shared VALUES (?, ?)", [name, value])
    return True


def _select(
    connection: sqlite3.Connection, column: str, partition: int, user_ids: Sequence[str]
) -> list[bytes | None]:
    query = f"SELECT {column} FROM users WHERE {_THE_USER}"
    rows = (
        connection.execute(query, (partition, crc32(key), key)).fetchone()
        for key in map(str.encode, user_ids)
    )
    return [row and row[0] for row in rows]


def _set_due(connection: sqlite3.Connection, partition: int, user_id: bytes, due_s: int) -> None:
    if due_s:
        connection.execute("REPLACE INTO due VALUES (?, ?, ?)", (partition, user_id, due_s))
    else:
        connection.execute("DELETE FROM due WHERE partition = ? AND id = ?", (partition, user_id))


def _apply(connection: sqlite3.Connection, partition: int, user_id: bytes, *items: bytes) -> None:
    user = partition, crc32(user_id), user_id
    if not items:
        connection.execute(f"DELETE FROM users WHERE {_THE_USER}", user)
        _set_due(connection, partition, user_id, 0)
    elif items[0] == DUE:
        _set_due(connection, partition, user_id, int(items[1]))
    elif len(items) == 1:
        connection.execute("REPLACE INTO users VALUES (?, ?, ?, ?)", (*user, *items))
    elif row := connection.execute(f"SELECT rowid FROM users WHERE {_THE_USER}", user).fetchone():
        with connection.blobopen("users", "record", row[0]) as record:
            for start, data in zip(map(int, items[::2]), items[1::2], strict=True):
                if start + len(data) <= len(record):  # else it was cut short, which its checksum will show
                    record.seek(start)
                    record.write(data)


class SqliteStore:
    def __init__(self, database: Database) -> None:
        self.database = database

    async def check(self) -> None:
        self.database.read("SELECT 1 FROM shared LIMIT 1")

    async def load(self, partition: int, user_ids: Sequence[str]) -> tuple[bytes, list[bytes | None]]:
        with self.database.snapshot() as connection:
            return _get(connection, f"head:{partition}"), _select(connection, "record", partition, user_ids)

    async def commit(self, partition: int, expected: bytes, head: bytes, changes: bytes) -> bool:
        users = msgpack.unpackb(changes, raw=True)

        def write(connection: sqlite3.Connection) -> bool:
            if not _compare_and_set(connection, f"head:{partition}", expected, head):
                return False
            for change in users:
                _apply(connection, partition, *change)
            return True

        return await self.database.write(write)

    async def user_ids(self, partition: int) -> AsyncIterator[list[str]]:
        query = "SELECT hash, id FROM users WHERE partition = ? AND (hash, id) > (?, ?) ORDER BY 1, 2 LIMIT ?"
        rows = [(-1, b"")]
        while rows := self.database.read(query, partition, *rows[-1], _PAGE_USERS):
            yield [user_id.decode() for _, user_id in rows]

    async def slices(self, partition: int, user_ids: Sequence[str], start: int, length: int) -> list[bytes]:
        with self.database.snapshot() as connection:
            found = _select(connection, f"substr(record, {start + 1:d}, {length:d})", partition, user_ids)
        return [data or b"" for data in found]

    async def due(self, partition: int, now_s: int, limit: int) -> list[str]:
        query = "SELECT id FROM due WHERE partition = ? AND due_s <= ? ORDER BY due_s LIMIT ?"
        return [user_id.decode() for (user_id,) in self.database.read(query, partition, now_s, limit)]

    async def bring_forward(self, partition: int, due_s: Mapping[str, int]) -> None:
        query = (
            f"INSERT INTO due SELECT partition, id, ? FROM users WHERE {_THE_USER}"
            " ON CONFLICT DO UPDATE SET due_s = min(due_s, excluded.due_s)"
        )
        rows = [(time_s, partition, crc32(user.encode()), user.encode()) for user, time_s in due_s.items()]
        await self.database.write(lambda connection: connection.executemany(query, rows))

    async def count_users(self, partition: int) -> int:
        return int(self.database.read("SELECT count(*) FROM users WHERE partition = ?", partition)[0][0])

    async def get(self, name: str) -> bytes:
        with self.database.snapshot() as connection:
            return _get(connection, name)

    async def swap(self, name: str, expected: bytes, value: bytes, also: Mapping[str, bytes] = {}) -> bool:
        def write(connection: sqlite3.Connection) -> bool:
            if not _compare_and_set(connection, name, expected, value):
                return False
            connection.executemany("REPLACE INTO shared VALUES (?, ?)", also.items())
            connection.execute("DELETE FROM shared WHERE length(value) = 0")
            return True

        return await self.database.write(write)

    async def close(self) -> None:
        self.database.close()
