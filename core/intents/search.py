"""Choosing this refresh's factors: the last ones brought up to date, unless a change is worth its cost."""

import numpy as np

from wayfold.core.intents.continuity import moved_share
from wayfold.core.intents.factorisation import decomposed, merit, polished, selected
from wayfold.core.intents.model import Factors
from wayfold.core.intents.starts import extended, loosened, seeded
from wayfold.core.intents.tensor import labelled_visits
from wayfold.core.jit.kernels import Array

MANY_VISITS = 2000  # with fewer, least squares chases single visits, and EM alone fits as well or better

# Shares of the visits that an intent must label. The gaps keep a small one from coming and going.
_LEAST_KEPT_SHARE, _LEAST_FRESH_SHARE, _LEAST_ADDED_SHARE = 0.012, 0.02, 0.03
_FULL_ROUNDS, _UPDATE_ROUNDS = 120, 4
_MOST_STEPS = 3
_TRIED_KINDS = 3  # as the start of one more intent

# What a change must gain, in nats a visit: a fixed part, and a price times the square of the share of
# visits that it relabels. Small repairs are thus cheap, and an upheaval is dear.
_CHANGE_NATS = 0.002
_RELABELLING_NATS = 1.0
_YOUNG_RELABELLING_NATS = 0.03


def search(counts: Array, rank: int, warm: Factors | None, is_young: bool) -> Factors:
    """Young factors rest on too little data to be worth holding on to."""
    seed = seeded(counts, rank)
    fresh = _settled(
        counts,
        decomposed(counts, seed) if counts.sum() >= MANY_VISITS else seed,
        _FULL_ROUNDS,
        _LEAST_FRESH_SHARE,
    )
    if warm is None:
        held, price, least_share, least_added = fresh, 0.0, _LEAST_FRESH_SHARE, _LEAST_FRESH_SHARE
    else:
        held = _settled(counts, warm, _UPDATE_ROUNDS, _LEAST_KEPT_SHARE)
        price = _YOUNG_RELABELLING_NATS if is_young else _RELABELLING_NATS
        least_share, least_added = _LEAST_KEPT_SHARE, _LEAST_ADDED_SHARE

    def worth(factors: Factors) -> float:
        moved = moved_share(counts, held, factors) if price else 0.0  # which spares importing SciPy
        return merit(counts, factors) - price * moved**2

    # Climb until no step pays, so that the next refresh does not find one in the same data.
    best = held
    for _ in range(_MOST_STEPS):
        steps = [fresh, _settled(counts, loosened(counts, best), _FULL_ROUNDS, least_share)]
        for skipped in range(_TRIED_KINDS if len(best.weights) < rank else 0):
            start = loosened(counts, extended(counts, best, skipped))
            grown = _settled(counts, start, _FULL_ROUNDS, least_share)
            if labelled_visits(counts, grown)[-1] >= least_added * counts.sum():
                steps.append(grown)
        step = max(steps, key=worth)
        if worth(step) < worth(best) + _CHANGE_NATS:
            break
        best = step
    return best


def _settled(counts: Array, factors: Factors, rounds: int, least_share: float) -> Factors:
    """Polish, and drop the smallest intent for as long as it labels too few visits."""
    while True:
        factors = polished(counts, factors, rounds)
        visits = labelled_visits(counts, factors)
        if visits.min() >= least_share * visits.sum():
            return factors
        factors = selected(factors, np.delete(np.arange(len(visits)), visits.argmin()))
