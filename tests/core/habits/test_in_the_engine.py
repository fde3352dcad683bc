from dataclasses import replace

import numpy as np

from tests.core.habits.people import MONDAY_S, OFFSET_MIN, Person, on_days
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.habits.migration import watches_from_format_1
from wayfold.core.habits.watch import HABIT_CHANGE, SCRATCH_SIZE, watch_habits
from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.layout import format_1
from wayfold.core.model import PRIOR
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.events import Event
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time

WEEKS = 30
VISITS = sorted(
    [(hour, "gym-12", "Gym") for hour in on_days([1, 3], 18, WEEKS, jitter=0.1)]
    + [(hour, "depot", None) for hour in on_days(range(5), 9, WEEKS, jitter=0.1)]
)


def alerts_of(engine, visits):
    events = [
        Event("a", format_time(int(MONDAY_S + 3600 * hour), OFFSET_MIN), None, None, place_id, category)
        for hour, place_id, category in visits
    ]
    return engine.process_in_memory(to_events(events, range(len(events)), [2**31] * len(events))[0]).alerts


def test_habits_are_announced_with_their_place_before_any_model_and_not_again_under_one():
    engine = Engine(Rules())
    work, gym = alerts_of(engine, VISITS[:70])
    assert (work.message, gym.message) == (
        "Work at depot: weekdays around 09:00",
        "Gym at gym-12: Tuesdays and Thursdays around 18:00",
    )
    assert (gym.details["place"]["place_id"], gym.details["intent"], gym.details["rate"]) == (
        "gym-12",
        None,
        1,
    )
    intents = fit_intents(sample_of([engine.users.record("a")], 100), NO_INTENTS, IntentOptions())
    for generation, visits in ((1, VISITS[70:140]), (2, VISITS[140:])):
        engine.model = replace(PRIOR, intents=replace(intents, generation=generation))
        assert alerts_of(engine, visits) == []


def test_history_that_is_imported_late_forms_habits():
    alerts = alerts_of(Engine(Rules()), [VISITS[69], *VISITS[:69]])
    assert [(alert.kind, alert.details["place"]["place_id"]) for alert in alerts] == [
        ("habit_formed", "depot"),
        ("habit_formed", "gym-12"),
    ]


def test_what_format_1_announced_is_not_announced_again():
    person = Person(other=np.array([1.0]), gym=on_days([1, 3], 18, 40, jitter=0.1))
    old = np.zeros(15, format_1.SECTIONS["watches"])
    old[1]["window"] = 24, 17 * 60 + 30, 60, 0b1010
    watches = watches_from_format_1(old, person.visits[:12], person.places)
    rest = (
        person.places,
        person.folds.base_periods,
        np.empty(SCRATCH_SIZE),
        np.zeros(len(watches), HABIT_CHANGE),
    )
    assert sum(watch_habits(watches, person.visits[:end], end - 1, *rest) for end in range(13, 80)) == 0
    assert watches[0]["kept_percent"] == 100
