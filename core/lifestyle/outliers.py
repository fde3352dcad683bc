"""The paper's search for the fewest z-score outliers without which the residuals pass as normal."""

from itertools import combinations
from math import comb, exp
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from wayfold.core.jit.kernels import Array
from wayfold.core.lifestyle.panel import LEVEL

THRESHOLDS = (3.0, 2.9, 2.8, 2.7, 2.6, 2.5)
MAX_FITS = 2000
MAX_FITTED_ROWS = 5_000_000
MIN_FREEDOM = 3
NO_RESIDUAL = 1e-8


class Round(Struct):
    """The subsets of one threshold's outliers were tried, from the smallest up to `largest_size`."""

    threshold: float
    outliers: list[str]
    largest_size: int
    fits: int


class Removal(Struct):
    users: list[str]
    jarque_bera_p: float


class OutlierSearch(Struct):
    rounds: list[Round]
    removals: list[Removal]  # all the passing sets of the smallest size, best first
    hit_limit: bool = False


class Shape(NamedTuple):
    skew: float
    kurtosis: float  # the excess over the normal's
    jarque_bera: float
    p: float  # of so large a statistic, if the values are normal


def shape_of(values: Array) -> Shape:
    standard = (values - values.mean()) / values.std()
    skew, kurtosis = float(np.mean(standard**3)), float(np.mean(standard**4) - 3)
    statistic = len(values) / 6 * (skew**2 + kurtosis**2 / 4)
    return Shape(skew, kurtosis, statistic, exp(-statistic / 2))


def _normality_p(design: Array, scores: Array, removed: tuple[int, ...]) -> float:
    design, scores = np.delete(design, removed, axis=0), np.delete(scores, removed)
    coefficients, _, rank, _ = np.linalg.lstsq(design, scores)
    residuals = scores - design @ coefficients
    if len(scores) - rank < MIN_FREEDOM or residuals.std() < NO_RESIDUAL:
        return 0.0
    return shape_of(residuals).p


def search_outliers(user_ids: list[str], design: Array, scores: Array) -> OutlierSearch:
    """Lower the threshold until some set passes. A size is tried whole or not at all."""
    spread = design.std(axis=0)
    extremity = (np.abs(design - design.mean(axis=0)) / np.where(spread > 0, spread, 1)).max(axis=1)
    fits_left = min(MAX_FITS, MAX_FITTED_ROWS // len(scores))
    search = OutlierSearch([], [])
    known: list[int] = []
    for threshold in THRESHOLDS:
        outliers = np.flatnonzero(extremity > threshold).tolist()
        tried = Round(threshold, [user_ids[user] for user in outliers], 0, 0)
        search.rounds.append(tried)
        for size in range(1, len(outliers) + 1):
            if tried.fits + comb(len(outliers), size) - comb(len(known), size) > fits_left:
                search.hit_limit = True
                return search
            tried.largest_size = size
            for removed in combinations(outliers, size):
                if not set(removed).issubset(known):
                    tried.fits += 1
                    if (p := _normality_p(design, scores, removed)) >= LEVEL:
                        search.removals.append(Removal([user_ids[user] for user in removed], p))
            if search.removals:
                search.removals.sort(key=lambda removal: -removal.jarque_bera_p)
                return search
        fits_left -= tried.fits
        known = outliers
    return search
