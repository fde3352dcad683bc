"""Bringing a model of format 1 under today's five-user rule."""

from dataclasses import replace

import numpy as np

from wayfold.core.jit.keys import index_keys
from wayfold.core.model import Model
from wayfold.core.prediction.population import Population


def with_population(model: Model, population: Population) -> Model:
    """The same version, which now knows of no place outside this population."""
    classifier = model.intents.classifier
    kept = classifier.place_slots[np.isin(classifier.place_slots["key"], population.places["key"])]
    classifier = classifier._replace(
        place_slots=index_keys(kept["key"].copy()), shared_places=classifier.shared_places[kept["position"]]
    )
    changed = replace(model, intents=replace(model.intents, classifier=classifier), population=population)
    return changed.tagged(model.tag)
