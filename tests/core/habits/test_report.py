from math import log

import numpy as np
import pytest

from tests.core.habits.people import MONDAY_S, Person, at_random, on_days
from wayfold.core.habits.report import fold_detail
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.state.folds import add_to_folds
from wayfold.schemas.times import parse_time

WEEKDAYS, SATURDAY, ALL_DAYS = range(5), [5], range(7)


def labelled_by_hour(first_hour, end_hour, kinds=1):
    """Intent 0 on weekdays between these hours, and intent 1 otherwise."""
    day, hour = np.divmod(np.arange(168), 24)
    return np.tile(~((day < 5) & (first_hour <= hour) & (hour < end_hour)), (kinds, 1)).astype(int)


@pytest.mark.parametrize(
    ("hours", "period", "words"),
    [
        (on_days(WEEKDAYS, 9, 20, jitter=0.6), 24, "weekdays 08:00–10:00"),
        (on_days(SATURDAY, 11, 20), 168, "Saturdays around 11:00"),
        (on_days(ALL_DAYS, 24, 8), 24, "daily around 00:00"),
        (on_days([0, 2, 4], 18, 12), 168, "Mondays, Wednesdays and Fridays around 18:00"),
        (on_days([1], 19, 40, jitter=0.1)[::2], 336, "every other Tuesday around 19:00"),
        (53 * np.arange(30.0), 53, "every 53 hours, give or take 0.5 h"),
        (on_days(WEEKDAYS, 8, 20)[:, None] + [0, 10], 24, "weekdays around 08:00 and around 18:00"),
        (on_days(WEEKDAYS, 8, 20)[:, None] + [0, 12], 24, "weekdays around 08:00 and around 20:00"),
        (on_days(WEEKDAYS, 9, 20)[:, None] + [0, 4], 24, "weekdays around 09:00 and around 13:00"),
        (on_days([0], 18, 20)[:, None] + [0, 61], 168, "Mondays around 18:00; Thursdays around 07:00"),
    ],
)
def test_habits_are_said_as_a_person_would(hours, period, words):
    person = Person(spot=hours.ravel())
    for habit in (person.by_intent()["spot"], person.by_place()["spot"]):
        assert (habit.period_hours, habit.description) == (period, words)
        assert habit.confidence > 0.99


@pytest.mark.parametrize("seed", range(12))
def test_days_that_were_never_kept_are_no_part_of_a_habit(seed):
    """On gym days the way home is later, and the gym's arrivals fall into the usual window."""
    early, late = (
        on_days([0, 2, 4], 18.5, 7, jitter=0.1, seed=seed),
        on_days([1, 3], 20, 7, jitter=0.1, seed=seed),
    )
    work = on_days(WEEKDAYS, 8.5, 7, jitter=0.1, seed=seed)
    person = Person(home=np.concatenate([early, late]), gym=late - 1.6, work=work)
    assert person.by_intent()["home"].description.startswith("Mondays, Wednesdays and Fridays around 18:30")


def test_a_series_needs_more_than_ten_observations():
    person = Person(ten=on_days(SATURDAY, 11, 10), eleven=on_days(SATURDAY, 15, 11))
    assert list(person.by_intent()) == list(person.by_place()) == ["eleven"]


def test_unlabelled_visits_are_no_intent():
    person = Person(gym=on_days(SATURDAY, 11, 20))
    person.visits["intent"] = NO_INTENT
    assert person.by_intent() == {}


@pytest.mark.parametrize("hours", [(7, 19), (11, 14), (9, 10)])
def test_the_classifiers_hours_are_no_habit(hours):
    people = (Person(labelled_by_hour(*hours), cafe=at_random(600, 40, seed=seed)) for seed in range(60))
    habits = [habit for person in people for habit in person.by_intent().values()]
    assert len(habits) > 100
    assert np.mean([habit.period_hours is not None for habit in habits]) <= 0.05


@pytest.mark.parametrize("hours", [(7, 19), (8, 10), (9, 10)])
def test_office_hours_are_a_habit_even_if_the_classifier_keeps_the_same_ones(hours):
    person = Person(labelled_by_hour(*hours), office=on_days(WEEKDAYS, 9.5, 4, jitter=0.15))
    assert person.by_intent()["office"].description == "weekdays around 09:30"


def test_an_odd_period_shows_through_the_classifiers_hours():
    person = Person(labelled_by_hour(7, 19), fuel=53 * np.arange(100.0))
    assert [habit.period_hours for habit in person.by_intent().values()] == [53, 53]


def test_kl_and_cwc_of_a_tracked_period_come_from_the_stored_fold():
    person = Person(gym=on_days(SATURDAY, 11.5, 15, jitter=0))
    habit = person.by_intent()["gym"]
    assert (habit.kl, habit.cwc) == pytest.approx((log(168), 1 / 168))
    add_to_folds(person.folds, 0, 0, 5)
    habit = person.by_intent()["gym"]
    kl = log(168) + 0.75 * log(0.75) + 0.25 * log(0.25)
    assert (habit.kl, habit.cwc) == pytest.approx((kl, 0.0148), abs=5e-5)


def test_kl_and_cwc_of_another_period_come_from_the_visits():
    habit = Person(fuel=0.5 + 53 * np.arange(20)).by_intent()["fuel"]
    assert (habit.kl, habit.cwc) == pytest.approx((log(53), 1 / 53))


def test_usual_places_are_those_of_the_window():
    gym = on_days(SATURDAY, 11, 20, jitter=0.1)
    person = Person(np.zeros((3, 168), int), gym=gym[:15], pool=gym[15:], park=at_random(16, 20))
    usual = person.by_intent()["gym"].places
    assert [(place.place_id, place.share) for place in usual] == [("gym", 0.75), ("pool", 0.25)]


@pytest.mark.parametrize(
    ("now_hours", "expected"),
    [(0, "2024-01-29T09:00"), (4 * 168 + 8, "2024-01-29T09:00"), (4 * 168 + 10, "2024-01-30T09:00")],
)
def test_the_next_occurrence_skips_days_off_and_closed_windows(now_hours, expected):
    person = Person(office=on_days(WEEKDAYS, 9, 4, jitter=0.1))
    habit = person.by_intent(now_s=MONDAY_S + 3600 * now_hours)["office"]
    assert habit.next_expected == f"{expected}:00-05:00"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (on_days(WEEKDAYS, 9, 10), on_days(WEEKDAYS, 14, 10, 10), "weekdays around 14:00"),
        (on_days(WEEKDAYS, 9, 40), on_days(WEEKDAYS, 11, 4, 40), "weekdays around 11:00"),
        (on_days([0], 18, 30), on_days([3], 18, 12, 30), "Thursdays around 18:00"),
        (on_days(ALL_DAYS, 7, 20), on_days(SATURDAY, 7, 14, 20), "Saturdays around 07:00"),
        (at_random(900, 60), on_days(SATURDAY, 11, 16, 60), "Saturdays around 11:00"),
    ],
)
def test_old_habits_fade(old, new, words):
    assert Person(spot=np.concatenate([old, new])).by_intent()["spot"].description == words


def test_a_habit_lapses_while_other_visits_go_on():
    habit = Person(gym=on_days(SATURDAY, 11, 20, jitter=0), other=at_random(300, 40)).by_intent()["gym"]
    assert (habit.period_hours, habit.next_expected) == (None, None)
    assert habit.description == "no longer Saturdays around 11:00"
    assert habit.lapsed_after == "2024-05-18T16:00:00Z"


def test_a_silent_phone_is_no_lapse():
    person = Person(gym=on_days(SATURDAY, 11, 20), other=np.append(at_random(100, 20), 60 * 168))
    assert person.by_intent()["gym"].period_hours == 168


def test_the_detail_shows_a_fold_from_monday_and_the_best_score_at_the_period():
    person = Person(gym=on_days(SATURDAY, 11.5, 20, jitter=0), rare=at_random(3, 20))
    detail = fold_detail(person.visits, person.places, person.folds, person.intents, 0)
    assert detail.counts == [20 * (hour == 5 * 24 + 11) for hour in range(168)]
    assert (detail.cwc_start, detail.cwc_hours, detail.cwc_coverage) == (5 * 24 + 11, 1, 1)
    assert detail.periods[np.argmax(detail.scores)] == 168
    assert fold_detail(person.visits, person.places, person.folds, person.intents, 0, 24).counts[11] == 20
    assert fold_detail(person.visits, person.places, person.folds, person.intents, 1) is None


@pytest.mark.parametrize("seed", range(60))
def test_any_mixture_of_habits_gives_a_coherent_report(seed):
    random = np.random.default_rng(seed)
    parts = [
        random.uniform(0, 3000)
        + random.choice([0, 1, 2, 3, 12, 24, 53, 168, 840])
        * np.arange(random.integers(11, 60)).repeat(repeats)
        for repeats in random.integers(1, 4, random.integers(1, 4))
    ]
    hours = np.concatenate(parts)
    person = Person(spot=hours + random.choice([0, 0.5, 5]) * random.random(len(hours)))
    person.visits["offset_min"] += random.choice([0, 1]) * random.integers(-400, 1100, len(hours))
    habit = person.by_place()["spot"]
    assert 0 <= habit.confidence <= 1
    assert all(kind != "habit_lapsed" for _, kind, *_ in person.alerts()[:1])
    if habit.period_hours:
        assert 0 <= habit.kl <= log(habit.period_hours) + 1e-9
        assert 0 < habit.window.length_hours < habit.period_hours
        assert 0 <= habit.window.phase_hours < habit.period_hours
    if habit.next_expected:
        assert parse_time(habit.next_expected)[0] > person.visits["arrival_s"][-1] - 60


def in_logger_hours(count, weeks, seed):
    random = np.random.default_rng(seed)
    return 24 * random.integers(7 * weeks, size=count) + random.normal(15, 2.5, count)


def test_the_hours_in_which_a_logger_is_on_are_no_habit():
    people = [
        Person(cafe=in_logger_hours(60, 20, n), rest=in_logger_hours(300, 20, n + 100)) for n in range(100)
    ]
    assert sum(person.by_place()["cafe"].period_hours is not None for person in people) <= 5
    assert sum("cafe" in message for person in people for _, _, message, _ in person.alerts()) <= 2
    assert Person(cafe=in_logger_hours(60, 20, 0)).by_place()["cafe"].period_hours == 24


def test_a_habit_within_the_loggers_hours_still_shows():
    person = Person(gym=on_days([0, 1, 4], 17, 20, jitter=0.9), rest=in_logger_hours(300, 20, 0))
    assert person.by_place()["gym"].window.days == ["Monday", "Tuesday", "Friday"]


def test_two_places_at_the_same_sharp_hour_are_both_habits():
    person = Person(
        cafe=on_days(WEEKDAYS, 8.9, 6, jitter=0.05), office=on_days(WEEKDAYS, 9.1, 6, jitter=0.05)
    )
    assert [habit.description for habit in person.by_place().values()] == ["weekdays around 09:00"] * 2


@pytest.mark.parametrize(
    ("share", "words", "is_expected"),
    [(0.06, "on some days around 19:15 (1 in ", False), (0.62, "on most days around 19:15 (", True)],
)
def test_the_words_say_how_often(share, words, is_expected):
    hours = on_days(ALL_DAYS, 19.25, 40, jitter=0.15)
    habit = Person(cafe=hours[np.random.default_rng(3).random(len(hours)) < share]).by_place()["cafe"]
    assert habit.description.startswith(words)
    assert habit.rate == pytest.approx(share, rel=0.4)
    assert (habit.next_expected is not None) == is_expected


def test_stays_have_a_usual_departure_and_a_trackers_silence_costs_no_rate():
    person = Person(office=np.concatenate([on_days(WEEKDAYS, 9, 3, 0, 0.1), on_days(WEEKDAYS, 9, 2, 9, 0.1)]))
    assert person.by_place()["office"].usual_departure is None
    person.visits["departure_s"] = person.visits["arrival_s"] // 86_400 * 86_400 + 22.5 * 3600
    habit = person.by_place()["office"]
    assert (habit.usual_departure, habit.rate) == ("17:30", 1)
