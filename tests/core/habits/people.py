"""One made-up user, from the local hours of their visits to each place. Hour 0 is a Monday's midnight."""

from dataclasses import replace

import numpy as np

from wayfold.core.habits.alerts import describe_change
from wayfold.core.habits.places import place_fields
from wayfold.core.habits.report import habits_by_intent, habits_by_place
from wayfold.core.habits.watch import HABIT_CHANGE, SCRATCH_SIZE, watch_habits
from wayfold.core.intents.classifier import NO_CLASSIFIER
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.jit.keys import index_keys
from wayfold.core.layout.folds import FOLD_BIN
from wayfold.core.layout.habits import HABIT_WATCH, MAX_WATCHES
from wayfold.core.layout.rows import NO_COORDINATE, PLACE, VISIT
from wayfold.core.state.folds import Folds, add_to_folds, base_periods_of
from wayfold.schemas.rules import Rules

OFFSET_MIN = -300
MONDAY_S = 1_704_085_200  # 2024-01-01T00:00-05:00


def on_days(days, hour, weeks, first_week=0, jitter=0.3, seed=0):
    hours = np.array([168 * week + 24 * day + hour for week in range(weeks) for day in days], float)
    return 168 * first_week + hours + np.random.default_rng(seed).normal(0, jitter, len(hours))


def at_random(count, weeks, first_week=0, seed=0):
    return 168 * (first_week + np.random.default_rng(seed).uniform(0, weeks, count))


class Person:
    """Each place is its own kind. `labels[kind, hour of week]` defaults to an intent for each place."""

    def __init__(self, labels=None, **hours_by_place):
        names = tuple(hours_by_place)
        kinds = np.arange(len(names))
        labels = np.repeat(kinds[:, None], 168, axis=1) if labels is None else labels
        hours = np.concatenate(list(hours_by_place.values()))
        order = np.argsort(hours, kind="stable")
        self.visits = np.zeros(len(hours), VISIT)
        self.visits["arrival_s"] = MONDAY_S + np.floor(hours[order] * 3600)
        self.visits["offset_min"] = OFFSET_MIN
        self.visits["place"] = np.repeat(kinds, list(map(len, hours_by_place.values())))[order]
        self.visits["intent"] = labels[self.visits["place"], np.floor(hours[order]).astype(int) % 168]
        self.places = np.zeros(len(names), PLACE)
        self.places["key"] = self.places["category_key"] = 1 + kinds
        self.places["lat_units"] = self.places["lon_units"] = NO_COORDINATE
        self.places["id_bytes"] = list(map(len, names))
        self.places["text_start"] = self.places["id_bytes"].cumsum() - self.places["id_bytes"]
        self.text = np.frombuffer("".join(names).encode(), np.uint8)
        self.folds = Folds(base_periods_of(Rules().periods), np.zeros(16_384, FOLD_BIN))
        for visit in self.visits:
            add_to_folds(
                self.folds, int(visit["intent"]), (int(visit["arrival_s"]) + 60 * OFFSET_MIN) // 3600, 1
            )
        classifier = NO_CLASSIFIER._replace(
            category_slots=index_keys(1 + kinds),
            category_kinds=kinds.astype(np.int32),
            labels=labels.astype(np.uint8),
        )
        intent_names = names + tuple(f"intent {intent}" for intent in range(len(names), labels.max() + 1))
        self.intents = replace(NO_INTENTS, names=intent_names, classifier=classifier)
        self.watches = np.zeros(MAX_WATCHES, HABIT_WATCH)

    def by_intent(self, **options):
        habits = habits_by_intent(self.visits, self.places, self.text, self.folds, self.intents, **options)
        return {habit.intent: habit for habit in habits}

    def by_place(self):
        return {habit.place_id: habit for habit in habits_by_place(self.visits, self.places, self.text)}

    def alerts(self, scratch_value=0.0):
        """(week, kind, message, details) for each alert, as the visits arrive one by one."""
        self.watches = np.zeros(MAX_WATCHES, HABIT_WATCH)
        changes, alerts = np.zeros(MAX_WATCHES, HABIT_CHANGE), []
        scratch, periods = np.empty(SCRATCH_SIZE), self.folds.base_periods
        for end in range(1, len(self.visits) + 1):
            scratch[:] = scratch_value
            count = watch_habits(
                self.watches, self.visits[:end], end - 1, self.places, periods, scratch, changes
            )
            week = (int(self.visits[end - 1]["arrival_s"]) - MONDAY_S) / 3600 / 168
            for change in changes[:count]:
                place = place_fields(self.places[change["place"]], self.text)
                alerts.append((week, *describe_change(change, place, self.intents.names)))
        return alerts
