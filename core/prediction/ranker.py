"""A small network that scores each candidate, under a softmax over all of them."""

from math import exp
from typing import NamedTuple

import numpy as np

from core.compiled import Array, vector_kernel
from core.prediction import workspace as names
from core.prediction.arithmetic import F32
from core.prediction.workspace import CONTEXTS, FEATURES, HIDDEN_UNITS, LANES

# A ranker is one float32 vector, in these parts.
FEATURE_WEIGHTS = 0  # [unit, feature]
CONTEXT_WEIGHTS = FEATURE_WEIGHTS + HIDDEN_UNITS * FEATURES  # [unit, context]
BIASES = CONTEXT_WEIGHTS + HIDDEN_UNITS * CONTEXTS
OUTPUT_WEIGHTS = BIASES + HIDDEN_UNITS
DIRECT_WEIGHTS = OUTPUT_WEIGHTS + HIDDEN_UNITS  # from features straight to the score
WEIGHTS = DIRECT_WEIGHTS + FEATURES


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
    for lane in range(LANES):
        total = F32(0)
        for feature in range(FEATURES):
            total += ranker[DIRECT_WEIGHTS + feature] * features[feature * LANES + lane]
        probabilities[lane] = total
    for unit in range(HIDDEN_UNITS):
        bias = ranker[BIASES + unit]
        for name in range(CONTEXTS):
            bias += ranker[CONTEXT_WEIGHTS + unit * CONTEXTS + name] * context[name]
        weights = ranker[FEATURE_WEIGHTS + unit * FEATURES :]
        outputs = hidden[unit * LANES :]
        for lane in range(LANES):
            total = bias
            for feature in range(FEATURES):
                total += weights[feature] * features[feature * LANES + lane]
            outputs[lane] = max(total, F32(0))
    for unit in range(HIDDEN_UNITS):
        for lane in range(LANES):
            probabilities[lane] += ranker[OUTPUT_WEIGHTS + unit] * hidden[unit * LANES + lane]

    best = probabilities[0]
    for lane in range(lanes):
        best = max(best, probabilities[lane])
    total = F32(0)
    for lane in range(lanes):
        probabilities[lane] = exp(max(probabilities[lane] - best, F32(-30)))
        total += probabilities[lane]
    for lane in range(LANES):
        probabilities[lane] = probabilities[lane] / total if lane < lanes else F32(0)
