"""The SQLite file of a data folder, which holds both the store and the log. Several processes may open it."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.stores.base import STORE_FORMAT, UnavailableError, refuse_newer

FILE_NAME = "wayfold.sqlite"
_LOCK_WAIT_MS = 5000
_SCRUB_WAIT_MS = 20  # writers wait meanwhile
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS shared (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS users (
    partition INTEGER NOT NULL, hash INTEGER NOT NULL, id BLOB NOT NULL, record BLOB NOT NULL,
    UNIQUE (partition, hash, id)
);
CREATE TABLE IF NOT EXISTS due (
    partition INTEGER NOT NULL, id BLOB NOT NULL, due_s INTEGER NOT NULL, PRIMARY KEY (partition, id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS due_by_time ON due (partition, due_s);
CREATE TABLE IF NOT EXISTS events (
    offset INTEGER PRIMARY KEY AUTOINCREMENT, timestamp INTEGER NOT NULL, key BLOB, value BLOB, headers BLOB
);
CREATE TABLE IF NOT EXISTS outputs (
    topic TEXT NOT NULL, offset INTEGER NOT NULL, timestamp INTEGER NOT NULL, key BLOB, value BLOB,
    PRIMARY KEY (topic, offset)
);
COMMIT;
"""


class Database:
    """Reads run at once. Writes wait for the disk, so they run on a thread with its own connection."""

    def __init__(self, folder: Path, create: bool) -> None:
        self.path = folder / FILE_NAME
        if not create and not self.path.is_file():
            raise WayfoldError(f"{folder} holds no store: `wayfold serve --data-dir` makes one")
        with self._reaching():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self._reader, self._writer = self._connect(), self._connect()
            [(store_format,)] = self.read("PRAGMA user_version")
            refuse_newer(store_format)
            if store_format < STORE_FORMAT:  # a new format only adds tables
                self._writer.execute("PRAGMA journal_mode = WAL")
                self._writer.executescript(_SCHEMA)
                if create:  # a command that only looks must not lock the older `serve` out
                    self._writer.execute(f"PRAGMA user_version = {STORE_FORMAT}")
        self._thread = ThreadPoolExecutor(1, "sqlite")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=_LOCK_WAIT_MS / 1000, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            raise UnavailableError(f"cannot use {self.path}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise WayfoldError(f"{self.path} is damaged ({error}): restore a backup") from None

    def read(self, query: str, *parameters: object) -> list[Any]:
        with self._reaching():
            return self._reader.execute(query, parameters).fetchall()

    @contextmanager
    def snapshot(self) -> Iterator[sqlite3.Connection]:
        with self._reaching(), self._reader:
            self._reader.execute("BEGIN")
            yield self._reader

    async def write[Result](self, change: Callable[[sqlite3.Connection], Result]) -> Result:
        """Run one durable transaction."""

        def transact() -> Result:
            with self._reaching(), self._writer:
                self._writer.execute("BEGIN IMMEDIATE")
                return change(self._writer)

        return await asyncio.get_running_loop().run_in_executor(self._thread, transact)

    async def scrub(self) -> bool:
        """Rid the file and its journal of deleted rows. False while a reader, as a backup is, needs them."""

        def checkpoint() -> bool:
            with self._reaching():
                self._writer.execute(f"PRAGMA busy_timeout = {_SCRUB_WAIT_MS}")
                try:
                    return not self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
                finally:
                    self._writer.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")

        return await asyncio.get_running_loop().run_in_executor(self._thread, checkpoint)

    def close(self) -> None:
        self._thread.shutdown()
        self._reader.close()
        self._writer.close()
