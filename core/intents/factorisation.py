"""Non-negative CP decomposition: TensorLy finds the components, and EM fits them to the counts."""

import numpy as np
lazy from tensorly.cp_tensor import CPTensor
lazy from tensorly.decomposition import non_negative_parafac

from wayfold.core.habits.roles import HOME, WORK
from wayfold.core.intents.kinds import FIXED_KINDS
from wayfold.core.intents.model import Factors
from wayfold.core.jit.kernels import Array

# Each round of EM raises a kind's shares among the intents to this power. A kind then stays in one
# intent unless its times clearly call for two, and intents do not turn into mere bands of hours.
SHARPNESS = 1.07
_CP_ROUNDS = 40
_PRIOR_VISITS = 0.05  # in every entry of a factor, so that nothing is impossible
_LEAST_SPLIT_SHARE, _LEAST_SPLIT_VISITS = 0.15, 100  # for a kind to be in a second intent
_OWN_INTENT_SHARE = 0.03  # of all visits, from which home or work has an intent to itself
_TINY = 1e-12


def normalised(kinds: Array, hours: Array, days: Array) -> Factors:
    modes = [mode + _TINY for mode in (kinds, hours, days)]
    weights = np.prod([mode.sum(axis=0) for mode in modes], axis=0)
    return Factors(weights / weights.sum(), *(mode / mode.sum(axis=0) for mode in modes))


def selected(factors: Factors, intents: Array) -> Factors:
    """Only these components, in this order."""
    return normalised(
        (factors.kinds * factors.weights)[:, intents], factors.hours[:, intents], factors.days[:, intents]
    )


def smoothed(rows: Array) -> Array:
    """Each row as shares, a twentieth of them spread evenly for the visits that follow no pattern."""
    shares: Array = 0.95 * rows / (rows.sum(axis=1, keepdims=True) + _TINY) + 0.05 / rows.shape[1]
    return shares


def decomposed(tensor: Array, start: Factors) -> Factors:
    """TensorLy's least-squares decomposition."""
    modes = [start.kinds * start.weights * tensor.sum(), start.hours.copy(), start.days.copy()]
    rank = len(start.weights)
    weights, (kinds, hours, days) = non_negative_parafac(
        tensor, rank, n_iter_max=_CP_ROUNDS, init=CPTensor((np.ones(rank), modes)), tol=0
    )
    fitted = normalised(kinds * weights, hours, days)
    fitted.kinds[~tensor.any(axis=(1, 2))] = _TINY  # alike in every component, so that the time decides
    return fitted


def polished(counts: Array, start: Factors, rounds: int) -> Factors:
    """Least squares heeds only the busiest cells. EM raises the likelihood of all the visits."""
    cells = counts.reshape(len(counts), -1)
    kinds, hours, days = start.kinds * start.weights, start.hours, start.days
    allowed = _allowed(cells.sum(axis=1), kinds)
    for _ in range(rounds):
        times = _times(hours, days)
        ratios = cells / (kinds @ times.T)
        by_time = (times * (ratios.T @ kinds)).reshape(len(hours), len(days), -1)
        by_kind = kinds * (ratios @ times) + _PRIOR_VISITS / len(start.weights)
        kinds = allowed * by_kind**SHARPNESS
        kinds *= by_kind.sum(axis=1, keepdims=True) / kinds.sum(axis=1, keepdims=True)
        hours, days = by_time.sum(axis=1) + _PRIOR_VISITS, by_time.sum(axis=0) + _PRIOR_VISITS
        hours, days = hours / hours.sum(axis=0), days / days.sum(axis=0)
    return normalised(allowed * _without_slivers(kinds, cells.sum(axis=1, keepdims=True)), hours, days)


def _allowed(visits: Array, kinds: Array) -> Array:
    """[kind, component]. Only a category may join home or work, so that no other place is called that."""
    allowed = np.ones(kinds.shape, np.bool_)
    for role in (HOME, WORK):
        if visits[role] >= _OWN_INTENT_SHARE * visits.sum() and allowed[role].sum() > 1:
            own = np.where(allowed[role], kinds[role], -1).argmax()
            allowed[:FIXED_KINDS, own] = allowed[role] = False
            allowed[role, own] = True
    return allowed


def _without_slivers(kinds: Array, visits: Array) -> Array:
    """A kind with no visits stays in every intent, so that its hour decides."""
    least = np.maximum(_LEAST_SPLIT_SHARE * visits, _LEAST_SPLIT_VISITS)
    kept = np.where(kinds >= np.minimum(least, kinds.max(axis=1, keepdims=True)), kinds, 0)
    rescaled: Array = kept * kinds.sum(axis=1, keepdims=True) / kept.sum(axis=1, keepdims=True)
    return np.where(visits > 0, rescaled, kinds.mean(axis=1, keepdims=True))


def log_likelihood(counts: Array, factors: Factors) -> float:
    """Of a visit's hour and day given its kind, in nats a visit."""
    chances = smoothed(memberships(factors) @ _times(factors.hours, factors.days).T)
    return float((counts.reshape(len(counts), -1) * np.log(chances)).sum() / counts.sum())


def merit(counts: Array, factors: Factors) -> float:
    """What `polished` raises: the likelihood, less a charge for splitting kinds among intents."""
    shares = memberships(factors)
    splitting = -counts.sum(axis=(1, 2)) @ (shares * np.log(shares)).sum(axis=1) / counts.sum()
    return log_likelihood(counts, factors) - (1 - 1 / SHARPNESS) * float(splitting)


def memberships(factors: Factors) -> Array:
    """[kind, component]: each kind's shares."""
    joint = factors.kinds * factors.weights
    shares: Array = joint / joint.sum(axis=1, keepdims=True)
    return shares


def _times(hours: Array, days: Array) -> Array:
    times: Array = (hours[:, None] * days).reshape(-1, hours.shape[1])
    return times
