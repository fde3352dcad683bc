"""Who was erased, and when. The log keeps that, by hash, so that it outlives a restore of the store."""

from collections.abc import Iterable, Mapping
from hashlib import sha256

from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.base import Messages, Record


def digest(user_id: bytes) -> bytes:
    return sha256(user_id).digest()


class Erasures:
    def __init__(self) -> None:
        self._times_ms: dict[bytes, int] = {}
        self._logged_ms: dict[bytes, int] = {}
        self.latest_ms = 0

    def note(self, user_digest: bytes, erased_ms: int) -> None:
        self._times_ms[user_digest] = max(erased_ms, self._times_ms.get(user_digest, 0))
        self.latest_ms = max(erased_ms, self.latest_ms)

    def note_records(self, records: Iterable[Record]) -> None:
        for record in records:
            if record.key and record.value and record.value.isdigit():
                self.note(record.key, int(record.value))
                self._logged_ms[record.key] = record.timestamp

    def covers(self, user_id: bytes, ingested_ms: int) -> bool:
        """Whether this user was erased after something that was ingested then."""
        return ingested_ms < self.latest_ms and ingested_ms < self._times_ms.get(digest(user_id), 0)

    def hides(self, output: Record) -> bool:
        """Whether this output is of a user who has been erased since."""
        return bool(output.key) and output.timestamp <= self._logged_ms.get(digest(output.key or b""), -1)

    def news(self, erased_ms: Mapping[str, int]) -> Messages:
        """The records to log. A replayed erasure is left out: compaction would keep it over a later one."""
        times = {digest(user_id.encode()): time_ms for user_id, time_ms in erased_ms.items()}
        keys = [key for key, time_ms in times.items() if time_ms > self._times_ms.get(key, -1)]
        return Messages(Topic.ERASURES, 0, keys, [b"%d" % times[key] for key in keys])
