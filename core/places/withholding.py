"""A model without the places that have become private for everyone since it was trained."""

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import NO_KEY, index_keys
from wayfold.core.model import Model
from wayfold.core.places.catalogue import Places
from wayfold.core.places.own import cells_among, positions_of
from wayfold.core.places.privacy import STAY_MARGIN_M, are_private
from wayfold.core.prediction.population import Population
from wayfold.core.training.recount import with_population


def without_private(model: Model, personal: Places) -> Model:
    """The very same model, if it has none."""
    places = model.population.places
    if len(personal.places) == 0 or len(places) == 0:
        return model
    margin_m = STAY_MARGIN_M * cells_among(places, model.population.text)
    is_gone = are_private(personal, NO_KEY, places["key"], *positions_of(places), margin_m)
    return with_population(model, _without(model.population, is_gone)) if is_gone.any() else model


def _without(population: Population, is_gone: Array) -> Population:
    places = population.places[~is_gone]
    lengths = places["id_bytes"].astype(np.int64) + places["category_bytes"] + places["name_bytes"]
    starts = np.cumsum(lengths) - lengths
    text = population.text[np.repeat(places["text_start"] - starts, lengths) + np.arange(lengths.sum())]
    places["text_start"] = starts

    slots = population.list_slots[population.list_slots["key"] != NO_KEY]
    keys = slots["key"][np.argsort(slots["position"])]
    list_keys = np.repeat(keys, np.diff(population.list_starts))
    is_kept = ~is_gone[population.suggestions["place"]] & ~np.isin(
        list_keys, population.places["key"][is_gone]
    )
    suggestions, list_keys = population.suggestions[is_kept], list_keys[is_kept]
    suggestions["place"] = (np.cumsum(~is_gone) - 1)[suggestions["place"]]
    list_starts = np.flatnonzero(np.diff(list_keys, prepend=NO_KEY))
    return population._replace(
        places=places,
        text=text,
        user_counts=population.user_counts[~is_gone],
        list_slots=index_keys(list_keys[list_starts]),
        list_starts=np.append(list_starts, len(list_keys)),
        suggestions=suggestions,
    )
