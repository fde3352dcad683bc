"""One batch of a partition's records: sorted into what the engine takes and what it does not."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

import msgspec

from wayfold.core.engine.engine import Outcome
from wayfold.core.events import Rejection
from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import MAX_RECORD_BYTES, Control, Event, decode_record
from wayfold.schemas.outputs import Rejected
from wayfold.schemas.topics import USER_TOPICS, Topic
from wayfold.stream_app.log.base import Messages, Record, is_backfill, moved_headers, origin_ms
from wayfold.stream_app.log.erasures import Erasures

_MAX_KEY_BYTES = 1024


class Batch:
    """`decoded`, `sources` and `user_ids` are parallel, and hold what is left for the engine."""

    def __init__(self, records: Sequence[Record], partition: int) -> None:
        self.records = records
        self.partition = partition
        self.decoded: list[Event | Control] = []
        self.sources: list[Record] = []
        self.rejections: list[Rejection] = []
        self.erased_ms: dict[str, int] = {}
        self.tally = Counter(records=len(records))
        self._forwards: dict[int, list[tuple[str, Record]]] = defaultdict(list)
        for record in records:
            try:
                self.decoded.append(decode_record(record.value))
                self.sources.append(record)
            except RejectionError as error:
                self.rejections.append(Rejection(record.offset, error.reason, error.detail))
        self.user_ids = [str(each.user_id) for each in self.decoded]

    def _keep(self, wanted: Callable[[str, Event | Control, Record], bool]) -> None:
        kept = list(map(wanted, self.user_ids, self.decoded, self.sources))
        self.user_ids = list(compress(self.user_ids, kept))
        self.decoded = list(compress(self.decoded, kept))
        self.sources = list(compress(self.sources, kept))

    def forward(self, owners: dict[str, int], erasures: Erasures) -> None:
        """Set aside the records of these users, who belong to other partitions."""

        def is_ours(user_id: str, _: Event | Control, record: Record) -> bool:
            if user_id not in owners:
                return True
            if erasures.covers(user_id.encode(), origin_ms(record)):
                self.tally["dropped:erased"] += 1
            else:
                self.tally["forwarded"] += 1
                self._forwards[owners[user_id]].append((user_id, record))
            return False

        self._keep(is_ours)

    def drop_erased(self, erasures: Erasures) -> None:
        """Drop what was ingested before its user's erasure and is now replayed, or was slow to arrive."""
        if Control not in set(map(type, self.decoded)) and not any(
            record.headers or record.timestamp < erasures.latest_ms for record in self.sources
        ):
            return

        def is_wanted(user_id: str, decoded: Event | Control, record: Record) -> bool:
            if isinstance(decoded, Control):
                if decoded.control == "erase":
                    self.erased_ms[user_id] = record.timestamp
                return True
            since_ms = origin_ms(record)
            if since_ms < self.erased_ms.get(user_id, 0) or erasures.covers(user_id.encode(), since_ms):
                self.tally["dropped:erased"] += 1
                return False
            return True

        self._keep(is_wanted)

    def blame_engine(self, error: Exception) -> None:
        """Reject all that is left. The error's text may quote the event, so only its kind is given."""
        detail = f"the engine raised {type(error).__name__}"
        self.rejections += [Rejection(each.offset, Reason.ENGINE_ERROR, detail) for each in self.sources]
        self.erased_ms = {}

    def count(self, outcome: Outcome | None) -> Counter[str]:
        tally = self.tally + Counter(f"rejected:{rejection.reason}" for rejection in self.rejections)
        tally.update(outcome.tally if outcome else {})
        return tally

    def outputs(self, outcome: Outcome | None, as_json: bool) -> Iterator[Messages]:
        encode = msgspec.json.encode if as_json else msgspec.msgpack.encode
        if outcome and not is_backfill(self.records[0]):
            for topic, user_ids, values in user_outputs(outcome):
                if as_json:
                    values = [encode(msgspec.msgpack.decode(value)) for value in values]
                yield Messages(topic, self.partition, list(map(str.encode, user_ids)), values)
        if rejections := sorted([*self.rejections, *(outcome.rejections if outcome else ())]):
            keyed = list(self._rejected(rejections))
            yield Messages(
                Topic.REJECTED, self.partition, [key for key, _ in keyed], [encode(each) for _, each in keyed]
            )
        for owner, moved in self._forwards.items():
            yield Messages(
                Topic.EVENTS,
                owner,
                [user_id.encode() for user_id, _ in moved],
                [record.value or b"" for _, record in moved],
                [moved_headers(record) for _, record in moved],
            )

    def _rejected(self, rejections: list[Rejection]) -> Iterator[tuple[bytes | None, Rejected]]:
        records = {record.offset: record for record in self.records}
        users = {record.offset: user_id for record, user_id in zip(self.sources, self.user_ids, strict=True)}
        for offset, reason, detail in rejections:
            each = rejected(records[offset], self.partition, reason, detail)
            yield (users[offset].encode() if offset in users else each.key), each


def user_outputs(outcome: Outcome) -> Iterator[tuple[Topic, list[str], list[bytes]]]:
    """Each topic's records as msgpack, with their users. The engine gives rare ones as objects."""
    for topic, made in zip(outcome._fields, outcome, strict=True):
        if topic not in USER_TOPICS:
            continue
        records: Any = made
        if isinstance(records, list):
            yield Topic(topic), [each.user_id for each in records], list(map(msgspec.msgpack.encode, records))
        else:
            yield Topic(topic), records.user_ids, records.values


def rejected(record: Record, partition: int, reason: Reason, detail: str) -> Rejected:
    value = record.value or b""
    return Rejected(
        reason=reason,
        detail=detail,
        topic=str(record.topic),
        partition=partition,
        offset=record.offset,
        key=record.key and record.key[:_MAX_KEY_BYTES],
        value=value[:MAX_RECORD_BYTES],
        truncated=len(value) > MAX_RECORD_BYTES,
    )
