import random

import msgpack
import msgspec
import numpy as np
import pytest

from benchmarks.chaos.checker import apply_changes
from tests.core.feeding import (
    DAY_S,
    MONDAY_S,
    NOW_S,
    check_in,
    engine_after,
    history,
    predictions,
    process,
    user_in,
)
from wayfold.core.engine.engine import Engine
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.layout.sections import CHECKSUM_WORD
from wayfold.core.model import PRIOR
from wayfold.core.queries import current_user, predict
from wayfold.core.simulation.city import City
from wayfold.core.state.folds import read_fold
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.core.state.user import checksum
from wayfold.schemas.errors import Reason, WayfoldError
from wayfold.schemas.events import MAX_TEXT_LENGTH, Control, Event
from wayfold.schemas.rules import MAX_TOP, HistoryRules, Rules
from wayfold.schemas.times import format_time


def unruly_events(seed):
    """A simulated fortnight with repeats, late arrivals and control records among it."""
    chance = random.Random(seed)
    events = list(City(8, seed, MONDAY_S).events(MONDAY_S, MONDAY_S + 14 * DAY_S))
    for _ in range(150):
        source = chance.randrange(len(events))
        event = events[source] if chance.random() < 0.5 else events.pop(source)
        events.insert(chance.randint(source, len(events)), event)
    for control in ("erase", "flush", "expire"):
        events.insert(chance.randrange(len(events)), Control(control, f"sim-000{chance.randint(1, 8)}"))
    return events


def assert_folds_equal_a_recount(user, periods):
    hours = (
        user.visits["arrival_s"].astype(np.int64) + 60 * user.visits["offset_min"].astype(np.int64)
    ) // 3600
    for period in periods:
        for intent in range(NO_INTENT + 1):
            stored = np.zeros(period, np.int64)
            assert read_fold(user.folds, intent, stored)
            recount = np.bincount(hours[user.visits["intent"] == intent] % period, minlength=period)
            assert stored.tolist() == recount.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_batches_and_the_cache_change_neither_outputs_nor_stored_state(seed, trained_models):
    rules = Rules(history=HistoryRules(max_visits=24, max_age_days=9))
    events, chance = unruly_events(seed), random.Random(seed)
    halves = list(zip((events[: len(events) // 2], events[len(events) // 2 :]), trained_models, strict=True))
    whole, expected = Engine(rules), []
    for half, whole.model in halves:
        outcome = process(whole, half)
        expected += outcome.predictions.values

    store, engine, made = {}, Engine(rules), []
    for half, engine.model in halves:
        start = 0
        while batch := half[start : (start := start + chance.choice([1, 2, 7, 300]))]:
            missing = engine.missing(event.user_id for event in batch)
            engine.load(missing, [store.get(user_id) for user_id in missing])
            outcome = process(engine, batch)
            made += outcome.predictions.values
            apply_changes(store, outcome.changes)
            engine.evict(chance.choice([0, 20_000, 10**9]))

    assert len(made) > 200
    assert made == expected
    assert store == {user_id: whole.users.record(user_id) for user_id in store}
    assert len(store) == 8
    for record in store.values():
        assert len(read_user(record).visits) <= 24
        assert_folds_equal_a_recount(read_user(record), rules.periods)


def test_a_prediction_has_the_contracts_fields():
    event = Event("470", "2012-04-03T14:00:09-04:00", 40.71981, -74.002581, "49bbd6", "Coffee Shop")
    made = msgpack.unpackb(process(Engine(Rules()), [event]).predictions.values[0])
    assert made["schema"] == 1
    assert (made["user_id"], made["time"], made["model"], made["late"]) == (
        "470",
        "2012-04-03T18:00:09Z",
        "prior",
        False,
    )
    described = {"intent": None, "name": None, "category": "Coffee Shop", "role": None}
    assert made["visit"] == {"place_id": "49bbd6", "lat": 40.71981, "lon": -74.002581, **described}
    assert made["next"][0].items() >= described.items()
    assert (made["utc_offset_min"], made["expected_departure"]) == (-240, None)
    assert [place["place_id"] for place in made["next"]] == ["49bbd6"]
    early, late = made["expected_between"]
    assert made["time"] < early < made["expected_time"] < late < made["expires"]


def test_times_are_written_as_the_calendar_has_them():
    chance = random.Random(0)
    leap_days = [951_782_400, 951_868_799, 951_868_800, 1_709_251_199, 1_735_689_599]
    times = sorted(leap_days + [chance.randrange(700_000_000, NOW_S) for _ in range(500)])
    outcome = process(Engine(Rules()), [Event("u", time_s, place_id="p") for time_s in times])
    assert [made.time for made in predictions(outcome)] == list(map(format_time, times))


def test_the_longest_texts_come_back_whole():
    names = [chr(0x1F600 + index) * MAX_TEXT_LENGTH for index in range(40)] + [
        "a" * 31,
        "b" * 32,
        "c" * 256,
        "\0 {x}",
    ]
    events = [check_in(names[0], hour, name, category=name) for hour, name in enumerate(names * 4)]
    made = predictions(process(Engine(Rules(top=MAX_TOP)), events))
    assert [(each.user_id, each.visit.place_id) for each in made] == [(names[0], name) for name in names * 4]
    assert len(made[-1].next) == MAX_TOP
    assert {place.place_id for each in made for place in each.next} <= set(names)


def test_ids_differ_by_user_time_and_place_alone():
    events = [check_in("a", 1, "x"), check_in("a", 1, "y"), check_in("a", 2, "x"), check_in("b", 1, "x")]
    ids = [made.id for made in predictions(process(Engine(Rules()), events))]
    assert len(set(ids)) == 4
    assert predictions(process(Engine(Rules()), events[2:3]))[0].id == ids[2]


def test_a_duplicate_changes_nothing():
    events = [check_in("u", 1, "x"), check_in("u", 1, "y"), check_in("u", 5, "x")]
    outcome = process(engine_after(events), events, NOW_S + 100)
    assert outcome.tally == {"check_ins": 3, "duplicates": 3}
    assert (outcome.predictions.values, msgpack.unpackb(outcome.changes)) == ([], [])


def test_a_late_check_in_takes_its_place_without_rewinding():
    engine = engine_after([check_in("u", 1, "x"), check_in("u", 9, "z"), check_in("u", 9, "a")])
    outcome = process(engine, [check_in("u", 5, "y")])
    assert [(made.late, made.visit.place_id) for made in predictions(outcome)] == [(True, "y")]
    assert "scored:prior" not in outcome.tally
    assert history(user_in(engine, "u")) == [(1, "x"), (5, "y"), (9, "z"), (9, "a")]
    assert predict("u", engine.users.record("u"), PRIOR, 5).visit.place_id == "a"


def test_retention_leaves_no_trace_of_a_dropped_place():
    engine = engine_after(
        [check_in("u", 0, "clinic", category="Oncology")], history=HistoryRules(max_age_days=2)
    )
    process(engine, [check_in("u", 47, "home")])
    assert b"clinic" in engine.users.record("u")
    process(engine, [check_in("u", 49, "home")])
    assert history(user_in(engine, "u")) == [(47, "home"), (49, "home")]
    assert b"clinic" not in engine.users.record("u")
    assert b"Oncology" not in engine.users.record("u")
    assert [each.reason for each in process(engine, [check_in("u", 0, "clinic")]).rejections] == [
        Reason.TOO_OLD
    ]


def test_a_lowered_limit_trims_at_the_next_visit_and_refuses_what_it_would_drop():
    record = engine_after([check_in("u", hour, f"p{hour}") for hour in range(100)]).users.record("u")
    engine = Engine(Rules(history=HistoryRules(max_visits=16)))
    engine.load(["u"], [record])
    outcome = process(engine, [check_in("u", 10.5, "old"), check_in("u", 90.5, "late")])
    assert [each.position for each in outcome.rejections] == [0]
    assert [hour for hour, _ in history(user_in(engine, "u"))] == sorted([*range(85, 100), 90.5])


def test_a_place_keeps_what_was_known_first_and_gains_what_it_lacked():
    first, second = (
        {"lat": 33.5, "lon": -112.0, "category": "Gym"},
        {"lat": 1.0, "lon": 2.0, "category": "Bar"},
    )
    events = [check_in("u", 1, "p"), check_in("u", 2, "p", **first), check_in("u", 3, "p", **second)]
    engine = Engine(Rules())
    assert [made.visit.lat for made in predictions(process(engine, events))] == [None, 33.5, 33.5]
    assert user_in(engine, "u").category(0) == "Gym"


@pytest.mark.parametrize(
    ("time", "coordinates", "offset_min", "utc"),
    [
        ("2024-07-01T09:00:00+02:00", (40.7, -74.0), 120, "2024-07-01T07:00:00Z"),
        ("2024-07-01T09:00:00Z", (40.7, -74.0), -240, "2024-07-01T09:00:00Z"),
        (1_704_099_600, (40.7, -74.0), -300, "2024-01-01T09:00:00Z"),
        ("2024-07-01T09:00:00", (40.7, -74.0), -240, "2024-07-01T13:00:00Z"),
        ("2024-07-01T09:00:00Z", (), 345, "2024-07-01T09:00:00Z"),
    ],
)
def test_local_time_is_from_the_offset_then_the_coordinates_then_the_setting(
    time, coordinates, offset_min, utc
):
    engine = engine_after([Event("u", time, *coordinates, place_id="p")], timezone="Asia/Kathmandu")
    visit = user_in(engine, "u").visits[0]
    assert (format_time(int(visit["arrival_s"])), visit["offset_min"]) == (utc, offset_min)


def test_new_periods_and_new_intents_refold_the_whole_history(trained_models):
    events = list(City(8, 0, MONDAY_S, gps_share=0).events(MONDAY_S, MONDAY_S + 20 * DAY_S))
    record = engine_after(events).users.record("sim-0001")
    assert set(read_user(record).visits["intent"]) == {NO_INTENT}
    read = current_user(record, trained_models[0])
    engine = Engine(Rules(periods=(53, 24)), trained_models[0])
    engine.load(["sim-0001"], [record])
    process(engine, [check_in("sim-0001", 24 * 21, "p")])
    owned = user_in(engine, "sim-0001")
    assert NO_INTENT not in owned.visits["intent"]
    assert owned.visits["intent"][:-1].tolist() == read.visits["intent"].tolist()
    assert_folds_equal_a_recount(owned, (53, 24, 168))
    assert_folds_equal_a_recount(read, Rules().periods)


def test_expiry_spares_a_user_who_was_active_since():
    engine = engine_after([check_in("u", 1, "x")])
    process(engine, [Control("expire", "u", NOW_S - 1)])
    assert engine.users.record("u")
    assert msgpack.unpackb(process(engine, [Control("expire", "u", NOW_S)]).changes) == [["u"]]


@pytest.mark.parametrize("seed", range(20))
def test_a_damaged_record_harms_no_one_else_and_can_be_erased(seed):
    record = bytearray(engine_after([check_in("u", hour, "x") for hour in range(30)]).users.record("u"))
    chance = random.Random(seed)
    if seed % 4:
        record[chance.randrange(len(record))] ^= 1 << chance.randrange(8)
    else:
        del record[chance.randrange(1, len(record)) :]
    with pytest.raises(DamagedRecordError):
        read_user(bytes(record))
    engine = Engine(Rules())
    engine.load(["u"], [bytes(record)])
    outcome = process(engine, [check_in("u", 50, "x"), check_in("v", 50, "x")])
    assert [each.reason for each in outcome.rejections] == [Reason.DAMAGED_STATE]
    assert {change[0] for change in msgpack.unpackb(outcome.changes, raw=True)} == {b"v"}
    process(engine, [Control("erase", "u"), check_in("u", 51, "y")])
    assert history(user_in(engine, "u")) == [(51, "y")]


def test_a_record_of_a_newer_format_is_refused():
    words = np.frombuffer(engine_after([check_in("u", 1, "x")]).users.record("u"), np.int64).copy()
    words[0] += 1
    words[CHECKSUM_WORD] = checksum(words)
    with pytest.raises(WayfoldError, match="format 3"):
        Engine(Rules()).load(["u"], [words.tobytes()])


def test_live_scores_count_what_subscribers_would(trained_models):
    model = trained_models[0]
    outcome = process(
        Engine(Rules(), model),
        list(City(8, 0, MONDAY_S, gps_share=0).events(MONDAY_S, MONDAY_S + 20 * DAY_S)),
    )
    latest, ranks = {}, []
    for made in predictions(outcome):
        if before := latest.get(made.user_id):
            ids = [place.place_id for place in before.next]
            ranks.append(ids.index(made.visit.place_id) + 1 if made.visit.place_id in ids else 0)
        latest[made.user_id] = made
    assert outcome.tally[f"scored:{model.version}"] == len(ranks)
    assert (
        outcome.tally[f"hit_at_1:{model.version}"]
        == ranks.count(1)
        > outcome.tally[f"baseline_hit_at_1:{model.version}"]
        > 0
    )
    assert outcome.tally[f"hit_at_5:{model.version}"] == np.count_nonzero(ranks)


def test_the_prediction_on_demand_is_the_one_that_was_published(trained_models):
    engine = Engine(Rules(), trained_models[0])
    events = list(City(8, 0, MONDAY_S, gps_share=0).events(MONDAY_S, MONDAY_S + 20 * DAY_S))
    latest = {made.user_id: made for made in predictions(process(engine, events))}
    for user_id, published in latest.items():
        asked = predict(user_id, engine.users.record(user_id), trained_models[0], 5)
        assert msgspec.to_builtins(asked) == msgspec.to_builtins(published) | {"presence": None}
