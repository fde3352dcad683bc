"""Fitting a ranker to examples, by Adam on the log loss of the place and the time."""

from math import ceil, sqrt
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from wayfold.core.jit.kernels import Array
from wayfold.core.prediction.features import CONTEXTS, FEATURES
from wayfold.core.prediction.ranker import layers_of
from wayfold.core.prediction.workspace import ELSEWHERE, LANES

BATCH = 64
RATE = 0.008
EPOCHS = 4
TIME_WEIGHT = 0.5  # of the time's loss, beside the place's
LOYALTY_EXAMPLES = 1500  # weights are drawn back to their start by this over the number of examples
_SCALING_EXAMPLES = 2000
_JUDGED_AT_ONCE = 512


class Judged(NamedTuple):
    """For each example. The right place's rank is from 0, and `LANES` if it was no candidate."""

    losses: Array
    ranks: Array
    probabilities: Array  # of the first place


class _Pass(NamedTuple):
    hidden: Array  # [example, lane, unit]
    log_places: Array  # [example, lane]
    bells: Array  # [example, bell], given the right place
    densities: Array  # of the right time


def _forward(ranker: Array, batch: Array) -> _Pass:
    layers, rows = layers_of(ranker), np.arange(len(batch))
    hidden = batch["features"] @ np.ascontiguousarray(layers.features.T)
    hidden += (batch["context"] @ layers.contexts + layers.biases)[:, None]
    np.maximum(hidden, 0, out=hidden)
    scores = hidden @ layers.heads[0] + batch["features"] @ layers.direct
    scores[np.arange(LANES) >= batch["lanes"][:, None]] = -np.inf
    bells = softmax(hidden[rows, batch["answer"]] @ layers.heads[1:].T + layers.head_biases[1:], axis=1)
    return _Pass(hidden, log_softmax(scores, axis=1), bells, (bells * batch["densities"]).sum(axis=1))


def judge(ranker: Array, examples: Array) -> Judged:
    parts = [Judged(np.zeros(0), np.zeros(0, np.int64), np.zeros(0))]
    for start in range(0, len(examples), _JUDGED_AT_ONCE):
        batch = examples[start : start + _JUDGED_AT_ONCE]
        found = _forward(ranker, batch)
        right, places = found.log_places[np.arange(len(batch)), batch["answer"]], found.log_places[:, 1:]
        ranks = np.where(batch["answer"] == ELSEWHERE, LANES, (places >= right[:, None]).sum(axis=1) - 1)
        parts.append(
            Judged(-right - TIME_WEIGHT * np.log(found.densities), ranks, np.exp(places.max(axis=1)))
        )
    return Judged._make(map(np.concatenate, zip(*parts, strict=True)))


def gradient_of(ranker: Array, batch: Array) -> Array:
    """Of the sum of the losses."""
    layers, found, gradient = layers_of(ranker), _forward(ranker, batch), np.zeros_like(ranker)
    slopes, answers = layers_of(gradient), (np.arange(len(batch)), batch["answer"])
    errors = np.exp(found.log_places)
    errors[answers] -= 1
    bell_errors = TIME_WEIGHT * found.bells * (1 - batch["densities"] / found.densities[:, None])
    slopes.direct[:] = (errors[:, None] @ batch["features"]).sum(axis=0)
    slopes.heads[0] = (errors[:, None] @ found.hidden).sum(axis=0)
    slopes.heads[1:], slopes.head_biases[1:] = bell_errors.T @ found.hidden[answers], bell_errors.sum(axis=0)
    unit_errors = errors[:, :, None] * layers.heads[0]
    unit_errors[answers] += bell_errors @ layers.heads[1:]
    unit_errors *= found.hidden > 0
    slopes.features[:] = (unit_errors.mT @ batch["features"]).sum(axis=0)
    by_example = np.ones(LANES, np.float32) @ unit_errors
    slopes.contexts[:], slopes.biases[:] = batch["context"].T @ by_example, by_example.sum(axis=0)
    return gradient


def train(start: Array, examples: Array, epochs: int = EPOCHS) -> Array:
    """Carry on from the weights `start`, or from zeros afresh. The examples are standardised in place."""
    if len(examples) < BATCH:
        return start
    random = np.random.default_rng(0)
    means, spreads = _standardise(examples)
    origin = _rescaled(start, means, spreads)
    ranker = origin.copy()
    if not start.any():
        for layer in layers_of(ranker)[:2]:
            layer[:] = random.normal(0, 1 / sqrt(FEATURES + CONTEXTS), layer.shape)
    order = np.concatenate([random.permutation(len(examples)) for _ in range(epochs)])
    steps, loyalty = len(order) // BATCH, min(LOYALTY_EXAMPLES / len(examples), 1.0)
    mean, square = np.zeros_like(ranker), np.zeros_like(ranker)
    packed = examples.view(np.uint8).reshape(len(examples), -1)  # numpy gathers plain rows far faster
    for step in range(steps):
        batch = packed[order[step * BATCH : (step + 1) * BATCH]].view(examples.dtype)[:, 0]
        gradient = gradient_of(ranker, batch)
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient * gradient + 1e-8 - square)
        rate = RATE * sqrt(1 - 0.99 ** (step + 1)) * (1 - step / steps)
        ranker -= rate * (mean / np.sqrt(square) + loyalty * (ranker - origin))
    return _rescaled(ranker, -means / spreads, 1 / spreads)


def _standardise(examples: Array) -> tuple[Array, Array]:
    """Descent needs inputs of like size. The served weights absorb the scaling, so serving needs none."""
    some = examples[:: ceil(len(examples) / _SCALING_EXAMPLES)]
    inputs = some["features"][np.arange(LANES) < some["lanes"][:, None]], some["context"]
    means = np.concatenate([each.mean(axis=0) for each in inputs])
    # The floor keeps an input that barely varies here from swamping the rest when it does vary.
    spreads = np.concatenate([each.std(axis=0) for each in inputs]).clip(min=0.5)
    for field, part in (("features", slice(FEATURES)), ("context", slice(FEATURES, None))):
        examples[field] -= means[part]
        examples[field] /= spreads[part]
    return means, spreads


def _rescaled(source: Array, shifts: Array, scales: Array) -> Array:
    """The weights that give the same probabilities for `x` as `source` does for `shift + scale * x`."""
    ranker = source.copy()
    layers = layers_of(ranker)
    layers.biases[:] += layers.features @ shifts[:FEATURES] + shifts[FEATURES:] @ layers.contexts
    layers.features[:] *= scales[:FEATURES]
    layers.direct[:] *= scales[:FEATURES]
    layers.contexts[:] *= scales[FEATURES:, None]
    return ranker
