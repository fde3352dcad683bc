"""A commuter in the United States, whose eighth Monday is a public holiday."""

import msgspec
import pytest

from benchmarks.clockwork import MONDAY_S, check_ins, fixes, spot_at, timetable
from tests.core.feeding import DAY_S, engine_after, predictions, process
from wayfold.core.ahead import predict_day
from wayfold.core.engine.engine import Engine
from wayfold.core.model import PRIOR
from wayfold.core.queries import predict
from wayfold.schemas.presence import Presence
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time, parse_instant
from wayfold.stream_app.answers import AskedUser, habits_of

EARLIER_HOLIDAYS, HOLIDAY = (0, 14), 49
SEEDS = (0, 3, 4, 7)


def day_of(time_s):
    return (time_s - MONDAY_S) // DAY_S


def life(seed, works_holidays, until_day):
    rests = () if works_holidays else (*EARLIER_HOLIDAYS, HOLIDAY)
    return [
        each
        for each in timetable(seed, 8, has_pump=False)
        if day_of(each.time_s) < until_day and day_of(each.time_s) not in rests
    ]


@pytest.mark.parametrize("works_holidays", [False, True])
@pytest.mark.parametrize("events_of", [check_ins, fixes])
@pytest.mark.parametrize("seed", SEEDS)
def test_work_is_expected_on_a_holiday_only_of_one_who_has_worked_on_one(seed, events_of, works_holidays):
    before = life(seed, works_holidays, HOLIDAY)
    following = life(seed, works_holidays, HOLIDAY + 2)[len(before)]
    made = predictions(process(Engine(Rules()), events_of(before)))[-1]
    assert spot_at(made.next[0].lat, made.next[0].lon) == following.place == "work"
    assert parse_instant(made.expected_time) == pytest.approx(following.time_s, abs=1800)


@pytest.mark.parametrize("works_holidays", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_holiday_and_the_day_after_as_seen_from_the_weekend(seed, works_holidays):
    record = engine_after(check_ins(life(seed, works_holidays, HOLIDAY))).users.record("u")
    now_s = MONDAY_S + HOLIDAY * DAY_S - 3600
    for date, works in (("2024-02-19", works_holidays), ("2024-02-20", True)):
        visits = predict_day("u", record, PRIOR, date, now_s).visits
        assert any(each.place_id == "work" and each.probability > 0.5 for each in visits) == works
    habits = habits_of(AskedUser("u", record, PRIOR, now_s), "place").habits
    expected = next(habit.next_expected for habit in habits if habit.place_id == "work")
    assert expected.startswith("2024-02-19" if works_holidays else "2024-02-20")


@pytest.mark.parametrize("works_holidays", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_leaving_home_is_announced_on_the_mornings_when_it_happens(seed, works_holidays):
    arrivals = life(seed, works_holidays, HOLIDAY + 2)
    outcome = process(Engine(Rules(), event_clock=True), fixes(arrivals))
    records = (msgspec.msgpack.decode(value, type=Presence) for value in outcome.presence.values)
    warned = [
        day_of(parse_instant(each.time))
        for each in records
        if each.kind == "leaving_soon" and each.visit.role == "home"
    ]
    assert [day for day in warned if day >= HOLIDAY] == [HOLIDAY] * works_holidays + [HOLIDAY + 1]


@pytest.mark.parametrize(("works_holidays", "role"), [(False, "home"), (True, "work")])
@pytest.mark.parametrize("seed", SEEDS)
def test_where_the_user_is_at_noon_on_the_holiday(seed, works_holidays, role):
    record = engine_after(fixes(life(seed, works_holidays, HOLIDAY))).users.record("u")
    noon = format_time(MONDAY_S + HOLIDAY * DAY_S + DAY_S // 2)
    assert predict("u", record, PRIOR, 1, at=noon).next[0].role == role
