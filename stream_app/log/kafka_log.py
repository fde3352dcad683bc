"""The log in Kafka."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.errors import KafkaError, KafkaTimeoutError

from wayfold.schemas.topics import Topic
from wayfold.stream_app.log import kafka_resets  # noqa: F401
from wayfold.stream_app.log.base import Messages, Page, Record
from wayfold.stream_app.log.kafka_admin import KafkaAdmin
from wayfold.stream_app.log.kafka_options import client_options, reaching
from wayfold.stream_app.log.kafka_records import record_batches
from wayfold.stream_app.settings import Servers
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.stores.layout import Layout

_BATCH_BYTES = 900_000  # under the megabyte that brokers take by default
_READ_RECORDS = 1000
_FOLLOWER_MAX_LAG = 2000


async def stop_client(client: Any) -> None:
    """aiokafka waits for the broker before it stops, for ever if the broker is down."""
    stopping = asyncio.create_task(client.stop())  # it also both raises and swallows cancellations
    stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
    await asyncio.wait([stopping], timeout=2)
    stopping.cancel()


async def _send(producer: Any, batch: Any, name: str, partition: int) -> Any:
    while True:
        with suppress(KafkaTimeoutError):  # only its wait behind an earlier batch, as during a failover
            receipt = await producer.send_batch(batch, name, partition=partition)
            break
    return await receipt


class KafkaLog:
    def __init__(self, servers: Servers) -> None:
        """Blocks while it connects and prepares the topics."""
        self.servers = servers
        self.options = client_options(servers.broker, is_async=True)
        self.admin = KafkaAdmin(servers)
        try:
            self.admin.prepare_topics()
        except BaseException:
            self.admin.close()
            raise
        self._admin_thread = ThreadPoolExecutor(1, "kafka-admin")
        self._counts: dict[Topic, int] = {}
        self._producer: Any = None
        self._starting = asyncio.Lock()

    def name(self, topic: Topic) -> str:
        return self.admin.names[topic]

    async def ask[Result](self, call: Callable[..., Result], *arguments: object) -> Result:
        """Make a call of `admin`. One at a time: while one of them connects, the others would fail."""
        return await asyncio.get_running_loop().run_in_executor(self._admin_thread, call, *arguments)

    async def _partitions(self, topic: Topic) -> int:
        """Asked at the first use, so that a command needs rights only to the topics that it uses."""
        if not self._counts.get(topic):
            self._counts[topic] = await self.ask(self.admin.partition_count, self.name(topic))
            if not self._counts[topic]:
                raise UnavailableError(f"there is no topic {self.name(topic)}: a worker makes it")
        return self._counts[topic]

    async def layout(self) -> Layout:
        return await self.ask(self.admin.layout)

    async def bounds(self, partitions: int) -> list[range]:
        return await self.ask(self.admin.bounds, self.name(Topic.EVENTS), partitions)

    async def _started_producer(self) -> Any:
        async with self._starting:
            if self._producer is None:
                producer = AIOKafkaProducer(
                    **self.options, acks="all", enable_idempotence=True, max_batch_size=_BATCH_BYTES
                )
                try:
                    await producer.start()
                except BaseException:
                    await stop_client(producer)
                    raise
                self._producer = producer
            return self._producer

    async def append(self, messages: Messages) -> int:
        name, partition = (
            self.name(messages.topic),
            messages.partition % await self._partitions(messages.topic),
        )
        with reaching(self.servers.broker):
            producer = self._producer or await self._started_producer()
            try:
                for batch in record_batches(producer, messages, time.time_ns() // 1_000_000):
                    receipt = await _send(producer, batch, name, partition)
            except KafkaError:
                # A failed batch leaves a gap in the producer's sequence numbers, which fails all after it.
                if self._producer is producer:
                    self._producer = None
                    await stop_client(producer)
                raise
        return int(receipt.offset + batch.record_count())

    async def held(self, topic: Topic) -> list[range]:
        return await self.ask(self.admin.bounds, self.name(topic), await self._partitions(topic))

    @asynccontextmanager
    async def _reader(self, topic: Topic, last: int | None) -> AsyncIterator[tuple[Any, dict[Any, int]]]:
        """A consumer at the topic's start or its `last` few records, and the end of each partition."""
        name = self.name(topic)
        bounds = await self.held(topic)
        consumer = AIOKafkaConsumer(**self.options, auto_offset_reset="earliest", enable_auto_commit=False)
        keys = [TopicPartition(name, partition) for partition in range(len(bounds))]
        try:
            with reaching(self.servers.broker):
                await consumer.start()
                consumer.assign(keys)
                for key, held in zip(keys, bounds, strict=True):
                    consumer.seek(key, held.start if last is None else max(held.start, held.stop - last))
            yield consumer, {key: held.stop for key, held in zip(keys, bounds, strict=True)}
        finally:
            await stop_client(consumer)

    async def _poll(self, consumer: Any) -> Any:
        with reaching(self.servers.broker):
            return await consumer.getmany(timeout_ms=2000, max_records=_READ_RECORDS)

    async def read(self, topic: Topic, last: int | None = None) -> AsyncGenerator[Sequence[Record]]:
        async with self._reader(topic, last) as (consumer, ends):
            while unread := [key for key, end in ends.items() if await consumer.position(key) < end]:
                consumer.pause(*ends.keys() - unread)
                fetched = await self._poll(consumer)
                if not fetched:
                    await self.layout()  # raises if the broker has gone
                for key, records in fetched.items():
                    yield [record for record in records if record.offset < ends[key]]

    async def follow_from(self, topic: Topic, offsets: Sequence[int]) -> AsyncGenerator[Page]:
        async with self._reader(topic, 0) as (consumer, ends):
            for key in ends:
                consumer.seek(key, offsets[key.partition])
            while True:
                for key, records in (await self._poll(consumer)).items():
                    yield Page(key.partition, range(records[0].offset, records[-1].offset + 1), records)
                await asyncio.sleep(0)

    async def follow(self, topic: Topic, from_start: bool = False) -> AsyncGenerator[Sequence[Record]]:
        async with self._reader(topic, None if from_start else 0) as (consumer, _):
            while True:
                fetched = await self._poll(consumer)
                for key, records in fetched.items():
                    if not from_start and consumer.highwater(key) - records[-1].offset > _FOLLOWER_MAX_LAG:
                        consumer.seek(key, consumer.highwater(key))
                    yield records
                await asyncio.sleep(0)

    async def close(self) -> None:
        if self._producer:
            await stop_client(self._producer)
        self._admin_thread.shutdown(wait=False, cancel_futures=True)
        await asyncio.to_thread(self.admin.close)
