"""What a log is: Kafka's topics, or the tables that stand in for them on one machine."""

import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, Protocol

import msgspec

from wayfold.schemas.topics import Topic
from wayfold.stream_app.stores.layout import Layout

Headers = Sequence[tuple[str, bytes]]

BACKFILL = "backfill"  # a header: the event changes state, and nothing is published
ORIGIN_MS = "origin-ms"  # a header: when a record that was moved first entered Kafka, as decimal text
FORWARDED_FROM = "forwarded-from"  # a header: where the original of a copy stands, as LOG:PARTITION:OFFSET
REVISION = "revision"  # a header of an output that may be a repeat: the greater one is newer
_FALSE = re.compile(rb'"?(false|f|no|n|off|0|null|none)"?|\0+|\xc2')  # as text, a binary zero, or msgpack


class Record(Protocol):
    @property
    def offset(self) -> int: ...
    @property
    def timestamp(self) -> int:
        """When the log took the record, in milliseconds."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def headers(self) -> Headers: ...


class Messages(NamedTuple):
    """Records for one partition of a topic. A topic with fewer partitions takes the remainder."""

    topic: Topic
    partition: int
    keys: Sequence[bytes | None]
    values: Sequence[bytes]
    headers: Sequence[Headers] | None = None


class Page(NamedTuple):
    """What a partition holds of a range of offsets."""

    partition: int
    offsets: range
    records: Sequence[Record]


class Log(Protocol):
    """Every method may raise `UnavailableError`."""

    def name(self, topic: Topic) -> str: ...

    async def layout(self) -> Layout: ...

    async def bounds(self, partitions: int) -> list[range]:
        """For each partition of the events, the offsets that it still holds."""

    async def append(self, messages: Messages) -> int:
        """Return, once the records are durable, the offset after the last."""

    def read(self, topic: Topic, last: int | None = None) -> AsyncGenerator[Sequence[Record]]:
        """The records that an output topic holds now, or the `last` few of each partition."""

    async def held(self, topic: Topic) -> list[range]:
        """For each partition of an output topic, the offsets that it still holds."""

    def follow_from(self, topic: Topic, offsets: Sequence[int]) -> AsyncGenerator[Page]:
        """An output topic from these offsets on, for ever. Only what has expired is skipped."""

    def follow(self, topic: Topic, from_start: bool = False) -> AsyncGenerator[Sequence[Record]]:
        """An output topic's records as they come. Unless `from_start`, a slow reader skips some."""

    async def close(self) -> None: ...


class Feed(Protocol):
    """The partitions of the events that are this node's to process."""

    async def join(self, assign: Callable[[set[int]], Awaitable[None]]) -> None:
        """Call `assign` with this node's partitions now, and whenever they change."""

    async def fetch(self, partition: int, offset: int, limit: int) -> tuple[Sequence[Record], int]:
        """The records from `offset` on, or none after about a second, and the offset to go on from."""

    async def acknowledge(self, offsets: Mapping[int, int]) -> None:
        """Tell the log how far the store has got. No guarantee depends on it."""

    async def leave(self) -> None: ...


def have_headers(records: Sequence[Record]) -> bool:
    return any(map(attrgetter("headers"), records))


def origin_ms(record: Record) -> int:
    for name, value in record.headers:
        if name == ORIGIN_MS and value and len(value) < 16 and value.isdigit():
            return int(value)
    return record.timestamp


def is_backfill(record: Record) -> bool:
    values = [(value or b"").strip().lower() for name, value in record.headers if name == BACKFILL]
    return bool(values) and not _FALSE.fullmatch(values[-1])


def moved_headers(record: Record) -> Headers:
    """The headers for a copy of this record elsewhere in the log."""
    origin = (ORIGIN_MS, b"%d" % origin_ms(record))
    return [origin, (BACKFILL, b"")] if is_backfill(record) else [origin]


def decode_output(value: bytes | None, kind: Any = Any) -> Any:
    """An output record, in whichever format its worker wrote."""
    codec = msgspec.json if value and value.startswith(b"{") else msgspec.msgpack
    return codec.decode(value or b"", type=kind)
