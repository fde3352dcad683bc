"""One run: three workers, a list of faults, and the check."""

import time
from collections import Counter
from collections.abc import Sequence
from random import Random

from benchmarks.chaos.checker import check
from benchmarks.chaos.faults import FAULTS, Scene
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.traffic import Traffic
from wayfold.core.model import Model

WORKERS = 3
_OVERLAP_SHARE = 0.3  # of faults, after which the next does not wait for the workers to recover


def plan(faults: int, seed: int) -> list[str]:
    """Every kind in turn, in a new order each round."""
    random, names = Random(seed), []
    while len(names) < faults:
        names += random.sample(list(FAULTS), len(FAULTS))
    return names[:faults]


def run_faults(
    rig: Rig, models: list[Model], names: Sequence[str], seed: int, events_per_s: int = 150
) -> Counter:
    """Raises `HangError` if the workers do not recover from a fault."""
    with Traffic(rig, seed, events_per_s) as traffic:
        scene = Scene(rig, traffic, Random(seed), models)
        for _ in range(WORKERS):
            rig.start_worker()
        rig.settle()
        for number, name in enumerate(names, 1):
            started_s = time.monotonic()
            FAULTS[name](scene)
            if scene.random.random() > _OVERLAP_SHARE:
                rig.settle()
            print(f"{number:3} {name:24} {time.monotonic() - started_s:5.1f} s", flush=True)
        rig.settle()
    rig.drain()
    found = check(rig, models)
    found["faults"] = len(names)
    found["slowest_takeover_s"] = round(max(scene.takeovers_s, default=0), 1)
    found["slowest_stop_s"] = round(max(scene.stops_s, default=0), 1)
    return found
