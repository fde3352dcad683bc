"""A small network that scores each candidate, and each bell of its time, under a softmax."""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, vector_kernel
from wayfold.core.jit.matrices import product
from wayfold.core.jit.simd import WIDTH, filled, largest, load, maximum, store, sum_of, where
from wayfold.core.prediction.arithmetic import rough_exp
from wayfold.core.prediction.features import CONTEXT_TABLE, CONTEXTS, FEATURE_TABLE, FEATURES
from wayfold.core.prediction.workspace import HEADS, HIDDEN_UNITS, LANES, ORDINALS

SHIPPED_FILE = files("wayfold.core.prediction") / "shipped.npz"
_NAMES = {
    "feature_names": [feature.name for feature in FEATURE_TABLE],
    "context_names": [context.name for context in CONTEXT_TABLE],
}


class Layers(NamedTuple):
    """Views into a ranker, which is one float32 vector."""

    features: Array  # [unit, feature]
    contexts: Array  # [context, unit]
    biases: Array
    heads: Array  # [head, unit]
    head_biases: Array
    direct: Array  # from features straight to a candidate's score


def _shapes(features: int, contexts: int) -> tuple[list[tuple[int, ...]], list[int]]:
    units = HIDDEN_UNITS
    shapes = [(units, features), (contexts, units), (units,), (HEADS, units), (HEADS,), (features,)]
    return shapes, np.cumsum([np.prod(shape) for shape in shapes]).tolist()


CONTEXT_WEIGHTS, BIASES, HEAD_WEIGHTS, HEAD_BIASES, DIRECT_WEIGHTS, WEIGHTS = _shapes(FEATURES, CONTEXTS)[1]


def layers_of(ranker: Array, features: int = FEATURES, contexts: int = CONTEXTS) -> Layers:
    """Raises `ValueError` if the vector has another length."""
    shapes, ends = _shapes(features, contexts)
    return Layers._make(map(np.reshape, np.split(ranker, ends[:-1]), shapes, strict=True))


class Rankers(NamedTuple):
    """In the order of the kinds of question."""

    where_next: Array
    where_next_at_time: Array
    where_at_any_time: Array

    def to_arrays(self) -> dict[str, Array]:
        return self._asdict() | {key: np.array(names) for key, names in _NAMES.items()}


def is_servable(arrays: Mapping[str, Array]) -> bool:
    """Whether every input of these stored rankers is still computed."""
    return all(key in arrays and set(arrays[key].tolist()) <= set(names) for key, names in _NAMES.items())


def rankers_of(arrays: Mapping[str, Array]) -> Rankers:
    """Match stored weights to today's features by name. One that they never saw gets no weight."""
    stored = [arrays[key] for key in _NAMES]
    (_, feature, old_feature), (_, context, old_context) = (
        np.intersect1d(names, old, return_indices=True)
        for names, old in zip(_NAMES.values(), stored, strict=True)
    )
    rankers = Rankers._make(np.zeros(WEIGHTS, np.float32) for _ in Rankers._fields)
    for name, ranker in rankers._asdict().items():
        new, old = layers_of(ranker), layers_of(arrays[name], *map(len, stored))
        new.features[:, feature], new.direct[feature] = old.features[:, old_feature], old.direct[old_feature]
        new.contexts[context] = old.contexts[old_context]
        new.biases[:], new.heads[:], new.head_biases[:] = old.biases, old.heads, old.head_biases
    return rankers


with SHIPPED_FILE.open("rb") as _file:
    SHIPPED_RANKERS = rankers_of(np.load(_file))

_add_units = product(HIDDEN_UNITS, FEATURES, LANES)
_add_heads = product(HEADS, HIDDEN_UNITS, LANES)
_add_direct = product(1, FEATURES, LANES)


@vector_kernel
def score(
    ranker: Array, features: Array, context: Array, lanes: int, hidden: Array, probabilities: Array
) -> None:
    """Fill `probabilities`, with zeros for the candidates past `lanes`. `hidden` keeps the units' outputs."""
    biases = load(ranker, BIASES, HIDDEN_UNITS)
    for name in range(CONTEXTS):
        biases = biases + context[name] * load(ranker, CONTEXT_WEIGHTS + name * HIDDEN_UNITS, HIDDEN_UNITS)
    store(probabilities, 0, biases)
    for unit in range(HIDDEN_UNITS):
        store(hidden, unit * LANES, filled(probabilities[unit], LANES))
    for head in range(HEADS):
        store(probabilities, head * LANES, filled(ranker[HEAD_BIASES + head], LANES))
    for first in range(0, lanes, WIDTH):
        _add_units(ranker, features, first, hidden, first)
        for at in range(first, HIDDEN_UNITS * LANES, LANES):
            store(hidden, at, maximum(load(hidden, at, WIDTH), 0))
        _add_heads(ranker, HEAD_WEIGHTS, hidden, first, probabilities, first)
        _add_direct(ranker, DIRECT_WEIGHTS, features, first, probabilities, first)

    is_used, scores = load(ORDINALS, 0, LANES) < lanes, load(probabilities, 0, LANES)
    odds = where(is_used, rough_exp(scores - largest(where(is_used, scores, probabilities[0]))), 0)
    store(probabilities, 0, odds / sum_of(odds))
    best, total = load(probabilities, LANES, LANES), filled(0, LANES)
    for at in range(2 * LANES, HEADS * LANES, LANES):
        best = maximum(best, load(probabilities, at, LANES))
    for at in range(LANES, HEADS * LANES, LANES):
        odds = rough_exp(load(probabilities, at, LANES) - best)
        store(probabilities, at, odds)
        total = total + odds
    for at in range(LANES, HEADS * LANES, LANES):
        store(probabilities, at, load(probabilities, at, LANES) / total)
