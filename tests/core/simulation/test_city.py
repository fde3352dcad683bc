from itertools import pairwise

import numpy as np
import pytest

from wayfold.core.events import CHECK_IN, to_events
from wayfold.core.geo import distance_m
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.simulation.city import City
from wayfold.core.simulation.routines import INTENT_NAMES

START_S = 1_704_092_400  # a Monday's midnight in the city


@pytest.mark.parametrize("seed", range(3))
def test_events_do_not_depend_on_how_time_is_cut(seed):
    end_s = START_S + 4 * DAY_S
    whole = list(City(8, seed, START_S, fix_every_s=700).events(0, end_s))
    cuts = [START_S, *sorted(np.random.default_rng(seed).integers(START_S, end_s, 20).tolist()), end_s]
    city = City(8, seed, START_S, fix_every_s=700)
    pieces = [list(city.events(*span)) for span in reversed(list(pairwise(cuts)))]
    assert [event for piece in reversed(pieces) for event in piece] == whole
    assert [event.time for event in whole] == sorted(event.time for event in whole)
    assert whole != list(City(8, seed + 1, START_S, fix_every_s=700).events(0, end_s))


def test_columns_are_the_events_and_pass_screening():
    city = City(12, 0, START_S)
    columns = city.columns(START_S, START_S + 2 * DAY_S)
    events = list(city.events(START_S, START_S + 2 * DAY_S))
    screened, rejections = to_events(events, range(len(events)), columns.time_s.tolist())
    assert not rejections
    np.testing.assert_equal(tuple(columns), tuple(screened))
    assert {event.user_id for event in events if event.place_id is None} == {
        "sim-0004",
        "sim-0008",
        "sim-0012",
    }


def test_a_range_before_the_start_is_empty():
    city = City(4, 0, START_S)
    assert list(city.events(0, START_S)) == city.columns(START_S + 9, START_S).user_id == []


def test_categories_can_be_left_out_and_homes_are_private():
    columns = City(30, 0, START_S, gps_share=0, categories=False).columns(START_S, START_S + 20 * DAY_S)
    assert set(columns.category) == {""} and (columns.kind == CHECK_IN).all()
    homes = {pair for pair in zip(columns.user_id, columns.place_id, strict=True) if "home" in pair[1]}
    assert homes == {(f"sim-{user:04}", f"sim-home-{user:04}") for user in range(1, 31)}


def test_check_ins_keep_their_planted_habits():
    city, span = City(20, 1, START_S, gps_share=0), (START_S, START_S + 140 * DAY_S)
    columns, intents = city.columns(*span), city.planted_intents(*span)
    for user_id in city.user_ids:
        for habit in city.planted_habits(user_id):
            own = (np.array(columns.user_id) == user_id) & (intents == INTENT_NAMES.index(habit.intent))
            hours = (columns.time_s[own] - START_S) / HOUR_S
            assert len(hours) >= 5 and set(hours // 24 % 7) <= set(habit.weekdays)
            cycle = habit.period_hours if len(habit.weekdays) == 7 else 24
            assert abs(np.exp(2j * np.pi * hours / cycle).mean()) > 0.99


def test_a_tracker_is_at_home_at_night_and_away_on_workday_mornings():
    city = City(1, 0, START_S, gps_share=1, noise_per_day=0)
    assert "work" in {habit.intent for habit in city.planted_habits("sim-0001")}

    def position(hour):
        fix = next(city.events(START_S + hour * HOUR_S, START_S + (hour + 1) * HOUR_S))
        return fix.lat, fix.lon

    assert all(distance_m(*position(4), *position(24 * day + 4)) < 80 for day in range(5))
    assert sum(distance_m(*position(4), *position(24 * day + 11)) > 200 for day in range(5)) >= 4
