"""Translating the positions that Traccar forwards to Kafka into events."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

import msgspec
from aiokafka import TopicPartition
from aiokafka.errors import CommitFailedError, IllegalStateError
from msgspec.structs import replace

from wayfold.schemas.errors import RejectionError
from wayfold.schemas.sources import from_traccar
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import append_events
from wayfold.stream_app.log.base import Messages, Record, moved_headers
from wayfold.stream_app.log.kafka_feed import group_consumer
from wayfold.stream_app.log.kafka_log import KafkaLog, stop_client
from wayfold.stream_app.log.kafka_options import reaching
from wayfold.stream_app.settings import WorkerSettings
from wayfold.stream_app.stores.base import UnavailableError
from wayfold.stream_app.worker.batch import rejected
from wayfold.stream_app.worker.node import Node

_BATCH_RECORDS = 500


def traccar_reader(log: KafkaLog, settings: WorkerSettings) -> Callable[[Node], Awaitable[None]]:
    """Offsets are committed after the events are durable, so a position may repeat but is never lost."""
    topic = settings.traccar_topic or ""

    async def the_traccar_reader(node: Node) -> None:
        if not await log.ask(log.admin.partition_count, topic):
            raise UnavailableError(f"there is no topic {topic} yet")
        consumer = group_consumer(log, "traccar", settings.session_timeout_s, auto_offset_reset="earliest")
        consumer.subscribe([topic])
        try:
            with reaching(log.servers.broker):
                await consumer.start()
                while True:
                    fetched = await consumer.getmany(timeout_ms=60_000, max_records=_BATCH_RECORDS)
                    for source, records in fetched.items():
                        await _translate(node, source, records, settings.output_format == "json")
                        with suppress(CommitFailedError, IllegalStateError):  # its next owner repeats these
                            await consumer.commit({source: records[-1].offset + 1})
        finally:
            await stop_client(consumer)

    return the_traccar_reader


async def _translate(node: Node, source: TopicPartition, records: Sequence[Record], as_json: bool) -> None:
    events, refusals = [], []
    for record in records:
        try:
            events += [
                (str(event.user_id), msgspec.msgpack.encode(event), moved_headers(record))
                for event in from_traccar(record.value or b"")
            ]
        except RejectionError as error:
            # The message holds the owner's phone number and contact, so only its place in the topic is kept.
            refusals.append(
                replace(
                    rejected(record, source.topic, source.partition, error.reason, error.detail),
                    value=b"",
                    truncated=True,
                )
            )
    await append_events(node.client.log, node.client.layout.partitions, events)
    if refusals:
        encode = msgspec.json.encode if as_json else msgspec.msgpack.encode
        keys, values = [each.key for each in refusals], [encode(each) for each in refusals]
        await node.client.log.append(Messages(Topic.REJECTED, source.partition, keys, values))
