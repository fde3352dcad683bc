"""Records into and out of aiokafka, without its Python wrapper around each. This pins its version."""

from collections.abc import Iterator
from itertools import repeat
from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords

from wayfold.stream_app.log.base import Messages

_wrapped = PartitionRecords._consumer_record


def as_parsed(value: bytes | None) -> bytes | None:
    """As a consumer's `value_deserializer`, this gets it the parser's own records."""
    return value


def _record(fetched: Any, key: Any, record: Any) -> Any:
    return record if fetched._value_deserializer is as_parsed else _wrapped(fetched, key, record)


PartitionRecords._consumer_record = _record


def record_batches(producer: Any, messages: Messages, now_ms: int) -> Iterator[Any]:
    batch, count = producer.create_batch(), 0
    append = batch._builder.append
    for key, value, headers in zip(
        messages.keys, messages.values, messages.headers or repeat([]), strict=False
    ):
        while append(count, now_ms, key, value, headers or []) is None:  # a batch always takes its first
            yield _closed(batch, count)
            batch, count = producer.create_batch(), 0
            append = batch._builder.append
        count += 1
    yield _closed(batch, count)


def _closed(batch: Any, count: int) -> Any:
    batch._relative_offset = count
    batch.close()
    return batch
