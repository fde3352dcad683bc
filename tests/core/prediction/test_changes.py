"""People whose timetable changes, or does not follow the week."""

from random import Random

import msgspec
import pytest

from benchmarks.clockwork import MONDAY_S, Arrival, check_ins, fixes, spot_at, timetable
from tests.core.feeding import DAY_S, predictions, process
from wayfold.core.engine.engine import Engine
from wayfold.core.model import PRIOR
from wayfold.schemas.presence import Presence
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_instant
from wayfold.stream_app.answers import AskedUser, habits_of

TURN_S = MONDAY_S + 56 * DAY_S
EARLY, LATE, NIGHT, OFF = (6, 14.4), (14, 22.4), (22, 30.4), ()
ROTAS = {
    "four on, four off": [(7, 19.4)] * 4 + [OFF] * 4,
    "six on, two off": [(7, 15.4)] * 6 + [OFF] * 2,
    "one on, two off": [(8, 20.4), OFF, OFF],
    "rotating": [EARLY, EARLY, LATE, LATE, NIGHT, NIGHT] + [OFF] * 4,
    "three days in the office": [(9, 17) if letter == "x" else OFF for letter in "xx-x---"],
    "two, two, three": [(7, 19.4) if letter == "x" else OFF for letter in "xx--xxx--xx---"],
}


def misses(arrivals, events_of, since_s):
    """The arrivals from that time on whose place was not the first predicted, or whose time was far off."""
    made = predictions(process(Engine(Rules()), events_of(arrivals)))
    assert len(made) == len(arrivals)
    return [
        (actual.place, (actual.time_s - MONDAY_S) // DAY_S)
        for before, actual in zip(made, arrivals[1:], strict=False)
        if actual.time_s >= since_s
        and (
            spot_at(before.next[0].lat, before.next[0].lon) != actual.place
            or abs(parse_instant(before.expected_time) - actual.time_s) > 3600
        )
    ]


def on_rota(name):
    random, cycle = Random(0), ROTAS[name]
    return [
        Arrival(MONDAY_S + round(day * DAY_S + hour * 3600 + random.gauss(0, 240)), place)
        for day in range(100)
        for hour, place in zip(cycle[day % len(cycle)], ("work", "home"), strict=False)
    ]


@pytest.mark.parametrize("name", ROTAS)
def test_a_rota_is_followed(name):
    assert misses(on_rota(name), fixes, TURN_S) == []


@pytest.mark.parametrize("name", ROTAS)
def test_nobody_is_said_to_be_leaving_on_a_rotas_day_off(name):
    arrivals = on_rota(name)
    outcome = process(Engine(Rules(), event_clock=True), fixes(arrivals))
    records = (msgspec.msgpack.decode(value, type=Presence) for value in outcome.presence.values)
    warnings_s = [parse_instant(each.time) for each in records if each.kind == "leaving_soon"]
    held = [
        any(0 < each.time_s - time_s < 3600 for each in arrivals) for time_s in warnings_s if time_s > TURN_S
    ]
    assert all(held) and len(held) >= 0.7 * sum(each.time_s > TURN_S for each in arrivals)


@pytest.mark.parametrize("name", ROTAS)
def test_nobody_is_missed_on_a_day_when_they_never_come(name):
    outcome = process(Engine(Rules(), event_clock=True), fixes(on_rota(name)))
    records = (msgspec.msgpack.decode(value, type=Presence) for value in outcome.presence.values)
    missed_s = [parse_instant(each.time) for each in records if each.kind == "habit_missed"]
    assert [time_s for time_s in missed_s if time_s > MONDAY_S + 28 * DAY_S] == []


def test_a_habit_is_next_expected_when_the_rota_brings_it():
    engine = Engine(Rules())
    process(engine, fixes(on_rota("four on, four off")))
    habits = habits_of(AskedUser("u", engine.users.record("u"), PRIOR, 0), "place").habits
    assert sorted(habit.next_expected[:13] for habit in habits) == ["2024-04-14T07", "2024-04-14T19"]


@pytest.mark.parametrize("events_of", [check_ins, fixes])
@pytest.mark.parametrize("old", ["work", "home"])
@pytest.mark.parametrize("seed", [0, 3, 4])
def test_a_new_job_or_home_is_followed_from_its_second_week(seed, old, events_of):
    arrivals = [
        each._replace(place="pump") if each.place == old and each.time_s > TURN_S else each
        for each in timetable(seed, 12, has_pump=False)
    ]
    missed = misses(arrivals, events_of, TURN_S + 7 * DAY_S)
    assert len(missed) <= 3, missed


@pytest.mark.parametrize("events_of", [check_ins, fixes])
def test_someone_who_goes_home_instead_of_the_gym_is_next_expected_at_work(events_of):
    arrivals = timetable(0, 10, has_pump=False)
    gym = next(index for index, each in enumerate(arrivals) if each.place == "gym" and each.time_s > TURN_S)
    arrivals[gym : gym + 2] = [arrivals[gym]._replace(place="home")]
    assert misses(arrivals[: gym + 2], events_of, arrivals[gym].time_s + 1) == []
