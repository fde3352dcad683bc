"""The whole cluster's last few minutes and present trouble, as any one node sees them."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from msgspec import Struct, field

from wayfold.stream_app.client import PartitionStatus
from wayfold.stream_app.stores.base import UnavailableError, Versioned, decode_stored
from wayfold.stream_app.stores.heads import SILENT_S
from wayfold.stream_app.stores.models import Listing
from wayfold.stream_app.stores.sqlite import SqliteStore
from wayfold.stream_app.worker.node import BatchReport, Node

HISTORY_S = 300
ROLLING_SCORED = 1000
_WATCHED_EVERY_S = 1
_UNWATCHED_EVERY_S = 5
_NAME = "monitor"
_FRESH_S = 2 * _UNWATCHED_EVERY_S
_CHECKPOINTS = 5  # in each window of scores


class Accuracy(Struct):
    """Counts of the predictions that the next visit has settled, and of the right ones.

    The baseline names each user's most frequent place.
    """

    scored: int
    hit_at_1: int
    hit_at_5: int
    baseline_hit_at_1: int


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
    """What the partitions' heads do not tell: each node's latency, and the scores as they were earlier."""

    latencies: dict[str, _Latency] = field(default_factory=dict)
    checkpoints: list[dict[str, int]] = field(default_factory=lambda: [{}])  # oldest first


def counts_under(prefix: str, counters: dict[str, int]) -> dict[str, int]:
    """Those named like `prefix:label`, by label."""
    return {name.partition(":")[2]: n for name, n in counters.items() if name.startswith(f"{prefix}:")}


def summed(partitions: Iterable[PartitionStatus]) -> Counter[str]:
    return sum((Counter(partition.counters) for partition in partitions), Counter())


def _accuracy(counters: Counter[str], since: dict[str, int]) -> Accuracy:
    """Of all models together."""
    news = counters - Counter(since)
    return Accuracy(*(sum(counts_under(name, news).values()) for name in Accuracy.__struct_fields__))


class Monitor:
    """Reading and sharing are separate tasks, so that a store that takes no writes is still watched."""

    def __init__(self, node: Node) -> None:
        self.history: deque[Reading] = deque(maxlen=HISTORY_S // _WATCHED_EVERY_S)
        self.partitions: list[PartitionStatus] = []
        self.listing = Listing()
        self.refused: dict[str, int] = {}
        self.taken_s = 0.0
        self._node = node
        self._shared = _Shared()
        self._written_s: dict[int, float] = {}
        self._failure: str | None = None
        self._watched_s = 0.0
        self._taken = asyncio.Event()
        self._is_restarted = True
        self._batches: deque[BatchReport] = deque(maxlen=10_000)
        node.on_batch.append(self._batches.append)

    def model_age_s(self) -> float | None:
        ages_s = {each.version: time.time() - each.published_s for each in self.listing.versions}
        return ages_s.get(self._node.model.version)

    def rolling_accuracy(self) -> Accuracy:
        """Of the latest `ROLLING_SCORED` predictions or more, whichever models made them."""
        return _accuracy(summed(self.partitions), self._shared.checkpoints[0])

    def silence_s(self, partition: int) -> float:
        """How long its owner had not written, at the latest reading."""
        return self.taken_s - self._written_s[partition]

    def trouble(self) -> str | None:
        """Why the cluster is not storing events, or why that is not known."""
        if self._failure or not self.taken_s:
            return self._failure or "starting"
        if (age_s := time.time() - self.taken_s) > _WATCHED_EVERY_S + SILENT_S:
            return f"the store has not answered for {age_s:.0f} s"
        if any(each.lag is None for each in self.partitions):
            return "Kafka does not answer"
        silent = [each for each in self.partitions if self.silence_s(each.partition) > SILENT_S]
        if not silent:
            return None
        if isinstance(self._node.client.store, SqliteStore):
            return "nothing is being stored: the SQLite file is locked, or its disk is full or slow"
        numbers = ", ".join(str(each.partition) for each in silent)
        owners = ", ".join(sorted({each.owner for each in silent} - {""}))
        cause = f"worker {owners} has stopped or cannot write" if owners else "no worker has taken over"
        return f"nothing is being stored in partition {numbers}: {cause}"

    def restart(self) -> None:
        """Forget the history so far."""
        self.history.clear()
        self._batches.clear()
        self._is_restarted = True

    async def watch(self) -> None:
        """Take a reading every second for a while. The first viewer waits a moment for one."""
        was_watched, self._watched_s = time.time() - self._watched_s < _FRESH_S, time.time()
        if not was_watched:
            self._taken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._taken.wait(), 1.5 * _WATCHED_EVERY_S)

    async def keep_reading(self) -> None:
        while True:
            if time.time() - self._watched_s < _FRESH_S or time.time() - self.taken_s >= _UNWATCHED_EVERY_S:
                try:
                    await self._take()
                    self._failure = None
                except UnavailableError as error:
                    self._failure = str(error)
                self._taken.set()
            await asyncio.sleep(_WATCHED_EVERY_S)

    async def keep_sharing(self) -> None:
        while True:
            await self._node.client.refusals.share()
            await self._share()
            await asyncio.sleep(_WATCHED_EVERY_S)

    async def _take(self) -> None:
        self.listing = await self._node.client.models.listing()
        self.refused = (await self._node.client.refusals.read()).totals
        partitions, now_s = await self._node.client.status(), time.time()
        seen_s = {each.partition: each.seen_s for each in self.partitions}
        for each in partitions:
            if each.seen_s != seen_s.get(each.partition):  # the owner's clock may differ from this one
                self._written_s[each.partition] = min(max(each.seen_s, self.taken_s), now_s)
        if not self._is_restarted:
            self.history.append(self._reading(partitions, now_s))
            while self.history[0].time_s < now_s - HISTORY_S:
                self.history.popleft()
        self.partitions, self.taken_s, self._is_restarted = partitions, now_s, False

    def _reading(self, partitions: list[PartitionStatus], now_s: float) -> Reading:
        before, after = summed(self.partitions), summed(partitions)
        lags = [each.lag for each in partitions if each.lag is not None]
        latencies = [each for each in self._shared.latencies.values() if now_s - each.time_s < _FRESH_S]
        scores = _accuracy(after, before)
        return Reading(
            now_s,
            now_s - self.taken_s,
            (after - before)["records"],
            (after - before)["visits"],
            sum(lags) if lags else None,
            max((each.p50_s for each in latencies), default=None),
            max((each.p99_s for each in latencies), default=None),
            scores.scored,
            scores.hit_at_1,
            scores.baseline_hit_at_1,
        )

    async def _share(self) -> None:
        """Add this node's news to the shared value. If another node writes first, the next turn does."""
        store, now_s = self._node.client.store, time.time()
        stored = await store.get(_NAME)
        before = decode_stored(stored, _Shared) if stored else _Shared()
        latencies = {node: each for node, each in before.latencies.items() if now_s - each.time_s < _FRESH_S}
        if self._batches:
            records, _, seconds = zip(*self._batches, strict=True)
            quantiles = np.quantile(seconds, [0.5, 0.99], weights=records, method="inverted_cdf")
            latencies[self._node.name] = _Latency(now_s, *quantiles.tolist())
            self._batches.clear()
        self._shared = _Shared(latencies, self._advanced(before.checkpoints))
        if self._shared != before:
            await store.swap(_NAME, stored, self._shared.to_bytes())

    def _advanced(self, checkpoints: list[dict[str, int]]) -> list[dict[str, int]]:
        counters = summed(self.partitions)
        if _accuracy(counters, checkpoints[-1]).scored >= ROLLING_SCORED // _CHECKPOINTS:
            scores = {n: counters[n] for n in counters if n.partition(":")[0] in Accuracy.__struct_fields__}
            checkpoints = [*checkpoints, scores]
        while len(checkpoints) > 1 and _accuracy(counters, checkpoints[1]).scored >= ROLLING_SCORED:
            checkpoints = checkpoints[1:]
        return checkpoints
