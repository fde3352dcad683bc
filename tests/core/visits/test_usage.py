import numpy as np
import pytest

from wayfold.core.layout.rows import VISIT
from wayfold.core.localtime import DAY_S, HOUR_S, SHORT_BREAK
from wayfold.core.visits.usage import RECENT_VISITS, USAGE_NAMES, home_and_work, usage_of

MONDAY_S = 1_704_067_200
FLAT, OFFICE, GYM, MARKET, CAFE = range(5)


def history(days, is_stay, offset_min=0):
    rows = []
    for day in range(days):
        is_off = day % 7 >= 5
        plan = [(MARKET, 11, 12)] if is_off else [(CAFE, 8, 8.5), (OFFICE, 9, 17), (GYM, 18, 19)]
        for place, start, end in [*plan, (FLAT, 20, 31.5)]:
            arrival_s, departure_s = (
                MONDAY_S + day * DAY_S + hour * HOUR_S - 60 * offset_min for hour in (start, end)
            )
            rows.append(
                (arrival_s, departure_s * is_stay, place, offset_min, 0, SHORT_BREAK * is_off, 0, is_stay, 0)
            )
    return np.array(rows, VISIT)


@pytest.mark.parametrize("offset_min", [0, -480, 330])
@pytest.mark.parametrize("is_stay", [False, True])
def test_a_routine_gives_each_place_its_usage_in_local_time(is_stay, offset_min):
    visits = history(21, is_stay, offset_min)
    latest = {place: USAGE_NAMES[usage_of(visits, index)] for index, place in enumerate(visits["place"])}
    assert latest == {
        FLAT: "home",
        OFFICE: "work",
        GYM: "evening place",
        MARKET: "weekend morning place",
        CAFE: "morning place",
    }
    assert home_and_work(visits) == (FLAT, OFFICE)


def test_a_short_history_has_no_home_or_work():
    assert home_and_work(history(0, True)) == home_and_work(history(1, False)) == (None, None)


def test_a_move_changes_the_home():
    visits = history(70, True)
    visits["place"][(visits["place"] == FLAT) & (visits["arrival_s"] > MONDAY_S + 45 * DAY_S)] = 9
    assert home_and_work(visits) == (9, OFFICE)


def test_a_place_is_new_again_after_a_long_absence():
    visits = history(60, False)
    visits["place"][[0, RECENT_VISITS, RECENT_VISITS + 70]] = 9
    assert USAGE_NAMES[usage_of(visits, RECENT_VISITS)] == "morning place"
    visits["place"][RECENT_VISITS] = FLAT
    assert USAGE_NAMES[usage_of(visits, RECENT_VISITS + 70)] == "new place"


@pytest.mark.parametrize("seed", range(5))
def test_usage_ignores_later_visits_and_a_stays_own_times(seed):
    random = np.random.default_rng(seed)
    visits = history(40, True)
    visits["place"] = random.integers(6, size=len(visits))
    for index in range(len(visits)):
        known = visits[: index + 1].copy()
        known["departure_s"][-1] = 0
        known["arrival_s"][-1] += random.integers(DAY_S)
        assert usage_of(known, index) == usage_of(visits, index)
