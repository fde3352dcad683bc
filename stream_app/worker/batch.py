"""One batch of a partition's records: sorted into what the engine takes and what it does not."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import msgspec

from wayfold.core.engine.engine import Outcome
from wayfold.core.events import Rejection
from wayfold.core.places.catalogue import NO_PLACES, Places
from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import MAX_RECORD_BYTES, Control, Event, decode_ordinary
from wayfold.schemas.outputs import Rejected
from wayfold.schemas.topics import USER_TOPICS, Topic
from wayfold.stream_app.catalogue.broken import tells_of_private
from wayfold.stream_app.log.base import (
    FORWARDED_FROM,
    REVISION,
    Headers,
    Messages,
    Record,
    have_headers,
    is_backfill,
    moved_headers,
    origin_ms,
)
from wayfold.stream_app.log.erasures import Erasures, Part
from wayfold.stream_app.log.framing import Registry, decode_value

_MAX_KEY_BYTES = 1024
_ORIGINAL = re.compile(rb"(.*):(\d{1,4}):(\d{1,18})")


class Batch:
    """`decoded`, `sources` and `user_ids` are parallel, and hold what is left for the engine."""

    def __init__(
        self,
        records: Sequence[Record],
        topic: str,
        partition: int,
        log_id: str,
        registry: Registry | None = None,
    ) -> None:
        self.records = records
        self.topic, self.partition = topic, partition
        self.decoded = decode_ordinary([record.value for record in records]) or []
        self.sources = list(records) if self.decoded else []
        self.has_headers = have_headers(records)
        self.rejections: list[Rejection] = []
        self.erased_ms: dict[str, int] = {}
        self.erased_parts: list[tuple[str, Part]] = []
        self._silent_until: dict[str, int] = {}  # a replay must not tell again what a later erasure took back
        self.tally = Counter(records=len(records))
        self.forwarded: dict[int, int] = {}  # see `Head`
        self._log_id = log_id.encode()
        self._forwards: dict[int, list[tuple[str, Record]]] = defaultdict(list)
        for record in () if self.decoded else records:
            try:
                self.decoded.append(decode_value(record.value, registry))
                self.sources.append(record)
            except RejectionError as error:
                self.rejections.append(Rejection(record.offset, error.reason, error.detail))
        self.user_ids = [str(each.user_id) for each in self.decoded]

    def _keep(self, wanted: Callable[[str, Event | Control, Record], bool]) -> None:
        kept = list(map(wanted, self.user_ids, self.decoded, self.sources, strict=True))
        self.user_ids = list(compress(self.user_ids, kept))
        self.decoded = list(compress(self.decoded, kept))
        self.sources = list(compress(self.sources, kept))

    def drop_repeated_copies(self, forwarded: Mapping[int, int]) -> None:
        """A partition that goes over its records again also forwards them again, in the same order."""
        self.forwarded = dict(forwarded)

        def is_new(_user_id: str, _: Event | Control, record: Record) -> bool:
            place = _ORIGINAL.fullmatch(dict(record.headers).get(FORWARDED_FROM) or b"")
            if not place or place[1] != self._log_id:
                return True
            partition, offset = int(place[2]), int(place[3])
            if offset <= self.forwarded.get(partition, -1):
                self.tally["dropped:forwarded_again"] += 1
                return False
            self.forwarded[partition] = offset
            return True

        if self.has_headers:
            self._keep(is_new)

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
        if self.sources and self.sources[0].timestamp < erasures.latest_part_ms:
            self._silent_until = {
                user_id: record.offset
                for user_id, record in zip(self.user_ids, self.sources, strict=True)
                if erasures.parts_after(user_id.encode(), record.timestamp)
            }
        is_plain = not self.has_headers and Control not in set(map(type, self.decoded))
        if is_plain and min([record.timestamp for record in self.sources], default=0) >= erasures.latest_ms:
            return

        def was_overtaken(user_id: str, since_ms: int, record: Record) -> bool:
            """By a partial erasure, which no longer tells whether it would have covered the event."""
            parts = [part for user, part in self.erased_parts if user == user_id]
            parts += erasures.parts_after(user_id.encode(), since_ms)
            return any(part.to_s and since_ms < part.erased_ms <= record.timestamp for part in parts)

        def is_wanted(user_id: str, decoded: Event | Control, record: Record) -> bool:
            control = decoded.control if isinstance(decoded, Control) else None
            if control == "erase":
                self.erased_ms[user_id] = record.timestamp
                return True
            if isinstance(decoded, Control) and control in ("erase_visits", "erase_private"):
                self.erased_parts.append((user_id, Part.of(decoded, record.timestamp)))
                return True
            since_ms = origin_ms(record)
            is_erased = since_ms < self.erased_ms.get(user_id, 0) or erasures.covers(
                user_id.encode(), since_ms
            )
            if is_erased or (since_ms < record.timestamp and was_overtaken(user_id, since_ms, record)):
                self.tally["dropped:erased"] += 1
                return False
            return True

        self._keep(is_wanted)

    def blame_engine(self, error: Exception) -> None:
        """Reject all that is left. The error's text may quote the event, so only its kind is given."""
        detail = f"the engine raised {type(error).__name__}"
        self.rejections += [Rejection(each.offset, Reason.ENGINE_ERROR, detail) for each in self.sources]
        self.erased_ms, self.erased_parts = {}, []

    def count(self, outcome: Outcome | None) -> Counter[str]:
        tally = self.tally + Counter(f"rejected:{rejection.reason}" for rejection in self.rejections)
        tally.update(outcome.tally if outcome else {})
        return tally

    def outputs(
        self, outcome: Outcome | None, as_json: bool, revision: int = 0, personal: Places = NO_PLACES
    ) -> Iterator[Messages]:
        encode = msgspec.json.encode if as_json else msgspec.msgpack.encode
        if outcome and not is_backfill(self.records[0]):
            for topic, user_ids, values in user_outputs(outcome, self._silent_until):
                if as_json:
                    values = [encode(msgspec.msgpack.decode(value)) for value in values]
                headers = [[(REVISION, b"%d" % revision)]] * len(values) if revision else None
                yield Messages(topic, self.partition, list(map(str.encode, user_ids)), values, headers)
        if rejections := sorted([*self.rejections, *(outcome.rejections if outcome else ())]):
            keyed = list(self._rejected(rejections, personal))
            yield Messages(
                Topic.REJECTED, self.partition, [key for key, _ in keyed], [encode(each) for _, each in keyed]
            )
        for owner, moved in self._forwards.items():
            yield Messages(
                Topic.EVENTS,
                owner,
                [user_id.encode() for user_id, _ in moved],
                [record.value or b"" for _, record in moved],
                [self._headers_of_copy(record) for _, record in moved],
            )

    def _headers_of_copy(self, record: Record) -> Headers:
        place = b"%s:%d:%d" % (self._log_id, self.partition, record.offset)
        return [*moved_headers(record), (FORWARDED_FROM, place)]

    def _rejected(
        self, rejections: list[Rejection], personal: Places
    ) -> Iterator[tuple[bytes | None, Rejected]]:
        records = {record.offset: record for record in self.records}
        users = {record.offset: user_id for record, user_id in zip(self.sources, self.user_ids, strict=True)}
        for offset, reason, detail in rejections:
            each = rejected(records[offset], self.topic, self.partition, reason, detail)
            if tells_of_private(each.value, personal):
                each = msgspec.structs.replace(each, value=b"", truncated=True)
            yield (users[offset].encode() if offset in users else each.key), each


def user_outputs(
    outcome: Outcome, silent_until: Mapping[str, int] = {}
) -> Iterator[tuple[Topic, list[str], list[bytes]]]:
    """Each topic's records as msgpack, with their users. The engine gives rare ones as objects."""
    for topic, made in zip(outcome._fields, outcome, strict=True):
        if topic not in USER_TOPICS:
            continue
        records: Any = made
        if isinstance(records, list):
            records = [each for each in records if each.user_id not in silent_until]
            yield Topic(topic), [each.user_id for each in records], list(map(msgspec.msgpack.encode, records))
        elif silent_until:
            sources = zip(records.user_ids, records.positions.tolist(), strict=True)
            is_told = [offset > silent_until.get(user_id, -1) for user_id, offset in sources]
            yield (
                Topic(topic),
                list(compress(records.user_ids, is_told)),
                list(compress(records.values, is_told)),
            )
        else:
            yield Topic(topic), records.user_ids, records.values


def rejected(record: Record, topic: str, partition: int, reason: Reason, detail: str) -> Rejected:
    value = record.value or b""
    return Rejected(
        reason=reason,
        detail=detail,
        topic=topic,
        partition=partition,
        offset=record.offset,
        key=record.key and record.key[:_MAX_KEY_BYTES],
        value=value[:MAX_RECORD_BYTES],
        truncated=len(value) > MAX_RECORD_BYTES,
    )
