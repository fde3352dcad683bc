"""Fitting a ranker to examples, by Adam on the log loss."""

from math import ceil, log, sqrt

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, kernel, vector_kernel
from wayfold.core.jit.simd import WIDTH, product, transposition
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.ranker import (
    BIASES,
    CONTEXT_WEIGHTS,
    DIRECT_WEIGHTS,
    FEATURE_WEIGHTS,
    OUTPUT_WEIGHTS,
    WEIGHTS,
    score,
)
from wayfold.core.prediction.workspace import CONTEXTS, FEATURES, HIDDEN_UNITS, LANES

BATCH = 32
RATE = 0.006
DECAY_EXAMPLES = 1500  # weight decay is this over the number of examples, lest a few be learned by heart
EPOCHS = 4
_SCALING_EXAMPLES = 2000

_add_unit_gradients = product(HIDDEN_UNITS, LANES, FEATURES)
_add_context_gradients = product(CONTEXTS, 1, HIDDEN_UNITS)
_turn = transposition(LANES, FEATURES)
_add_direct_gradient = product(1, LANES, FEATURES)


def train(start: Array, examples: Array) -> Array:
    """Carry on from the weights `start`. The examples are standardised in place."""
    if len(examples) < BATCH:
        return start
    random = np.random.default_rng(0)
    scaling = _Scaling(examples[:: ceil(len(examples) / _SCALING_EXAMPLES)])
    scaling.standardise(examples)
    ranker = scaling.to_standard(start)
    if not ranker[OUTPUT_WEIGHTS:DIRECT_WEIGHTS].any():
        ranker[:BIASES] = random.normal(0, 1 / sqrt(FEATURES + CONTEXTS), BIASES)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(EPOCHS)])
    _descend(ranker, examples, order, RATE, min(DECAY_EXAMPLES / len(examples), 1.0), BATCH)
    return scaling.to_raw(ranker)


class _Scaling:
    """Descent needs inputs of like size. The served weights absorb the scaling, so serving needs none."""

    def __init__(self, examples: Array) -> None:
        features = examples["features"].reshape(-1, FEATURES, LANES).transpose(0, 2, 1)
        used = features[np.arange(LANES) < examples["lanes"][:, None]]
        self.means = used.mean(axis=0), examples["context"].mean(axis=0)
        # The floor keeps an input that barely varies here from swamping the rest when it does vary.
        self.spreads = np.maximum(used.std(axis=0), 0.3), np.maximum(examples["context"].std(axis=0), 0.3)

    def standardise(self, examples: Array) -> None:
        for field, mean, spread, copies in zip(
            ("features", "context"), self.means, self.spreads, (LANES, 1), strict=True
        ):
            examples[field] -= mean.repeat(copies)
            examples[field] /= spread.repeat(copies)

    def to_standard(self, raw: Array) -> Array:
        return self._rescaled(raw, self.means, self.spreads)

    def to_raw(self, standard: Array) -> Array:
        shifts = [-mean / spread for mean, spread in zip(self.means, self.spreads, strict=True)]
        return self._rescaled(standard, (shifts[0], shifts[1]), (1 / self.spreads[0], 1 / self.spreads[1]))

    @staticmethod
    def _rescaled(source: Array, shifts: tuple[Array, Array], scales: tuple[Array, Array]) -> Array:
        """The weights that give the same scores for `x` as `source` does for `shift + scale * x`."""
        ranker = source.copy()
        layers = (
            ranker[FEATURE_WEIGHTS:CONTEXT_WEIGHTS].reshape(HIDDEN_UNITS, FEATURES),
            ranker[CONTEXT_WEIGHTS:BIASES].reshape(CONTEXTS, HIDDEN_UNITS).T,
        )
        for weights, shift, scale in zip(layers, shifts, scales, strict=True):
            ranker[BIASES:OUTPUT_WEIGHTS] += (weights * shift).sum(axis=1)
            weights *= scale
        ranker[DIRECT_WEIGHTS:] *= scales[0]
        return ranker


@kernel
def log_losses(ranker: Array, examples: Array) -> Array:
    hidden, probabilities = np.empty(HIDDEN_UNITS * LANES, np.float32), np.empty(LANES, np.float32)
    losses = np.empty(len(examples))
    for index in range(len(examples)):
        example = examples[index]
        score(
            ranker,
            example["features"][:],
            example["context"][:],
            int64(example["lanes"]),
            hidden,
            probabilities,
        )
        losses[index] = -log(probabilities[example["answer"]])
    return losses


@kernel
def _descend(ranker: Array, examples: Array, order: Array, rate: float, decay: float, batch: int) -> None:
    hidden, errors = np.empty(HIDDEN_UNITS * LANES, np.float32), np.empty(LANES, np.float32)
    gradient, mean, square = (
        np.zeros(WEIGHTS, np.float32),
        np.zeros(WEIGHTS, np.float32),
        np.zeros(WEIGHTS, np.float32),
    )
    by_lane = np.empty(LANES * FEATURES + HIDDEN_UNITS, np.float32)
    steps = len(order) // batch
    for step in range(steps):
        for index in order[step * batch : (step + 1) * batch]:
            _add_gradient(ranker, examples[index], hidden, errors, by_lane, gradient)
        warm_up = sqrt(1 - 0.99 ** (step + 1))
        _take_step(ranker, gradient, mean, square, F32(rate * warm_up * (1 - step / steps)), F32(decay))


@vector_kernel
def _add_gradient(
    ranker: Array, example: Row, hidden: Array, errors: Array, by_lane: Array, gradient: Array
) -> None:
    features, context = example["features"][:], example["context"][:]
    score(ranker, features, context, example["lanes"], hidden, errors)
    errors[example["answer"]] -= 1
    for lane in range(0, LANES, WIDTH):
        for feature in range(0, FEATURES, WIDTH):
            _turn(features, feature * LANES + lane, by_lane, lane * FEATURES + feature)
    bias_gradients = by_lane[LANES * FEATURES :]
    for unit in range(HIDDEN_UNITS):
        output_weight = ranker[OUTPUT_WEIGHTS + unit]
        output_gradient = bias_gradient = F32(0)
        for lane in range(LANES):
            output = hidden[unit * LANES + lane]
            error = errors[lane] * output_weight * F32(output > 0)
            hidden[unit * LANES + lane] = error
            output_gradient += errors[lane] * output
            bias_gradient += error
        gradient[OUTPUT_WEIGHTS + unit] += output_gradient
        gradient[BIASES + unit] += bias_gradient
        bias_gradients[unit] = bias_gradient
    _add_context_gradients(context, bias_gradients, gradient[CONTEXT_WEIGHTS:])
    _add_unit_gradients(hidden, by_lane, gradient[FEATURE_WEIGHTS:])
    _add_direct_gradient(errors, by_lane, gradient[DIRECT_WEIGHTS:])


@vector_kernel
def _take_step(
    ranker: Array, gradient: Array, mean: Array, square: Array, rate: np.float32, decay: np.float32
) -> None:
    for index in range(WEIGHTS):
        mean[index] += F32(0.1) * (gradient[index] - mean[index])
        # The small constant keeps an idle weight's average from fading into slow subnormal numbers.
        square[index] += F32(0.01) * (gradient[index] * gradient[index] + F32(1e-8) - square[index])
        ranker[index] -= rate * (mean[index] / F32(sqrt(square[index])) + decay * ranker[index])
        gradient[index] = 0
