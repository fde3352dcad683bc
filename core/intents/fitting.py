"""Fitting intents to a sample of users."""

from zlib import crc32

import numpy as np
from tensorly.decomposition import non_negative_parafac

from core.intents.kinds import find_kinds
from core.intents.labelling import cells_of, features_of
from core.intents.model import Census, Factors, Intents
from core.intents.trees import as_arrays, train
from core.sample import Sample
from schemas.intent_options import IntentOptions

MIN_VISITS = 20


def fit_intents(sample: Sample, previous: Intents, options: IntentOptions) -> Intents:
    """Deterministic. Returns `previous` if the sample has under `MIN_VISITS` visits."""
    if len(sample.visits) < MIN_VISITS:
        return previous
    kinds = find_kinds(sample, previous, False)
    cells = cells_of(kinds.lookup, sample)
    counts = np.zeros((len(kinds.keys), 168), np.int64)
    np.add.at(counts, (cells["kind"], cells["week_hour"]), 1)
    rank = min(options.max_intents, 2 + len(cells) // 100)
    tensor = np.sqrt(counts.reshape(-1, 7, 24).transpose(0, 2, 1))
    _, modes = non_negative_parafac(tensor, rank, n_iter_max=60, init="random", random_state=0, tol=0)
    weights = np.prod([mode.sum(axis=0) for mode in modes], axis=0)
    factors = Factors(weights / weights.sum(), *(mode / mode.sum(axis=0) for mode in modes))
    labels = np.einsum("g,kg,hg,dg->kdhg", *factors).argmax(axis=3).reshape(-1, 168).astype(np.uint8)
    types = np.argsort(np.argsort((factors.kinds * weights).argmax(axis=1))).astype(np.float32)
    classifier = kinds.lookup._replace(labels=labels, kind_types=types)
    chosen = np.arange(0, len(cells), 1 + len(cells) // 20_000)
    targets = labels[cells["kind"], cells["week_hour"]][chosen]
    roots, nodes = as_arrays(train(options.classifier, features_of(classifier, sample, chosen), targets))
    labelled = counts[:, :, None] * (labels[:, :, None] == np.arange(rank))
    census = Census(kinds.keys, labelled.sum(axis=1), labelled.sum(axis=0), labels)
    names = tuple(f"{kinds.names[kind]} {n + 1}" for n, kind in enumerate(factors.kinds.argmax(axis=0)))
    classifier = classifier._replace(roots=roots, nodes=nodes)
    return Intents(crc32(labels.tobytes()) or 1, names, kinds.names, classifier, factors, census)
