"""Who was erased, and when. The log keeps that, by hash, so that it outlives a restore of the store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import NamedTuple

import msgspec

from wayfold.schemas.events import Control
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Messages, Record

DIGEST_BYTES = 32


def digest(user_id: bytes) -> bytes:
    return sha256(user_id).digest()


def place_digest(user_id: str, place_id: str) -> bytes:
    return digest(msgspec.msgpack.encode([user_id, place_id]))


class Part(NamedTuple):
    """An erasure of a period, or of a place in it. One for a private place has an empty period."""

    erased_ms: int
    from_s: int
    to_s: int
    place: bytes

    @staticmethod
    def of(control: Control, erased_ms: int) -> Part:
        place = place_digest(control.user_id, control.place_id) if control.place_id else b""
        return Part(erased_ms, control.from_s, control.to_s * (control.control == "erase_visits"), place)


class Erasures:
    """A whole erasure's key is the user's digest. A partial one's begins with it."""

    def __init__(self) -> None:
        self._times_ms: dict[bytes, int] = {}
        self._logged_ms: dict[bytes, int] = {}
        self._parts: dict[bytes, set[Part]] = defaultdict(set)
        self.latest_ms = self.latest_part_ms = 0

    def note(self, key: bytes, value: bytes) -> None:
        if len(key) == DIGEST_BYTES and value.isdigit():
            self._times_ms[key] = max(int(value), self._times_ms.get(key, 0))
            self.latest_ms = max(int(value), self.latest_ms)
        else:
            with suppress(msgspec.DecodeError):
                part = msgspec.msgpack.decode(value, type=Part)
                self._parts[key[:DIGEST_BYTES]].add(part)
                self.latest_part_ms = max(part.erased_ms, self.latest_part_ms)

    def note_records(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.key and record.value:
                self.note(record.key, record.value)
                self._logged_ms[record.key[:DIGEST_BYTES]] = record.timestamp

    def covers(self, user_id: bytes, ingested_ms: int) -> bool:
        """Whether this user was erased after something that was ingested then."""
        return ingested_ms < self.latest_ms and ingested_ms < self._times_ms.get(digest(user_id), 0)

    def parts_after(self, user_id: bytes, ingested_ms: int) -> list[Part]:
        parts = self._parts.get(digest(user_id), ()) if ingested_ms < self.latest_part_ms else ()
        return sorted(part for part in parts if part.erased_ms > ingested_ms)

    def hides(self, output: Record) -> bool:
        """Whether this output is of a user who has been erased since, wholly or in part."""
        return bool(output.key) and output.timestamp <= self._logged_ms.get(digest(output.key or b""), -1)

    def news(self, erased_ms: Mapping[str, int], parts: Iterable[tuple[str, Part]] = ()) -> Messages:
        """The records to log. A replayed erasure is left out: compaction would keep it over a later one."""
        times = {digest(user_id.encode()): time_ms for user_id, time_ms in erased_ms.items()}
        news = {
            key: b"%d" % time_ms for key, time_ms in times.items() if time_ms > self._times_ms.get(key, -1)
        }
        for user_id, part in parts:
            value = msgspec.msgpack.encode(part)
            if part not in self._parts.get(key := digest(user_id.encode()), ()):
                news[key + digest(value)[:8]] = value
        return Messages(Topic.ERASURES, 0, list(news), list(news.values()))
