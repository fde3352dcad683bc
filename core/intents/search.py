"""Choosing this refresh's factors: the last ones brought up to date, unless a change is worth its cost."""

import numpy as np

from core.compiled import Array
from core.intents.continuity import moved_share
from core.intents.factorisation import decomposed, merit, polished, selected
from core.intents.model import Factors
from core.intents.starts import extended, loosened, seeded
from core.intents.tensor import labelled_visits

_LEAST_NEW_SHARE = 0.02  # of the visits, for an intent to begin
_LEAST_SHARE = 0.012  # and to go on
_FULL_ROUNDS, _UPDATE_ROUNDS = 120, 4

# What a change must gain, in nats a visit: a fixed part, and a part for the share of visits that it relabels.
_CHANGE_NATS = 0.002
_RELABELLING_NATS = 0.3
_YOUNG_RELABELLING_NATS = 0.02


def search(counts: Array, rank: int, warm: Factors | None, is_young: bool) -> Factors:
    """Young factors rest on too little data to be worth holding on to."""
    fresh = _settled(counts, decomposed(counts, seeded(counts, rank)), _FULL_ROUNDS, _LEAST_NEW_SHARE)
    if warm is None:
        return fresh
    updated = _settled(counts, warm, _UPDATE_ROUNDS, _LEAST_SHARE)
    starts = [updated, *([extended(counts, updated)] if len(updated.weights) < rank else [])]
    changes = [_settled(counts, loosened(counts, start), _FULL_ROUNDS, _LEAST_NEW_SHARE) for start in starts]
    price = _YOUNG_RELABELLING_NATS if is_young else _RELABELLING_NATS

    def worth(factors: Factors) -> float:
        cost = 0 if factors is updated else _CHANGE_NATS + price * moved_share(counts, updated, factors)
        return merit(counts, factors) - cost

    return max([updated, *changes, fresh], key=worth)


def _settled(counts: Array, factors: Factors, rounds: int, least_share: float) -> Factors:
    """Polish, and drop the smallest intent for as long as it labels too few visits."""
    while True:
        factors = polished(counts, factors, rounds)
        visits = labelled_visits(counts, factors)
        if visits.min() >= least_share * visits.sum():
            return factors
        factors = selected(factors, np.delete(np.arange(len(visits)), visits.argmin()))
