"""The records of recently active users, in slots that kernels index."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numba.typed import List

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.packing import joined
from wayfold.core.layout.sections import RECORD_FORMAT
from wayfold.core.state.record import DamagedRecordError, checked_record
from wayfold.core.state.user import header_of, sealed, stored_format

# A slot holds a record, nothing for a user who has none, or one byte for a record that is damaged.
DAMAGED_BYTES = 1
_OVERHEAD_BYTES = 320  # the id, its dict entry and the slot
_SLOT = np.dtype([("size", "<i8"), ("due_s", "<i8"), ("last_used", "<i8")])


class UserCache:
    def __init__(self) -> None:
        self.records = _no_records()
        self.table = np.zeros(0, _SLOT)
        self._slots: dict[str, int] = {}
        self._owners: list[str] = []
        self._free: list[int] = []
        self._batches = 0

    @property
    def size_bytes(self) -> int:
        return int(self.table["size"].sum()) + _OVERHEAD_BYTES * len(self._slots)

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
        stored = [record or b"" for record in records]
        for index in self._fill(slots, stored).tolist():
            with suppress(DamagedRecordError):
                self._fill([slots[index]], [checked_record(stored[index]).tobytes()])

    def edit(self, slot: int, change: Callable[[Array], Array]) -> None:
        """Replace a user's record, if they have one. The next batch that has the user stores it."""
        if len(record := _record_in(self.records, slot)) > DAMAGED_BYTES:
            self._fill([slot], [sealed(change(record.copy())).tobytes()])

    def due(self, now_s: int) -> list[str]:
        due_s = self.table["due_s"]
        return [self._owners[slot] for slot in np.flatnonzero((due_s > 0) & (due_s <= now_s)).tolist()]

    def slots(self, user_ids: Sequence[str]) -> Array:
        """Where these loaded users are. Asking counts as using them."""
        slots = np.fromiter(map(self._slots.__getitem__, user_ids), np.int64, len(user_ids))
        self._batches += 1
        self.table["last_used"][slots] = self._batches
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
        held = held[np.argsort(self.table["last_used"][held], kind="stable")]
        freed = np.cumsum(self.table["size"][held] + _OVERHEAD_BYTES)
        dropped = held[: np.searchsorted(freed, excess + max_bytes // 16) + 1]
        for slot in dropped.tolist():
            del self._slots[self._owners[slot]]
            self._free.append(slot)
        self._fill(dropped.tolist(), [b""] * len(dropped))

    def _fill(self, slots: list[int], records: list[bytes]) -> Array:
        return _fill_slots(self.records, self.table, np.array(slots, np.int64), *joined(records))

    def _grow(self, needed: int) -> None:
        held, added = len(self._owners), max(needed, len(self._owners) // 2)
        self._free += range(held + added - 1, held - 1, -1)
        self._owners += [""] * added
        self.table = np.append(self.table, np.zeros(added, _SLOT))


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
def _fill_slots(records: Any, table: Array, slots: Array, stored: Array, starts: Array) -> Array:
    """A record that is not whole and of today's format counts as damaged. Returns the indexes of those."""
    nothing = np.empty(0, np.uint8)
    while len(records) < len(table):
        records.append(nothing)
    unusable, count = np.empty(len(slots), np.int64), 0
    for index, slot in enumerate(slots):
        record = stored[starts[index] : starts[index + 1]].copy()
        is_usable = stored_format(record) == RECORD_FORMAT
        records[slot] = record if is_usable else record[:DAMAGED_BYTES].copy()
        table[slot]["size"] = len(records[slot])
        table[slot]["due_s"] = header_of(record)["indexed_s"] if is_usable else 0
        unusable[count] = index
        count += len(record) > 0 and not is_usable
    return unusable[:count]
