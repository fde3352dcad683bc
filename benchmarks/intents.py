"""How good, how stable and how fast the intents are, on real data and in the simulated city.

Usage: python -m benchmarks.intents DATA [--tuning]

DATA holds foursquare_nyc.csv.gz, gowalla_nyc.tsv.gz and studentlife/. Intents are fitted to the visits
before a cut and judged on the later ones. `--tuning` never looks at the reported test visits.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import normalized_mutual_info_score as nmi
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder, QuantileTransformer

from wayfold.core.intents.classifier import TYPE
from wayfold.core.intents.factorisation import log_likelihood, normalised
from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.labelling import cells_of, features_of, labels_of
from wayfold.core.intents.model import NO_INTENTS
from wayfold.core.intents.tensor import label_cells, week_tensor
from wayfold.core.intents.training import training_rows
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.city import City
from wayfold.core.simulation.routines import NOISE
from wayfold.core.simulation.truth import observe
from wayfold.core.training.sampling import sample_of
from wayfold.core.visits.usage import HOME, WORK, mark_usages
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import parse_time
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.replay import Replay

NEW_YORK_VAL_S, NEW_YORK_TEST_S = parse_time("2012-11-09T21:54:47Z")[0], parse_time("2012-12-21T13:29:31Z")[0]
WEEK_S = 7 * DAY_S
CITY_START_S = 1_704_092_400
GROUPINGS = 200
DEFAULTS = IntentOptions()


def load(path):
    replay = Replay(Rules(), None).finish(read_events([path], FileOptions()))
    return sample_of((record for _, record in replay.records()), 2**31)


def split(path, tuning):
    """The visits that may be looked at, and the time from which they are held back."""
    sample = load(path)
    cuts = np.quantile(sample.visits["arrival_s"], [0.65, 0.8]).astype(int)
    val_s, test_s = (NEW_YORK_VAL_S, NEW_YORK_TEST_S) if "foursquare" in path.name else cuts
    return (sample.before(test_s), val_s) if tuning else (sample, test_s)


def categories(sample):
    return np.array([sample.category(place) for place in range(len(sample.places))])[sample.visit_places()]


def timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def grouping(counts, groups):
    """Factors in which each kind is wholly in its group, and each group has its own hours and weekdays."""
    members = np.eye(groups.max() + 1)[groups]
    visits = counts.sum(axis=(1, 2))[:, None] + 1
    return normalised(
        members * visits, counts.sum(axis=2).T @ members + 1, counts.sum(axis=1).T @ members + 1
    )


def likelihoods(intents, cells, later):
    """Of later visits: under the factors, the best of many random groupings of kinds, and no grouping."""
    kinds = len(intents.kind_names)
    counts, held = week_tensor(cells[~later], kinds), week_tensor(cells[later], kinds)
    draws = np.random.default_rng(0).integers(len(intents.names), size=(GROUPINGS, kinds))
    best_random = max(log_likelihood(held, grouping(counts, groups)) for groups in draws)
    ungrouped = log_likelihood(held, grouping(counts, np.zeros(kinds, int)))
    return log_likelihood(held, intents.factors), best_random, ungrouped


def weekly_refreshes(sample, intents, from_s, weeks):
    """The share of visits that keep their intent at each refresh, and how many refreshes change a meaning."""
    kept, changes = [], 0
    for end_s in range(from_s + WEEK_S, from_s + (weeks + 1) * WEEK_S, WEEK_S):
        known = sample.before(end_s)
        refreshed = fit_intents(known, intents, DEFAULTS)
        kept.append(np.mean(labels_of(intents.classifier, known) == labels_of(refreshed.classifier, known)))
        changes += refreshed.generation != intents.generation
        intents = refreshed
    return kept, changes


def quality(sample, cut_s):
    intents = fit_intents(sample.before(cut_s), NO_INTENTS, DEFAULTS)
    later = sample.visits["arrival_s"] >= cut_s
    cells, labels = cells_of(intents.classifier, sample), labels_of(intents.classifier, sample)[later]
    known = categories(sample)[later]
    weeks = min(8, (int(sample.visits["arrival_s"].max()) - cut_s) // WEEK_S + 1)
    kept, changes = weekly_refreshes(sample, intents, cut_s, weeks)
    factors, best_random, ungrouped = likelihoods(intents, cells, later)
    agreement = np.mean(labels == label_cells(intents.factors, cells[later]))
    return intents, {
        "Visits fitted / later": f"{(~later).sum():,} / {later.sum():,}",
        "Intents": len(intents.names),
        "NMI with categories": f"{nmi(known, labels):.3f}" if any(known) else None,
        "Smallest intent": f"{np.bincount(labels, minlength=len(intents.names)).min() / len(labels):.1%}",
        "Classifier agrees with factors": f"{agreement:.1%}",
        "Intent kept after one more week": f"{kept[0]:.1%}",
        "Worst of the weekly refreshes": f"{min(kept):.1%}",
        "New generations in them": f"{changes} of {weeks}",
        "Log-likelihood: factors": f"{factors:.3f}",
        f"Best of {GROUPINGS} random groupings": f"{best_random:.3f}",
        "One group": f"{ungrouped:.3f}",
    }


def methods(sample, cut_s):
    later, known = sample.visits["arrival_s"] >= cut_s, categories(sample)
    for tensor in ("kinds", "paper"):
        for classifier in ("tree", "boosting", "adaboost"):
            options = IntentOptions(tensor=tensor, classifier=classifier)
            intents, fit_s = timed(fit_intents, sample.before(cut_s), NO_INTENTS, options)
            labels, label_s = timed(labels_of, intents.classifier, sample)
            truth = label_cells(intents.factors, cells_of(intents.classifier, sample))
            agreement = np.mean((labels == truth)[later])
            figures = f"{nmi(known[later], labels[later]):.3f}", f"{agreement:.1%}", f"{fit_s:.2f}"
            yield tensor, classifier, *figures, f"{label_s / len(labels) * 1e6:.2f}"


def boosted_networks(sample, cut_s, intents):
    """The paper's AdaBoost over MLPs, with its settings for Gowalla cut to 10 rounds. It is never served."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    past, later = sample.before(cut_s), np.flatnonzero(sample.visits["arrival_s"] >= cut_s)
    features, labels = training_rows(
        intents.classifier, intents.factors, past, cells_of(intents.classifier, past)
    )
    scaler = QuantileTransformer(random_state=0).fit(features)
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False, dtype=np.float32).fit(
        features[:, [TYPE]]
    )

    def encoded(rows):
        return np.hstack([scaler.transform(rows), encoder.transform(rows[:, [TYPE]])])

    network = MLPClassifier((64,), alpha=0, learning_rate_init=0.01, max_iter=30, random_state=0)
    boosted = AdaBoostClassifier(network, n_estimators=10, learning_rate=0.5, random_state=0)
    _, fit_s = timed(boosted.fit, encoded(features), labels)
    found, label_s = timed(boosted.predict, encoded(features_of(intents.classifier, sample, later)))
    truth = label_cells(intents.factors, cells_of(intents.classifier, sample)[later])
    figures = f"{nmi(categories(sample)[later], found):.3f}", f"{np.mean(found == truth):.1%}", f"{fit_s:.2f}"
    return "kinds", "AdaBoost over MLPs", *figures, f"{label_s / len(later) * 1e6:.2f}"


def recovery(seed, **city):
    """On the last three of twelve weeks: NMI, that of the hour alone, and each planted intent's best F1."""
    sample, _, planted = observe(City(120, seed, CITY_START_S, **city), CITY_START_S + 12 * WEEK_S)
    cut_s = CITY_START_S + 9 * WEEK_S
    intents = fit_intents(sample.before(cut_s), NO_INTENTS, DEFAULTS)
    scored = (sample.visits["arrival_s"] >= cut_s) & (planted != NOISE)
    labels, planted = labels_of(intents.classifier, sample)[scored], planted[scored]
    both = np.zeros((NOISE, len(intents.names)))
    np.add.at(both, (planted, labels), 1)
    f1 = (2 * both / (both.sum(axis=0) + both.sum(axis=1, keepdims=True))).max(axis=1)
    bands = cells_of(intents.classifier, sample)["week_hour"][scored] % 24 // 2
    return nmi(planted, labels), nmi(planted, bands), (f1 >= 0.7).sum()


def planted_rows(seeds):
    for name, city in {
        "Check-ins, no categories": {"gps_share": 0, "categories": False},
        "GPS": {"gps_share": 1, "fix_every_s": 900},
        "Check-ins with categories": {"gps_share": 0},
    }.items():
        score, bands, found = np.mean([recovery(seed, **city) for seed in seeds], axis=0)
        yield name, f"{score:.3f}", f"{bands:.3f}", f"{found:.1f} of {NOISE}"


def usage_rows(sample, cut_s):
    later = sample.visits["arrival_s"] >= cut_s
    visits, places = sample.visits.copy(), sample.places.copy()
    places["category_bytes"] = 0  # or the rules would read the answer
    for own_visits, own_places in zip(
        np.split(visits, sample.visit_starts[1:-1]), np.split(places, sample.place_starts[1:-1]), strict=True
    ):
        mark_usages(own_visits, own_places, sample.text)
    known, usages = categories(sample)[later], visits["usage"][later]
    for name, usage, words in (
        ("home", HOME, ("Home (private)", "Residential")),
        ("work", WORK, ("Office",)),
    ):
        is_so, said = np.array([category.startswith(words) for category in known]), usages == usage
        yield name, f"{is_so[said].mean():.0%}", f"{said[is_so].mean():.0%}", f"{is_so.mean():.0%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    paths = {
        "New York": "foursquare_nyc.csv.gz",
        "Gowalla": "gowalla_nyc.tsv.gz",
        "StudentLife": "studentlife",
    }
    splits = {name: split(arguments.data / path, arguments.tuning) for name, path in paths.items()}
    results = {name: quality(*held) for name, held in splits.items()}
    for name, (intents, _) in results.items():
        print(f"{name}: {'; '.join(intents.names)}")
    columns = [figures for _, figures in results.values()]
    print_table(
        ["", *paths], ([row, *(column[row] for column in columns)] for row in columns[0]), "Later visits"
    )
    new_york = splits["New York"]
    print_table(
        ["tensor", "classifier", "NMI", "agrees", "fit s", "µs a visit"],
        [*methods(*new_york), boosted_networks(*new_york, results["New York"][0])],
        "Methods, on New York",
    )
    print_table(
        ["usage", "precision", "recall", "of all visits"], usage_rows(*new_york), "Against categories"
    )
    seeds = (100,) if arguments.tuning else (1, 2, 3)
    print_table(
        ["city", "NMI", "two-hour bands", "F1 of 0.7 or more"], planted_rows(seeds), "Planted intents"
    )


if __name__ == "__main__":
    main()
