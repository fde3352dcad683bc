"""A worker's place in the consumer group. The group only says who works on what: offsets are the store's."""

import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import CommitFailedError, IllegalStateError

from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Record
from wayfold.stream_app.log.kafka_log import KafkaLog, stop_client
from wayfold.stream_app.log.kafka_options import reaching
from wayfold.stream_app.log.kafka_records import as_parsed
from wayfold.stream_app.stores.base import UnavailableError

_NO_PARTITION = -1
_BUSY_RECORDS = 16
# A partition that empties its buffer waits out the others' fetch, so that is short until all have gone quiet.
_BUSY_WAIT_MS, _QUIET_WAIT_MS, _QUIET_AFTER_S = 50, 400, 2


def group_consumer(log: KafkaLog, group: str, session_timeout_s: float, **options: Any) -> Any:
    return AIOKafkaConsumer(
        **log.options,
        group_id=f"{log.servers.prefix}.{group}",
        enable_auto_commit=False,
        isolation_level="read_committed",
        partition_assignment_strategy=[RoundRobinPartitionAssignor],
        session_timeout_ms=int(1000 * session_timeout_s),
        heartbeat_interval_ms=int(1000 * session_timeout_s / 8),
        max_poll_interval_ms=2**31 - 1,  # waiting for a slow store is no reason to leave the group
        **options,
    )


class KafkaFeed(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, log: KafkaLog, session_timeout_s: float) -> None:
        self._settings = log.servers.broker
        self._positions: dict[int, int] = {}
        self._turns: dict[int, object] = {}
        self.notes: dict[int, str] = {}  # acknowledged with each partition's offset, for its next owner
        self._topic = log.name(Topic.EVENTS)
        self._heard_s = 0.0
        self._acknowledged: dict[Any, tuple[int, str]] = {}
        self._consumer = group_consumer(
            log,
            "workers",
            session_timeout_s,
            auto_offset_reset="none",
            fetch_max_wait_ms=_BUSY_WAIT_MS,
            value_deserializer=as_parsed,
        )

    async def join(self, assign: Callable[[set[int]], Awaitable[None]]) -> None:
        self._assign = assign
        self._consumer.subscribe([self._topic], listener=self)
        with reaching(self._settings):
            await self._consumer.start()

    async def on_partitions_revoked(self, revoked: set[Any]) -> None:
        await self._assign(set())

    async def on_partitions_assigned(self, assigned: set[Any]) -> None:
        self._acknowledged = {}
        self._positions.clear()
        self._turns.clear()
        for key in assigned:  # until the store has said where to start
            self._consumer.seek(key, 0)
            self._consumer.pause(key)
        await self._assign({key.partition for key in assigned})

    async def fetch(self, partition: int, offset: int, limit: int) -> tuple[Sequence[Record], int]:
        key = TopicPartition(self._topic, partition)
        # Only a fetch that ended well leaves its position behind, so after any other the next one seeks.
        with reaching(self._settings):
            if self._positions.pop(partition, None) != offset:
                self._consumer.seek(key, offset)
            self._consumer.resume(key)
            turn = self._turns[partition] = object()
            fetched = await self._consumer.getmany(key, timeout_ms=1000, max_records=limit)
            records, end = fetched.get(key, ()), await self._consumer.position(key)
            if _BUSY_RECORDS <= len(records) < limit // 4:
                # Busy but caught up: records fetched ahead would be a batch old when their turn came.
                self._consumer.pause(key)
        if self._turns.get(partition) is not turn:  # the position has been moved, so records may be missing
            self._positions.pop(partition, None)
            self._turns.pop(partition, None)
            raise UnavailableError(f"partition {partition} was reassigned during a fetch")
        self._positions[partition] = end
        self._heard_s = time.monotonic() if records else self._heard_s
        is_quiet = time.monotonic() - self._heard_s > _QUIET_AFTER_S
        self._consumer._fetcher._fetch_max_wait_ms = _QUIET_WAIT_MS if is_quiet else _BUSY_WAIT_MS
        return records, end

    async def acknowledge(self, offsets: Mapping[int, int]) -> None:
        with reaching(self._settings):
            # The group's errors surface only in a poll, and a worker without partitions makes no other.
            await self._consumer.getmany(TopicPartition(self._topic, _NO_PARTITION))
            news = self._with_notes(offsets)
            if news and news != self._acknowledged and await self._commit(news):
                self._acknowledged = news

    async def record_note(self, partition: int, offset: int) -> None:
        """At once, where `acknowledge` would do it within a second or not at all."""
        with reaching(self._settings):
            if not await self._commit(self._with_notes({partition: offset})):
                raise UnavailableError(f"partition {partition} is being reassigned")

    def _with_notes(self, offsets: Mapping[int, int]) -> dict[Any, tuple[int, str]]:
        return {
            TopicPartition(self._topic, number): (offset, self.notes.get(number, ""))
            for number, offset in offsets.items()
        }

    async def _commit(self, news: Mapping[Any, tuple[int, str]]) -> bool:
        """False while the group is rebalancing."""
        try:
            await self._consumer.commit(news)
        except CommitFailedError, IllegalStateError:
            return False
        return True

    async def last_note(self, partition: int) -> str:
        key = TopicPartition(self._topic, partition)
        with reaching(self._settings):  # the consumer's own `committed` leaves the note out
            found = await self._consumer._coordinator.fetch_committed_offsets([key])
        return (found[key].metadata or "") if key in found else ""

    async def leave(self) -> None:
        await stop_client(self._consumer)
