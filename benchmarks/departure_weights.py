"""`make departure-weights`: fit `LIKENESS` to real tracks, without the last fifth of each user's stays."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from wayfold.core.evaluation.presence import EARLIER_STAYS
from wayfold.core.jit.kernels import lean_kernel
from wayfold.core.presence.departure import chance_to_last
from wayfold.core.presence.precedents import WORK_SIZE, Likeness, propose
from wayfold.core.training.sampling import sample_of
from wayfold.core.user_calendar import NO_CALENDAR
from wayfold.schemas.rules import Rules
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.replay import Replay

_CLOSE_S, _KNOWN_AFTER_S = 1800, 400


def targets_of(sample):
    """For each stay to learn from: its user's first visit, and itself."""
    targets = []
    for start, end in zip(sample.visit_starts, sample.visit_starts[1:], strict=False):
        earlier = Counter()
        for index in range(start, start + 4 * (end - start) // 5):
            visit = sample.visits[index]
            if earlier[visit["place"]] >= EARLIER_STAYS and visit["departure_s"]:
                targets.append((start, index))
            earlier[visit["place"]] += 1
    return np.array(targets)


@lean_kernel
def surprise(visits, targets, like, work):
    """The mean log loss of the hour around each true departure."""
    total = 0.0
    for start, index in targets:
        propose(visits[start : index + 1], like, NO_CALENDAR, work)
        length_s = np.int64(visits[index]["departure_s"]) - np.int64(visits[index]["arrival_s"])
        before = chance_to_last(work, _KNOWN_AFTER_S, length_s - _CLOSE_S)
        total -= np.log(before - chance_to_last(work, _KNOWN_AFTER_S, length_s + _CLOSE_S) + 0.003)
    return total / len(targets)


def fit(samples):
    sets, work = [(each.visits, targets_of(each)) for each in samples], np.zeros(WORK_SIZE, np.float32)

    def loss(values):
        like = Likeness(*values.tolist())
        return sum(surprise(*each, like, work) for each in sets) + 1e-4 * values @ values

    found = minimize(loss, np.zeros(len(Likeness._fields)), method="L-BFGS-B", options={"eps": 0.03})
    return Likeness(*found.x.round(2).tolist())


def sample_from(folder):
    replay = Replay(Rules(), None).finish(read_events([Path(folder)], FileOptions()))
    return sample_of((record for _, record in replay.records()), 10**7)


if __name__ == "__main__":
    print(fit(list(map(sample_from, sys.argv[1:]))))
