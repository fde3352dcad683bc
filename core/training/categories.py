"""What a category says of a little-known place: whether people return to it, and when they go."""

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import index_keys
from wayfold.core.layout.rows import local_s
from wayfold.core.prediction.population import CATEGORY, CATEGORY_HOURS, USUAL_RETURNS, category_hour
from wayfold.core.training.sample import Sample
from wayfold.core.training.sharing import shared_categories

# A category with little data leans on this much of the usual.
_PRIOR_PLACES = 10
_PRIOR_VISITS = 30


def count_categories(sample: Sample, visit_places: Array) -> tuple[Array, Array]:
    """The `category_slots` and `categories` of a `Population`."""
    visits = np.bincount(visit_places, minlength=len(sample.places))
    shared = shared_categories(sample)
    rows = len(shared.keys) + 1
    row_of = shared.index_of % rows  # `ABSENT` becomes the last

    categories = np.zeros(rows, CATEGORY)
    places, returned_to = (np.bincount(row_of, visits > least, rows) for least in (0, 1))
    categories["returns"] = (returned_to + _PRIOR_PLACES * USUAL_RETURNS) / (places + _PRIOR_PLACES)
    counts = _count_hours(sample.visits, visit_places, visits, row_of, rows)
    usual = (counts.sum(axis=0) + 1) / (counts.sum() + CATEGORY_HOURS)
    counts += _PRIOR_VISITS * usual
    categories["hours"] = counts / counts.sum(axis=1, keepdims=True) / usual
    return index_keys(shared.keys), categories


@kernel
def _count_hours(visits: Array, visit_places: Array, place_visits: Array, row_of: Array, rows: int) -> Array:
    """A user's visits to one place count as their square root, so that no regular speaks for everyone."""
    counts = np.zeros((rows, CATEGORY_HOURS))
    for index, place in enumerate(visit_places):
        counts[row_of[place], category_hour(local_s(visits[index]))] += place_visits[place] ** -0.5
    return counts
