"""`make rankers`: train the rankers that serve until a store has a better model, on simulated people only."""

import numpy as np

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.prediction.candidates import NO_WORLD
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, NEXT_AT_TIME
from wayfold.core.prediction.ranker import SHIPPED_FILE, WEIGHTS, Rankers
from wayfold.core.simulation.crowd import simulate_crowd
from wayfold.core.training.examples import Stretch, examples_of
from wayfold.core.training.rankers import train
from wayfold.core.training.refresh import labelled, stretches_of
from wayfold.schemas.intent_options import IntentOptions

PEOPLE, SEED = 1800, 0
EXAMPLES = 80_000  # for each of the two conditions
EPOCHS = {NEXT: 4, NEXT_AT_TIME: 3, AT_ANY_TIME: 2}


def train_rankers() -> Rankers:
    """Half of the examples are of a store with no model, and half of one with intents and a population."""
    crowd = simulate_crowd(PEOPLE, SEED)
    intents = fit_intents(crowd, NO_INTENTS, IntentOptions())
    with_model = stretches_of(crowd, NO_WORLD._replace(classifier=intents.classifier), EXAMPLES)[0]
    targets = np.flatnonzero(np.diff(crowd.visit_users(), prepend=-1) == 0)
    targets = np.sort(np.random.default_rng(SEED).choice(targets, EXAMPLES, replace=False))
    conditions = (
        (labelled(crowd, NO_INTENTS), [Stretch(targets, NO_WORLD, 2**32)]),
        (labelled(crowd, intents), with_model),
    )

    def trained(kind: int) -> np.ndarray:
        parts = [examples_of(sample, stretches, kind, waiting=True) for sample, stretches in conditions]
        examples = np.concatenate([part.view(np.uint8) for part in parts]).view(parts.pop().dtype)
        return train(np.zeros(WEIGHTS, np.float32), examples, EPOCHS[kind])

    return Rankers._make(map(trained, range(len(Rankers._fields))))


if __name__ == "__main__":
    np.savez(str(SHIPPED_FILE), **train_rankers().to_arrays())
