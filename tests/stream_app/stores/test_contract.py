"""What every store must do: Redis, a Redis Cluster of three nodes, and SQLite."""

import asyncio
from contextlib import AsyncExitStack

import msgpack
import pytest

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.settings import Connection, RedisSettings, Servers
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import STORE_FORMAT
from wayfold.stream_app.stores.heads import FencedError, Head, Lease, read_head
from wayfold.stream_app.stores.layout import Layout, read_layout, require_layout


@pytest.fixture
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(params=["redis", "cluster", "sqlite"])
def store(request, run, tmp_path, prefix):
    if request.param == "sqlite":
        connection = Connection(data_dir=str(tmp_path))
    else:
        is_cluster = request.param == "cluster"
        server = (
            request.getfixturevalue("redis_nodes")[0]
            if is_cluster
            else request.getfixturevalue("redis_server")
        )
        connection = Connection(servers=Servers(prefix, store=RedisSettings(server.url)))
    stack = AsyncExitStack()
    yield run(stack.enter_async_context(open_store(connection, create=True)))
    run(stack.aclose())


def changes(*users):
    return msgpack.packb(users, use_bin_type=False)


async def user_ids(store, partition):
    return sorted([user async for page in store.user_ids(partition) for user in page])


def test_the_index_gives_those_who_are_due_and_forgets_the_deleted(store, run):
    lease = run(Lease.claim(store, 1, "me"))
    times = {"a": "30", "b": "10", "c": "20", "due": "31"}
    run(
        lease.commit(
            changes(*([user, b"x"] for user in times), *([user, "due", at] for user, at in times.items()))
        )
    )
    assert [run(store.due(1, 30, limit)) for limit in (9, 1)] == [["b", "c", "a"], ["b"]]
    run(lease.commit(changes(["b"], ["c", "due", "0"])))
    run(store.bring_forward(1, {"a": 99, "b": 1, "c": 40, "due": 5}))
    assert (run(store.due(1, 50, 9)), run(store.due(0, 50, 9))) == (["due", "a", "c"], [])


def test_replaces_patches_and_deletes(store, run):
    run(store.check())
    lease = run(Lease.claim(store, 1, "me"))
    run(lease.commit(changes(["a", b"\0\xff234567"], ["b", b"other"]), offset=2))
    run(lease.commit(changes(["a", "1", b"\xfe", "6", b"xy"], ["b"], ["never stored"]), offset=5))
    assert run(lease.load(["b", "a"])) == [None, b"\0\xfe2345xy"]
    assert run(store.slices(1, ["a", "b"], 2, 3)) == [b"234", b""]
    assert (run(user_ids(store, 1)), run(store.count_users(1)), run(read_head(store, 1)).offset) == (
        ["a"],
        1,
        5,
    )
    assert run(store.load(0, ["a"])) == (b"", [None])


def test_ids_stay_text(store, run):
    ids = [
        "007",
        "7",
        "{0}",
        "}{",
        "head",
        "*",
        "a\0b",
        "a\0c",
        "'; --",
        "\r\nDEL x",
        "é",
        "e\u0301",
        "語" * 256,
    ]
    lease = run(Lease.claim(store, 0, "me"))
    run(lease.commit(changes(*([user, user.encode() + b"!"] for user in ids)), offset=1))
    assert run(lease.load(ids)) == [user.encode() + b"!" for user in ids]
    assert run(user_ids(store, 0)) == sorted(ids)


def test_a_large_batch_and_many_pages(store, run):
    ids = sorted(map(str, range(20_000)))
    lease = run(Lease.claim(store, 2, "me"))
    run(lease.commit(changes(*([user, b"r"] for user in ids)), offset=1))
    assert run(user_ids(store, 2)) == ids


def test_an_old_owner_can_neither_read_nor_write(store, run):
    old = run(Lease.claim(store, 0, "old"))
    run(old.commit(changes(["a", b"first"]), offset=1))
    new = run(Lease.claim(store, 0, "new"))
    for call in (old.commit(changes(["a", b"stale"], ["b", b"stale"]), offset=2), old.load(["a"])):
        with pytest.raises(FencedError):
            run(call)
    assert (run(new.load(["a", "b"])), run(read_head(store, 0)).offset) == ([b"first", None], 1)


def test_the_right_token_at_the_wrong_offset_is_refused(store, run):
    lease = run(Lease.claim(store, 0, "me"))
    behind = Lease(store, 0, lease.head.to_bytes())
    run(lease.commit(offset=10))
    with pytest.raises(FencedError):
        run(behind.commit(changes(["a", b"x"]), offset=5))


def test_swap_is_all_or_nothing(store, run):
    assert run(store.swap("name", b"", b"1", {"x": b"x1", "y": b"y1"}))
    assert not run(store.swap("name", b"", b"2", {"x": b"x2"}))
    assert run(store.swap("name", b"1", b"3", {"y": b""}))
    assert [run(store.get(name)) for name in ("name", "x", "y")] == [b"3", b"x1", b""]


def test_a_newer_format_is_refused(store, run):
    run(store.commit(0, b"", Head(format=STORE_FORMAT + 1).to_bytes(), changes()))
    run(store.swap("layout", b"", msgpack.packb({"format": STORE_FORMAT + 1, "all": "different"})))
    for call in (Lease.claim(store, 0, "me"), read_layout(store)):
        with pytest.raises(WayfoldError, match="upgrade"):
            run(call)


def test_a_store_is_bound_to_its_log(store, run):
    for _ in range(2):
        run(require_layout(store, Layout(log_id="one", partitions=3)))
    with pytest.raises(WayfoldError, match="made anew"):
        run(require_layout(store, Layout(log_id="two", partitions=3)))
    with pytest.raises(WayfoldError, match="repartition 4"):
        run(require_layout(store, Layout(log_id="one", partitions=4)))


def test_a_cancelled_call_never_goes_on(store, run):
    """A swallowed cancellation would leave a revoked partition with a second owner in the same process."""

    async def keep_writing():
        while True:
            await Lease.claim(store, 0, "me")

    async def cancel_at_every_moment():
        for rounds in range(60):
            task = asyncio.create_task(keep_writing())
            for _ in range(rounds):
                await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task], timeout=20)
            assert task.done()
            assert task.cancelled() or isinstance(task.exception(), FencedError)

    run(cancel_at_every_moment())
