"""A small network that scores each candidate, and each bell of its time, under a softmax."""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, vector_kernel
from wayfold.core.jit.simd import product
from wayfold.core.prediction.arithmetic import F32, rough_exp
from wayfold.core.prediction.features import CONTEXT_TABLE, CONTEXTS, FEATURE_TABLE, FEATURES
from wayfold.core.prediction.workspace import HEADS, HIDDEN_UNITS, LANES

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
    return Layers._make(map(np.reshape, np.split(ranker, ends[:-1]), shapes))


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

_add_context = product(1, CONTEXTS, HIDDEN_UNITS)
_add_units = product(HIDDEN_UNITS, FEATURES, LANES)
_add_heads = product(HEADS, HIDDEN_UNITS, LANES)
_add_direct = product(1, FEATURES, LANES)


@vector_kernel
def score(
    ranker: Array, features: Array, context: Array, lanes: int, hidden: Array, probabilities: Array
) -> None:
    """Fill `probabilities`, with zeros for the candidates past `lanes`. `hidden` keeps the units' outputs."""
    for unit in range(HIDDEN_UNITS):
        probabilities[unit] = ranker[BIASES + unit]
    _add_context(context, ranker[CONTEXT_WEIGHTS:], probabilities)
    for unit in range(HIDDEN_UNITS):
        bias = probabilities[unit]
        for lane in range(LANES):
            hidden[unit * LANES + lane] = bias
    _add_units(ranker, features, hidden)
    for index in range(HIDDEN_UNITS * LANES):
        hidden[index] = max(hidden[index], F32(0))
    for head in range(HEADS):
        bias = ranker[HEAD_BIASES + head]
        for lane in range(LANES):
            probabilities[head * LANES + lane] = bias
    _add_heads(ranker[HEAD_WEIGHTS:], hidden, probabilities)
    _add_direct(ranker[DIRECT_WEIGHTS:], features, probabilities)

    best = probabilities[0]
    for lane in range(lanes):
        best = max(best, probabilities[lane])
    total = F32(0)
    for lane in range(LANES):
        probabilities[lane] = rough_exp(probabilities[lane] - best) if lane < lanes else F32(0)
        total += probabilities[lane]
    for lane in range(LANES):
        probabilities[lane] /= total
    for lane in range(LANES):
        best = probabilities[LANES + lane]
        for head in range(2, HEADS):
            best = max(best, probabilities[head * LANES + lane])
        for head in range(1, HEADS):
            probabilities[head * LANES + lane] -= best
    for index in range(LANES, HEADS * LANES):
        probabilities[index] = rough_exp(probabilities[index])
    for lane in range(LANES):
        bells = F32(0)
        for head in range(1, HEADS):
            bells += probabilities[head * LANES + lane]
        for head in range(1, HEADS):
            probabilities[head * LANES + lane] /= bells
