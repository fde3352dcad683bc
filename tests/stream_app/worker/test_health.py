"""Ready means that a write works."""

import sqlite3
from contextlib import closing

import pytest

from deploy.services import HOST, free_port
from tests.live import check_ins, feed, running, until
from wayfold.stream_app.settings import Connection, NodeSettings, RedisSettings
from wayfold.stream_app.stores import database
from wayfold.stream_app.stores.base import UnavailableError

IMPATIENT = NodeSettings(stall_timeout_s=0.5)


async def fails_with(node, cause):
    await until(lambda: cause in (node.unready() or "") and node.unhealthy())


async def recovers(node):
    await until(lambda: not node.unready() and not node.unhealthy())
    await feed(node.client, check_ins("ann", 1))


async def test_a_locked_file(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_WAIT_MS", 50)
    async with running(Connection(str(tmp_path)), IMPATIENT) as node:
        with closing(sqlite3.connect(tmp_path / database.FILE_NAME, timeout=60)) as other:
            other.execute("BEGIN IMMEDIATE")
            await fails_with(node, "locked")
        await recovers(node)


async def test_a_disk_with_room_for_small_writes_only(tmp_path):
    async def limit(pages):
        await node.client.store.database.write(lambda db: db.execute(f"PRAGMA max_page_count = {pages}"))

    async with running(Connection(str(tmp_path)), IMPATIENT) as node:
        [[pages]] = node.client.store.database.read("PRAGMA page_count")
        await limit(pages + 3)
        await node.client.submit([event for user in range(40) for event in check_ins(f"user-{user}", 1)])
        await fails_with(node, "full")
        with pytest.raises(UnavailableError, match="full"):
            await node.client.submit(check_ins("ann", 2000))
        await limit(1_000_000)
        await recovers(node)


async def test_a_read_only_replica(servers, own_redis):
    connection = Connection(servers=servers._replace(store=RedisSettings(own_redis.url)))
    async with running(connection, IMPATIENT) as node:
        with own_redis.client() as client:
            client.replicaof(HOST, free_port())
            await fails_with(node, "read only")
            client.replicaof("NO", "ONE")
        await recovers(node)
