"""Weighted least squares with an effect for each user, and errors clustered by user.

The errors come from leaving out one user at a time. The usual sandwich formula is too hopeful when users
are few or their phones report unevenly.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import stdtr, stdtrit

from wayfold.core.jit.kernels import Array

LEVEL = 0.05
MIN_USERS = 5
_RESOLUTION = 0.0004  # of a stored score: an error below it is rounding
_RANK_TOLERANCE = 1e-10


class Effect(Struct):
    """A difference in the score per observed hour. The interval is 95%, for this effect alone."""

    factor: str
    label: str
    effect: float
    standard_error: float
    low: float
    high: float
    p: float
    p_adjusted: float = 1.0
    significant: bool = False


class Rows(NamedTuple):
    """One user's observations."""

    design: Array
    outcome: Array
    weight: Array


class Panel:
    """A fit that may have redundant columns. Only contrasts of them are estimated."""

    def __init__(self, users: Iterable[Rows]) -> None:
        grams, moments = [], []
        for design, outcome, weight in users:
            centred = design - np.average(design, axis=0, weights=weight)
            grams.append((centred.T * weight) @ centred)
            moments.append((centred.T * weight) @ outcome)
        self.users = len(grams)
        # The first fit has all users, and each later one leaves one out.
        self._grams = _total_then_without_each(np.array(grams))
        self._inverses = np.linalg.pinv(self._grams, rtol=_RANK_TOLERANCE, hermitian=True)
        self._fits = np.einsum("uij,uj->ui", self._inverses, _total_then_without_each(np.array(moments)))

    def estimate(self, factor: str, label: str, contrast: Array) -> Effect | None:
        """None if the data cannot identify the contrast, or can only with the help of one certain user."""
        recovered = np.einsum("ui,uij->uj", contrast @ self._inverses, self._grams)
        if not contrast.any() or not np.allclose(recovered, contrast, atol=1e-6):
            return None
        estimates = self._fits @ contrast
        effect, freedom = float(estimates[0]), max(self._effective_users(contrast) - 1, 1)
        variance = (self.users - 1) / self.users * np.sum((estimates[1:] - effect) ** 2)
        error = max(float(np.sqrt(variance)), _RESOLUTION)
        margin = error * float(stdtrit(freedom, 1 - LEVEL / 2))
        p = 2 * float(stdtr(freedom, -abs(effect) / error))
        return Effect(factor, label, effect, error, effect - margin, effect + margin, p)

    def _effective_users(self, contrast: Array) -> float:
        """Fewer than there are, when some users carry more of the contrast's variance than others."""
        influence = self._inverses[0] @ contrast
        shares = (self._grams[0] - self._grams[1:]) @ influence @ influence
        return float(shares.sum() ** 2 / (shares**2).sum())


def _total_then_without_each(parts: Array) -> Array:
    total = parts.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - parts])


def correct(effects: list[Effect], share: float) -> None:
    """Holm's correction of a family of tests that may spend this share of the chance of a false finding."""
    worst = 0.0
    for rank, effect in enumerate(sorted(effects, key=lambda effect: effect.p)):
        worst = max(worst, effect.p * (len(effects) - rank) / share)
        effect.p_adjusted = min(worst, 1.0)
        effect.significant = worst <= LEVEL


def against_the_mean(level: int, levels: list[int], size: int) -> Array:
    """The contrast of one column with the mean of `levels`, which include it."""
    contrast = np.zeros(size)
    contrast[levels] = -1 / len(levels)
    contrast[level] += 1
    return contrast
