"""Teaching a classifier the factors' labels."""

import numpy as np

from wayfold.core.intents.classifier import HOUR, MONTH_DAY, TYPE, WEEKDAY, Classifier
from wayfold.core.intents.labelling import features_of
from wayfold.core.intents.model import MONTH_DAYS, Factors
from wayfold.core.intents.tensor import label_cells, label_table
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.training.sample import Sample

_REAL_ROWS = 10_000
_MOVED_ROWS = 10_000


def with_labels(lookup: Classifier, factors: Factors) -> Classifier:
    """Rank kinds by their main intent, then their second, so that one split parts many of them."""
    labels = label_table(factors)
    hours = np.stack([(labels == intent).sum(axis=1) for intent in range(len(factors.weights))], axis=1)
    ranking = np.argsort(-hours, axis=1, kind="stable")
    lead = hours.max(axis=1)
    order = np.lexsort((lead, ranking[:, :2][:, -1] * (lead < WEEK_HOURS), lead < WEEK_HOURS, ranking[:, 0]))
    return lookup._replace(labels=labels, kind_types=np.argsort(order).astype(np.float32))


def training_rows(
    classifier: Classifier, factors: Factors, sample: Sample, cells: Array
) -> tuple[Array, Array]:
    """Features and labels of some visits, and of others moved to a random kind and time.

    The moved ones cover the cells that the sample hardly has, where trees would follow chance.
    """
    random = np.random.default_rng(0)
    real = random.choice(len(cells), min(len(cells), _REAL_ROWS), replace=False)
    chosen = np.concatenate([real, random.integers(len(cells), size=_MOVED_ROWS)])
    order = np.argsort(chosen, kind="stable")
    features, rows = features_of(classifier, sample, chosen[order]), cells[chosen[order]]
    is_moved = order >= len(real)
    evened = np.sqrt(np.bincount(cells["kind"], minlength=len(classifier.labels)) + 25)
    rows["kind"][is_moved] = random.choice(len(evened), _MOVED_ROWS, p=evened / evened.sum())
    rows["week_hour"][is_moved] = random.integers(WEEK_HOURS, size=_MOVED_ROWS)
    rows["month_day"][is_moved] = random.integers(MONTH_DAYS, size=_MOVED_ROWS)
    features[:, TYPE], features[:, MONTH_DAY] = classifier.kind_types[rows["kind"]], rows["month_day"] + 1
    features[:, WEEKDAY], features[:, HOUR] = np.divmod(rows["week_hour"], 24)
    return features, label_cells(factors, rows)
