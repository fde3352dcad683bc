"""Where a decomposition starts from. Each start is deterministic."""

import numpy as np

from wayfold.core.intents.factorisation import memberships, normalised, smoothed
from wayfold.core.intents.model import Factors
from wayfold.core.jit.kernels import Array

_FOOTHOLD = 0.2


def scattered(tensor: Array, rank: int) -> Factors:
    random = np.random.default_rng(0)
    return normalised(*(random.random((size, rank)) for size in tensor.shape))


def seeded(tensor: Array, rank: int) -> Factors:
    """A start for `decomposed`, from the busiest kind and then those that it explains worst."""
    busiest = tensor.sum(axis=(1, 2)).argmax()
    factors = normalised(np.ones((len(tensor), 1)), *_times_of_kind(tensor, busiest, 0))
    while len(factors.weights) < rank:
        factors = extended(tensor, factors)
    return _with_memberships(tensor, factors, _best_fits(tensor, factors) + 0.1 / rank)


def extended(tensor: Array, factors: Factors, skipped: int = 0) -> Factors:
    """One more component, from the times of the worst explained kind after `skipped` others."""
    own = sum(
        (mode * np.log(smoothed(mode))).sum(axis=1) for mode in (tensor.sum(axis=2), tensor.sum(axis=1))
    )
    kind = np.argsort(_fits(tensor, factors).max(axis=1) - own, kind="stable")[skipped]
    hours, days = _times_of_kind(tensor, kind, len(factors.weights))
    kinds = np.hstack([factors.kinds * factors.weights, np.zeros((len(tensor), 1))])
    kinds[kind, -1] = kinds[kind].sum()
    return normalised(kinds, np.hstack([factors.hours, hours]), np.hstack([factors.days, days]))


def loosened(counts: Array, factors: Factors) -> Factors:
    """Give each kind a foothold in the intent that fits it best. EM cannot grow a share of nothing."""
    shares = (1 - _FOOTHOLD) * memberships(factors) + _FOOTHOLD * _best_fits(counts, factors)
    return _with_memberships(counts, factors, shares)


def _times_of_kind(tensor: Array, kind: np.intp, seed: int) -> list[Array]:
    """With noise, so that two components from one kind can part."""
    random = np.random.default_rng(seed)
    modes = tensor[kind].sum(axis=1), tensor[kind].sum(axis=0)
    return [smoothed(mode[None] * random.uniform(0.7, 1.3, len(mode))).T for mode in modes]


def _fits(tensor: Array, factors: Factors) -> Array:
    """[kind, component]: the log-likelihood of all the kind's visits under that component alone."""
    hours, days = (np.log(smoothed(mode.T)).T for mode in (factors.hours, factors.days))
    fits: Array = tensor.sum(axis=2) @ hours + tensor.sum(axis=1) @ days
    return fits


def _best_fits(tensor: Array, factors: Factors) -> Array:
    fits = _fits(tensor, factors)
    shares: Array = np.exp(fits - np.logaddexp.reduce(fits, axis=1, keepdims=True))
    return shares


def _with_memberships(tensor: Array, factors: Factors, shares: Array) -> Factors:
    kinds = shares * tensor.sum(axis=(1, 2))[:, None]
    return normalised(kinds, factors.hours, factors.days)
