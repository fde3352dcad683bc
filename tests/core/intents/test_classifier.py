from datetime import UTC, datetime
from math import log

import numpy as np
import pytest

from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.intents import classifier as names
from wayfold.core.intents.classifier import (
    FEATURES,
    NO_CLASSIFIER,
    SCRATCH_SIZE,
    UNKNOWN,
    classify,
    month_day,
)
from wayfold.core.intents.kinds import find_kinds
from wayfold.core.intents.labelling import features_of, labels_of
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.intents.trees import as_arrays, train
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.localtime import LONG_HOLIDAY
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.events import Event
from wayfold.schemas.rules import Rules


@pytest.mark.parametrize("classes", [[3], [2, 9], [0, 4, 5, 14]])
@pytest.mark.parametrize("method", ["tree", "boosting", "adaboost"])
def test_arrays_predict_what_scikit_learn_does(method, classes):
    random = np.random.default_rng(0)
    features = random.normal(size=(900, FEATURES)).astype(np.float32)
    features[:, names.HOUR] = random.integers(24, size=900)
    signal = features[:, names.HOUR] / 4 + features[:, names.ENTROPY] + random.normal(0, 0.3, 900)
    labels = np.array(classes, np.uint8)[signal.astype(int) % len(classes)]
    estimator = train(method, features[:400], labels[:400])
    roots, nodes = as_arrays(estimator)
    served = NO_CLASSIFIER._replace(roots=roots, nodes=nodes)
    found = [classify(served, np.resize(row, SCRATCH_SIZE)) for row in features]
    assert found == estimator.predict(features).tolist()
    assert set(found) == set(classes)


def test_the_nine_features_of_a_worked_example():
    others = [Event(user, "2024-07-01T09:00:00-04:00", 40.7, -74.0, "cafe", "Café") for user in "bcde"]
    own = [
        Event("a", "2024-08-30T08:00:00-04:00", 40.7, -74.0, "cafe", "Café"),
        Event("a", "2024-08-31T20:00:00-04:00", 40.71, -74.0, "flat"),
        Event("a", "2024-08-31T22:30:00-04:00", 40.7, -74.0, "cafe", "Café"),  # Labor Day's weekend
    ]
    engine = Engine(Rules())
    engine.process_in_memory(to_events(others + own, range(7), [2**31] * 7)[0])
    sample = sample_of(map(engine.users.record, "abcde"), 100)
    kinds = find_kinds(sample, NO_INTENTS, by_venue=False)
    lookup = kinds.lookup._replace(kind_types=np.arange(len(kinds.names), dtype=np.float32))
    first, flat, last = features_of(lookup, sample, np.arange(3))
    expected = {
        names.ENTROPY: -(2 / 6 * log(2 / 6) + 4 / 6 * log(1 / 6)),
        names.TYPE: kinds.names.index("Café"),
        names.DISTANCE_M: 1111.95,
        names.HOUR: 22,
        names.STAY_TIME_S: 2.5 * 3600,
        names.TIME_SPAN_S: 38.5 * 3600,
        names.WEEKDAY: 5,
        names.MONTH_DAY: 31,
        names.DAY_TYPE: LONG_HOLIDAY,
    }
    assert dict(enumerate(last)) == pytest.approx(expected, rel=1e-5)
    assert (first[[names.DISTANCE_M, names.STAY_TIME_S, names.TIME_SPAN_S]] == UNKNOWN).all()
    assert (flat[names.ENTROPY], flat[names.TYPE]) == (UNKNOWN, kinds.names.index("new place"))


def test_the_day_of_the_month_is_right_from_1990_to_2099():
    for time_s in range(631_152_000, 4_102_444_800, 86_399):
        assert month_day(time_s) == datetime.fromtimestamp(time_s, UTC).day


def test_without_a_model_no_visit_has_an_intent(sample):
    assert set(labels_of(NO_CLASSIFIER, sample)) == {NO_INTENT}


def test_later_visits_do_not_change_a_label(sample, past, intents):
    is_past = sample.visits["arrival_s"] <= past.visits["arrival_s"].max()
    assert (labels_of(intents.classifier, sample)[is_past] == labels_of(intents.classifier, past)).all()
