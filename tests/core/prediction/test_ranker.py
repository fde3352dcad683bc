import numpy as np
import pytest

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.prediction.candidates import NO_WORLD
from wayfold.core.prediction.features import CONTEXT_TABLE, CONTEXTS, FEATURE_TABLE, FEATURES
from wayfold.core.prediction.questions import NEXT
from wayfold.core.prediction.ranker import (
    SHIPPED_FILE,
    WEIGHTS,
    Layers,
    Rankers,
    layers_of,
    rankers_of,
    score,
)
from wayfold.core.prediction.workspace import BELLS, HEADS, HIDDEN_UNITS, LANES
from wayfold.core.simulation.crowd import simulate_crowd
from wayfold.core.training.examples import EXAMPLE, examples_of
from wayfold.core.training.rankers import TIME_WEIGHT, gradient_of, judge
from wayfold.core.training.refresh import labelled, stretches_of
from wayfold.schemas.intent_options import IntentOptions


def random_case(seed):
    random, examples = np.random.default_rng(seed), np.zeros(1, EXAMPLE)
    examples["features"], examples["context"] = (
        random.normal(size=(LANES, FEATURES)),
        random.normal(size=CONTEXTS),
    )
    examples["densities"], examples["lanes"], examples["answer"] = random.random(BELLS), 37, 5
    return random.normal(0, 0.1, WEIGHTS).astype(np.float32), examples


def test_serving_and_training_compute_the_same_network():
    ranker, examples = random_case(0)
    example, found = examples[0], np.empty((HEADS, LANES), np.float32)
    hidden = np.empty(HIDDEN_UNITS * LANES, np.float32)
    score(ranker, example["features"].T.flatten(), example["context"].copy(), 37, hidden, found.ravel())
    loss = -np.log(found[0, 5]) - TIME_WEIGHT * np.log(found[1:, 5] @ example["densities"])
    assert loss == pytest.approx(judge(ranker, examples).losses[0], abs=0.02)
    assert found[0].sum() == pytest.approx(1) and not found[0, 37:].any()


@pytest.mark.parametrize("layer", Layers._fields)
def test_the_gradient_matches_differences_of_the_loss(layer):
    ranker, examples = random_case(1)
    gradient, step = gradient_of(ranker, examples), np.zeros(WEIGHTS, np.float32)
    slopes = getattr(layers_of(gradient), layer)
    getattr(layers_of(step), layer)[:] = 0.01 * slopes / np.linalg.norm(slopes)
    difference = (judge(ranker + step, examples).losses - judge(ranker - step, examples).losses)[0] / 2
    assert difference == pytest.approx(step @ gradient, rel=0.1)


def test_every_feature_in_the_table_is_filled_in_and_finite():
    crowd = simulate_crowd(60, seed=1)
    intents = fit_intents(crowd, NO_INTENTS, IntentOptions())
    stretches = stretches_of(
        labelled(crowd, intents), NO_WORLD._replace(classifier=intents.classifier), 2000
    )[0]
    examples = examples_of(stretches, NEXT, waiting=True)
    for field, table in (("features", FEATURE_TABLE), ("context", CONTEXT_TABLE)):
        assert len({feature.name for feature in table}) == len(table)
        for feature, values in zip(table, examples[field].reshape(-1, len(table)).T, strict=True):
            assert np.ptp(values) > 0 and values.min() > -12 and values.max() < 20, feature.name
    assert (examples["densities"] > 0).all() and np.isfinite(examples["densities"]).all()


def test_the_shipped_rankers_were_trained_on_this_table():
    with SHIPPED_FILE.open("rb") as file:
        shipped = dict(np.load(file))
    for key, table in (("feature_names", FEATURE_TABLE), ("context_names", CONTEXT_TABLE)):
        assert shipped[key].tolist() == [feature.name for feature in table], "run `make rankers`"


def test_weights_follow_their_names_and_a_new_feature_gets_none():
    ranker = random_case(2)[0]
    layers, kept = layers_of(ranker), np.arange(FEATURES)[:0:-1]
    older = layers._replace(features=layers.features[:, kept], direct=layers.direct[kept])
    arrays = Rankers(*[np.concatenate([layer.ravel() for layer in older])] * 3).to_arrays()
    arrays["feature_names"] = arrays["feature_names"][kept]
    layers.features[:, 0] = layers.direct[0] = 0
    assert np.array_equal(rankers_of(arrays).where_next, ranker)
