"""A small network that scores each candidate, under a softmax over all of them."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, vector_kernel
from wayfold.core.jit.simd import product
from wayfold.core.prediction import workspace as names
from wayfold.core.prediction.arithmetic import F32, rough_exp
from wayfold.core.prediction.workspace import CONTEXTS, FEATURES, HIDDEN_UNITS, LANES

# A ranker is one float32 vector, in these parts.
FEATURE_WEIGHTS = 0  # [unit, feature]
CONTEXT_WEIGHTS = FEATURE_WEIGHTS + HIDDEN_UNITS * FEATURES  # [context, unit]
BIASES = CONTEXT_WEIGHTS + HIDDEN_UNITS * CONTEXTS
OUTPUT_WEIGHTS = BIASES + HIDDEN_UNITS
DIRECT_WEIGHTS = OUTPUT_WEIGHTS + HIDDEN_UNITS  # from features straight to the score
WEIGHTS = DIRECT_WEIGHTS + FEATURES

_add_context = product(1, CONTEXTS, HIDDEN_UNITS)
_add_units = product(HIDDEN_UNITS, FEATURES, LANES)
_add_outputs = product(1, HIDDEN_UNITS, LANES)
_add_direct = product(1, FEATURES, LANES)


class Rankers(NamedTuple):
    """In the order of the kinds of question."""

    where_next: Array
    where_next_at_time: Array
    where_at_any_time: Array


def _prior(weights: dict[int, float]) -> Array:
    ranker = np.zeros(WEIGHTS, np.float32)
    for feature, weight in weights.items():
        ranker[DIRECT_WEIGHTS + feature] = weight
    return ranker


# Before any training: people return to their recent places, in their usual order, at their usual hours.
_HABITUAL = {names.LATELY: 0.2, names.IS_ELSEWHERE: 4.0}
_MOVING_ON = _HABITUAL | {names.IS_HERE: -0.7}
PRIOR_RANKERS = Rankers(
    _prior(_MOVING_ON | {names.AFTER_HERE: 0.25, names.AFTER_THIS_HOUR: 0.3, names.NEAR_TARGET_MINUTE: 0.15}),
    _prior(
        _MOVING_ON
        | {names.AFTER_HERE_AND_SUCH_A_GAP: 0.1, names.AFTER_THIS_HOUR: 0.1, names.NEAR_TARGET_MINUTE: 0.6}
    ),
    _prior(
        _HABITUAL
        | {
            names.NEAR_TARGET_MINUTE: 0.4,
            names.AT_TARGET_HOUR_OF_SUCH_DAYS: 0.25,
            names.AT_TARGET_HOUR_OF_WEEK: 0.2,
        }
    ),
)


@vector_kernel
def score(
    ranker: Array, features: Array, context: Array, lanes: int, hidden: Array, probabilities: Array
) -> None:
    """Fill `probabilities`, with zeros past `lanes`, and leave the units' outputs in `hidden`."""
    biases = probabilities[:HIDDEN_UNITS]
    for unit in range(HIDDEN_UNITS):
        biases[unit] = ranker[BIASES + unit]
    _add_context(context, ranker[CONTEXT_WEIGHTS:], biases)
    for unit in range(HIDDEN_UNITS):
        bias = biases[unit]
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
    for lane in range(LANES):
        probabilities[lane] = rough_exp(probabilities[lane] - best) if lane < lanes else F32(0)
        total += probabilities[lane]
    for lane in range(LANES):
        probabilities[lane] /= total
