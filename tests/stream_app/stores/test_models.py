import asyncio
from dataclasses import replace

import pytest

from wayfold.core.model import PRIOR
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.models import KEPT_MODELS, Models

MODELS = [replace(PRIOR, visits=visits) for visits in range(1, KEPT_MODELS + 3)]


@pytest.fixture
async def store(connection):
    async with open_store(connection, create=True) as store:
        yield store


async def publish(store, *models):
    for model in models:
        assert await Models(store).publish(model, "summary", await Models(store).listing())


async def current(store):
    return (await Models(store).current()).version


async def test_of_two_jobs_at_once_one_wins(store):
    seen = await Models(store).listing()
    won = await asyncio.gather(*(Models(store).publish(model, "", seen) for model in MODELS[:2]))
    assert sorted(won) == [False, True]
    assert await current(store) == MODELS[won.index(True)].version
    assert await store.get(f"model:{MODELS[won.index(False)].version}") == b""


async def test_a_job_does_not_undo_a_rollback_made_while_it_trained(store):
    await publish(store, *MODELS[:2])
    seen = await Models(store).listing()
    await Models(store).roll_back()
    assert not await Models(store).publish(MODELS[2], "", seen)
    assert await current(store) == MODELS[0].version


async def test_rolls_back_to_the_prior_and_forward_by_name(store):
    await publish(store, *MODELS[:2])
    assert [await Models(store).roll_back() for _ in range(2)] == [MODELS[0].version, PRIOR.version]
    for version, refusal in (None, "no earlier"), ("typo", "no model 'typo'"):
        with pytest.raises(WayfoldError, match=refusal):
            await Models(store).roll_back(version)
    await Models(store).roll_back(MODELS[1].version)
    assert await current(store) == MODELS[1].version


async def test_only_the_newest_are_kept(store):
    await publish(store, *MODELS)
    assert [bool(await store.get(f"model:{model.version}")) for model in MODELS] == [False] * 2 + [
        True
    ] * KEPT_MODELS


async def test_a_damaged_model_gives_way_to_the_one_before(store, caplog):
    await publish(store, *MODELS[:2])
    name = f"model:{MODELS[1].version}"
    await store.swap(name, data := await store.get(name), data[:-40])
    assert await current(store) == MODELS[0].version
    assert "damaged" in caplog.text
    with pytest.raises(WayfoldError, match="damaged"):
        await Models(store).roll_back(MODELS[1].version)
