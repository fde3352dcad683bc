"""The records of recently active users, in slots that kernels index."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numba.typed import List

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.packing import joined
from wayfold.core.state.record import refuse_newer, stored_format

# A slot holds a record, nothing for a user who has none, or one byte for a record that is damaged.
DAMAGED_BYTES = 1
_OVERHEAD_BYTES = 320  # the id, its dict entry and the slot


class UserCache:
    def __init__(self) -> None:
        self.records = _no_records()
        self.sizes = np.zeros(0, np.int64)
        self._slots: dict[str, int] = {}
        self._owners: list[str] = []
        self._free: list[int] = []
        self._last_used = np.zeros(0, np.int64)
        self._batches = 0

    @property
    def size_bytes(self) -> int:
        return int(self.sizes.sum()) + _OVERHEAD_BYTES * len(self._slots)

    def user_ids(self) -> list[str]:
        return list(self._slots)

    def missing(self, user_ids: Iterable[str]) -> list[str]:
        slots = self._slots
        return list(dict.fromkeys([user_id for user_id in user_ids if user_id not in slots]))

    def load(self, user_ids: Sequence[str], records: Sequence[bytes | None]) -> None:
        """Take in users who are `missing`, with their stored records."""
        if len(user_ids) > len(self._free):
            self._grow(len(user_ids))
        slots = [self._free.pop() for _ in user_ids]
        for user_id, slot in zip(user_ids, slots, strict=True):
            self._slots[user_id] = slot
            self._owners[slot] = user_id
        refuse_newer(self._fill(np.array(slots, np.int64), [record or b"" for record in records]))

    def slots(self, user_ids: Sequence[str]) -> Array:
        """Where these loaded users are. Asking counts as using them."""
        slots = np.fromiter(map(self._slots.__getitem__, user_ids), np.int64, len(user_ids))
        self._batches += 1
        self._last_used[slots] = self._batches
        return slots

    def record(self, user_id: str) -> bytes | None:
        slot = self._slots.get(user_id)
        return None if slot is None else _record_in(self.records, slot).tobytes() or None

    def evict(self, max_bytes: int) -> None:
        """If over the limit, drop the least recently used users, and a few more so that it is rare."""
        excess = self.size_bytes - max_bytes
        if excess <= 0:
            return
        held = np.fromiter(self._slots.values(), np.int64, len(self._slots))
        held = held[np.argsort(self._last_used[held], kind="stable")]
        freed = np.cumsum(self.sizes[held] + _OVERHEAD_BYTES)
        dropped = held[: np.searchsorted(freed, excess + max_bytes // 16) + 1]
        for slot in dropped.tolist():
            del self._slots[self._owners[slot]]
            self._free.append(slot)
        self._fill(dropped, [b""] * len(dropped))

    def _fill(self, slots: Array, records: list[bytes]) -> int:
        return _fill_slots(self.records, self.sizes, slots, *joined(records))

    def _grow(self, needed: int) -> None:
        held, added = len(self._owners), max(needed, len(self._owners) // 2)
        self._free += range(held + added - 1, held - 1, -1)
        self._owners += [""] * added
        self.sizes = np.pad(self.sizes, (0, added))
        self._last_used = np.pad(self._last_used, (0, added))


@kernel
def _no_records() -> Any:
    records = List()
    records.append(np.empty(0, np.uint8))
    return records


@kernel
def _record_in(records: Any, slot: int) -> Array:
    record: Array = records[slot]
    return record


@kernel
def _fill_slots(records: Any, sizes: Array, slots: Array, stored: Array, starts: Array) -> int:
    """Returns the highest format among the records."""
    nothing = np.empty(0, np.uint8)
    while len(records) < len(sizes):
        records.append(nothing)
    highest = 0
    for index, slot in enumerate(slots):
        record = stored[starts[index] : starts[index + 1]].copy()
        record_format = stored_format(record)
        highest = max(highest, record_format)
        records[slot] = record if record_format else record[:DAMAGED_BYTES].copy()
        sizes[slot] = len(records[slot])
    return highest
