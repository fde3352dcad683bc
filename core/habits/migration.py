"""The habits that format 1 had announced for intents, as watches of their places."""

import numpy as np

from wayfold.core.habits.current import inside
from wayfold.core.habits.due import subject_of, tag_of
from wayfold.core.habits.window import Window
from wayfold.core.jit.kernels import Array
from wayfold.core.layout.habits import HABIT_WATCH, MAX_WATCHES
from wayfold.core.localtime import HOUR_S


def watches_from_format_1(by_intent: Array, visits: Array, places: Array) -> Array:
    """So that none is announced again. Each is reviewed at the user's next visit."""
    hours = (visits["arrival_s"] + 60.0 * visits["offset_min"]) / HOUR_S
    rows = {}
    for intent in np.flatnonzero(by_intent["window"]["period"]):
        window, since_s = Window(*by_intent[intent]["window"].item()), by_intent[intent]["since_s"]
        kept = visits[(visits["intent"] == intent) & (visits["arrival_s"] >= since_s) & inside(window, hours)]
        if len(kept):
            place = places[np.bincount(kept["place"]).argmax()]
            rows[subject_of(place)] = (tag_of(int(place["key"])), since_s, 0, *window, 0)
    watches = np.zeros(MAX_WATCHES, HABIT_WATCH)
    watches[: len(rows)] = [(subject, *row) for subject, row in rows.items()][:MAX_WATCHES]
    return watches
