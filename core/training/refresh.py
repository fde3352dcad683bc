"""A new model from stored users: fit the intents, count the population, train the rankers, and compare."""

from collections.abc import Iterable
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.labelling import labels_of
from wayfold.core.intents.model import Intents
from wayfold.core.jit.kernels import Array
from wayfold.core.model import PRIOR, Model
from wayfold.core.prediction.candidates import NO_WORLD, World
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, NEXT_AT_TIME
from wayfold.core.prediction.ranker import SHIPPED_RANKERS, Rankers
from wayfold.core.simulation.crowd import simulate_crowd
from wayfold.core.training.census import count_population
from wayfold.core.training.examples import Stretch, examples_of, without_a_model
from wayfold.core.training.rankers import judge, train
from wayfold.core.training.sample import Sample
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.comparison import Comparison
from wayfold.schemas.refresh_options import RefreshOptions

MIN_VISITS = 40
# Shares of the visits, in time order. Each stretch is predicted with the population from before it,
# as in service, where the population is never fresh. The last stretch is held back to compare rankers.
_STRETCHES = (0.15, 0.4, 0.6, 0.8, 0.93)
_LEAST_HELD_BACK, _MOST_HELD_BACK = 60, 5000
_STANDARD_ERRORS = 1  # by which a ranker must beat the shipped one
_REAL_PER_CLOCKWORK = 6
_THINNING = {NEXT: 1, NEXT_AT_TIME: 1, AT_ANY_TIME: 3}  # the last has the least to learn


class Refreshed(NamedTuple):
    model: Model | None
    summary: str
    comparison: Comparison | None = None


def refresh(records: Iterable[bytes], current: Model, options: RefreshOptions) -> Refreshed:
    """Deterministic. The intents and places are always new, and each ranker only if it predicts better."""
    sample = sample_of(records, options.sample_visits)
    if len(sample.visits) < MIN_VISITS:
        return Refreshed(None, f"{len(sample.visits)} visits are too few for a model; it takes {MIN_VISITS}")
    intents = fit_intents(sample, current.intents, options.intents)
    sample = labelled(sample, intents)
    world = NO_WORLD._replace(classifier=intents.classifier, listed=current.edition.catalogue.shared)
    stretches, held_back = stretches_of(sample, world, options.ranker_examples)
    rankers = best_rankers(stretches, held_back, current.rankers)
    newest_s = int(sample.visits["arrival_s"].max())
    model = Model(intents, count_population(sample), rankers, sample.user_count, len(sample.visits), newest_s)
    summary = f"model {model.version}: {model.visits:,} visits of {model.users:,} users"
    if len(held_back.targets) < _LEAST_HELD_BACK:
        return Refreshed(model, f"{summary}, too few to train rankers on")

    examples = examples_of([held_back], NEXT)
    hits = {
        each.version: round(float((judge(each.rankers.where_next, examples).ranks == 0).mean()), 4)
        for each in (model, current, PRIOR)
    }
    summary += (
        f"; first place right for {hits[model.version]:.1%} of {len(examples):,} held-back visits,"
        f" against {hits[current.version]:.1%} with the rankers of {current.version}"
    )
    return Refreshed(model, summary, Comparison(len(examples), hits))


def stretches_of(sample: Sample, world: World, examples: int) -> tuple[list[Stretch], Stretch]:
    """Visits to train on, and those held back."""
    arrivals = sample.visits["arrival_s"]
    later = sample.predictable()
    bounds = [*np.quantile(arrivals, _STRETCHES, method="lower").tolist(), 2**32 - 1]
    limits = [examples // (len(_STRETCHES) - 1)] * (len(_STRETCHES) - 1) + [_MOST_HELD_BACK]
    random = np.random.default_rng(len(arrivals))
    stretches = []
    for (start_s, end_s), limit in zip(pairwise(bounds), limits, strict=True):
        targets = later[(arrivals[later] >= start_s) & (arrivals[later] < end_s)]
        chosen = np.sort(random.choice(targets, min(limit, len(targets)), replace=False))
        population = count_population(sample.before(start_s))
        stretches.append(Stretch(sample, chosen, world._replace(population=population), end_s))
    return stretches[:-1], stretches[-1]


def labelled(sample: Sample, intents: Intents) -> Sample:
    visits: Array = sample.visits.copy()
    visits["intent"] = labels_of(intents.classifier, sample)
    return sample._replace(visits=visits)


def best_rankers(stretches: list[Stretch], held_back: Stretch, current: Rankers) -> Rankers:
    """Of each kind: the current ranker or one trained from it, if that clearly beats the shipped one."""
    if len(held_back.targets) < _LEAST_HELD_BACK:
        return SHIPPED_RANKERS
    # Where most people are erratic, a ranker would forget how to serve the few who keep a timetable.
    count = sum(len(stretch.targets) for stretch in stretches) // _REAL_PER_CLOCKWORK
    clockwork = simulate_crowd(min(count // 20 + 5, 300), seed=1, clockwork_share=1)
    stretches = [*stretches, without_a_model(clockwork, count)]

    def best(kind: int) -> Array:
        tests = examples_of([held_back], kind)
        shipped_losses = judge(SHIPPED_RANKERS[kind], tests).losses

        def gains(ranker: Array) -> Array:
            saved: Array = shipped_losses - judge(ranker, tests).losses
            return saved

        start = current[kind] if gains(current[kind]).mean() > 0 else SHIPPED_RANKERS[kind]
        thinned = [stretch.thinned(_THINNING[kind]) for stretch in stretches]
        trained = train(start, examples_of(thinned, kind, waiting=True))
        ranker = trained if gains(trained).mean() > gains(start).mean() else start
        gain = gains(ranker)
        is_clear = gain.mean() > _STANDARD_ERRORS * gain.std() / sqrt(len(gain))
        return ranker if is_clear else SHIPPED_RANKERS[kind]

    return Rankers._make(map(best, range(len(current))))
