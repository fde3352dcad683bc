"""One run: three workers, a list of faults, and the check."""

import time
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from benchmarks.chaos.catalogues import catalogues, load
from benchmarks.chaos.checker import Findings, check, summed
from benchmarks.chaos.faults import ALL_FAULTS, publish
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.scene import Scene
from benchmarks.chaos.traffic import Traffic
from wayfold.core.model import Model
from wayfold.schemas.topics import Topic

WORKERS = 3
EVENTS_PER_S = 150
_OVERLAP_SHARE = 0.3  # of faults, after which the next does not wait for the workers to recover


def plan(kinds: Sequence[str], faults: int, seed: int) -> list[str]:
    """Every kind in turn, in a new order each round."""
    random, names = Random(seed), []
    while len(names) < faults:
        names += random.sample(kinds, len(kinds))
    return names[:faults]


def longest_pauses_s(rig: Rig, outages: list[tuple[str, float, float]]) -> list[float]:
    """For each outage, the longest time for which any partition gave no new prediction."""
    pauses = []
    for records in rig.read(Topic.PREDICTIONS):
        firsts_s = {record.value: record.timestamp / 1000 for record in reversed(records)}.values()
        pauses += [(start_s, end_s) for start_s, end_s in pairwise(sorted(firsts_s)) if end_s - start_s > 0.1]
    return [
        round(
            max(
                (end - max(start, from_s) for start, end in pauses if start < to_s and end > from_s),
                default=0,
            ),
            1,
        )
        for _, from_s, to_s in outages
    ]


def run_faults(rig: Rig, models: list[Model], names: Sequence[str], seed: int) -> Findings:
    """Raises `HangError` if the workers do not recover from a fault."""
    for model in models:  # before any snapshot, so that no fault takes one away
        publish(rig, model)
    for rows in (editions := catalogues(seed)):
        load(rig, rows)
    with Traffic(rig, seed, EVENTS_PER_S) as traffic:
        scene = Scene(rig, traffic, Random(seed), models, editions)
        for number in range(WORKERS):
            rig.start_worker(traps=("strained",) * (number == 0))
        rig.settle()
        for number, name in enumerate(names, 1):
            started_s = time.monotonic()
            ALL_FAULTS[name](scene)
            if scene.random.random() > _OVERLAP_SHARE:
                rig.settle()
            print(f"{number:3} {name:24} {time.monotonic() - started_s:5.1f} s", flush=True)
        rig.settle()
    rig.drain()
    rig.stop_workers()
    found = summed(check(rig))
    found.figures.update(faults=len(names), slowest_stop_s=round(max(scene.stops_s, default=0), 1))
    for (kind, _, _), pause_s in zip(scene.outages, longest_pauses_s(rig, scene.outages), strict=True):
        found.figures[f"pause_after_{kind}_s"] = max(pause_s, found.figures[f"pause_after_{kind}_s"])
    return found
