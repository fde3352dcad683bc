"""What the faults share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from benchmarks.chaos.rig import HANG_S, Rig, Worker, wait_for
from benchmarks.chaos.traffic import Traffic
from wayfold.core.model import Model
from wayfold.core.places.catalogue import Places

_STEADY_S = 2


@dataclass
class Scene:
    rig: Rig
    traffic: Traffic
    random: Random
    models: list[Model]
    catalogues: list[Places] = field(default_factory=list)  # the last is current
    outages: list[tuple[str, float, float]] = field(default_factory=list)  # of what, from and to
    stops_s: list[float] = field(default_factory=list)

    def victim(self) -> Worker:
        self.rig.settle()
        return self.random.choice(self.rig.workers)

    def add_worker(self) -> None:
        """A worker that cannot reach a server as it starts exits, so no fault may overlap its start."""
        self.rig.start_worker(traps=("strained",) * self.random.randrange(2))
        self.rig.settle()

    def pause(self) -> None:
        time.sleep(self.random.uniform(0.3, 1.2))

    def await_takeover(self, worker: Worker) -> None:
        since_s = time.time()
        wait_for(
            lambda: all(
                head.seen_s > since_s and not worker.is_named(head.owner) for head in self.rig.heads()
            ),
            "takeover",
        )

    def await_steady_work(self) -> None:
        """Until every partition has been taking in records for a while."""
        since_s = time.time()

        def is_steady() -> bool:
            nonlocal since_s
            asked_s, heads = time.time(), self.rig.heads()
            if min(head.progress_s for head in heads) < time.time() - 1 or time.time() > asked_s + 1:
                since_s = time.time()
            return self.rig.check_alive() and time.time() > since_s + _STEADY_S

        wait_for(is_steady, "steady work", HANG_S)

    @contextmanager
    def outage(self, kind: str) -> Iterator[None]:
        """The run reports the longest pause in any partition's predictions during outages of each kind."""
        self.rig.settle()
        started_s = time.time()
        yield
        self.rig.settle()
        self.outages.append((kind, started_s, time.time()))
