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
from wayfold.stream_app.settings import NodeSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import require_layout
from wayfold.stream_app.worker.owner import Owner, Shared

RETRY_S = 1
_HANDOVER_S = 2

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
        self, client: Client, feed: Feed, rules: Rules, settings: NodeSettings, as_json: bool
    ) -> None:
        self.client = client
        self.rules = rules
        self.settings = settings
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.on_batch: list[Callable[[BatchReport], None]] = []
        self.owners: dict[int, Owner] = {}
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self.warmed = asyncio.Event()
        self._feed = feed
        self._shared = Shared(
            client.log,
            client.erasures,
            rules,
            client.layout.partitions,
            as_json,
            PRIOR,
            0,
            client.erase_shared,
        )
        self._pumps: dict[int, asyncio.Task[None]] = {}
        self._jobs: set[asyncio.Future[None]] = set()
        self._offsets: dict[int, int] = {}
        self._moved_s: dict[int, float] = {}
        self._has_joined = False
        self._ends: list[int] = []
        self._trouble: str | None = "starting"

    @property
    def model(self) -> Model:
        """The current model, as of at most a second ago."""
        return self._shared.model

    @property
    def cached_bytes(self) -> int:
        return sum(owner.engine.cached_bytes for owner in self.owners.values())

    def unhealthy(self) -> str | None:
        """Why a restart might help, if it might: a partition has lag and makes no progress."""
        stalled_s = time.monotonic() - self.settings.stall_timeout_s
        stalled = [
            str(number)
            for number in self._pumps
            if self._moved_s[number] < stalled_s and self.has_lag(number)
        ]
        return f"no progress despite lag in partition {', '.join(stalled)}" if stalled else None

    def unready(self) -> str | None:
        """Why requests would fail now, if they would."""
        if self.ended.done():
            return "stopping"
        if not self.warmed.is_set():
            return "compiling kernels, which takes about a minute on the first run"
        return self._trouble

    def has_lag(self, partition: int) -> bool:
        return partition < len(self._ends) and self._offsets.get(partition, 0) < self._ends[partition]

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
        try:
            layout = await client.log.layout()
            self._ends = [held.stop for held in await client.log.bounds(layout.partitions)]
            await client.store.check()
            await require_layout(client.store, layout)
        except UnavailableError as error:
            self._trouble = str(error)
            raise
        if layout != client.layout:
            raise WayfoldError("the events topic has changed since this process started: start it again")
        self._trouble = None

    async def check_model(self) -> None:
        model = await self.client.models.current()
        if model.version != self.model.version:
            logger.info("Model %s is current", model.version)
            self._shared.model = model

    async def acknowledge(self) -> None:
        if self._has_joined:
            await self._feed.acknowledge(dict(self._offsets))

    async def join(self, dispatch: Callable[[Job], Awaitable[object]]) -> None:
        self._dispatch = dispatch
        await self._feed.join(self._assign)
        self._has_joined = True

    async def leave(self) -> None:
        self.stop()
        owners = list(self.owners.values())
        await self._assign(set())
        with suppress(WayfoldError, TimeoutError):
            async with asyncio.timeout(1):
                await asyncio.gather(*(owner.lease.commit(owner="") for owner in owners))
                self._offsets = {owner.lease.partition: owner.lease.head.offset for owner in owners}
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
        head, held = lease.head, (await client.log.bounds(client.layout.partitions))[partition]
        if not held.start <= head.offset <= held.stop:
            raise WayfoldError(
                f"partition {partition} of the store is at offset {head.offset}, but the log holds "
                f"{held.start} to {held.stop}, so events are missing from one of them: restore a newer "
                "backup, or accept the loss with `wayfold recover`"
            )
        await self.check_model()
        last_model = await client.models.usable(head.models[-1][1]) if head.models else None
        if last_model is None:
            return Owner(self._shared, lease, self.model)
        # The last owner may have published one batch that it did not commit.
        return Owner(
            self._shared, lease, last_model, min(held.stop, head.offset + self.settings.batch_records)
        )

    async def _pump(self, partition: int) -> None:
        """Hand the agents one batch at a time, so that a slow store or broker slows the fetching."""
        owner = await self._claim(partition)
        self.owners[partition] = owner
        try:
            while True:
                offset = self._offsets[partition] = owner.lease.head.offset
                records, end = await self._feed.fetch(partition, offset, self.settings.batch_records)
                started_s = time.monotonic()
                await self._run(Job(owner, records, end, asyncio.get_running_loop().create_future()))
                if records or not self.has_lag(partition):
                    self._moved_s[partition] = time.monotonic()
                if records:
                    latency_s = max(0, time.time() - records[0].timestamp / 1000)
                    report = BatchReport(len(records), time.monotonic() - started_s, latency_s)
                    for observe in self.on_batch:
                        observe(report)
        finally:
            if self.owners.get(partition) is owner:
                del self.owners[partition]

    async def _run(self, job: Job) -> None:
        await self._dispatch(job)
        self._jobs.add(job.done)
        job.done.add_done_callback(self._jobs.discard)
        await asyncio.shield(job.done)
