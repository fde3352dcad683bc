"""What any process can do with a running wayfold, whether it runs on Kafka and Redis or on one file."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec

from wayfold.schemas.events import Control, Event
from wayfold.schemas.topics import Topic
from wayfold.stream_app.catalogue.changes import forget_owners
from wayfold.stream_app.log.base import BACKFILL, Headers, Log, Messages, Record
from wayfold.stream_app.log.embedded import EmbeddedLog
from wayfold.stream_app.log.erasures import Erasures
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.base import Store, UnavailableError
from wayfold.stream_app.stores.heads import read_head
from wayfold.stream_app.stores.layout import Layout, partition_of
from wayfold.stream_app.stores.models import Models, model_in
from wayfold.stream_app.stores.refusals import Refusals
from wayfold.stream_app.stores.sqlite import SqliteStore
from wayfold.stream_app.stores.tokens import Tokens
from wayfold.stream_app.stores.users import ingested_s, read_user
lazy from wayfold.stream_app.log.kafka_log import KafkaLog

SUBMIT_TIMEOUT_S = 20
_STATUS_TIMEOUT_S = 2

Receipt = dict[int, int]  # for each partition written to, the offset after the last record
_cached_partition_of = lru_cache(maxsize=1 << 17)(partition_of)


class PartitionStatus(NamedTuple):
    partition: int
    owner: str  # HOST:PID of the node that last claimed it
    offset: int
    lag: int | None  # None while the broker does not answer
    users: int
    model: str | None
    counters: dict[str, int]  # "records", and each record's fate; they only grow
    progress_s: float  # when it last committed a record, or 0
    seen_s: float  # when its owner last wrote, which an idle one does every second


async def append_events(log: Log, partitions: int, records: Iterable[tuple[str, bytes, Headers]]) -> Receipt:
    """Append encoded records, each to the partition of the user named with it, and keep each user's order."""
    routed = defaultdict(list)
    for user_id, value, headers in records:
        routed[_cached_partition_of(user_id, partitions)].append((user_id.encode(), value, headers))
    return await append_routed(
        log, [Messages(Topic.EVENTS, number, *zip(*rows, strict=True)) for number, rows in routed.items()]
    )


async def append_routed(log: Log, routed: list[Messages]) -> Receipt:
    try:
        async with asyncio.timeout(SUBMIT_TIMEOUT_S):
            ends = await asyncio.gather(*map(log.append, routed))
    except TimeoutError:
        raise UnavailableError(f"the log did not acknowledge within {SUBMIT_TIMEOUT_S} seconds") from None
    return {messages.partition: end for messages, end in zip(routed, ends, strict=True)}


async def submit(
    log: Log, partitions: int, records: Iterable[Event | Control], backfill: bool = False
) -> Receipt:
    encode = msgspec.msgpack.Encoder().encode
    headers = [(BACKFILL, b"")] if backfill else []
    return await append_events(
        log, partitions, ((str(each.user_id), encode(each), headers) for each in records)
    )


class Client:
    """Every coroutine may raise `UnavailableError`."""

    def __init__(self, store: Store, log: Log, layout: Layout) -> None:
        self.store = store
        self.log = log
        self.layout = layout
        self.models = Models(store)
        self.places = self.models.places
        self.tokens = Tokens(store)
        self.refusals = Refusals(store)
        self.erasures = Erasures()
        self.simulated_clock: Callable[[], int] | None = None

    def now_s(self) -> int:
        return self.simulated_clock() if self.simulated_clock else int(time.time())

    async def load_erasures(self) -> None:
        async for records in self.log.read(Topic.ERASURES):
            self.erasures.note_records(records)

    async def submit(self, records: Iterable[Event | Control], backfill: bool = False) -> Receipt:
        """Return once the records are durable. If it raises, submit them again: duplicates change nothing."""
        return await submit(self.log, self.layout.partitions, records, backfill)

    async def applied(self, receipt: Mapping[int, int], timeout_s: float) -> bool:
        """Wait until the store holds the effect of the records behind a receipt."""
        deadline_s, pause_s = time.monotonic() + timeout_s, 0.005
        for partition, end in receipt.items():
            while (await read_head(self.store, partition)).offset < end:
                if time.monotonic() > deadline_s:
                    return False
                await asyncio.sleep(pause_s := min(1.5 * pause_s, 0.1))
        return True

    async def erase(self, user_id: str, timeout_s: float = 10) -> bool:
        """True once the user is gone. False if no node got that far in time; one will, for it is durable."""
        return await self.erased(await self.submit([Control("erase", user_id)]), timeout_s)

    async def erased(self, receipt: Mapping[int, int], timeout_s: float) -> bool:
        """As `applied`, and in a data folder also until the deleted bytes have left the disk."""
        deadline_s = time.monotonic() + timeout_s
        if not await self.applied(receipt, timeout_s):
            return False
        while isinstance(self.log, EmbeddedLog) and not await self.log.scrub(receipt.get(0, 0)):
            if time.monotonic() > deadline_s:
                return False
            await asyncio.sleep(0.2)
        return True

    async def erase_shared(self, erased_ms: Mapping[str, int]) -> None:
        """What the store holds of these users outside their records. Their partition's owner calls it."""
        for user_id, time_ms in erased_ms.items():
            await self.tokens.erase(user_id, time_ms)
        if erased_ms:
            # A replayed erasure must spare the places that were given to the user afterwards.
            changed_ms = (await self.places.index()).changed_ms
            is_due = [
                user
                for user, ms in erased_ms.items()
                if changed_ms < ms or not self.erasures.covers(user.encode(), ms - 1)
            ]
            await forget_owners(self.places, is_due)
        await self.refusals.erase_examples()

    async def read_user(self, user_id: str) -> bytes | None:
        """The user's record. One that a restored store has brought back from an erasure stays hidden."""
        record = await read_user(self.store, user_id)
        if record and self.erasures.covers(user_id.encode(), 1000 * (ingested_s(record) + 1)):
            return None
        return record

    async def status(self) -> list[PartitionStatus]:
        """Of every partition, whichever node owns it."""
        numbers = range(self.layout.partitions)
        ends: Sequence[int | None] = [None] * len(numbers)
        with suppress(UnavailableError, TimeoutError):
            async with asyncio.timeout(_STATUS_TIMEOUT_S):
                ends = [held.stop for held in await self.log.bounds(len(numbers))]
        return list(await asyncio.gather(*map(self._status, numbers, ends, strict=True)))

    async def _status(self, partition: int, end: int | None) -> PartitionStatus:
        head = await read_head(self.store, partition)
        return PartitionStatus(
            partition=partition,
            owner=head.owner,
            offset=head.offset,
            lag=None if end is None else max(0, end - head.offset),
            users=await self.store.count_users(partition),
            model=model_in(head.models[-1][1]) if head.models else None,
            counters=head.counters,
            progress_s=head.progress_s,
            seen_s=head.seen_s,
        )

    async def recent(self, topic: Topic, limit: int) -> list[Record]:
        """The newest records of an output topic, newest first. `decode_output` reads their values."""
        records = [
            each
            async for page in self.log.read(topic, limit)
            for each in page
            if not self.erasures.hides(each)
        ]
        return sorted(records, key=lambda each: (each.timestamp, each.offset), reverse=True)[:limit]

    async def follow(self, topic: Topic) -> AsyncGenerator[Sequence[Record]]:
        """An output topic's records from now on, from all nodes. A slow reader skips some."""
        async with aclosing(self.log.follow(topic)) as pages:
            async for page in pages:
                yield page


@asynccontextmanager
async def open_log(connection: Connection, store: Store | None = None) -> AsyncIterator[Log]:
    """A data folder's log shares the file of its `store`, which is opened here unless it is given."""
    if isinstance(store, SqliteStore):
        yield EmbeddedLog(store.database)
    elif connection.data_dir:
        async with open_store(connection) as store, open_log(connection, store) as log:
            yield log
    else:
        log = await asyncio.to_thread(KafkaLog, connection.servers)
        try:
            yield log
        finally:
            await log.close()


@asynccontextmanager
async def connect(connection: Connection, create: bool = False) -> AsyncIterator[Client]:
    async with open_store(connection, create) as store, open_log(connection, store) as log:
        yield Client(store, log, await log.layout())
