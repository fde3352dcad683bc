"""Redis as companies run it: with Sentinels, as a cluster, behind a name that moves, managed, and Valkey."""

import asyncio
from contextlib import asynccontextmanager, suppress

import pytest

from deploy.replicated import redis_with_sentinels
from deploy.services import HOST, Redis, free_port
from tests.live import check_ins, feed, running, stored_users, until
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.settings import Connection, RedisSettings, Servers
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import UnavailableError


def opened(url, prefix="wayfold", **settings):
    return open_store(Connection(servers=Servers(prefix, store=RedisSettings(url, **settings))))


async def test_writes_follow_the_primary_that_sentinels_name(tmp_path):
    with redis_with_sentinels(tmp_path, 1, 500, password="word") as ((first, second), [sentinel]):
        url = f"redis://{HOST}:{free_port()},{sentinel.address}/2"
        async with opened(url, redis_password="word") as store:
            await store.check()
            assert await store.swap("name", b"", b"before")
            with first.client("word") as client:
                client.set("barrier", 1)
                client.wait(1, 10_000)
            first.kill()

            async def has_written():
                with suppress(UnavailableError):
                    return await store.swap("name", b"before", b"after")

            await until(has_written)
        with second.client("word") as client:
            client.select(2)
            assert client.get("wayfold:{shared}:name") == b"after"
        with pytest.raises(WayfoldError, match="watch main: name one"):
            async with opened(url, redis_password="word", redis_sentinel_primary="other"):
                pass


async def test_a_cluster_opens_through_any_seed_that_lives(redis_nodes, redis_server, prefix):
    dead = f"redis://{HOST}:{free_port()}"
    async with opened(f"{dead}, {redis_nodes[1].url}", prefix) as store:
        await store.check()
        assert [await store.count_users(partition) for partition in range(8)] == [0] * 8
    with pytest.raises(WayfoldError, match="neither Sentinels nor a Redis Cluster"):
        async with opened(f"{dead},{redis_server.url}"):
            pass


@asynccontextmanager
async def moving_name(ports):
    """New connections go to the last of `ports`, and old ones stay where they are, as with DNS."""

    async def copy(reader, writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
        writer.close()

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(HOST, ports[-1])
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    async with await asyncio.start_server(relay, HOST) as server:
        yield f"redis://{HOST}:{server.sockets[0].getsockname()[1]}"


async def test_writes_leave_a_primary_that_was_demoted(own_redis, redis_server, prefix):
    ports = [own_redis.port]
    async with moving_name(ports) as url, opened(url, prefix) as store:
        await asyncio.gather(*(store.swap(f"old-{number}", b"", b"1") for number in range(4)))
        with own_redis.client() as client:
            client.replicaof(HOST, free_port())
        ports.append(redis_server.port)
        assert all(await asyncio.gather(*(store.swap(f"new-{number}", b"", b"1") for number in range(4))))
    with redis_server.client() as client:
        assert len(client.keys(f"{prefix}:*:new-*")) == 4


@pytest.mark.parametrize("program", ["redis-server", "valkey-server"])
async def test_a_worker_needs_no_dangerous_command(program, servers, tmp_path, caplog):
    with Redis(tmp_path, name=program) as server:
        with server.client() as client:
            client.execute_command(f"ACL SETUSER ann on >a,b ~{servers.prefix}:* +@all -@dangerous")
        store = RedisSettings(f"redis://ann:a,b@{server.address}")
        async with running(Connection(servers=servers._replace(store=store))) as node:
            await feed(node.client, check_ins("ann", 3))
            assert list(await stored_users(node.client)) == ["ann"]
    assert caplog.text.count("does not tell its maxmemory-policy") == 1


async def test_a_report_without_the_eviction_policy_is_no_error(redis_server, monkeypatch, caplog):
    async def info(*_):
        return {"used_memory": 1}

    monkeypatch.setattr("redis.asyncio.Redis.info", info)
    async with opened(redis_server.url) as store:
        await store.check()
    assert "noeviction" in caplog.text
