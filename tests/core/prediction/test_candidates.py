"""Places that the user has never been to."""

import pytest

from tests.core.feeding import check_in, engine_after, predictions, process
from tests.core.places.listing import model_with
from wayfold.core.ahead import predict_within
from wayfold.core.engine.engine import Engine
from wayfold.core.model import PRIOR
from wayfold.core.training.refresh import refresh
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules

AT_THE_STATION = {"place_id": "station", "lat": 33.4, "lon": -112.0}
DESK = {"place_id": "desk", "category": "Office"}
BISTRO = {"place_id": "bistro", "lat": 33.401, "lon": -112.0, "category": "Restaurant"}


def suggested(model, user_id="new"):
    (made,) = predictions(process(Engine(Rules(), model), [check_in(user_id, 18, **AT_THE_STATION)]))
    return {place.place_id: place for place in made.next}


@pytest.fixture(scope="module")
def model():
    events = [
        check_in(f"u{user}", 24 * day + hour, **place)
        for day in range(9)
        for user in range(5)
        for hour, place in ((9, DESK), (18, AT_THE_STATION), (19, BISTRO), (21, {"place_id": f"flat-{user}"}))
    ]
    users = engine_after(events).users
    return refresh(map(users.record, users.user_ids()), PRIOR, RefreshOptions()).model


def test_other_peoples_places_have_a_category_and_an_intent(model):
    bistro = suggested(model)["bistro"]
    assert (bistro.category, bistro.name, bistro.role) == ("Restaurant", None, None)
    assert bistro.intent in model.intents.names
    assert suggested(model_with(BISTRO | {"name": "Chez Nous"}, model=model))["bistro"].name == "Chez Nous"


def test_a_catalogue_place_nearby_is_a_candidate_before_anyone_has_been_there():
    places = suggested(model_with(BISTRO, BISTRO | {"place_id": "far", "lat": 34.0}))
    assert set(places) == {"station", "bistro"}
    assert 0 < places["bistro"].probability < 0.3


def test_a_place_that_is_private_for_one_user_is_not_suggested_to_them(model):
    model = model_with(BISTRO | {"place_id": "mine", "private": "true", "user_id": "shy"}, model=model)
    assert "bistro" in suggested(model) and "bistro" not in suggested(model, "shy")
    for user_id in ("new", "shy"):
        record = engine_after([check_in(user_id, 18, **AT_THE_STATION)], model).users.record(user_id)
        reached = predict_within(user_id, record, model, 20, "14d", 0).next
        assert any(place.place_id == "bistro" for place in reached) == (user_id == "new")
