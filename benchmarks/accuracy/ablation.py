"""What intents and folds add: rankers trained before the test, with some features held at zero."""

import numpy as np

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.prediction import workspace as names
from wayfold.core.prediction.questions import NEXT, NEXT_AT_TIME
from wayfold.core.prediction.ranker import PRIOR_RANKERS, score
from wayfold.core.prediction.workspace import FEATURES, HIDDEN_UNITS, LANES
from wayfold.core.training.census import count_population
from wayfold.core.training.examples import Lesson, examples_of
from wayfold.core.training.rankers import log_losses, train
from wayfold.core.training.refresh import labelled, lessons_of
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.replay import Replay

_INTENTS = [names.INTENT_FOLD, names.INTENT_AFTER_THIS_INTENT]
_PLACE_FOLDS = [
    *range(names.AT_TARGET_MINUTE, names.AFTER_THIS_HOUR + 1),
    names.ON_SUCH_DAYS,
    names.AFTER_HERE_AT_THIS_HOUR,
]
LEFT_OUT = {
    "nothing": [],
    "intents and their folds": _INTENTS,
    "places' hours": _PLACE_FOLDS,
    "both": _INTENTS + _PLACE_FOLDS,
    "categories": [names.CATEGORY_RETURNS, names.CATEGORY_AT_TARGET_HOUR],
    "the population's weights": [names.CROWD_AFTER_HERE, names.CROWD_NEARBY, names.CROWD_SIZE],
}


def ablate(table: EventTable, test_from_s: int) -> dict[str, list[str]]:
    """For each thing left out: Acc@1 and log loss with the time unknown, then with it given."""
    options = RefreshOptions()
    sample = sample_of(
        (record for _, record in Replay(Rules(), None).finish(table).records()), options.sample_visits
    )
    sample = labelled(sample, fit_intents(sample.before(test_from_s), NO_INTENTS, options.intents))
    past = sample.before(test_from_s)
    targets = np.flatnonzero(
        (np.diff(sample.visit_users(), prepend=-1) == 0) & (sample.visits["arrival_s"] >= test_from_s)
    )
    lessons, test = (
        lessons_of(past, options.ranker_examples)[0],
        [Lesson(targets, count_population(past), 2**32)],
    )
    results: dict[str, list[str]] = {name: [] for name in LEFT_OUT}
    for kind in (NEXT, NEXT_AT_TIME):
        all_examples = examples_of(past, lessons, kind), examples_of(sample, test, kind)
        for name, features in LEFT_OUT.items():
            training, testing = (_without(examples, features) for examples in all_examples)
            ranker = train(PRIOR_RANKERS[kind], training)
            results[name] += [
                f"{_accuracy(ranker, testing):.3f}",
                f"{log_losses(ranker, testing).mean():.3f}",
            ]
    return results


def _without(examples: np.ndarray, features: list[int]) -> np.ndarray:
    examples = examples.copy()
    examples["features"].reshape(-1, FEATURES, LANES)[:, features] = 0
    return examples


def _accuracy(ranker: np.ndarray, examples: np.ndarray) -> float:
    hidden, probabilities, hits = np.empty(HIDDEN_UNITS * LANES, np.float32), np.empty(LANES, np.float32), 0
    for features, context, lanes, answer in zip(
        *(examples[field] for field in examples.dtype.names), strict=True
    ):
        score(ranker, features, context, int(lanes), hidden, probabilities)
        hits += 1 + probabilities[1:].argmax() == answer
    return hits / len(examples)
