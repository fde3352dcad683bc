import random
from dataclasses import replace
from io import BytesIO

import numba
import numpy as np
import pytest

from tests.core.feeding import check_in, engine_after, predictions, process
from wayfold.core.engine.engine import Engine
from wayfold.core.model import PRIOR, Model
from wayfold.core.prediction.ranker import Rankers
from wayfold.core.training import refresh as refreshing
from wayfold.core.training.refresh import refresh
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules


def records_of(engine, without=()):
    return [engine.users.record(user_id) for user_id in engine.users.user_ids() if user_id not in without]


@pytest.fixture(scope="module")
def town():
    """Five people share a market, four a clinic, and each has a home."""
    events = []
    for day in range(12):
        for user in range(5):
            here = {"lat": 33.4 + user / 1e4, "lon": -112.0}
            events.append(check_in(f"u{user}", 24 * day + 9, "market", category="Market", **here))
            if user < 4:
                events.append(check_in(f"u{user}", 24 * day + 12, "clinic", category="Oncology", **here))
            events.append(check_in(f"u{user}", 24 * day + 20, f"home-of-u{user}", category="Home", **here))
    return engine_after(events)


def test_only_what_five_users_share_enters_a_model(town):
    model = refresh(records_of(town), PRIOR, RefreshOptions()).model
    stored = model.to_bytes()
    assert b"market" in stored
    assert not any(text in stored for text in (b"clinic", b"Oncology", b"home-of"))
    (made,) = predictions(
        process(Engine(Rules(), model), [check_in("new", 1, "station", lat=33.4, lon=-112.0)])
    )
    assert {(place.place_id, place.lat) for place in made.next} == {("station", 33.4), ("market", 33.4002)}


def test_a_refresh_is_deterministic_and_skips_damaged_records(town):
    records = records_of(town)
    versions = {
        refresh(each, PRIOR, RefreshOptions()).model.version for each in (records, [records[0][8:], *records])
    }
    assert len(versions) == 1


def test_worse_rankers_are_dropped_but_hold_back_no_intents_or_places(town, monkeypatch):
    current = refresh(records_of(town), PRIOR, RefreshOptions()).model
    monkeypatch.setattr(refreshing, "train", lambda start, examples: -start)
    newcomers = engine_after(
        [
            check_in(f"n{user}", 24 * day + 15, "rialto", category="Theatre")
            for day in range(20)
            for user in range(9)
        ]
    )
    grown = refresh(records_of(town) + records_of(newcomers), current, RefreshOptions()).model
    assert "Theatre" in grown.intents.kind_names and b"rialto" in grown.population.text.tobytes()
    assert np.array_equal(grown.rankers, PRIOR.rankers)
    cleaned = refresh(records_of(town, without={"u4"}), current, RefreshOptions()).model
    assert b"market" not in cleaned.to_bytes()
    assert np.array_equal(cleaned.rankers, PRIOR.rankers)


def test_a_category_leaves_with_its_fifth_user_even_if_no_place_does(monkeypatch):
    events = [
        check_in(f"u{user}", hour, f"{category.lower()}-{user}", category=category)
        for user in range(5)
        for hour, category in enumerate(["Oncology", "Office"] * 10)
    ]
    patients = engine_after(events)
    current = refresh(records_of(patients), PRIOR, RefreshOptions()).model
    assert b"Oncology" in current.to_bytes() and len(current.population.categories) == 3
    monkeypatch.setattr(refreshing, "train", lambda start, examples: -start)
    cleaned = refresh(records_of(patients, without={"u4"}), current, RefreshOptions()).model
    assert b"Oncology" not in cleaned.to_bytes() and len(cleaned.population.categories) == 1


def test_a_category_knows_its_hours_and_whether_people_return():
    events = [
        check_in(f"u{user}", 24 * day + hour, place, category=category)
        for user in range(5)
        for day in range(5)
        for hour, place, category in ((9, f"desk-{user}", "Office"), (20, f"bar-{user}-{day}", "Bar"))
    ]
    population = refresh(records_of(engine_after(events)), PRIOR, RefreshOptions()).model.population
    bar, office = np.sort(population.categories[:-1], order="returns")
    assert (bar["returns"], office["returns"]) == pytest.approx((3 / 35, 8 / 15))
    assert bar["hours"].argmax() - office["hours"].argmax() == 11


@pytest.mark.parametrize(
    "events",
    [
        [],
        [check_in("u", 1, "p")],
        [check_in(f"u{user}", user, "p") for user in range(60)],
        [check_in("u", 1, f"p{place}") for place in range(60)],
        [check_in("u", hour, "p") for hour in range(60)],
    ],
    ids=["nobody", "one visit", "one visit each", "one second", "one place"],
)
def test_odd_samples_give_a_usable_model_or_none(events):
    refreshed = refresh(records_of(engine_after(events)), PRIOR, RefreshOptions())
    assert (refreshed.model is None) == (len(events) < 40)
    model = Model.from_bytes((refreshed.model or PRIOR).to_bytes())
    assert (
        0 < predictions(process(Engine(Rules(), model), [check_in("u", 1, "p")]))[0].next[0].probability < 1
    )


def test_rankers_are_replaced_only_where_they_clearly_learned_something(town):
    assert np.array_equal(refresh(records_of(town), PRIOR, RefreshOptions()).model.rankers, PRIOR.rankers)
    chance = random.Random(0)  # these people go back to the place before last, which simulated ones seldom do
    events = []
    for user in range(20):
        places = ["a", "b"]
        for hour in range(0, 700, 7):
            places.append(places[-2] if chance.random() < 0.7 else f"p{user}-{hour}")
            events.append(check_in(f"u{user}", hour + chance.random() * 6, places[-1]))
    refreshed = refresh(records_of(engine_after(events)), PRIOR, RefreshOptions())
    assert not np.array_equal(refreshed.model.rankers.where_next, PRIOR.rankers.where_next)
    assert refreshed.comparison.hit_at_1[refreshed.model.version] > refreshed.comparison.hit_at_1["prior"]


def test_a_stored_model_is_the_same_model_and_needs_no_compilation(trained_models):
    model = trained_models[0]
    loaded = Model.from_bytes(model.to_bytes())
    assert loaded.version == model.version
    assert numba.typeof(loaded.served) == numba.typeof(model.served) == numba.typeof(PRIOR.served)
    assert replace(model, intents=model.intents.renamed(model.intents.names[0], "x")).version != model.version


def test_a_damaged_model_is_refused_or_unchanged(trained_models):
    stored, chance = trained_models[0].to_bytes(), random.Random(0)
    refused = 0
    for trial in range(300):
        damaged = bytearray(stored[: chance.randrange(len(stored))] if trial % 10 == 0 else stored)
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        try:
            assert Model.from_bytes(bytes(damaged)).version == trained_models[0].version
        except WayfoldError:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("format", np.array([3]), "format 3"),
        ("list_starts", np.array([10**9]), "damaged"),
        ("where_next", np.zeros(3, np.float32), "damaged"),
        ("where_next", np.full_like(PRIOR.rankers.where_next, np.nan), "damaged"),
    ],
)
def test_a_model_that_kernels_could_not_follow_is_refused(trained_models, name, value, message):
    buffer = BytesIO()
    np.savez(buffer, **dict(np.load(BytesIO(trained_models[0].to_bytes()))) | {name: value})
    with pytest.raises(WayfoldError, match=message):
        Model.from_bytes(buffer.getvalue())


def test_a_model_that_needs_a_feature_which_is_gone_keeps_its_intents_and_places(trained_models):
    model, buffer = replace(trained_models[0], rankers=Rankers(*-np.array(PRIOR.rankers))), BytesIO()
    arrays = dict(np.load(BytesIO(model.to_bytes())))
    arrays["feature_names"][3] = "gone"
    np.savez(buffer, **arrays)
    loaded = Model.from_bytes(buffer.getvalue())
    assert np.array_equal(loaded.rankers, PRIOR.rankers)
    assert (loaded.version, loaded.intents.generation) == (model.version, model.intents.generation)
    assert len(loaded.population.places) == len(model.population.places) > 0
