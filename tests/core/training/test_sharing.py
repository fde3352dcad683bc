import pytest

from tests.core.feeding import check_in, engine_after
from wayfold.core.intents.kinds import find_kinds
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.layout.rows import degrees
from wayfold.core.training.census import count_population
from wayfold.core.training.sampling import sample_of

TOGETHER = [33.4 + user / 1e4 for user in range(5)]
APART = [33.4 + user / 50 for user in range(5)]


def shared(place_id, lats, categories=None, hour=12, days=1):
    """What a model keeps of a place that each user puts at their own latitude."""
    events = []
    for user, (lat, category) in enumerate(zip(lats, categories or [None] * len(lats), strict=True)):
        for day in range(days):
            events.append(check_in(f"u{user}", 24 * day + 9, "station", lat=33.0, lon=-112.0))
            events.append(
                check_in(
                    f"u{user}", 24 * day + hour, place_id, lat=lat, lon=lat and -112.0, category=category
                )
            )
    users = engine_after(events).users
    sample = sample_of(map(users.record, users.user_ids()), 10**6)
    population = count_population(sample)
    assert len(find_kinds(sample, NO_INTENTS, False).lookup.shared_places) == len(population.places)
    texts = {
        population.text[row["text_start"] :][: row["id_bytes"] + row["category_bytes"]]
        .tobytes()
        .decode(): row
        for row in population.places
    }
    del texts["station"]
    return {text: str(degrees(int(row["lat_units"]))) for text, row in texts.items()}


@pytest.mark.parametrize("place_id", ["home", "work", "1"])
def test_an_id_that_means_another_place_to_each_user_is_not_shared(place_id):
    assert shared(place_id, APART) == {}


def test_five_must_agree_and_be_most_of_those_who_use_the_id():
    assert shared("gym", [*TOGETHER, 40.0]) == {"gym": "33.4002"}
    assert shared("gym", [*TOGETHER[:4], 40.0]) == {}
    assert shared("gym", [*TOGETHER, 30.0, 31.0, 32.0, 35.0, 36.0, 37.0]) == {}


def test_a_position_or_category_that_fewer_gave_is_left_out():
    assert shared("gym", [*TOGETHER[:4], None], ["Gym"] * 4 + [None]) == {"gym": "nan"}
    assert shared("gym", TOGETHER, ["Gym"] * 5) == {"gymGym": "33.4002"}


@pytest.mark.parametrize(
    "how",
    [{"place_id": "home"}, {"categories": ["Home (private)"] * 3 + [None] * 2}, {"hour": 21, "days": 15}],
)
def test_a_home_that_five_share_is_not_shared(how):
    assert shared(**{"place_id": "elm-street", "lats": TOGETHER} | how) == {}
