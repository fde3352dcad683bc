"""`make rankers`: train the rankers that serve until a store has a better model, on simulated people only."""

import numpy as np

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.prediction.candidates import NO_WORLD
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, NEXT_AT_TIME
from wayfold.core.prediction.ranker import SHIPPED_FILE, WEIGHTS, Rankers
from wayfold.core.simulation.crowd import simulate_crowd
from wayfold.core.training.examples import examples_of, without_a_model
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
    world = NO_WORLD._replace(classifier=intents.classifier)
    stretches = [
        without_a_model(crowd, EXAMPLES),
        *stretches_of(labelled(crowd, intents), world, EXAMPLES)[0],
    ]
    return Rankers._make(
        train(np.zeros(WEIGHTS, np.float32), examples_of(stretches, kind, waiting=True), epochs)
        for kind, epochs in EPOCHS.items()
    )


if __name__ == "__main__":
    np.savez(str(SHIPPED_FILE), **train_rankers().to_arrays())
