"""Training examples: stored histories, replayed through the live feature code."""

from math import log
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, int64, kernel, lean_kernel
from wayfold.core.localtime import DAY_S
from wayfold.core.prediction.features import describe
from wayfold.core.prediction.population import Population
from wayfold.core.prediction.questions import AT_ANY_TIME, Question
from wayfold.core.prediction.workspace import CONTEXTS, ELSEWHERE, FEATURES, LANES, new_workspace
from wayfold.core.state.folds import base_periods_of
from wayfold.core.state.history import fold_visit
from wayfold.core.state.repacking import empty_folds
from wayfold.core.training.sample import Sample

EXAMPLE = np.dtype(
    [
        ("features", "<f4", (FEATURES * LANES,)),
        ("context", "<f4", (CONTEXTS,)),
        ("lanes", "<i4"),
        ("answer", "<i4"),
    ]
)


_SOONEST_S, _FURTHEST_S = 1800, 14 * DAY_S


class Lesson(NamedTuple):
    """Visits to predict, by their index in a sample, and the population as it was before any of them."""

    targets: Array
    population: Population
    end_s: int  # answers come from before this

    def thinned(self, step: int) -> "Lesson":
        return self._replace(targets=self.targets[::step].copy())


def examples_of(sample: Sample, lessons: list[Lesson], kind: int) -> Array:
    """For each target, a question of this kind, asked just after the visit before it."""
    examples = np.empty(sum(len(lesson.targets) for lesson in lessons), EXAMPLE)
    spans_s = np.exp(
        np.random.default_rng(0).uniform(log(_SOONEST_S), log(_FURTHEST_S), len(examples))
    ).astype(np.int64)
    start = 0
    for lesson in lessons:
        _replay(sample, lesson, kind, base_periods_of(()), spans_s[start:], examples[start:])
        start += len(lesson.targets)
    return examples


@kernel
def _replay(
    sample: Sample, lesson: Lesson, kind: int, base_periods: Array, spans_s: Array, examples: Array
) -> None:
    work, targets = new_workspace(), lesson.targets
    done = 0
    for user in range(len(sample.visit_starts) - 1):
        start, end = sample.visit_starts[user], sample.visit_starts[user + 1]
        if done == len(targets) or targets[done] >= end:
            continue
        places = sample.places[sample.place_starts[user] : sample.place_starts[user + 1]]
        folds = empty_folds(base_periods, end - start)
        for index in range(start, end):
            if done == len(targets) or targets[done] >= end:
                break
            if targets[done] == index:
                answer, time_s = index, int64(sample.visits[index]["arrival_s"])
                if kind == AT_ANY_TIME:
                    answer, time_s = _visit_at(sample.visits[:end], index - 1, spans_s[done], lesson.end_s)
                history, example = sample.visits[start:index], examples[done]
                example["lanes"] = describe(
                    history, places, folds, Question(kind, time_s), lesson.population, work
                )
                _copy(work.features, example["features"])
                _copy(work.context, example["context"])
                example["answer"] = ELSEWHERE
                for lane in range(LANES):
                    if work.keys[lane] == places[sample.visits[answer]["place"]]["key"]:
                        example["answer"] = lane
                done += 1
            fold_visit(folds, sample.visits[index], 1)


@lean_kernel
def _visit_at(visits: Array, latest: int, span_s: int, end_s: int) -> tuple[int, int]:
    """The visit under way a span after the latest, else the first one after that, and a time within it."""
    time_s, index = int64(visits[latest]["arrival_s"]) + span_s, latest
    while True:
        arrival_s = int64(visits[index]["arrival_s"])
        last_s = max(arrival_s, int64(visits[index]["departure_s"]))
        if last_s >= time_s or index + 1 == len(visits) or visits[index + 1]["arrival_s"] >= end_s:
            return index, min(max(time_s, arrival_s), last_s)
        index += 1


@kernel
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
