import asyncio

import polars as pl
import pytest

from tests.core.places.listing import place
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.catalogue import versions as module
from wayfold.stream_app.catalogue.changes import forget_owners, load_places, page_of, remove_places
from wayfold.stream_app.catalogue.reading import read_places
from wayfold.stream_app.catalogue.versions import Versions
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import UnavailableError


@pytest.fixture
async def store(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_PIECE_BYTES", 100)
    async with open_store(Connection(data_dir=str(tmp_path)), create=True) as opened:
        yield opened


async def load(store, *places):
    rows, _ = read_places(pl.DataFrame(list(places)), FileOptions())
    return await load_places(Versions(store), rows, False, [], 0)


async def ids_in(store, user_id=None):
    return sorted(
        each.place_id for each in page_of(await Versions(store).current(), user_id, None, 0, 99).places
    )


def stored_bytes(store):
    return b"".join(value for [value] in store.database.read("SELECT value FROM shared ORDER BY name"))


async def test_loads_at_the_same_time_all_take_effect(store):
    await asyncio.gather(*(load(store, place(f"p{n}", 100 * n)) for n in range(5)))
    assert await ids_in(store) == [f"p{n}" for n in range(5)]
    assert [change.number for change in (await Versions(store).index()).pending] == [1, 2, 3, 4, 5]


async def test_a_load_that_fails_halfway_changes_nothing(store, monkeypatch):
    first, swap, calls = await load(store, place("shop", 0)), store.swap, iter(range(3))

    async def failing(*arguments):
        if next(calls, None) is None:
            raise UnavailableError("gone")
        return await swap(*arguments)

    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(store, "swap", failing)
        await load(store, *(place(f"p{n}", 100 * n) for n in range(20)))
    assert ((await Versions(store).current()).version, await ids_in(store)) == (first.version, ["shop"])


async def test_an_old_version_stays_while_a_partition_uses_it(store):
    first = await load(store, place("oldshop", 0))
    assert (await load(store, place("oldshop", 0))).version == first.version
    await remove_places(versions := Versions(store), ["oldshop"], None, 0)
    await versions.finish(2, [first.version])
    assert len((await Versions(store).usable(first.version)).catalogue.shared.places) == 1
    await versions.finish(2, [])
    assert await Versions(store).usable(first.version) is None
    assert b"oldshop" not in stored_bytes(store)


async def test_one_users_change_leaves_the_shared_part_alone_and_goes_with_them(store):
    shared = await load(store, place("shop", 0))
    both = await load(store, place("den", 500, user_id="ann"), place("den", 900, user_id="bob"))
    assert both.version.startswith(f"{shared.version}.")
    assert sorted((await Versions(store).index()).pending[-1].user_ids) == ["ann", "bob"]
    await forget_owners(Versions(store), ["ann"])
    assert (await ids_in(store, "ann"), await ids_in(store, "bob")) == ([], ["den"])


async def test_a_damaged_catalogue_is_never_taken_for_none(store):
    await load(store, place("clinic", 0, private=True))
    [(name, value), *_] = store.database.read("SELECT * FROM shared WHERE name LIKE 'places:%'")
    await store.swap(name, value, value[::-1])
    with pytest.raises(WayfoldError, match="catalogue of places is damaged"):
        await Versions(store).current()


async def test_a_node_puts_back_a_catalogue_that_the_store_has_lost(store):
    await load(store, place("clinic", 0))
    node = Versions(store)
    held = await node.current()
    await store.database.write(lambda connection: connection.execute("DELETE FROM shared"))
    assert await ids_in(store) == []
    assert await node.current() is held
    assert await ids_in(store) == ["clinic"] and (await node.index()).pending
    await remove_places(Versions(store), None, None, 0)
    assert (await node.current()).version != held.version
