"""The owner of one partition, and the commit sequence that makes state exactly-once."""

import asyncio
import logging
import sys
import time
import traceback
from bisect import bisect_left
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wayfold.core.engine.engine import Engine, Outcome
from wayfold.core.events import to_events
from wayfold.core.model import Model
from wayfold.core.places.catalogue import Catalogue, Edition
from wayfold.core.places.privacy import has_private
from wayfold.schemas.rules import Rules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Log, Record, have_headers, is_backfill
from wayfold.stream_app.log.erasures import Erasures
from wayfold.stream_app.log.framing import Registry
from wayfold.stream_app.stores.base import NO_CHANGES, PAGE_USERS
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import Layout, partition_of
from wayfold.stream_app.stores.models import model_in, served_name
from wayfold.stream_app.worker.batch import Batch
from wayfold.stream_app.worker.health import Troubles
from wayfold.stream_app.worker.repeats import KEPT_MODEL_CHANGES, NO_REPEATS, Repeats
from wayfold.stream_app.worker.scheduler import Scheduler

logger = logging.getLogger(__name__)


@dataclass
class Shared:
    """What the owners on one node have in common."""

    log: Log
    erasures: Erasures
    rules: Rules  # the stored ones, which each owner takes up between batches
    layout: Layout
    as_json: bool
    model: Model  # the current one, likewise
    cache_bytes: int  # for each owner
    erase_shared: Callable[[Mapping[str, int]], Awaitable[None]]
    record_progress: Callable[[Lease], Awaitable[None]]
    registry: Registry | None = None
    event_clock: bool = False  # for a simulation, whose events carry the present time
    troubles: Troubles = field(default_factory=Troubles)
    scheduler: Scheduler = field(default_factory=Scheduler)


class Owner:
    """If any call raises, the cache may be ahead of the store: drop the owner and claim again."""

    def __init__(self, shared: Shared, lease: Lease, repeats: Repeats = NO_REPEATS) -> None:
        self.lease = lease
        self.rules = shared.rules
        self._shared = shared
        self._repeats = repeats
        self._recorded_models: tuple[tuple[int, str], ...] = ()
        self.engine = self._new_engine(shared.model)

    def _new_engine(self, model: Model) -> Engine:
        return Engine(self.rules, model, event_clock=self._shared.event_clock)

    async def process(self, records: Sequence[Record], end: int) -> None:
        """Take the partition to offset `end`, through these records."""
        if self.rules is not self._shared.rules:
            self.rules = self._shared.rules
            self.engine = self._new_engine(self.engine.model)
        for change in self._repeats.changes_within(self.lease.head.offset, end):
            before = bisect_left(records, change, key=lambda record: record.offset)
            await self._process_with_one_model(records[:before], change)
            records = records[before:]
        await self._process_with_one_model(records, end)

    async def _process_with_one_model(self, records: Sequence[Record], end: int) -> None:
        await self._take_up_model()
        if records and self.lease.head.models != self._recorded_models:
            await self._shared.record_progress(self.lease)  # the store may yet lose the change
            self._recorded_models = self.lease.head.models
        if have_headers(records):
            *runs, records = (list(run) for _, run in groupby(records, is_backfill))
            for run in runs:
                await self._commit(run, run[-1].offset + 1)
        if records:
            await self._commit(records, end)
        else:
            await self.lease.commit(offset=end, seen_s=time.time())

    async def _commit(self, records: Sequence[Record], end: int) -> None:
        batch = await self._prepare(records)
        outcome = await self._run_engine(batch)
        if outcome is None and len(records) > 1:  # halve the batch until the record at fault is alone
            half = len(records) // 2
            await self._commit(records[:half], records[half].offset)
            await self._commit(records[half:], end)
            return
        await self._publish(batch, outcome)
        await self._write(batch, outcome, end)
        self.engine.evict(self._shared.cache_bytes)

    async def _prepare(self, records: Sequence[Record]) -> Batch:
        shared = self._shared
        if shared.registry:
            await shared.registry.fetch(record.value for record in records)
        async with shared.scheduler:
            topic = shared.log.name(Topic.EVENTS)
            batch = Batch(records, topic, self.lease.partition, shared.layout.log_id, shared.registry)
            batch.drop_repeated_copies(self.lease.head.forwarded)
            missing = self.engine.missing(batch.user_ids)
        foreign: dict[str, int] = {}
        for start in range(0, len(missing), PAGE_USERS):
            foreign |= await self._load(missing[start : start + PAGE_USERS])
        if foreign:
            batch.forward(foreign, shared.erasures)
        batch.drop_erased(shared.erasures)
        return batch

    async def _load(self, user_ids: list[str]) -> dict[str, int]:
        """Cache those who belong to this partition, and return the others with their partitions."""
        stored = dict(zip(user_ids, await self.lease.load(user_ids), strict=True))
        # Only users who belong here are ever stored or cached here, so only new ones need hashing.
        owners = (
            (user, partition_of(user, self._shared.layout.partitions)) for user in stored if not stored[user]
        )
        foreign = {user: owner for user, owner in owners if owner != self.lease.partition}
        ours = [user for user in stored if user not in foreign]
        self.engine.load(ours, [stored[user] for user in ours])
        return foreign

    async def _run_engine(self, batch: Batch) -> Outcome | None:
        """None if the engine raised, which also empties the cache."""
        scheduler, zone = self._shared.scheduler, self.rules.timezone
        try:
            async with scheduler:
                offsets = [record.offset for record in batch.sources]
                ingested_s = [record.timestamp // 1000 for record in batch.sources]
                events, screened_out = to_events(batch.decoded, offsets, ingested_s, zone)
                work = self.engine.prepare(events, is_backfill(batch.records[0]))
            # An edit may have kernels to compile, which must not hold up the loop.
            outcome = work.finish(
                *await scheduler.beside(work.run, sys.maxsize if events.edits else len(offsets))
            )
        except MemoryError:
            raise
        except Exception as error:
            self.engine = self._new_engine(self.engine.model)
            batch.blame_engine(error)
            if len(batch.records) == 1:
                place = batch.records[0].offset, batch.partition, type(error).__name__
                frames = "".join(traceback.format_tb(error.__traceback__))
                logger.error("Offset %d of partition %d made the engine raise %s\n%s", *place, frames)
            return None
        batch.rejections += screened_out
        return outcome

    async def _publish(self, batch: Batch, outcome: Outcome | None) -> None:
        log, erasures = self._shared.log, self._shared.erasures
        personal = self.engine.model.edition.catalogue.personal
        revision = self._repeats.revision_at(batch.records[0].offset)
        outputs = [
            each for each in batch.outputs(outcome, self._shared.as_json, revision, personal) if each.keys
        ]
        with self._shared.troubles.waiting("the log takes no writes"):
            if len(outputs) == 1:  # the usual case needs no task
                await log.append(outputs[0])
            else:
                await asyncio.gather(*map(log.append, outputs))
        if batch.erased_ms or batch.erased_parts:
            await self._shared.erase_shared(batch.erased_ms)
        if (news := erasures.news(batch.erased_ms, batch.erased_parts)).keys:
            await log.append(news)
            for key, value in zip(news.keys, news.values, strict=True):
                erasures.note(key or b"", value)

    async def _write(self, batch: Batch, outcome: Outcome | None, end: int) -> None:
        counters = Counter(self.lease.head.counters)
        counters.update(batch.count(outcome))
        now_s = time.time()
        changes = outcome.changes if outcome else NO_CHANGES
        await self.lease.commit(
            changes,
            offset=end,
            counters=dict(counters),
            forwarded=batch.forwarded,
            progress_s=now_s,
            seen_s=now_s,
        )

    async def _take_up_model(self) -> None:
        """Commit a model's first offset before using it, so that a retry gives the same outputs."""
        head = self.lease.head
        model = _as_private_as(self._repeats.model_at(head.offset), self._shared.model)
        if not head.models or head.models[-1][1] != served_name(model):
            models = (*head.models, (head.offset, served_name(model)))
            kept = models[-KEPT_MODEL_CHANGES:]
            forgotten = {model_in(name) for _, name in models} - {model_in(name) for _, name in kept}
            counters = {
                name: n for name, n in head.counters.items() if name.rpartition(":")[2] not in forgotten
            }
            await self.lease.commit(models=kept, counters=counters)
        if self.engine.model is not model:
            self.engine.model = model


def _as_private_as(repeated: Model | None, current: Model) -> Model:
    """A repeat has the model and the catalogue that it had, but for the places that are private by now."""
    if repeated is None:
        return current
    (shared, old), (_, personal) = repeated.edition.digests, current.edition.digests
    if old == personal or not has_private(current.edition.catalogue.personal):
        return repeated
    catalogue = Catalogue(repeated.edition.catalogue.shared, current.edition.catalogue.personal)
    return repeated.with_catalogue(Edition.of([shared, personal], catalogue))
