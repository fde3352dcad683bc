import numpy as np

from wayfold.core.layout.presence import PHONE
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.presence.silence import note_fix, patience_s

MONDAY_S = 1_704_067_200


def hours_of_patience(hours, is_staying=True):
    phone = np.zeros(1, PHONE)[0]
    for hour in hours:
        note_fix(phone, MONDAY_S + int(hour * HOUR_S), MONDAY_S + 40 * DAY_S)
    return patience_s(phone, is_staying) / HOUR_S


def test_a_steady_phone_is_soon_silent_even_after_one_flat_battery():
    steady = np.arange(0, 240, 0.25)
    assert hours_of_patience(steady) == 1
    assert hours_of_patience(steady[(steady < 100) | (steady > 130)]) == 1


def test_a_new_phone_may_rest_through_its_first_night():
    assert hours_of_patience(np.arange(8, 9, 0.25)) == 16


def test_a_phone_that_rests_at_weekends_is_not_silent_then_but_is_on_the_way():
    hours = [24 * day + hour for day in range(19) if day % 7 < 5 for hour in (8, 18)]
    assert hours_of_patience(hours) == 2 * 62
    assert hours_of_patience(hours, is_staying=False) == 2
