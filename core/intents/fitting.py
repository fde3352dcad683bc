"""Fitting intents to a sample of users: kinds, factors, ids, names, then the classifier."""

import numpy as np

from wayfold.core.intents.continuity import carried_labels, matched, new_generation, warm_start
from wayfold.core.intents.factorisation import decomposed
from wayfold.core.intents.kinds import FIXED_KINDS, Kinds, find_kinds
from wayfold.core.intents.labelling import cells_of
from wayfold.core.intents.model import Census, Factors, Intents
from wayfold.core.intents.naming import name_intents
from wayfold.core.intents.search import MANY_VISITS, search
from wayfold.core.intents.starts import scattered
from wayfold.core.intents.tensor import label_cells, paper_tensor, week_tensor
from wayfold.core.intents.training import training_rows, with_labels
from wayfold.core.jit.kernels import Array
from wayfold.core.localtime import DAY_S, WEEK_HOURS
from wayfold.core.training.sample import Sample
from wayfold.schemas.intent_options import IntentOptions
lazy from wayfold.core.intents.trees import as_arrays, train

MIN_VISITS = 20
_VISITS_PER_INTENT = 25
_YOUNG_GROWTH = 1.3
_YOUNG_SPAN_S = 21 * DAY_S


def fit_intents(sample: Sample, previous: Intents, options: IntentOptions) -> Intents:
    """Deterministic. Returns `previous` if the sample has under `MIN_VISITS` visits."""
    if len(sample.visits) < MIN_VISITS:
        return previous
    kinds = find_kinds(sample, previous, by_venue=options.tensor == "paper")
    cells = cells_of(kinds.lookup, sample)
    factors, old_ids = matched(_factorise(sample, kinds, cells, previous, options), previous, sample, cells)
    classifier = with_labels(kinds.lookup, factors)
    if len(previous.names) == len(factors.weights) == sum(new == old for new, old in old_ids.items()):
        generation = previous.generation
        first_labels = carried_labels(previous, kinds.keys, classifier.labels)
    else:
        generation, first_labels = new_generation(kinds.keys, classifier), classifier.labels
    earlier = {intent: previous.names[old] for intent, old in old_ids.items()}
    chosen = {intent: name for intent, name in earlier.items() if name in previous.chosen_names}
    # On few visits a tree could only learn the factors' table by heart, and scikit-learn is slow to import.
    if len(cells) >= MANY_VISITS or (options.tensor, options.classifier) != ("kinds", "tree"):
        roots, nodes = as_arrays(
            train(options.classifier, *training_rows(classifier, factors, sample, cells))
        )
        classifier = classifier._replace(roots=roots, nodes=nodes)
    return Intents(
        generation=generation,
        names=name_intents(factors, kinds.names, chosen, earlier),
        chosen_names=tuple(chosen.values()),
        kind_names=kinds.names,
        options=options,
        classifier=classifier,
        factors=factors,
        census=_census(kinds, cells, factors, first_labels),
    )


def _factorise(
    sample: Sample, kinds: Kinds, cells: Array, previous: Intents, options: IntentOptions
) -> Factors:
    rank = min(options.max_intents, 2 + len(cells) // _VISITS_PER_INTENT)
    warm = None
    if previous.generation and previous.options._replace(classifier=options.classifier) == options:
        warm = warm_start(previous, kinds.keys)
    if options.tensor == "paper":
        shares = paper_tensor(cells, sample.visit_users(), len(kinds.keys), FIXED_KINDS)
        return decomposed(shares, warm if warm and len(warm.weights) == rank else scattered(shares, rank))
    has_grown = len(cells) >= _YOUNG_GROWTH * previous.census.week_visits.sum()
    is_young = bool(has_grown or np.ptp(sample.visits["arrival_s"]) < _YOUNG_SPAN_S)
    return search(week_tensor(cells, len(kinds.keys)), rank, warm, is_young)


def _census(kinds: Kinds, cells: Array, factors: Factors, first_labels: Array) -> Census:
    labels, count = label_cells(factors, cells), len(factors.weights)

    def tally(column: Array, rows: int) -> Array:
        return np.bincount(column.astype(np.int64) * count + labels, minlength=rows * count).reshape(rows, -1)

    by_kind, by_hour = tally(cells["kind"], len(kinds.keys)), tally(cells["week_hour"], WEEK_HOURS)
    return Census(kinds.keys, by_kind, by_hour, first_labels)
