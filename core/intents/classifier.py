"""Labelling a visit with its intent: the nine features, and trees as plain arrays."""

from math import isnan
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel, uint64
from wayfold.core.jit.keys import ABSENT, KEY_SLOT, find_key
from wayfold.core.layout.rows import MAX_INTENTS, NO_INTENT, hour_of_week, local_s, place_distance_m
from wayfold.core.localtime import DAY_S, WEEK_HOURS
from wayfold.core.visits.usage import HOME, RECENT_VISITS, USAGE_NAMES, WORK

FEATURES = 9
ENTROPY, TYPE, DISTANCE_M, HOUR, STAY_TIME_S, TIME_SPAN_S, WEEKDAY, MONTH_DAY, DAY_TYPE = range(FEATURES)
UNKNOWN = -1.0  # no feature is negative
SCRATCH_SIZE = FEATURES + MAX_INTENTS

LEAF = -1
# A split goes left when `features[feature] <= value`. A leaf gives `intent` a vote of `value`.
NODE = np.dtype([("value", "<f8"), ("feature", "<i4"), ("left", "<i4"), ("right", "<i4"), ("intent", "<i4")])
SHARED_PLACE = np.dtype([("entropy", "<f4"), ("kind", "<i4")])

_MONTH_DAYS = (  # over four years, which repeat until 2100
    (_days := np.arange(4 * 365 + 1).astype("datetime64[D]")) - _days.astype("datetime64[M]")
).astype(np.uint8) + 1


class Classifier(NamedTuple):
    """The first kinds are the usages. With no trees, it gives the factors' own labels."""

    category_slots: Array  # a `core.jit.keys` table: category key -> index in `category_kinds`
    category_kinds: Array  # int32
    place_slots: Array  # place key -> index in `shared_places`
    shared_places: Array
    kind_types: Array  # float32; the `TYPE` feature of each kind, which sets like kinds side by side
    labels: Array  # uint8 [kind, hour of week]: the factors' intent
    roots: Array  # int32; each tree's first node
    nodes: Array


NO_CLASSIFIER = Classifier(
    category_slots=np.zeros(2, KEY_SLOT),
    category_kinds=np.zeros(0, np.int32),
    place_slots=np.zeros(2, KEY_SLOT),
    shared_places=np.zeros(0, SHARED_PLACE),
    kind_types=np.zeros(len(USAGE_NAMES), np.float32),
    labels=np.full((len(USAGE_NAMES), WEEK_HOURS), NO_INTENT, np.uint8),
    roots=np.zeros(0, np.int32),
    nodes=np.zeros(0, NODE),
)


@lean_kernel
def kind_of(classifier: Classifier, visit: Row, place: Row) -> int:
    """A known category, else the user's home or work, else how everyone uses the place, else how they do."""
    category = find_key(classifier.category_slots, place["category_key"])
    if category != ABSENT:
        return int(classifier.category_kinds[category])
    usage = min(int(visit["usage"]), len(USAGE_NAMES) - 1)
    if usage != HOME and usage != WORK:
        shared = find_key(classifier.place_slots, place["key"])
        if shared != ABSENT:
            return int(classifier.shared_places[shared]["kind"])
    return usage


@lean_kernel
def month_day(local_time_s: int) -> int:
    return int(_MONTH_DAYS[local_time_s // DAY_S % len(_MONTH_DAYS)])


@lean_kernel
def write_features(classifier: Classifier, visits: Array, index: int, places: Array, features: Array) -> None:
    visit = visits[index]
    place = places[visit["place"]]
    shared = find_key(classifier.place_slots, place["key"])
    features[ENTROPY] = UNKNOWN if shared == ABSENT else classifier.shared_places[shared]["entropy"]
    features[TYPE] = classifier.kind_types[kind_of(classifier, visit, place)]
    features[WEEKDAY], features[HOUR] = divmod(hour_of_week(local_s(visit)), 24)
    features[MONTH_DAY] = month_day(local_s(visit))
    features[DAY_TYPE] = visit["day_type"]
    features[DISTANCE_M] = features[STAY_TIME_S] = features[TIME_SPAN_S] = UNKNOWN
    if index == 0:
        return
    arrival_s = int64(visit["arrival_s"])
    features[STAY_TIME_S] = arrival_s - int64(visits[index - 1]["arrival_s"])
    distance = place_distance_m(place, places[visits[index - 1]["place"]])
    if not isnan(distance):
        features[DISTANCE_M] = distance
    for earlier in range(index - 1, max(index - RECENT_VISITS, 0) - 1, -1):
        if visits[uint64(earlier)]["place"] == visit["place"]:
            features[TIME_SPAN_S] = arrival_s - int64(visits[earlier]["arrival_s"])
            break


@lean_kernel
def classify(classifier: Classifier, scratch: Array) -> int:
    """The intent with the most votes, for the features at the start of `scratch`."""
    for intent in range(MAX_INTENTS):
        scratch[FEATURES + intent] = -np.inf
    nodes = classifier.nodes
    for root in classifier.roots:
        node = nodes[np.uint32(root)]
        while node["feature"] != LEAF:
            goes_left = scratch[np.uint32(node["feature"])] <= node["value"]
            node = nodes[np.uint32(node["left"] if goes_left else node["right"])]
        tally = FEATURES + node["intent"]
        scratch[tally] = node["value"] + (0 if scratch[tally] == -np.inf else scratch[tally])
    best, most = NO_INTENT, -np.inf
    for intent in range(MAX_INTENTS):
        if scratch[FEATURES + intent] > most:
            best, most = intent, scratch[FEATURES + intent]
    return best


@lean_kernel
def label_visit(classifier: Classifier, visits: Array, index: int, places: Array, scratch: Array) -> int:
    """The intent of `visits[index]`, from it and earlier visits. `scratch` is float32[SCRATCH_SIZE]."""
    if len(classifier.roots) == 0:
        visit = visits[index]
        kind = kind_of(classifier, visit, places[visit["place"]])
        return int64(classifier.labels[kind, hour_of_week(local_s(visit))])
    write_features(classifier, visits, index, places, scratch)
    return classify(classifier, scratch)
