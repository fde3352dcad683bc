"""Carrying intents from one model to the next: warm starts, ids and generations."""

from hashlib import blake2b

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from wayfold.core.intents.classifier import Classifier
from wayfold.core.intents.factorisation import normalised, selected
from wayfold.core.intents.labelling import cells_of
from wayfold.core.intents.model import Factors, Intents
from wayfold.core.intents.tensor import label_table, week_counts
from wayfold.core.jit.kernels import Array
from wayfold.core.layout.rows import MAX_INTENTS
from wayfold.core.training.sample import Sample

# A meaning holds while this share of the visits that have it, then or now, have it both times.
SAME_MEANING = 0.7


def _common_kinds(previous: Intents, kind_keys: Array) -> tuple[Array, Array]:
    _, now, then = np.intersect1d(
        kind_keys, previous.census.kind_keys, assume_unique=True, return_indices=True
    )
    return now, then


def warm_start(previous: Intents, kind_keys: Array) -> Factors:
    """The last factors over today's kinds. A new kind starts out in every intent."""
    factors = previous.factors
    now, then = _common_kinds(previous, kind_keys)
    kinds = np.zeros((len(kind_keys), len(factors.weights)))
    kinds[now] = (factors.kinds * factors.weights)[then]
    return normalised(kinds, factors.hours, factors.days)


def _pairs(old_labels: Array, new_labels: Array, visits: Array | None = None) -> Array:
    pairs = old_labels.astype(np.int64) * MAX_INTENTS + new_labels
    return np.bincount(pairs, visits, MAX_INTENTS**2).reshape(MAX_INTENTS, MAX_INTENTS)


def moved_share(counts: Array, old: Factors, new: Factors) -> float:
    """The share of a `week_tensor`'s visits that change their intent, however the components are matched."""
    both = _pairs(label_table(old).ravel(), label_table(new).ravel(), week_counts(counts).ravel())
    return float(1 - both[linear_sum_assignment(both, maximize=True)].sum() / both.sum())


def matched(
    factors: Factors, previous: Intents, sample: Sample, cells: Array
) -> tuple[Factors, dict[int, int]]:
    """The factors in the order that keeps most ids, and the old id of each intent whose meaning holds."""
    if not previous.generation:
        return factors, {}
    count, hours = len(factors.weights), cells["week_hour"]
    old_labels = previous.census.first_labels[cells_of(previous.classifier, sample)["kind"], hours]
    both = _pairs(old_labels, label_table(factors)[cells["kind"], hours])[:, :count]
    overlap = both / np.maximum(both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both, 1)
    _, order = linear_sum_assignment(overlap[:count], maximize=True)
    return selected(factors, order), {
        int(new): int(old) for old, new in np.argwhere(overlap[:, order] >= SAME_MEANING)
    }


def carried_labels(previous: Intents, kind_keys: Array, labels: Array) -> Array:
    """The generation's first labels, so that small drifts add up. New kinds begin with today's."""
    now, then = _common_kinds(previous, kind_keys)
    first = labels.copy()
    first[now] = previous.census.first_labels[then]
    return first


def new_generation(kind_keys: Array, classifier: Classifier) -> int:
    """A hash of what decides the factors' labels, and never 0."""
    meaning = kind_keys, classifier.labels, classifier.place_slots, classifier.shared_places["kind"]
    digest = blake2b(b"".join(part.tobytes() for part in meaning), digest_size=4).digest()
    return int.from_bytes(digest, "little") or 1
