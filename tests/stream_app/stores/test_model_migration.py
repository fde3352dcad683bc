import lzma
from io import BytesIO
from pathlib import Path

import msgspec
import numpy as np
import pytest

from wayfold.core.model import Model
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.database import FILE_NAME
from wayfold.stream_app.stores.models import Models

FIXTURE = Path(__file__).with_name("fixtures") / "format-1.sqlite.xz"


@pytest.fixture
async def store(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(lzma.decompress(FIXTURE.read_bytes()))
    async with open_store(Connection(str(tmp_path))) as store:
        yield store


async def test_a_model_of_format_1_keeps_its_version_and_intents_but_no_unchecked_place(store):
    version = msgspec.msgpack.decode(await store.get("models"))["current"]
    old = await store.get(name := f"model:{version}")
    arrays = dict(np.load(BytesIO(old)))
    assert len(arrays["places"]) and len(Model.from_bytes(old).population.places) == 0
    assert Model.from_bytes(old).version == version

    buffer = BytesIO()
    np.savez(buffer, **arrays | {"text": np.append(arrays["text"], np.frombuffer(b"elm-street", np.uint8))})
    await store.swap(name, old, buffer.getvalue())
    model = await Models(store).current()
    assert b"elm-street" not in await store.get(name)
    assert model.intents.generation == Model.from_bytes(old).intents.generation != 0
    assert len(model.population.places) and (model.population.user_counts >= 5).all()
    assert set(model.intents.classifier.place_slots["key"]) <= {0, *model.population.places["key"]}


async def test_the_migration_happens_once_and_the_version_stays(store):
    version = msgspec.msgpack.decode(await store.get("models"))["current"]
    assert (await Models(store).current()).version == version
    migrated = await store.get("models")
    assert (await Models(store).current()).version == version
    assert await store.get("models") == migrated
