"""Training examples: stored histories, replayed through the live feature code."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, int64, kernel, lean_kernel
from wayfold.core.localtime import DAY_S
from wayfold.core.prediction.candidates import NO_WORLD, World
from wayfold.core.prediction.describe import describe
from wayfold.core.prediction.features import CONTEXTS, FEATURES
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT, Question
from wayfold.core.prediction.timing import bell_density
from wayfold.core.prediction.workspace import BELLS, ELSEWHERE, LANES, new_workspace
from wayfold.core.state.folds import base_periods_of
from wayfold.core.state.history import fold_visit
from wayfold.core.state.repacking import empty_folds
from wayfold.core.training.sample import Sample
from wayfold.core.user_calendar import NO_CALENDAR

EXAMPLE = np.dtype(
    [
        ("features", "<f4", (LANES, FEATURES)),
        ("context", "<f4", (CONTEXTS,)),
        (
            "densities",
            "<f4",
            (BELLS,),
        ),  # of the right time under each bell of the right place; 1 if it is given
        ("lanes", "<i4"),
        ("answer", "<i4"),
    ]
)

_SPANS_S = (1800, 14 * DAY_S)
_WAITS_S = (600, 4 * DAY_S)
_WAITING_SHARE = 0.3


class Stretch(NamedTuple):
    """Visits to predict, by their index in a sample, and the population as it was before any of them."""

    sample: Sample
    targets: Array
    world: World
    end_s: int  # answers come from before this

    def thinned(self, step: int) -> Stretch:
        return self._replace(targets=self.targets[::step].copy())


def examples_of(stretches: list[Stretch], kind: int, waiting: bool = False) -> Array:
    """For each target, a question of this kind, asked just after the visit before it.

    With `waiting`, some `NEXT` questions are asked later, and are left out if the visit had come by then.
    """
    random = np.random.default_rng(0)
    examples, start = np.empty(sum(len(stretch.targets) for stretch in stretches), EXAMPLE), 0
    for stretch in stretches:
        targets, arrivals = stretch.targets, stretch.sample.visits["arrival_s"]
        least, most = np.log(_WAITS_S if kind == NEXT else _SPANS_S)
        spans_s = np.exp(random.uniform(least, most, len(targets)))
        if kind == NEXT:
            spans_s *= random.random(len(targets)) < _WAITING_SHARE * waiting
            is_open = spans_s <= arrivals[targets] - arrivals[targets - 1]
            targets, spans_s = targets[is_open], spans_s[is_open]
        asked = stretch._replace(targets=targets)
        _replay(asked, kind, base_periods_of(()), spans_s.astype(np.int64), examples[start:])
        start += len(targets)
    return examples[:start]


def without_a_model(sample: Sample, count: int) -> Stretch:
    """Up to `count` of the visits, as a store with no intents or population would predict them."""
    targets = np.random.default_rng(0).permutation(sample.predictable())[:count]
    return Stretch(sample, np.sort(targets), NO_WORLD, 2**32)


@kernel
def _replay(stretch: Stretch, kind: int, base_periods: Array, spans_s: Array, examples: Array) -> None:
    work, sample, targets = new_workspace(), stretch.sample, stretch.targets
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
                history, example, span_s = sample.visits[start:index], examples[done], spans_s[done]
                answer, time_s = index, int64(sample.visits[index]["arrival_s"])
                now_s = int64(history[-1]["arrival_s"])
                if kind == AT_ANY_TIME:
                    answer, time_s = _visit_at(sample.visits[:end], index - 1, span_s, stretch.end_s)
                question = Question(kind, now_s + span_s if kind == NEXT else time_s)
                example["lanes"] = describe(
                    history, places, folds, question, NO_CALENDAR, stretch.world, work
                )
                right, features = ELSEWHERE, example["features"]
                for lane in range(LANES):
                    for feature in range(FEATURES):
                        features[lane, feature] = work.features[feature * LANES + lane]
                    if work.keys[lane] == places[sample.visits[answer]["place"]]["key"]:
                        right = lane
                for name in range(CONTEXTS):
                    example["context"][name] = work.context[name]
                for bell in range(BELLS):
                    density = bell_density(work, bell, right, span_s, time_s - now_s) if kind == NEXT else 1
                    example["densities"][bell] = density
                example["answer"] = right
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
