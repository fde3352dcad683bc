from types import SimpleNamespace

import pytest
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.memory_records import MemoryRecords

from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.log.kafka_records import as_parsed, record_batches

PRODUCER = SimpleNamespace(create_batch=lambda: BatchBuilder(1000, 0))


@pytest.mark.parametrize("deserializer", [as_parsed, None])
def test_records_come_back_whole_and_only_the_feeds_are_unwrapped(deserializer):
    values = [bytes(size) for size in (10, 600, 600, 5000, 0)]
    keys, headers = [b"a", None, b"c", b"d", b"e"], [[], [("revision", b"2")], [], [], []]
    batches = list(record_batches(PRODUCER, Messages(Topic.PREDICTIONS, 0, keys, values, headers), 1234))
    assert [batch.record_count() for batch in batches] == [2, 1, 1, 1]

    fetched = (MemoryRecords(bytes(batch._build())) for batch in batches)
    records = [
        record
        for each in fetched
        for record in PartitionRecords(
            TopicPartition("t", 0), each, [], 0, None, deserializer, True, READ_COMMITTED
        )
    ]
    assert [(each.key, each.value, list(each.headers)) for each in records] == list(
        zip(keys, values, headers, strict=True)
    )
    assert [(each.offset, each.timestamp) for each in records[:2]] == [(0, 1234), (1, 1234)]
    assert {isinstance(each, ConsumerRecord) for each in records} == {deserializer is None}
