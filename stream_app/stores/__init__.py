"""Where state lives: Redis for workers, SQLite for one machine, behind one interface."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores.base import Store
lazy from wayfold.stream_app.stores.database import Database
lazy from wayfold.stream_app.stores.redis import RedisStore
lazy from wayfold.stream_app.stores.sqlite import SqliteStore


@asynccontextmanager
async def open_store(connection: Connection, create: bool = False) -> AsyncIterator[Store]:
    """Without `create`, a data folder must hold a store already."""
    store: Store
    if connection.data_dir:
        store = SqliteStore(Database(Path(connection.data_dir), create))
    else:
        store = await RedisStore.connect(connection.servers.store, connection.servers.prefix)
    try:
        yield store
    finally:
        await store.close()
