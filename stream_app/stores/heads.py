"""A partition's head: how far its state has got, and who may take it further."""

import time
from secrets import token_hex
from typing import Any, Self

from msgspec.structs import replace

from wayfold.stream_app.stores.base import NO_CHANGES, Store, UnavailableError, Versioned, decode_stored

SILENT_S = 2.5  # an idle owner writes every second, so one that has not for this long is gone


class FencedError(UnavailableError):
    """The head is not as its owner left it: another took the partition, or the store lost writes."""

    def __init__(self, partition: int) -> None:
        super().__init__(f"partition {partition} has another owner, or the store has lost writes")


class Head(Versioned, frozen=True):
    token: str = ""
    owner: str = ""
    offset: int = 0  # of the next record
    models: tuple[tuple[int, str], ...] = ()  # the latest changes of model, as first offset and version
    counters: dict[str, int] = {}  # noqa: RUF012 - msgspec copies it
    forwarded: dict[int, int] = {}  # noqa: RUF012 - from each other partition, the last offset taken in
    progress_s: float = 0  # when the offset last moved
    seen_s: float = 0  # when the owner last wrote


def _decode(stored: bytes) -> Head:
    return decode_stored(stored, Head) if stored else Head()


async def read_head(store: Store, partition: int) -> Head:
    stored, _ = await store.load(partition, [])
    return _decode(stored)


class Lease:
    """The right to write a partition, which ends when another claims it or any call here raises.

    Each read and write compares the whole stored head, and so both the random token and the offset.
    """

    def __init__(self, store: Store, partition: int, stored: bytes) -> None:
        self.partition = partition
        self.head = _decode(stored)
        self._store = store
        self._stored = stored

    @classmethod
    async def claim(cls, store: Store, partition: int, owner: str) -> Self:
        stored, _ = await store.load(partition, [])
        lease = cls(store, partition, stored)
        await lease.commit(token=token_hex(12), owner=owner, seen_s=time.time())
        return lease

    async def load(self, user_ids: list[str]) -> list[bytes | None]:
        stored, records = await self._store.load(self.partition, user_ids)
        if stored != self._stored:
            raise FencedError(self.partition)
        return records

    async def commit(self, changes: bytes = NO_CHANGES, **fields: Any) -> None:
        """Change users and these fields of the head, all or nothing."""
        head = replace(self.head, **fields)
        stored = head.to_bytes()
        if not await self._store.commit(self.partition, self._stored, stored, changes):
            raise FencedError(self.partition)
        self.head, self._stored = head, stored
