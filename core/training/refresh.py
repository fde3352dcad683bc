"""A new model from stored users: fit the intents, count the population, train the rankers, and compare."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wayfold.core.intents.fitting import fit_intents
from wayfold.core.intents.labelling import labels_of
from wayfold.core.intents.model import Intents
from wayfold.core.jit.kernels import Array
from wayfold.core.model import Model
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, NEXT_AT_TIME
from wayfold.core.prediction.ranker import Rankers
from wayfold.core.training.census import count_population
from wayfold.core.training.examples import Lesson, examples_of
from wayfold.core.training.rankers import log_losses, train
from wayfold.core.training.sample import Sample
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.refresh_options import RefreshOptions

MIN_VISITS = 40
# Shares of the visits, in time order. Each stretch is predicted with the population from before it,
# as in service, where the population is never fresh. The last stretch is held back to compare models.
_STRETCHES = (0.15, 0.4, 0.6, 0.8, 0.95)
_HELD_BACK_EXAMPLES = 5000
_THINNING = {NEXT: 1, NEXT_AT_TIME: 1, AT_ANY_TIME: 3}  # the last has the least to learn


class Refreshed(NamedTuple):
    model: Model | None
    summary: str


def refresh(records: Iterable[bytes], current: Model, options: RefreshOptions) -> Refreshed:
    """Deterministic. The intents and places are always new, and the rankers only if they predict better."""
    sample = sample_of(records, options.sample_visits)
    if len(sample.visits) < MIN_VISITS:
        return Refreshed(None, f"{len(sample.visits)} visits are too few for a model; it takes {MIN_VISITS}")
    lessons, held_back = lessons_of(sample, options.ranker_examples)
    intents = fit_intents(sample, current.intents, options.intents)
    sample = labelled(sample, intents)
    rankers = _trained(sample, lessons, current.rankers)
    loss, current_loss = (_loss(sample, held_back, each) for each in (rankers, current.rankers))
    kept = "" if loss <= current_loss else f", with the rankers of {current.version}"
    rankers = current.rankers if kept else rankers
    newest_s = int(sample.visits["arrival_s"].max())
    model = Model(intents, count_population(sample), rankers, sample.user_count, len(sample.visits), newest_s)
    return Refreshed(
        model,
        f"model {model.version}{kept}: {model.visits:,} visits of {model.users:,} users;"
        f" log loss {loss:.3f} against {current_loss:.3f} on {len(held_back.targets):,} held-back visits",
    )


def lessons_of(sample: Sample, examples: int) -> tuple[list[Lesson], Lesson]:
    """Visits to train on, and those held back. A user's first visit has nothing to be predicted from."""
    arrivals = sample.visits["arrival_s"]
    has_past = np.diff(sample.visit_users(), prepend=-1) == 0
    bounds = [*np.quantile(arrivals, _STRETCHES, method="lower").tolist(), 2**32 - 1]
    limits = [examples // (len(_STRETCHES) - 1)] * (len(_STRETCHES) - 1) + [_HELD_BACK_EXAMPLES]
    random = np.random.default_rng(len(arrivals))
    lessons = []
    for (start_s, end_s), limit in zip(pairwise(bounds), limits, strict=True):
        targets = np.flatnonzero(has_past & (arrivals >= start_s) & (arrivals < end_s))
        chosen = np.sort(random.choice(targets, min(limit, len(targets)), replace=False))
        lessons.append(Lesson(chosen, count_population(sample.before(start_s)), end_s))
    return lessons[:-1], lessons[-1]


def labelled(sample: Sample, intents: Intents) -> Sample:
    visits: Array = sample.visits.copy()
    visits["intent"] = labels_of(intents.classifier, sample)
    return sample._replace(visits=visits)


def _trained(sample: Sample, lessons: list[Lesson], current: Rankers) -> Rankers:
    def trained(kind: int) -> Array:
        return train(
            current[kind], examples_of(sample, [lesson.thinned(_THINNING[kind]) for lesson in lessons], kind)
        )

    with ThreadPoolExecutor(2) as threads:
        return Rankers._make(threads.map(trained, range(len(current))))


def _loss(sample: Sample, lesson: Lesson, rankers: Rankers) -> float:
    losses = np.concatenate(
        [
            log_losses(ranker, examples_of(sample, [lesson.thinned(_THINNING[kind])], kind))
            for kind, ranker in enumerate(rankers)
        ]
    )
    return float(losses.sum()) / max(len(losses), 1)
