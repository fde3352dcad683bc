from datetime import date, timedelta

import numpy as np
import pytest

from benchmarks.planted_people import planted_fixes
from wayfold.core.layout.lifestyle import KEPT_DAYS, LIFESTYLE
from wayfold.core.lifestyle.live import daily_scores, describe_unusual_day, observe_fix
from wayfold.core.lifestyle.people import person_from_events, person_from_state
from wayfold.schemas.stay_rules import StayRules

MONDAY = date(2024, 3, 18)
MONDAY_S = 19_800 * 86_400
HOME, WORK, AWAY = 40.70, 40.75, 42.0
ROUTINE = {hour: WORK if 9 <= hour < 17 else HOME for hour in range(24)}
TRIP = dict.fromkeys(range(24), AWAY)


def live(days):
    """Each day maps its observed hours to a latitude. One more fix closes the last."""
    state, alerts = np.zeros(1, LIFESTYLE)[0], []
    for day, hours in enumerate([*days, {0: HOME}]):
        for hour, lat in hours.items():
            if observe_fix(state, MONDAY_S + (day * 24 + hour) * 3600, lat, -74.0):
                alerts.append(describe_unusual_day(state))
    return state, alerts


def test_an_hour_is_scored_before_it_is_learned():
    state, _ = live([ROUTINE] * 3 + [TRIP, TRIP])
    first, second = daily_scores(state)
    assert (first.date, first.score, first.hours) == (MONDAY + timedelta(3), 0, 24)
    assert second.score == pytest.approx(1 / 4, abs=0.005)


def test_hours_and_days_with_no_data_are_unknown_and_never_zero():
    state, alerts = live([ROUTINE] * 20 + [{}, {3: HOME, 12: WORK}])
    assert [(day.date.day, day.score, day.hours) for day in daily_scores(state)[-2:]] == [
        (6, 1, 24),
        (8, 1, 2),
    ]
    assert not alerts


def test_a_day_far_below_the_norm_is_unusual():
    _, [(message, details)] = live([ROUTINE] * 21 + [TRIP] + [ROUTINE] * 7)
    assert details == {"date": "2024-04-08", "score": 0, "usual": 0.947, "hours": 24}
    assert message.startswith("Monday 2024-04-08 was unusual")


def test_a_few_odd_hours_or_a_short_history_raise_nothing():
    assert not live([ROUTINE] * 21 + [{1: AWAY, 2: AWAY}])[1]
    assert not live([ROUTINE] * 21 + [ROUTINE | {20: AWAY, 21: AWAY}])[1]
    assert not live([ROUTINE] * 6 + [TRIP])[1]


def test_being_away_every_sunday_is_no_news():
    assert not live(([ROUTINE] * 6 + [TRIP]) * 10)[1]


def test_a_trip_is_no_news_for_someone_who_often_travels():
    days = [dict.fromkeys(range(24), AWAY + day / 10) if day % 3 == 0 else ROUTINE for day in range(60)]
    assert not live([*days, TRIP])[1]


def test_the_template_follows_a_move_and_old_days_are_dropped():
    scores = daily_scores(live([ROUTINE] * 400 + [TRIP] * 180)[0])
    assert len(scores) == KEPT_DAYS
    assert scores[-1].date == MONDAY + timedelta(579)
    assert scores[-1].score > 0.85


def test_an_hour_that_the_clock_repeats_counts_once():
    state, _ = live([ROUTINE] * 5)
    for hour in (1, 2, 3, 1, 2, 3, 4, 24):
        observe_fix(state, MONDAY_S + (5 * 24 + hour) * 3600, HOME, -74.0)
    assert (daily_scores(state)[-1].hours, daily_scores(state)[-1].score) == (5, 1)


def test_files_and_live_state_give_the_same_days():
    fixes = planted_fixes(np.random.default_rng(0), 80, {})
    state = np.zeros(1, LIFESTYLE)[0]
    for fix in fixes:
        observe_fix(state, fix["time_s"], fix["lat"], fix["lon"])
    from_file = person_from_events("a", None, fixes, np.zeros(len(fixes), np.bool_), StayRules())
    assert len(from_file.days) > 20
    assert person_from_state("a", None, state).days.tolist() == from_file.days.tolist()
