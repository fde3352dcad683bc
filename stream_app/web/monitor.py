"""The last few minutes of the whole cluster, as any one node sees them."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Iterable

import msgspec
import numpy as np
from msgspec import Struct

from wayfold.stream_app.client import PartitionStatus
from wayfold.stream_app.stores.base import Versioned, decode_stored
from wayfold.stream_app.stores.models import Catalogue
from wayfold.stream_app.worker.node import BatchReport, Node

HISTORY_S = 300
_WATCHED_EVERY_S = 1
_UNWATCHED_EVERY_S = 5
_NAME = "pulse"
_FRESH_S = 2 * _UNWATCHED_EVERY_S


class Reading(Struct):
    """The cluster since the reading before. Latency runs from ingestion to commit, on the slowest node."""

    time_s: float
    length_s: float
    records: int
    visits: int
    lag: int | None
    latency_p50_s: float | None
    latency_p99_s: float | None
    scored: int
    hits: int
    baseline_hits: int


class _Latency(Struct, frozen=True):
    time_s: float
    p50_s: float
    p99_s: float


class _Shared(Versioned, frozen=True):
    """What the partitions' heads do not tell: each node's latency, and the events that HTTP refused."""

    latencies: dict[str, _Latency] = {}  # noqa: RUF012 - msgspec copies it
    refused: dict[str, int] = {}  # noqa: RUF012


def counts_under(prefix: str, counters: dict[str, int]) -> dict[str, int]:
    """Those named like `prefix:label`, by label."""
    return {name.partition(":")[2]: n for name, n in counters.items() if name.startswith(f"{prefix}:")}


def summed(partitions: Iterable[PartitionStatus]) -> Counter[str]:
    return sum((Counter(partition.counters) for partition in partitions), Counter())


class Monitor:
    def __init__(self, node: Node) -> None:
        self.history: deque[Reading] = deque(maxlen=HISTORY_S // _WATCHED_EVERY_S)
        self.partitions: list[PartitionStatus] = []
        self.catalogue = Catalogue()
        self.refused: dict[str, int] = {}
        self.unshared_refusals: Counter[str] = Counter()
        self.watched_s = 0.0
        self._node = node
        self._taken_s = 0.0
        self._batches: deque[BatchReport] = deque(maxlen=10_000)
        node.on_batch.append(self._batches.append)

    def model_age_s(self) -> float | None:
        ages_s = {each.version: time.time() - each.published_s for each in self.catalogue.versions}
        return ages_s.get(self._node.model.version)

    def restart(self) -> None:
        """Forget the history so far."""
        self.history.clear()
        self._batches.clear()
        self._taken_s = 0

    async def keep(self) -> None:
        while True:
            if time.time() - self.watched_s < _FRESH_S or time.time() - self._taken_s >= _UNWATCHED_EVERY_S:
                await self._take()
            await asyncio.sleep(_WATCHED_EVERY_S)

    async def _take(self) -> None:
        shared, self.catalogue = await self._share(), await self._node.client.models.catalogue()
        partitions, now_s = await self._node.client.status(), time.time()
        if self._taken_s:
            news, elapsed_s = summed(partitions) - summed(self.partitions), now_s - self._taken_s
            lags = [partition.lag for partition in partitions if partition.lag is not None]
            latencies = shared.latencies.values()
            reading = Reading(
                now_s,
                elapsed_s,
                news["records"],
                news["visits"],
                sum(lags) if lags else None,
                max((each.p50_s for each in latencies), default=None),
                max((each.p99_s for each in latencies), default=None),
                *(
                    sum(counts_under(name, news).values())
                    for name in ("scored", "hit_at_1", "baseline_hit_at_1")
                ),
            )
            self.history.append(reading)
            while self.history[0].time_s < now_s - HISTORY_S:
                self.history.popleft()
        self.partitions, self.refused, self._taken_s = partitions, shared.refused, now_s

    async def _share(self) -> _Shared:
        """Add this node's news to the shared value. If another node writes first, they wait for a reading."""
        store, now_s = self._node.client.store, time.time()
        stored = await store.get(_NAME)
        before = decode_stored(stored, _Shared) if stored else _Shared()
        latencies = {node: each for node, each in before.latencies.items() if now_s - each.time_s < _FRESH_S}
        if self._batches:
            records, _, seconds = zip(*self._batches, strict=True)
            quantiles = np.quantile(seconds, [0.5, 0.99], weights=records, method="inverted_cdf")
            latencies[self._node.name] = _Latency(now_s, *quantiles.tolist())
            self._batches.clear()
        refusals = self.unshared_refusals.copy()
        after = msgspec.structs.replace(
            before, latencies=latencies, refused=dict(Counter(before.refused) + refusals)
        )
        if after != before and await store.swap(_NAME, stored, after.to_bytes()):
            self.unshared_refusals -= refusals
        return after
