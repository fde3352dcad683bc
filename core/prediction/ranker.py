"""A small network that scores each candidate, under a softmax over all of them."""

from math import exp
from typing import NamedTuple

import numpy as np

from core.compiled import Array, vector_kernel
from core.prediction import workspace as names
from core.prediction.arithmetic import F32, product_kernel
from core.prediction.workspace import CONTEXTS, FEATURES, HIDDEN_UNITS, LANES

# A ranker is one float32 vector, in these parts.
FEATURE_WEIGHTS = 0  # [unit, feature]
CONTEXT_WEIGHTS = FEATURE_WEIGHTS + HIDDEN_UNITS * FEATURES  # [unit, context]
BIASES = CONTEXT_WEIGHTS + HIDDEN_UNITS * CONTEXTS
OUTPUT_WEIGHTS = BIASES + HIDDEN_UNITS
DIRECT_WEIGHTS = OUTPUT_WEIGHTS + HIDDEN_UNITS  # from features straight to the score
WEIGHTS = DIRECT_WEIGHTS + FEATURES

_add_units = product_kernel(HIDDEN_UNITS, FEATURES, LANES)
_add_outputs = product_kernel(1, HIDDEN_UNITS, LANES)
_add_direct = product_kernel(1, FEATURES, LANES)


class Rankers(NamedTuple):
    where_next: Array
    where_at_time: Array


def _prior(weights: dict[int, float]) -> Array:
    ranker = np.zeros(WEIGHTS, np.float32)
    for feature, weight in weights.items():
        ranker[DIRECT_WEIGHTS + feature] = weight
    return ranker


# Before any training: people return to their recent places, in their usual order, at their usual hours.
_HABITUAL = {names.LATELY: 0.2, names.AFTER_HERE: 0.25, names.IS_HERE: -0.7, names.IS_ELSEWHERE: 4.0}
PRIOR_RANKERS = Rankers(
    _prior(_HABITUAL | {names.AFTER_THIS_HOUR: 0.3, names.AT_TARGET_HOUR: 0.15}),
    _prior(_HABITUAL | {names.AFTER_THIS_HOUR: 0.15, names.AT_TARGET_HOUR: 0.45}),
)


@vector_kernel
def score(
    ranker: Array, features: Array, context: Array, lanes: int, hidden: Array, probabilities: Array
) -> None:
    """Fill `probabilities`, with zeros past `lanes`, and leave the units' outputs in `hidden`."""
    for unit in range(HIDDEN_UNITS):
        bias = ranker[BIASES + unit]
        for name in range(CONTEXTS):
            bias += ranker[CONTEXT_WEIGHTS + unit * CONTEXTS + name] * context[name]
        for lane in range(LANES):
            hidden[unit * LANES + lane] = bias
    _add_units(ranker[FEATURE_WEIGHTS:], features, hidden)
    for index in range(HIDDEN_UNITS * LANES):
        hidden[index] = max(hidden[index], F32(0))
    probabilities[:] = 0
    _add_outputs(ranker[OUTPUT_WEIGHTS:], hidden, probabilities)
    _add_direct(ranker[DIRECT_WEIGHTS:], features, probabilities)

    best = probabilities[0]
    for lane in range(lanes):
        best = max(best, probabilities[lane])
    total = F32(0)
    for lane in range(lanes):
        probabilities[lane] = exp(max(probabilities[lane] - best, F32(-30)))
        total += probabilities[lane]
    for lane in range(LANES):
        probabilities[lane] = probabilities[lane] / total if lane < lanes else F32(0)
