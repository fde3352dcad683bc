"""The live kernels, run over a whole sample."""

import numpy as np

from wayfold.core.intents.classifier import (
    FEATURES,
    SCRATCH_SIZE,
    Classifier,
    kind_of,
    label_visit,
    month_day,
    write_features,
)
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.layout.rows import hour_of_week, local_s
from wayfold.core.training.sample import Sample

CELL = np.dtype([("kind", "<u2"), ("week_hour", "u1"), ("month_day", "u1")])


@kernel
def cells_of(classifier: Classifier, sample: Sample) -> Array:
    """Where each visit falls in the tensor. Days of the month count from 0."""
    cells = np.empty(len(sample.visits), CELL)
    for user in range(len(sample.visit_starts) - 1):
        for index in range(sample.visit_starts[user], sample.visit_starts[user + 1]):
            visit = sample.visits[index]
            place = sample.places[sample.place_starts[user] + visit["place"]]
            cells[index]["kind"] = kind_of(classifier, visit, place)
            cells[index]["week_hour"] = hour_of_week(local_s(visit))
            cells[index]["month_day"] = month_day(local_s(visit)) - 1
    return cells


@kernel
def features_of(classifier: Classifier, sample: Sample, chosen: Array) -> Array:
    """A row for each chosen visit; `chosen` ascends."""
    features = np.empty((len(chosen), FEATURES), np.float32)
    user = 0
    for row, index in enumerate(chosen):
        while index >= sample.visit_starts[user + 1]:
            user += 1
        first = sample.visit_starts[user]
        places = sample.places[sample.place_starts[user] :]
        write_features(classifier, sample.visits[first:], index - first, places, features[row])
    return features


@kernel
def labels_of(classifier: Classifier, sample: Sample) -> Array:
    """Each visit's intent, as a worker would label it."""
    labels = np.empty(len(sample.visits), np.uint8)
    scratch = np.empty(SCRATCH_SIZE, np.float32)
    for user in range(len(sample.visit_starts) - 1):
        first = sample.visit_starts[user]
        visits, places = sample.visits[first:], sample.places[sample.place_starts[user] :]
        for index in range(sample.visit_starts[user + 1] - first):
            labels[first + index] = label_visit(classifier, visits, index, places, scratch)
    return labels
