import numpy as np
import pytest

from wayfold.core.habits.roles import HOME, WORK, home_and_work
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import PLACE, VISIT
from wayfold.core.localtime import DAY_S, HOUR_S, SHORT_BREAK
from wayfold.core.visits.usage import RECENT_VISITS, USAGE_NAMES, mark_usages, usage_of

MONDAY_S = 1_704_067_200
FLAT, OFFICE, GYM, MARKET, CAFE = range(5)
PLACES, NO_TEXT = np.zeros(10, PLACE), np.zeros(0, np.uint8)


def routine(day):
    plan = [(MARKET, 11, 12)] if day % 7 >= 5 else [(CAFE, 8, 8.5), (OFFICE, 9, 17), (GYM, 18, 19)]
    return [*plan, (FLAT, 20, 31.5)]


def night_shifts(day):
    if day % 7 >= 5:
        return [(MARKET, 16, 17), (FLAT, 17.5, 45.5 if day % 7 == 6 else 39.5)]
    return [(OFFICE, 22, 30), (FLAT, 30.5, 39.5 if day % 7 == 4 else 45.5)]


def history(days, is_stay, offset_min=0, plan=routine):
    planned = [
        (place, 24 * day + start, 24 * day + end) for day in range(days) for place, start, end in plan(day)
    ]
    places, starts, ends = np.array(planned).reshape(-1, 3).T
    visits = np.zeros(len(planned), VISIT)
    visits["arrival_s"] = MONDAY_S + HOUR_S * starts - 60 * offset_min
    visits["departure_s"] = (MONDAY_S + HOUR_S * ends - 60 * offset_min) * is_stay
    visits["place"], visits["offset_min"], visits["is_stay"] = places, offset_min, is_stay
    visits["day_type"] = SHORT_BREAK * (starts // 24 % 7 >= 5)
    mark_usages(visits, PLACES, NO_TEXT)
    return visits


def roles(visits, places=PLACES):
    mark_usages(visits, places, NO_TEXT)
    return home_and_work(visits, places)


@pytest.mark.parametrize("offset_min", [0, -480, 330])
@pytest.mark.parametrize("is_stay", [False, True])
def test_a_routine_gives_each_place_its_usage_in_local_time(is_stay, offset_min):
    visits = history(21, is_stay, offset_min)
    latest = {
        place: USAGE_NAMES[usage_of(visits, index, PLACES, NO_TEXT)]
        for index, place in enumerate(visits["place"])
    }
    assert latest == {
        FLAT: "home",
        OFFICE: "work",
        GYM: "evening place",
        MARKET: "weekend morning place",
        CAFE: "morning place",
    }
    assert roles(visits) == (FLAT, OFFICE)


def test_a_short_history_has_no_home_or_work():
    assert roles(history(0, True)) == roles(history(1, False)) == (ABSENT, ABSENT)


def test_a_move_changes_the_home():
    visits = history(70, True)
    visits["place"][(visits["place"] == FLAT) & (visits["arrival_s"] > MONDAY_S + 45 * DAY_S)] = 9
    assert roles(visits) == (9, OFFICE)


def test_nights_with_a_friend_and_a_holiday_change_no_role():
    def plan(day):
        bed = 9 if 40 <= day < 54 else 8 if day % 7 in (1, 4) else FLAT
        return [*(routine(day)[:-1] if bed != 9 else [(7, 10, 11)]), (bed, 20, 31.5)]

    visits = history(60, True, plan=plan)
    assert set(visits["place"][visits["usage"] == HOME]) == {FLAT}
    assert set(visits["place"][visits["usage"] == WORK]) == {OFFICE}


@pytest.mark.parametrize("is_stay", [False, True])
def test_a_night_shifts_workplace_is_never_home(is_stay):
    visits = history(21, is_stay, plan=night_shifts)
    assert roles(visits) == (FLAT, OFFICE)
    assert set(visits["place"][visits["usage"] == HOME]) == {FLAT}


@pytest.mark.parametrize("hour", [8.5, 18.5])
def test_check_ins_at_one_place_alone_give_it_no_role(hour):
    visits = history(30, False, plan=lambda day: [(CAFE, hour, hour + 0.2)] * (day % 7 < 5 or day == 12))
    assert not np.isin(visits["usage"], (HOME, WORK)).any()


def test_a_given_role_overrules():
    visits, places = history(21, True), PLACES.copy()
    places["given_role"][[GYM, OFFICE]] = HOME, 3
    assert home_and_work(visits, places) == roles(visits, places) == (GYM, ABSENT)
    assert set(visits["place"][visits["usage"] == HOME]) == {GYM}


def test_a_place_is_new_again_after_a_long_absence():
    visits = history(60, False)
    visits["place"][[0, RECENT_VISITS, RECENT_VISITS + 70]] = 9
    assert USAGE_NAMES[usage_of(visits, RECENT_VISITS, PLACES, NO_TEXT)] == "morning place"
    visits["place"][RECENT_VISITS] = FLAT
    assert USAGE_NAMES[usage_of(visits, RECENT_VISITS + 70, PLACES, NO_TEXT)] == "new place"


@pytest.mark.parametrize("seed", range(5))
def test_usage_ignores_later_visits_and_a_stays_own_times(seed):
    random = np.random.default_rng(seed)
    visits = history(40, True)
    visits["place"] = random.integers(6, size=len(visits))
    mark_usages(visits, PLACES, NO_TEXT)
    for index in range(len(visits)):
        known = visits[: index + 1].copy()
        known["departure_s"][-1] = 0
        known["arrival_s"][-1] += random.integers(DAY_S)
        assert usage_of(known, index, PLACES, NO_TEXT) == usage_of(visits, index, PLACES, NO_TEXT)


@pytest.mark.parametrize(
    ("nights", "days", "is_stay", "expected"),
    [
        ("Home (private)", "Office", False, (FLAT, OFFICE)),
        ("College Residence Hall", "College Academic Building", False, (FLAT, OFFICE)),
        ("Wohnung", "会社", False, (FLAT, OFFICE)),
        ("Bar", "Coffee Shop", False, (ABSENT, ABSENT)),
        ("Furniture / Home Store", "train_station", False, (ABSENT, ABSENT)),
        ("OFFICE", "Café", False, (ABSENT, ABSENT)),
        ("Barn", "Home", False, (FLAT, ABSENT)),
        ("Bar", "Coffee Shop", True, (FLAT, OFFICE)),
    ],
)
def test_a_category_can_rule_a_role_out_unless_the_stays_were_measured(nights, days, is_stay, expected):
    visits, places = history(21, is_stay), PLACES.copy()
    places["category_bytes"][[FLAT, OFFICE]] = len(nights.encode()), len(days.encode())
    places["text_start"][OFFICE] = len(nights.encode())
    mark_usages(visits, places, np.frombuffer(bytearray((nights + days).encode()), np.uint8))
    assert home_and_work(visits, places) == expected
