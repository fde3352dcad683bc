import numpy as np
import pytest

from wayfold.core.layout.rows import VISIT
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.presence.departure import expect_departure
from wayfold.core.presence.precedents import WORK_SIZE
from wayfold.core.user_calendar import NO_CALENDAR

MONDAY_S = 1_704_067_200


def at(day, hour):
    return MONDAY_S + day * DAY_S + int(hour * HOUR_S)


def expected(stays, arrival_s, now_s=None):
    visits = np.zeros(len(stays) + 1, VISIT)
    visits["arrival_s"], visits["departure_s"] = zip(*stays, (arrival_s, 0), strict=True)
    return expect_departure(visits, now_s or arrival_s + 300, NO_CALENDAR, np.empty(WORK_SIZE, np.float32))


def workdays(leaves):
    return [(at(day, 8.5), at(day, leaves(day))) for day in range(28) if day % 7 < 5]


def test_a_long_stay_ends_more_by_the_clock_and_a_short_one_after_its_duration():
    nights = [(at(day, 18), at(day + 1, 8)) for day in range(14)]
    assert expected(nights, at(14, 19)).likely_s == pytest.approx(at(15, 8), abs=1200)
    coffees = [(at(day, 10), at(day, 10.25)) for day in range(14)]
    assert expected(coffees, at(14, 11)).likely_s == pytest.approx(at(14, 11.25), abs=300)


def test_four_short_fridays_speak_for_friday_alone():
    stays = workdays(lambda day: 13 if day % 7 == 4 else 17.5)
    assert expected(stays, at(32, 8.5)).likely_s == pytest.approx(at(32, 13), abs=300)
    assert expected(stays, at(31, 8.5)).likely_s == pytest.approx(at(31, 17.5), abs=300)


def test_a_stay_that_outlasts_the_short_ones_is_expected_to_be_a_long_one():
    stays = workdays(lambda day: 17.5 if day % 4 == 0 else 12)
    assert expected(stays, at(29, 8.5)).likely_s == pytest.approx(at(29, 12), abs=600)
    assert expected(stays, at(29, 8.5), at(29, 13)).likely_s == pytest.approx(at(29, 17.5), abs=600)


@pytest.mark.parametrize("stayed_s", [0, 600, 9 * HOUR_S, 3 * DAY_S, 400 * DAY_S])
@pytest.mark.parametrize("stays", [[], workdays(lambda day: 17.5)])
def test_the_departure_is_never_in_the_past(stays, stayed_s):
    now_s = at(29, 8.5) + stayed_s
    early_s, likely_s, late_s = expected(stays, at(29, 8.5), now_s)
    assert now_s <= early_s <= likely_s <= late_s


def test_of_several_usual_times_the_commonest_is_expected():
    ends = [12.0, 12.1, 17.4, 17.5, 17.6, 21.0, 11.9, 17.5, 20.9]
    stays = [(at(7 * week, 8.5), at(7 * week, ends[week % len(ends)])) for week in range(18)]
    assert expected(stays, at(7 * 18, 8.5)).likely_s == pytest.approx(at(7 * 18, 17.5), abs=900)
