"""A node: the process that owns some partitions and keeps each one moving, whatever fails."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from wayfold.core.model import PRIOR, Model
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.rules import Rules
from wayfold.stream_app.client import Client
from wayfold.stream_app.log.base import Feed, Record
from wayfold.stream_app.log.framing import Registry
from wayfold.stream_app.log.kafka_log import KafkaLog
from wayfold.stream_app.settings import NodeSettings, WorkerSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import require_layout
from wayfold.stream_app.stores.models import served_name
from wayfold.stream_app.stores.rules import StoredRules, newest_rules, rules_of
from wayfold.stream_app.worker.owner import Owner, Shared
from wayfold.stream_app.worker.repeats import ProgressBook
from wayfold.stream_app.worker.upgrade import take_over

RETRY_S = 1
_HANDOVER_S = 2
_LONG_PAUSE_S = 1.5  # an owner writes every second
_DEPOSED_LEADER_S = 2  # for which a broker that wakes may still answer with its old offsets

logger = logging.getLogger(__name__)


class BatchReport(NamedTuple):
    records: int
    commit_s: float  # from the fetch to the store's reply
    latency_s: float  # from the oldest record's ingestion to the store's reply


class Job(NamedTuple):
    """A batch on its way to an agent, which settles `done`."""

    owner: Owner
    records: Sequence[Record]
    end: int
    done: asyncio.Future[None]


class Node:
    """What HTTP handlers and other tasks see of a running process. `client` reaches the whole cluster."""

    def __init__(
        self, client: Client, feed: Feed, rules: StoredRules, settings: NodeSettings, worker: WorkerSettings
    ) -> None:
        self.client = client
        self.settings = settings
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.on_batch: list[Callable[[BatchReport], None]] = []
        self.owners: dict[int, Owner] = {}
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.warmed = asyncio.Event()
        self._feed = feed
        self._stored_rules = rules
        self._progress = ProgressBook(feed, client.layout.log_id, client.models)
        self._shared = Shared(
            client.log,
            client.erasures,
            rules_of(rules.values),
            client.layout,
            worker.output_format == "json",
            PRIOR,
            0,
            client.erase_shared,
            self._progress.record,
            Registry(worker.registry) if worker.registry.schema_registry else None,
            client.simulated_clock is not None,
        )
        self._troubles = self._shared.troubles
        self._pumps: dict[int, asyncio.Task[None]] = {}
        self._jobs: set[asyncio.Future[None]] = set()
        self._offsets: dict[int, int] = {}
        self._moved_s: dict[int, float] = {}
        self._has_joined = False
        self._ends: list[int] = []

    @property
    def rules(self) -> Rules:
        """The stored settings, as of at most a second ago."""
        return self._shared.rules

    @property
    def model(self) -> Model:
        """The current model, as of at most a second ago."""
        return self._shared.model

    @property
    def cached_bytes(self) -> int:
        return sum(owner.engine.cached_bytes for owner in self.owners.values())

    def unhealthy(self) -> str | None:
        """Why a restart might help, if it might: no progress despite lag, or writes that keep failing."""
        stalled_s = time.monotonic() - self.settings.stall_timeout_s
        stalled = [
            str(number)
            for number in self._pumps
            if self._moved_s[number] < stalled_s and self.has_lag(number)
        ]
        if stalled:
            return f"no progress despite lag in partition {', '.join(stalled)}"
        return self._troubles.lasting(self.settings.stall_timeout_s)

    def unready(self) -> str | None:
        """Why requests would fail now, if they would."""
        if self.ended.done():
            return "stopping"
        if not self.warmed.is_set():
            return "compiling kernels, which takes about a minute on the first run"
        return self._troubles.lasting()

    def has_lag(self, partition: int) -> bool:
        return partition < len(self._ends) and self._offsets.get(partition, 0) < self._ends[partition]

    def is_catching_up(self) -> bool:
        """Also before it has been given its partitions."""
        behind = (self._ends[number] - offset for number, offset in self._offsets.items())
        return (
            not self._has_joined
            or len(self._offsets) < len(self._pumps)
            or any(records > self.settings.batch_records for records in behind)
        )

    def stop(self, error: BaseException | None = None) -> None:
        if not self.ended.done():
            self.ended.set_exception(error) if error else self.ended.set_result(None)

    async def persist(self, work: Callable[[], Awaitable[object]], what: str) -> None:
        """Run `work` to its end, and again whenever a server is unavailable. Other errors end the node."""
        last_warning, last_s = "", 0.0
        while True:
            try:
                await work()
                return
            except UnavailableError as error:
                if str(error) != last_warning or time.monotonic() > last_s + 30:
                    logger.warning("Retrying %s: %s", what, error)
                    last_warning, last_s = str(error), time.monotonic()
            except Exception as error:
                self.stop(error)
                return
            await asyncio.sleep(RETRY_S)

    async def check_servers(self) -> None:
        """Raise `WayfoldError` if going on could lose data."""
        client = self.client
        with self._troubles.attempting("servers"):
            layout = await client.log.layout()
            self._ends = [held.stop for held in await client.log.bounds(layout.partitions)]
            await client.store.check()
            await require_layout(client.store, layout)
        if not layout.has_log_of(client.layout) or layout.partitions != client.layout.partitions:
            raise WayfoldError("the events topic has changed since this process started: start it again")

    async def check_writes(self) -> None:
        """A full disk, a lock and a replica all answer reads."""
        log = self.client.log
        with self._troubles.attempting("writes"):
            await self.client.store.swap("probe", b"", b"")
            if isinstance(log, KafkaLog):
                await log.ask(log.admin.check_replicas)

    async def check_rules(self) -> None:
        self._stored_rules = await newest_rules(self.client.store, self._stored_rules)
        if (rules := rules_of(self._stored_rules.values)) != self.rules:
            logger.info("Took up the settings that were changed in the store")
            self._shared.rules = rules

    async def check_model(self) -> None:
        model = await self.client.models.current()
        if served_name(model) != served_name(self.model):
            logger.info("Model %s is current, with catalogue %s", model.version, model.edition.version)
            self._shared.model = model

    async def acknowledge(self) -> None:
        if self._has_joined:
            for owner in self.owners.values():
                self._progress.note(owner.lease)
            await self._feed.acknowledge(dict(self._offsets))

    async def join(self, dispatch: Callable[[Job], Awaitable[object]]) -> None:
        self._dispatch = dispatch
        await self.persist(lambda: take_over(self.client), "the upgrade of the store")
        if not self.ended.done():
            await self._feed.join(self._assign)
            self._has_joined = True

    async def leave(self) -> None:
        self.stop()
        owners = list(self.owners.values())
        await self._assign(set())
        with suppress(WayfoldError, TimeoutError):
            async with asyncio.timeout(1):
                await asyncio.gather(*(owner.lease.commit(owner="") for owner in owners))
                for owner in owners:
                    self._offsets[owner.lease.partition] = owner.lease.head.offset
                    self._progress.note(owner.lease)
                await self.acknowledge()
        await self._feed.leave()

    async def _assign(self, partitions: set[int]) -> None:
        """Let the batches under way finish, so that their next owner need not repeat their outputs."""
        pumps, self._pumps = self._pumps, {}
        for pump in pumps.values():
            pump.cancel()
        if unfinished := {*pumps.values(), *self._jobs}:
            await asyncio.wait(unfinished, timeout=_HANDOVER_S)
        self._offsets.clear()
        for number in pumps:
            self._troubles.forget(f"claim {number}")
            self._troubles.forget(f"batch {number}")
        if partitions and not self.ended.done():
            logger.info("Assigned partitions %s", ", ".join(map(str, sorted(partitions))))
            self._shared.cache_bytes = (self.settings.cache_mb << 20) // len(partitions)
            self._moved_s = dict.fromkeys(partitions, time.monotonic())
            for number in partitions:
                work = self.persist(lambda number=number: self._pump(number), f"partition {number}")  # type: ignore[misc]
                self._pumps[number] = asyncio.create_task(work)

    async def _claim(self, partition: int) -> Owner:
        client = self.client
        await self.check_servers()
        lease = await Lease.claim(client.store, partition, self.name)
        await require_layout(client.store, client.layout)  # a repartition may have begun meanwhile
        log_end = await self._end_of_log(partition, lease.head.offset)
        await self.check_rules()
        await self.check_model()
        return Owner(
            self._shared, lease, await self._progress.repeats(lease, log_end, self.settings.batch_records)
        )

    async def _end_of_log(self, partition: int, offset: int) -> int:
        for pause_s in (0, _DEPOSED_LEADER_S):
            await asyncio.sleep(pause_s)
            held = (await self.client.log.bounds(self.client.layout.partitions))[partition]
            if held.start <= offset <= held.stop:
                return held.stop
        raise WayfoldError(
            f"partition {partition} of the store is at offset {offset}, but the log holds "
            f"{held.start} to {held.stop}, so events are missing from one of them: restore a newer "
            "backup, or accept the loss with `wayfold recover`"
        )

    async def _pump(self, partition: int) -> None:
        """Hand the agents one batch at a time, so that a slow store or broker slows the fetching."""
        with self._troubles.attempting(f"claim {partition}"):
            owner = await self._claim(partition)
        self.owners[partition] = owner
        try:
            while True:
                with self._troubles.attempting(f"batch {partition}"):
                    await self._take_batch(owner)
        finally:
            self._progress.note(owner.lease)
            if self.owners.get(partition) is owner:
                del self.owners[partition]

    async def _take_batch(self, owner: Owner) -> None:
        lease, partition = owner.lease, owner.lease.partition
        offset = self._offsets[partition] = lease.head.offset
        records, end = await self._feed.fetch(partition, offset, self.settings.batch_records)
        started_s = time.monotonic()
        if records and time.time() - lease.head.seen_s > _LONG_PAUSE_S:
            await lease.load([])  # raises if another has taken over, before anything is published
        await self._run(Job(owner, records, end, asyncio.get_running_loop().create_future()))
        if end > offset or not self.has_lag(partition):
            self._moved_s[partition] = time.monotonic()
        if records:
            latency_s = max(0, time.time() - records[0].timestamp / 1000)
            report = BatchReport(len(records), time.monotonic() - started_s, latency_s)
            for observe in self.on_batch:
                observe(report)
        if len(records) < self.settings.batch_records // 4:  # caught up
            await self._shared.scheduler.await_turn(len(records))

    async def _run(self, job: Job) -> None:
        await self._dispatch(job)
        self._jobs.add(job.done)
        job.done.add_done_callback(self._jobs.discard)
        await asyncio.shield(job.done)
