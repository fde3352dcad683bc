import pytest

from tests.core.places.listing import model_with
from tests.core.visits.tracks import GYM, HOME, HOUR, MINUTE, SHOP, WORK, Phone, Server, coordinates
from wayfold.schemas.events import Control, Event


def entry(place_id, at, east_m=0, **fields):
    lat, lon = coordinates((at[0] + east_m, at[1]))
    return {"place_id": place_id, "lat": lat, "lon": lon, **fields}


def server_with(*entries):
    server = Server()
    if entries:
        server.engine.model = model_with(*entries)
    return server


def errand(minutes=40, to=SHOP):
    return Phone().stay(HOUR).go(to).stay(minutes * MINUTE).go(HOME).stay(HOUR)


def visited(server):
    user = server.user()
    return [user.place_id(place).partition("-")[0] for place in user.visits["place"]]


def test_a_stay_takes_the_id_name_and_category_of_the_nearest_likely_place():
    bakery = entry("bakery", SHOP, 6, name="Chez Léa", category="bakery")
    server = server_with(bakery, entry("bank", SHOP, 55), entry("kiosk", HOME, 90)).follow(errand().fixes)
    assert visited(server) == ["cell", "bakery", "cell"]
    told = server.predictions[1]["visit"]
    assert (told["name"], told["category"], told["lat"]) == (
        "Chez Léa",
        "bakery",
        pytest.approx(bakery["lat"]),
    )


def test_a_shop_wins_over_the_mall_around_it_and_a_users_own_place_over_both():
    entries = [
        entry("mall", SHOP, 150, radius_m=300),
        entry("shop", SHOP),
        entry("bench", SHOP, user_id="other"),
    ]
    assert visited(server_with(*entries).follow(errand().fixes))[1] == "shop"
    assert visited(server_with(entries[0]).follow(errand().fixes))[1] == "mall"
    assert (
        visited(server_with(*entries, entry("studio", SHOP, 9, user_id="u")).follow(errand().fixes))[1]
        == "studio"
    )


@pytest.mark.parametrize(("category", "expected"), [("supermarket", "cell"), ("hotel", "below")])
def test_a_flat_above_a_shop_is_not_the_shop_but_a_night_in_a_hotel_is_the_hotel(category, expected):
    server = server_with(entry("below", HOME, 4, category=category)).follow(Phone().live(3).fixes)
    assert visited(server)[2::3] == [expected] * 3
    arrivals = [record["visit"]["place_id"][:4] for _, record in server.told("arrived")]
    assert arrivals[5::3] == [expected[:4]] * 2
    assert len(server.told("departed")) == 8
    assert server.tally["visits"] - server.tally["withdrawn_visits"] == 9


@pytest.mark.parametrize("after_s", [-200, 30, 20 * MINUTE])
@pytest.mark.parametrize("comes_late", [False, True])
def test_a_check_in_during_a_stay_there_is_one_visit(after_s, comes_late):
    phone = errand()
    check_in = Event("u", round(phone.stays[1][0] + after_s), place_id="bakery")
    events = (
        [*phone.fixes, check_in]
        if comes_late
        else sorted([*phone.fixes, check_in], key=lambda each: each.time)
    )
    server = server_with(entry("bakery", SHOP, 6)).follow(events)
    assert visited(server) == ["cell", "bakery", "cell"]
    assert server.user().visits["is_stay"].all()


def test_learned_places_join_their_entries_keep_their_history_and_outlive_them():
    phone = Phone().live(4)
    server = server_with().follow(phone.fixes)
    spans, before = server.spans(), server.history()
    server.post([Control("name_place", "u", place_id=server.user().place_id(0), name="My desk")])
    server.engine.model = model_with(
        entry("office", WORK, name="HQ"), entry("gym", GYM, name="Gym", category="gym"), entry("shop", HOME)
    )
    user = server.post([Control("match_places", "u")]).user()
    names = {user.place_id(row): user.name(row) for row in range(len(user.places))}
    assert (names["office"], names["gym"], "shop" in names) == ("My desk", "Gym", False)
    assert (server.spans(), [place for place, _ in server.history()]) == (
        spans,
        [place for place, _ in before],
    )

    server.engine.model = model_with(entry("elsewhere", (9000, 9000)))
    server.post([Control("match_places", "u")]).follow(phone.live(1).fixes[len(Phone().live(4).fixes) :])
    assert set(visited(server)) == {"cell"}
    user = server.user()
    assert [user.name(row) for row in user.visits["place"]].count("My desk") == 5


def test_a_catalogue_place_is_predicted_before_anyone_has_been_there():
    server = server_with(entry("bakery", SHOP), entry("florist", SHOP, 200)).follow(errand().fixes)
    assert "florist" in [place["place_id"] for place in server.predictions[1]["next"]]


def test_a_given_role_overrules_the_inferred_one_until_it_is_taken_back():
    server = server_with(entry("office", WORK), entry("gym", GYM)).follow(Phone().live(4).fixes)

    def role_of_office(**given):
        server.post([Control("name_place", "u", **given)])
        server.post([Event("u", server.now_s + len(server.predictions), place_id="office")])
        return server.predictions[-1]["visit"]["role"]

    assert role_of_office(place_id="gym", role="work") is None
    assert role_of_office(place_id="gym", role="") == "work"
