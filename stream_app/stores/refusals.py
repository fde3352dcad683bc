"""Rejections, counted by cause. Those of HTTP never reach the log, so the store keeps their tally."""

import re
import time
from collections import Counter
from collections.abc import Callable

import msgspec
from msgspec import Struct, field

from wayfold.schemas.api import RejectionCause
from wayfold.schemas.outputs import Rejected
from wayfold.schemas.times import format_time
from wayfold.stream_app.stores.base import Store, Versioned, decode_stored

RECENT_S = 300
KEPT_CAUSES = 50
EXAMPLE_LETTERS = 300
EXAMPLE_KEPT_S = 86_400
_SLOT_S = 10
_NAME = "refusals"
_NUMBER = re.compile(r"\d+")


def preview(value: bytes, letters: int = EXAMPLE_LETTERS) -> str:
    """The start of a record as text, be it msgpack, JSON or neither."""
    try:
        text = msgspec.json.encode(msgspec.msgpack.decode(value, type=dict)).decode()
    except ValueError, TypeError, RecursionError, OverflowError:
        text = value[: 4 * letters + 1].decode(errors="backslashreplace")
    return text if len(text) <= letters else text[:letters] + "…"


class _Cause(Struct):
    reason: str
    detail: str
    source: str
    count: int
    last_s: float
    example: bytes | None
    slots: dict[int, int]  # recent counts, by the start of their ten seconds


class Tally(Versioned, frozen=True):
    """The causes that were seen last. Messages that differ only in their numbers are one cause."""

    causes: dict[str, _Cause] = field(default_factory=dict)
    totals: dict[str, int] = field(default_factory=dict)  # by reason, of forgotten causes too

    def add(self, reason: str, detail: str, source: str, example: bytes | None, time_s: float) -> None:
        slots = {int(time_s) // _SLOT_S * _SLOT_S: 1}
        self._add(_Cause(reason, detail, source, 1, time_s, example, slots))
        self.totals[reason] = self.totals.get(reason, 0) + 1

    def add_rejected(self, rejected: Rejected, time_s: float) -> None:
        self.add(rejected.reason.value, rejected.detail, rejected.topic, rejected.value, time_s)

    def merge(self, other: Tally) -> None:
        for cause in other.causes.values():
            self._add(cause)
        self.totals.update(Counter(self.totals) + Counter(other.totals))

    def _add(self, cause: _Cause) -> None:
        key = f"{cause.source} {cause.reason} {_NUMBER.sub('0', cause.detail)}"
        if known := self.causes.get(key):
            newer, older = (cause, known) if cause.last_s >= known.last_s else (known, cause)
            slots = {slot: n for slot, n in older.slots.items() if slot > newer.last_s - RECENT_S - _SLOT_S}
            for slot, n in newer.slots.items():
                slots[slot] = slots.get(slot, 0) + n
            cause = msgspec.structs.replace(newer, count=known.count + cause.count, slots=slots)
        self.causes[key] = cause
        if len(self.causes) > KEPT_CAUSES:
            del self.causes[min(self.causes, key=lambda each: self.causes[each].last_s)]

    def drop_examples(self, until_s: float) -> None:
        for cause in self.causes.values():
            if cause.last_s <= until_s:
                cause.example = None

    def report(self, now_s: float) -> list[RejectionCause]:
        """The one that was seen last comes first."""
        return [
            RejectionCause(
                each.reason,
                each.detail,
                each.source,
                each.count,
                sum(n for slot, n in each.slots.items() if slot > now_s - RECENT_S) * 60 / RECENT_S,
                format_time(int(each.last_s)),
                preview(each.example) if each.example else None,
            )
            for each in sorted(self.causes.values(), key=lambda each: -each.last_s)
        ]


class _Stored(Versioned, frozen=True):
    tally: Tally = field(default_factory=Tally)
    erased_s: float = 0


class Refusals:
    """What all nodes' HTTP has refused. A node counts in memory, and `share` adds that to the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._unshared = Tally()

    def add(self, reason: str, detail: str, route: str, example: bytes | None = None) -> None:
        if example is not None:  # two decimals are a kilometre, which points at no private place
            example = re.sub(rb"([.,]\d\d)\d+", rb"\1", example[: 4 * EXAMPLE_LETTERS + 1])
        self._unshared.add(reason, detail[:EXAMPLE_LETTERS], route, example, time.time())

    async def read(self) -> Tally:
        return self._decode(await self._store.get(_NAME)).tally

    async def share(self) -> None:
        news, self._unshared = self._unshared, Tally()
        try:
            await self._change(lambda tally: tally.merge(news))
        except BaseException:
            self._unshared.merge(news)
            raise

    async def erase_examples(self) -> None:
        """All of them, on every node: nothing tells whose data a broken body holds."""
        await self._change(lambda _: None, erased_s=time.time())

    @staticmethod
    def _decode(stored: bytes) -> _Stored:
        return decode_stored(stored, _Stored) if stored else _Stored()

    async def _change(self, change: Callable[[Tally], None], erased_s: float = 0) -> None:
        while True:
            stored = await self._store.get(_NAME)
            before = self._decode(stored)
            after = _Stored(self._decode(stored).tally, max(before.erased_s, erased_s))
            change(after.tally)
            after.tally.drop_examples(max(after.erased_s, time.time() - EXAMPLE_KEPT_S))
            if after == before or await self._store.swap(_NAME, stored, after.to_bytes()):
                return
