import numpy as np

from wayfold.core.intents.factorisation import normalised
from wayfold.core.intents.kinds import FIXED_KINDS, SPOT_NAMES
from wayfold.core.intents.model import MAX_NAME_LENGTH
from wayfold.core.intents.naming import name_intents
from wayfold.core.visits.usage import ANY_TIME, NEW, USAGE_NAMES


def names_of(categories, *intents, chosen=None, earlier=None):
    """Each intent is its visits to the categories, its hour and its weekday."""
    visits, hours, days = zip(*intents, strict=True)
    kinds = np.vstack([np.zeros((FIXED_KINDS, len(intents))), np.transpose(visits)])
    factors = normalised(kinds, np.eye(24)[:, hours], np.eye(7)[:, days])
    return name_intents(factors, ["place"] * FIXED_KINDS + categories, chosen or {}, earlier or {})


def test_an_intent_takes_the_name_of_its_leading_kinds():
    names = names_of(["bar", "Tram", "Bus", "Ferry"], ([9, 1, 0, 0], 22, 4), ([0, 4, 3, 2], 8, 1))
    assert names == ("Bar", "Tram + Bus")


def test_times_and_then_numbers_tell_like_intents_apart():
    names = names_of(["Café"], ([1], 8, 1), ([1], 15, 6), ([1], 9, 2))
    assert names == ("Café, weekday mornings", "Café, weekend afternoons", "Café, weekday mornings 2")


def test_an_earlier_name_stays_only_while_it_is_apt():
    intent = [4, 3, 2], 8, 1
    assert names_of(["Tram", "Bus", "Ferry"], intent, earlier={0: "Bus + Tram"}) == ("Bus + Tram",)
    assert names_of(["Tram", "Bus", "Ferry"], intent, earlier={0: "Tram + Clinic"}) == ("Tram + Bus",)


def test_an_operators_name_is_never_given_to_another_intent():
    names = names_of(["Bar", "Gym"], ([1, 0], 22, 5), ([0, 1], 7, 0), chosen={1: "Bar"})
    assert names == ("Bar, weekend nights", "Bar")


def test_any_category_gives_a_short_printable_name():
    for name in names_of(
        ["\x1b[2J\n", " ", "x" * 256, "ß " * 99], ([1, 1, 1, 0], 0, 0), ([0, 1, 2, 2], 0, 0)
    ):
        assert name.isprintable() and 0 < len(name) <= MAX_NAME_LENGTH


def test_only_an_intent_of_first_visits_alone_is_called_new():
    kinds = np.zeros((FIXED_KINDS, 2))
    kinds[NEW], kinds[ANY_TIME] = (9, 7), (0, 3)
    factors = normalised(kinds, np.eye(24)[:, :2], np.eye(7)[:, :2])
    assert name_intents(factors, USAGE_NAMES + SPOT_NAMES, {}, {}) == ("New place", "Any-time place")
