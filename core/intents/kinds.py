"""What a sample says about kinds of place. Only what five users share enters."""

from typing import NamedTuple

import numpy as np

from wayfold.core.intents.classifier import NO_CLASSIFIER, SHARED_PLACE, Classifier
from wayfold.core.intents.model import Intents
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY, index_keys
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.training.sample import Sample
from wayfold.core.training.sharing import Shared, shared_categories, shared_places
from wayfold.core.visits.usage import HOME, PART_NAMES, PARTS, USAGE_NAMES, WORK, part_of_week

MAX_CATEGORIES = 1000
MAX_SHARED_PLACES = 200_000
MAX_PAPER_VENUES = 2000

# A "spot" is a shared place with no category, known by when everyone goes there.
SPOT_NAMES = (*(f"{part} spot" for part in PART_NAMES), "all-day spot")
_FIRST_SPOT = len(USAGE_NAMES)
_FIXED_NAMES = USAGE_NAMES + SPOT_NAMES
FIXED_KINDS = len(_FIXED_NAMES)
_PEAK_SHARE = 0.4  # of a spot's visits that come in its own part of the week, above the usual share
_LOYALTY_NATS = 2.0  # the evidence that it takes to change a spot's kind


class Kinds(NamedTuple):
    keys: Array
    names: tuple[str, ...]
    lookup: Classifier  # has the tables for `kind_of`, and no trees yet


class _Crowds(NamedTuple):
    """The places or categories that enough users have, by ascending key."""

    keys: Array
    entropy: Array
    visits: Array
    example: Array  # a row of the sample's places
    parts: Array  # [key, part of week]: visits, with each user's counting as their square root


def find_kinds(sample: Sample, previous: Intents, by_venue: bool) -> Kinds:
    """The usages, the spots, then the categories or, for the paper's tensor, the busiest venues."""
    rows = sample.visit_places()
    parts = _parts_of_week(sample.visits)
    places = _crowds(sample, rows, shared_places(sample), parts, MAX_SHARED_PLACES)
    categories = _crowds(sample, rows, shared_categories(sample), parts, MAX_CATEGORIES)
    shared = np.zeros(len(places.keys), SHARED_PLACE)
    shared["entropy"] = places.entropy
    shared["kind"] = _spots(places, np.bincount(parts, minlength=PARTS), previous)
    if by_venue:
        venues = _busiest(places.visits, MAX_PAPER_VENUES)
        shared["kind"][venues] = FIXED_KINDS + np.arange(len(venues))
        own_keys, category_keys = places.keys[venues], categories.keys[:0]
        common = np.isin(sample.places["category_key"][places.example[venues]], categories.keys)
        names = [
            f"{sample.category(row) if is_common else 'venue'} {key >> 47:04x}"
            for row, is_common, key in zip(places.example[venues], common, own_keys, strict=True)
        ]
    else:
        own_keys = category_keys = categories.keys
        names = [sample.category(row) for row in categories.example]
    keys = np.concatenate([-1 - np.arange(FIXED_KINDS), own_keys])
    lookup = NO_CLASSIFIER._replace(
        category_slots=index_keys(category_keys),
        category_kinds=_category_kinds(names[: len(category_keys)]),
        place_slots=index_keys(places.keys),
        shared_places=shared,
        kind_types=np.zeros(len(keys), np.float32),
        labels=np.zeros((len(keys), WEEK_HOURS), np.uint8),
    )
    return Kinds(keys, (*_FIXED_NAMES, *names), lookup)


def _category_kinds(categories: list[str]) -> Array:
    """A category named just "Home" or "Work" is that usage, so that check-ins and GPS share its intent."""
    usages = {USAGE_NAMES[usage]: usage for usage in (HOME, WORK)}
    kinds = [usages.get(name.casefold(), FIXED_KINDS + index) for index, name in enumerate(categories)]
    return np.array(kinds, np.int32)


@kernel
def _parts_of_week(visits: Array) -> Array:
    parts = np.empty(len(visits), np.uint8)
    for index in range(len(visits)):
        parts[index] = part_of_week(visits[index])
    return parts


def _crowds(sample: Sample, rows: Array, shared: Shared, parts: Array, limit: int) -> _Crowds:
    counted = np.flatnonzero(shared.index_of[rows] != ABSENT)
    groups, count = shared.index_of[rows[counted]], len(shared.keys)
    pairs = sample.visit_users()[counted] * count + groups
    _, pair_of, repeats = np.unique(pairs, return_inverse=True, return_counts=True)
    own = repeats[pair_of].astype(np.float64)  # the same user's visits to it
    visits = np.bincount(groups, minlength=count)
    entropy = np.log(visits) - np.bincount(groups, np.log(own), count) / visits
    tallies = np.bincount(groups * PARTS + parts[counted], own**-0.5, count * PARTS).reshape(count, PARTS)
    kept = _busiest(visits, limit)
    return _Crowds(shared.keys[kept], entropy[kept], visits[kept], shared.examples[kept], tallies[kept])


def _busiest(visits: Array, limit: int) -> Array:
    return np.sort(np.argsort(-visits, kind="stable")[:limit])


def _spots(places: _Crowds, part_visits: Array, previous: Intents) -> Array:
    """Each place's likeliest kind of spot, leaning to the one that it had."""
    usual = (part_visits + 1) / (part_visits + 1).sum()
    patterns = np.vstack([_PEAK_SHARE * np.eye(PARTS) + (1 - _PEAK_SHARE) * usual, usual])
    evidence = places.parts @ np.log(patterns).T
    slots = previous.classifier.place_slots
    slots = slots[slots["key"] != NO_KEY]
    _, now, then = np.intersect1d(places.keys, slots["key"], assume_unique=True, return_indices=True)
    spots = previous.classifier.shared_places["kind"][slots["position"][then]] - _FIRST_SPOT
    was_spot = (spots >= 0) & (spots < len(SPOT_NAMES))
    evidence[now[was_spot], spots[was_spot]] += _LOYALTY_NATS
    kinds: Array = _FIRST_SPOT + evidence.argmax(axis=1)
    return kinds
