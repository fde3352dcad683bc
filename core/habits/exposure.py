"""When an intent's visits would come if the user kept no hours.

The classifier sees the hour, so even visits at random times give "lunch" a daily rhythm. With no habit, each
visit is to any of the user's kinds of place, and gets the label that the factors give that kind then.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from wayfold.core.intents.classifier import Classifier, kind_of
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.localtime import EPOCH_WEEKDAY, WEEK_HOURS

_CHANCE_ERRORS = 2.5
_STRAY_SHARE = 0.05  # the classifier does not always agree with the factors
_LEAST_CHANCE = 1e-3


class Null(NamedTuple):
    """Both are by local hour modulo a week."""

    exposure: Array  # the series' relative rate, if the visits came at any hour
    chances: Array  # that a visit at that hour is in the series; empty if the hour makes no difference


FLAT = Null(np.ones(WEEK_HOURS), np.zeros(0))


@kernel
def kinds_of(classifier: Classifier, visits: Array, places: Array) -> Array:
    kinds = np.empty(len(visits), np.int64)
    for index in range(len(visits)):
        kinds[index] = kind_of(classifier, visits[index], places[visits[index]["place"]])
    return kinds


def null_of(intent: int, count: int, kinds: Array, classifier: Classifier) -> Null:
    """For an intent with `count` visits, among the user's visits to these kinds.

    Visits beyond the number that random times explain are spread evenly: someone who is only ever at the
    office in office hours has chosen those hours, and the classifier does not account for them.
    """
    distinct, visits = np.unique(kinds, return_counts=True)
    labelled = np.roll(visits @ (classifier.labels[distinct] == intent), -24 * EPOCH_WEEKDAY)
    explained = labelled.mean()
    chosen = max(count - explained - _CHANCE_ERRORS * sqrt(explained), 0.0)
    exposure = (labelled + chosen + _STRAY_SHARE * count) / WEEK_HOURS
    return Null(exposure, np.clip(labelled / len(kinds), _LEAST_CHANCE, 1 - _LEAST_CHANCE))
