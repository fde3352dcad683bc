import pytest

from tests.core.feeding import MONDAY_S, check_in, engine_after, user_in
from tests.core.places.listing import at, catalogue_of, place
from wayfold.core.places.catalogue import NO_CATALOGUE
from wayfold.core.places.crowds import forecasts

WEEKS = 4
NOW_S = MONDAY_S + WEEKS * 7 * 86_400
FIRST_HOUR = NOW_S // 3600


def week_of(user_id, first_hour):
    for day in range(7):
        yield check_in(user_id, first_hour + 24 * day + 6, "flats", category="Home (private)", **at(9000))
        if day < 5:
            yield check_in(user_id, first_hour + 24 * day + 12.5, "diner", **at(0))
        if day == 4:
            yield check_in(user_id, first_hour + 24 * day + 21, "bar", **at(3000))


def crowds(people, by="place", users=0, catalogue=NO_CATALOGUE, later=()):
    ids = [f"user-{n}" for n in range(people)]
    engine = engine_after(
        [*(each for user in ids for n in range(WEEKS) for each in week_of(user, 168 * n)), *later]
    )
    made = forecasts(
        [user_in(engine, user) for user in ids], users, catalogue, NOW_S, range(FIRST_HOUR, FIRST_HOUR + 168)
    )
    return made[by].crowds


def test_a_daily_and_a_weekly_habit_each_draw_their_crowd_on_their_days_and_a_home_draws_none():
    found = crowds(6, catalogue=catalogue_of(place("bar", 3000, name="The Bar", category="pub")))
    lunches = [(f"2024-0{day}T19:00:00Z", "diner", None) for day in ("1-29", "1-30", "1-31", "2-01", "2-02")]
    assert [(each.time, each.id, each.name) for each in found] == [
        *lunches,
        ("2024-02-03T04:00:00Z", "bar", "The Bar"),
    ]
    assert all(each.expected == pytest.approx(6, abs=0.2) and each.low <= 6 <= each.high for each in found)


def test_an_area_is_named_by_its_centre():
    assert {(each.id, each.lat, each.lon) for each in crowds(5, "area")} == {
        ("33.485,-112.075", 33.485, -112.075),
        ("33.485,-112.035", 33.485, -112.035),
    }


def test_four_users_are_no_crowd_however_many_they_stand_for():
    assert crowds(4, users=4000) == crowds(4, "area", users=4000) == []


def test_a_sample_is_scaled_to_everyone_and_is_less_certain():
    crowd = crowds(6, users=600)[0]
    assert crowd.expected == pytest.approx(600, rel=0.03)
    assert crowd.low < 400 < 800 < crowd.high


def test_a_private_place_and_later_visits_count_for_nothing():
    later = [check_in(f"user-{n}", 168 * WEEKS + 3, "club", **at(5000)) for n in range(6)]
    found = crowds(6, catalogue=catalogue_of(place("other-id", 0, private=True)), later=later)
    assert [each.id for each in found] == ["bar"]
