"""Fitting intents to a sample of users: kinds, factors, ids, names, then the classifier."""

import numpy as np

from core.compiled import Array
from core.intents.continuity import (
    SAME_MEANING,
    carried_labels,
    matched_order,
    new_generation,
    overlaps,
    warm_start,
)
from core.intents.factorisation import decomposed, selected
from core.intents.kinds import FIXED_KINDS, Kinds, find_kinds
from core.intents.labelling import cells_of
from core.intents.model import Census, Factors, Intents
from core.intents.naming import name_intents
from core.intents.search import search
from core.intents.starts import seeded
from core.intents.tensor import label_cells, label_table, paper_tensor, week_tensor
from core.intents.training import training_rows, with_labels
from core.intents.trees import as_arrays, train
from core.localtime import DAY_S, WEEK_HOURS
from core.sample import Sample
from schemas.intent_options import IntentOptions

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
    factors = _factorise(sample, kinds, cells, previous, options)

    kept: list[int] = []  # the ids whose meaning holds
    if previous.generation:
        first = previous.census.first_labels[
            cells_of(previous.classifier, sample)["kind"], cells["week_hour"]
        ]
        overlap = overlaps(
            first, label_table(factors)[cells["kind"], cells["week_hour"]], len(factors.weights)
        )
        order = matched_order(overlap)
        factors = selected(factors, order)
        kept = np.flatnonzero(overlap[:, order].diagonal() >= SAME_MEANING).tolist()

    classifier = with_labels(kinds.lookup, factors)
    if len(kept) == len(previous.names) == len(factors.weights):
        generation, first_labels = (
            previous.generation,
            carried_labels(previous, kinds.keys, classifier.labels),
        )
    else:
        generation, first_labels = new_generation(kinds.keys, classifier), classifier.labels
    census = _census(kinds, cells, factors, first_labels)
    earlier = {intent: previous.names[intent] for intent in kept}
    chosen = {intent: name for intent, name in earlier.items() if name in previous.chosen_names}
    roots, nodes = as_arrays(train(options.classifier, *training_rows(classifier, factors, sample, cells)))
    return Intents(
        generation=generation,
        names=name_intents(census, kinds.names, chosen, earlier),
        chosen_names=tuple(chosen.values()),
        kind_names=kinds.names,
        options=options,
        classifier=classifier._replace(roots=roots, nodes=nodes),
        factors=factors,
        census=census,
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
        return decomposed(shares, warm if warm and len(warm.weights) == rank else seeded(shares, rank))
    has_grown = len(cells) >= _YOUNG_GROWTH * previous.census.week_visits.sum()
    is_young = bool(has_grown or np.ptp(sample.visits["arrival_s"]) < _YOUNG_SPAN_S)
    return search(week_tensor(cells, len(kinds.keys)), rank, warm, is_young)


def _census(kinds: Kinds, cells: Array, factors: Factors, first_labels: Array) -> Census:
    labels, count = label_cells(factors, cells), len(factors.weights)
    by_kind, by_hour = (
        np.bincount(cells[column].astype(np.int64) * count + labels, minlength=rows * count).reshape(
            rows, count
        )
        for column, rows in (("kind", len(kinds.keys)), ("week_hour", WEEK_HOURS))
    )
    return Census(kinds.keys, by_kind, by_hour, first_labels)
