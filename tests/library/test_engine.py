import pickle
from datetime import UTC, datetime

import msgspec
import polars as pl
import pytest

import wayfold
from tests.core.feeding import DAY_S, MONDAY_S
from wayfold.core.simulation.city import City
from wayfold.core.simulation.commuter import Commuter

CAFE = {"user_id": "ann", "time": datetime(2024, 3, 4, 9, tzinfo=UTC), "place_id": "cafe"}


def test_one_at_a_time_publishes_what_replay_does():
    events = msgspec.to_builtins(
        list(City(3, 1, MONDAY_S, gps_share=0).events(MONDAY_S, MONDAY_S + 9 * DAY_S))
    )
    engine = wayfold.Engine(top=2)
    made = [each for event in events for each in engine.learn_one(event).predictions]
    assert made == wayfold.Engine(top=2).learn_many(pl.DataFrame(events)).predictions
    assert [each["id"] for each in made] == wayfold.replay(pl.DataFrame(events), top=2)["id"].to_list()
    user_id = made[-1]["user_id"]
    assert engine.predict_one(user_id)["next"][0]["place_id"] == made[-1]["next"][0]["place_id"]
    assert sum(place["visits"] for place in engine.places(user_id)) == len(engine.visits(user_id)) > 9


def test_a_pickled_engine_goes_on_as_the_original_does():
    commuter, engine = Commuter("ann", 1, MONDAY_S), wayfold.Engine()
    past, future = (
        pl.DataFrame(msgspec.to_builtins(commuter.events(MONDAY_S + days * DAY_S))) for days in (9, 11)
    )
    engine.learn_many(past)
    engine.refresh()
    copy = pickle.loads(pickle.dumps(engine))
    published = engine.learn_many(future)
    assert published.presence and published == copy.learn_many(future)


def test_local_readings_give_the_records_that_their_instants_do():
    fixes = pl.DataFrame(msgspec.to_builtins(Commuter("ann", 1, MONDAY_S).events(MONDAY_S + 3 * DAY_S)))
    fixes = fixes.with_columns(pl.col("lon") + 251.8, pl.col("time").str.head(19))  # in Japan
    published = wayfold.Engine().learn_many(fixes.with_columns(pl.col("time") + "+09:00"))
    engine = wayfold.Engine()
    presence = [each for fix in fixes.to_dicts() for each in engine.learn_one(fix).presence]
    assert len(presence) > 9 and presence == published.presence[: len(presence)]


def test_a_user_is_unknown_before_their_first_event_and_once_forgotten():
    engine = wayfold.Engine()
    assert engine.tick("2024-03-04") == ([], [], [])
    for _ in range(2):
        assert (engine.predict_one("ann"), engine.habits("ann"), engine.user_ids) == (None, [], [])
        engine.learn_one(CAFE)
        assert engine.predict_one("ann")["visit"]["place_id"] == "cafe"
        engine.forget("ann")


@pytest.mark.parametrize("event", [None, {}, CAFE | {"time": "noon"}, CAFE | {"lat": 91, "lon": 0}])
def test_a_bad_event_raises_and_changes_nothing(event):
    engine = wayfold.Engine()
    with pytest.raises(wayfold.WayfoldError):
        engine.learn_one(event)
    assert engine.user_ids == []
