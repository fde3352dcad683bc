"""Training examples: stored histories, replayed through the live feature code."""

from typing import NamedTuple

import numpy as np

from core.compiled import Array, int64, kernel
from core.prediction.features import describe
from core.prediction.population import Population
from core.prediction.workspace import CONTEXTS, ELSEWHERE, FEATURES, LANES, UNKNOWN_TIME, new_workspace
from core.sample import Sample
from core.state.folds import base_periods_of
from core.state.history import fold_visit
from core.state.repacking import empty_folds

EXAMPLE = np.dtype(
    [
        ("features", "<f4", (FEATURES * LANES,)),
        ("context", "<f4", (CONTEXTS,)),
        ("lanes", "<i4"),
        ("answer", "<i4"),
    ]
)


class Lesson(NamedTuple):
    """Visits to predict, by their index in a sample, and the population as it was before any of them."""

    targets: Array
    population: Population


def examples_of(sample: Sample, lessons: list[Lesson], time_given: bool) -> Array:
    examples = np.empty(sum(len(lesson.targets) for lesson in lessons), EXAMPLE)
    start = 0
    for targets, population in lessons:
        _replay(sample, targets, population, base_periods_of(()), time_given, examples[start:])
        start += len(targets)
    return examples


@kernel
def _replay(
    sample: Sample,
    targets: Array,
    population: Population,
    base_periods: Array,
    time_given: bool,
    examples: Array,
) -> None:
    work = new_workspace()
    done = 0
    for user in range(len(sample.visit_starts) - 1):
        start, end = sample.visit_starts[user], sample.visit_starts[user + 1]
        if done == len(targets) or targets[done] >= end:
            continue
        places = sample.places[sample.place_starts[user] : sample.place_starts[user + 1]]
        folds = empty_folds(base_periods, end - start)
        for index in range(start, end):
            visit = sample.visits[index]
            if done < len(targets) and targets[done] == index:
                target_s = int64(visit["arrival_s"]) if time_given else UNKNOWN_TIME
                example = examples[done]
                lanes = describe(sample.visits[start:index], places, folds, target_s, population, work)
                _copy(work.features, example["features"])
                _copy(work.context, example["context"])
                example["lanes"], example["answer"] = lanes, ELSEWHERE
                for lane in range(ELSEWHERE + 1, lanes):
                    if work.candidates[lane]["key"] == places[visit["place"]]["key"]:
                        example["answer"] = lane
                done += 1
            fold_visit(folds, visit, 1)


@kernel
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
