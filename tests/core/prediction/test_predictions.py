import numpy as np
import pytest

from tests.core.feeding import DAY_S, MONDAY_S, check_in, engine_after, predictions, process, user_in
from wayfold.core.engine.engine import Engine
from wayfold.core.layout.sections import CHECKSUM_WORD
from wayfold.core.model import PRIOR
from wayfold.core.queries import predict
from wayfold.core.simulation.city import City
from wayfold.core.state.record import checked_record
from wayfold.core.state.user import checksum, open_user
from wayfold.core.training.refresh import refresh
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Event
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time

ROUTINE = ((8, "cafe"), (9, "office"), (18, "gym"), (20, "home"))


def commuter(days=20):
    return [check_in("u", 24 * day + hour, place) for day in range(days) for hour, place in ROUTINE]


def test_the_prior_learns_a_routine_and_its_timing():
    *_, at_cafe, at_office, at_gym, at_home = predictions(process(Engine(Rules()), commuter()))
    assert [made.next[0].place_id for made in (at_cafe, at_office, at_gym, at_home)] == [
        "office",
        "gym",
        "home",
        "cafe",
    ]
    day_s = MONDAY_S + 19 * DAY_S
    for time in (at_office.expected_time, at_office.next[0].expected_time, *at_office.expected_between):
        assert format_time(day_s + 18 * 3600 - 600) < time < format_time(day_s + 18 * 3600 + 600)
    assert (at_office.utc_offset_min, at_office.expected_departure) == (-420, None)


@pytest.mark.parametrize("days_ahead", [0, 3, 400])
@pytest.mark.parametrize(("hour", "place"), ROUTINE[:3])
def test_where_at_a_time(days_ahead, hour, place):
    record = engine_after(commuter()).users.record("u")
    time_s = MONDAY_S + (20 + days_ahead) * DAY_S + hour * 3600
    made = predict("u", record, PRIOR, 3, format_time(time_s))
    assert (made.next[0].place_id, made.expected_time) == (place, format_time(time_s))


def test_a_time_across_a_change_of_clocks_is_read_on_the_new_clock():
    events = [
        Event("u", f"2024-02-{day:02}T{hour:02}:00:00", 40.7, -74.0, place)
        for day in range(1, 29)
        for hour, place in ROUTINE
    ]
    record = engine_after(events).users.record("u")
    for at in ("2024-06-05T13:00:00Z", "2024-06-05T09:00:00"):
        made = predict("u", record, PRIOR, 1, at)
        assert (made.next[0].place_id, made.expected_time) == ("office", "2024-06-05T13:00:00Z")
    with pytest.raises(WayfoldError, match="before the user's latest visit"):
        predict("u", record, PRIOR, 1, "2024-02-20T00:00:00Z")


def test_probabilities_descend_and_leave_room_for_somewhere_new(trained_models):
    events = list(City(12, 3, MONDAY_S).events(MONDAY_S, MONDAY_S + 10 * DAY_S))
    for made in predictions(process(Engine(Rules(top=20), trained_models[0]), events)):
        probabilities = [place.probability for place in made.next]
        assert probabilities == sorted(probabilities, reverse=True)
        assert 0 < sum(probabilities) < 1
        assert len({place.place_id for place in made.next}) == len(made.next)


def test_stored_folds_bear_on_predictions(trained_models):
    model = trained_models[0]
    stored = engine_after(
        list(City(4, 0, MONDAY_S, gps_share=0).events(MONDAY_S, MONDAY_S + 30 * DAY_S)), model
    ).users.record("sim-0001")
    record = checked_record(stored)
    open_user(record).folds.bins["count"] = 0
    words = record.view(np.int64)
    words[CHECKSUM_WORD] = checksum(words)
    assert predict("sim-0001", record.tobytes(), model, 5).next != predict("sim-0001", stored, model, 5).next


@pytest.mark.parametrize("trained", [False, True])
def test_a_tracked_user_is_expected_where_they_stay_not_only_where_they_arrive(trained):
    city, end_s = City(12, 4, MONDAY_S, gps_share=1), MONDAY_S + 28 * DAY_S
    engine = Engine(Rules())
    engine.process_in_memory(city.columns(MONDAY_S, end_s))
    records = {user_id: engine.users.record(user_id) for user_id in city.user_ids}
    model = refresh(records.values(), PRIOR, RefreshOptions()).model if trained else PRIOR
    engine.process_in_memory(city.columns(end_s, end_s + 8 * DAY_S))
    hits = []
    for user_id, record in records.items():
        later = user_in(engine, user_id)
        for time_s in range(end_s + 3600, end_s + 7 * DAY_S, 5 * 3600):
            for stay in later.visits[
                (later.visits["arrival_s"] <= time_s) & (later.visits["departure_s"] >= time_s)
            ]:
                guess = predict(user_id, record, model, 1, format_time(time_s)).next[0].place_id
                hits.append(guess == later.place_id(stay["place"]))
    assert len(hits) > 300
    assert np.mean(hits) > 0.8, np.mean(hits)
