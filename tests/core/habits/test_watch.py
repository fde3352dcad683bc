import numpy as np
import pytest

from tests.core.habits.people import MONDAY_S, OFFSET_MIN, Person, at_random, on_days
from tests.core.habits.test_report import ALL_DAYS, SATURDAY, WEEKDAYS, labelled_by_hour
from wayfold.core.habits.due import habit_period_at, is_firm, next_window, usual_place, was_kept
from wayfold.core.habits.watch import revise_habits
from wayfold.core.localtime import LONG_HOLIDAY
from wayfold.core.user_calendar import NO_CALENDAR


def messages(person):
    return [(kind, message) for _, kind, message, _ in person.alerts()]


def kinds(person):
    return [kind for kind, _ in messages(person)]


def test_a_habit_forms_at_its_eleventh_visit():
    [(week, kind, message, details)] = Person(gym=on_days(SATURDAY, 11, 60, jitter=0.2)).alerts()
    assert (int(week), kind, message) == (10, "habit_formed", "gym: Saturdays around 11:00")
    assert (details["intent"], details["period_hours"], details["confidence"]) == ("gym", 168, 1)
    assert (details["window"]["days"], details["window"]["start"]) == (["Saturday"], "10:30")


@pytest.mark.parametrize(("days", "within_weeks"), [(WEEKDAYS, 3), (SATURDAY, 6)])
def test_a_habit_that_moves_changes_once(days, within_weeks):
    hours = np.concatenate([on_days(days, 9, 20, jitter=0.2), on_days(days, 14, 20, 20, jitter=0.2)])
    formed, (week, kind, message, details) = Person(work=hours, other=at_random(300, 40)).alerts()
    assert (formed[1], kind) == ("habit_formed", "habit_changed")
    assert 20 < week < 20 + within_weeks
    assert "around 14:00, was" in message
    assert details["before"]["window"]["start"] == "08:30"


def test_a_habit_that_is_seldom_kept_is_reported_but_not_announced():
    days = np.random.default_rng(0).permutation(700)[:40]
    person = Person(cafe=24.0 * days + 9, other=at_random(600, 100))
    assert person.by_place()["cafe"].description.startswith("on some days around 09:")
    assert messages(person) == []


def test_a_habit_that_gains_a_day_changes():
    hours = np.concatenate([on_days([1], 18, 20, jitter=0.2), on_days([1, 3], 18, 40, 20, jitter=0.2)])
    assert messages(Person(gym=hours))[1:] == [
        ("habit_changed", "gym: now Tuesdays and Thursdays around 18:00, was Tuesdays around 18:00")
    ]


def test_a_habit_lapses_and_forms_again():
    hours = np.concatenate([on_days(SATURDAY, 11, 20), on_days(SATURDAY, 11, 20, 40)])
    alerts = Person(gym=hours, other=at_random(500, 60)).alerts()
    assert [(kind, int(week)) for week, kind, *_ in alerts] == [
        ("habit_formed", 10),
        ("habit_lapsed", pytest.approx(24, abs=1)),
        ("habit_formed", 50),
    ]


def test_a_silent_phone_is_no_lapse():
    gym = np.concatenate([on_days(SATURDAY, 11, 20), on_days(SATURDAY, 11, 10, 40)])
    other = np.concatenate([at_random(100, 20), at_random(50, 10, 40)])
    assert kinds(Person(gym=gym, other=other)) == ["habit_formed"]


def test_a_week_away_and_long_holidays_are_no_lapse():
    office = np.concatenate(
        [on_days(WEEKDAYS, 9, 10), on_days(WEEKDAYS, 9, 9, 11), on_days(WEEKDAYS, 9, 5, 24)]
    )
    person = Person(office=office, other=at_random(900, 29))
    assert "habit_lapsed" in kinds(person)
    weeks = (person.visits["arrival_s"] - MONDAY_S) // (168 * 3600)
    person.visits["day_type"][(weeks >= 20) & (weeks < 24)] = LONG_HOLIDAY
    assert kinds(person) == ["habit_formed"]


@pytest.mark.parametrize("days", [ALL_DAYS, WEEKDAYS, [1, 3], SATURDAY])
def test_steady_habits_that_are_often_skipped_do_not_flap(days):
    counts = []
    for seed in range(20):
        hours = on_days(days, 18, 60, jitter=0.8, seed=seed)
        hours = hours[np.random.default_rng(seed).random(len(hours)) < 0.6]
        noisy = np.concatenate([hours, at_random(len(hours) // 3, 60, seed=seed + 100)])
        counts.append(len(Person(gym=noisy, other=at_random(300, 60, seed=seed + 200)).alerts()))
    assert min(counts) == 1
    assert np.mean(counts) < 1.6
    assert max(counts) <= 3


def test_random_times_raise_next_to_no_alerts_through_the_classifiers_hours():
    people = [Person(labelled_by_hour(11, 15), cafe=at_random(500, 40, seed=seed)) for seed in range(40)]
    assert sum(bool(person.alerts()) for person in people) <= 1


def test_alerts_do_not_depend_on_what_the_scratch_held():
    hours = np.concatenate([on_days(WEEKDAYS, 9, 10), on_days([1, 3], 14, 10, 10)])
    person = Person(work=hours, other=at_random(300, 40))
    assert len(person.alerts()) >= 3
    assert person.alerts(np.nan) == person.alerts(1e9) == person.alerts()


def test_the_period_holds_only_within_the_window():
    person = Person(office=on_days(WEEKDAYS, 9, 8, jitter=0.2))
    person.alerts()
    hours = range(168)
    periods = [
        habit_period_at(person.watches, person.places[0], MONDAY_S + 60 * OFFSET_MIN + 3600 * hour)
        for hour in hours
    ]
    assert periods == [24 * (hour % 24 == 9 and hour < 120) for hour in hours]


def test_a_dropped_day_changes_the_alerts_and_the_report_alike():
    hours = np.concatenate([on_days([0, 2, 4], 18, 20, jitter=0.2), on_days([0, 2], 18, 7, 20, jitter=0.2)])
    person = Person(gym=hours, other=at_random(200, 27))
    assert messages(person)[1:] == [
        (
            "habit_changed",
            "gym: now Mondays and Wednesdays around 18:00, was Mondays, Wednesdays and Fridays around 18:00",
        )
    ]
    assert person.by_place()["gym"].description == "Mondays and Wednesdays around 18:00"


def test_an_alert_follows_a_category_and_names_the_usual_place():
    hours = on_days(SATURDAY, 11, 20, jitter=0.1)
    person = Person(pool=hours[::5], gym=np.delete(hours, np.s_[::5]))
    person.places["category_key"] = 7
    [(week, _, message, details)] = person.alerts()
    assert (int(week), message, details["place"]["place_id"]) == (10, "gym: Saturdays around 11:00", "gym")


def test_the_next_window_and_whether_one_was_kept():
    person = Person(other=at_random(50, 8), gym=on_days([1, 3], 18, 8, jitter=0.1))
    person.alerts()
    [watch] = [watch for watch in person.watches if is_firm(watch)]
    assert usual_place(watch, person.places) == 1
    for week, kept in ((7, True), (8, False)):
        window = next_window(watch, NO_CALENDAR, person.visits, MONDAY_S + 3600 * (168 * week + 48))
        assert [(time_s - MONDAY_S) / 3600 - 168 * week for time_s in window] == [89.5, 90.5]
        assert was_kept(watch, person.visits, person.places, *window) == kept


def test_a_habit_goes_with_its_visits():
    person = Person(gym=on_days([1, 3], 18, 8), office=on_days(WEEKDAYS, 9, 8))
    person.alerts()
    revise_habits(person.watches, person.visits[person.visits["place"] == 1], person.places)
    [watch] = [watch for watch in person.watches if any(watch.tobytes())]
    assert is_firm(watch) and usual_place(watch, person.places) == 1
