"""Checks on arrays read from a store. Kernels check no index, so a damaged model must stop here."""

from collections.abc import Iterator, Mapping

import numpy as np

from wayfold.core.intents.classifier import FEATURES, LEAF, Classifier
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.visits.usage import USAGE_NAMES


def require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"bad {part}")


def shaped_like(patterns: Mapping[str, Array], arrays: Mapping[str, Array]) -> Iterator[Array]:
    """Writable, contiguous copies with the patterns' very dtypes, so that no kernel is compiled again."""
    for name, pattern in patterns.items():
        array = arrays[name]
        require(array.dtype == pattern.dtype and array.ndim == pattern.ndim, name)
        yield np.array(array, order="C").view(pattern.dtype)  # a file does not keep the `align` flag


def check_classifier(classifier: Classifier, kinds: int, intents: int) -> None:
    labels, nodes = classifier.labels, classifier.nodes
    require(kinds >= len(USAGE_NAMES) and len(classifier.kind_types) == kinds, "kinds")
    require(labels.shape == (kinds, WEEK_HOURS), "labels")
    require(within(labels, intents) if intents else (labels == NO_INTENT).all(), "labels")
    require(is_table(classifier.category_slots, len(classifier.category_kinds)), "category table")
    require(is_table(classifier.place_slots, len(classifier.shared_places)), "place table")
    require(within(classifier.category_kinds, kinds), "kinds of categories")
    require(within(classifier.shared_places["kind"], kinds), "kinds of places")
    require(within(classifier.roots, len(nodes)) and (len(classifier.roots) > 0) == (len(nodes) > 0), "roots")
    is_leaf = nodes["feature"] == LEAF
    require(within(nodes["intent"][is_leaf], intents) and np.isfinite(nodes["value"]).all(), "leaves")
    splits = np.flatnonzero(~is_leaf)
    require(within(nodes["feature"][splits], FEATURES), "features")
    for children in (nodes["left"][splits], nodes["right"][splits]):
        require(within(children, len(nodes)) and (children > splits).all(), "branches")  # so every walk ends


def within(indexes: Array, count: int) -> bool:
    return bool(((indexes >= 0) & (indexes < count)).all())


def is_table(slots: Array, count: int) -> bool:
    used = slots["key"] != NO_KEY
    return len(slots).bit_count() == 1 and not used.all() and within(slots["position"][used], count)
