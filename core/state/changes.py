"""What the store must write to hold a record as it now is.

A change is a msgpack array: `[user_id]` deletes, `[user_id, record]` replaces, and
`[user_id, offset, bytes, ...]` patches in place. `[user_id, "due", time]` moves the user in the index of
those who are due, which a time of 0 or a deletion takes them out of. Every item is a msgpack str, because
the msgpack in Redis's Lua has no bin type, and numbers are decimal text, because Lua is slow to format them.
"""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, kernel, lean_kernel, uint64
from wayfold.core.jit.packing import MAX_HEAD_BYTES, put_array_head, put_bytes, put_decimal_text, put_text
from wayfold.core.layout.sections import CHECKSUM_WORD, SECTION, WORD_BYTES
from wayfold.core.layout.tracker import TRAIL_FIX
from wayfold.core.state.user import User, checksum, record_size, section_start, word_weight

_FIX_BYTES = TRAIL_FIX.itemsize
_FIXES_OF_AN_EVENT_BYTES = -(-2 * _FIX_BYTES // WORD_BYTES) * WORD_BYTES + WORD_BYTES
_DUE = np.frombuffer(b"due", np.uint8)
_BLOCK_WORDS = 32
# Rewriting a few unchanged words is cheaper than another command.
_JOINED_GAP_WORDS = 8
_MAX_OVERHEAD_BYTES = 64

_TAKEN = np.dtype(
    [("address", "<u8"), ("size", "<i8"), ("copied", "<i8"), ("fixes_start", "<i8"), ("fixes_end", "<i8")]
)


class Snapshot(NamedTuple):
    """A record as it was before its events. Comparing with it finds every change, whatever made it."""

    taken: Array
    copy: Array
    changed_words: Array


@kernel
def new_snapshot(largest_bytes: int) -> Snapshot:
    changed_words = np.empty(largest_bytes // WORD_BYTES + 2, np.int64)
    return Snapshot(np.zeros(1, _TAKEN), np.empty(largest_bytes, np.uint8), changed_words)


@lean_kernel
def start_snapshot(snapshot: Snapshot, record: Array, user: User) -> None:
    """Copy the header and the GPS state, which with the trail's free rows are all that most fixes change."""
    taken, header = snapshot.taken[0], user.header[0]
    taken["address"], taken["size"] = record.ctypes.data, len(record)
    end = section_start(header, SECTION.trail) if record_size(header) == len(record) else 0
    taken["copied"] = put_bytes(snapshot.copy, 0, record[:end])
    free_start = end + (user.tracker[0]["fixes"] * _FIX_BYTES if len(user.tracker) else 0)
    taken["fixes_start"] = taken["fixes_end"] = free_start // WORD_BYTES * WORD_BYTES


@lean_kernel
def snapshot_free_fixes(snapshot: Snapshot, record: Array) -> None:
    """Copy as much more of the trail as one event can add."""
    taken = snapshot.taken[0]
    if 0 < taken["copied"] < len(record):
        end = taken["fixes_end"]
        taken["fixes_end"] = put_bytes(snapshot.copy, end, record[end : end + _FIXES_OF_AN_EVENT_BYTES])


@lean_kernel
def extend_snapshot(snapshot: Snapshot, record: Array) -> None:
    """Copy the rest, before anything else changes."""
    taken = snapshot.taken[0]
    if 0 < taken["copied"] < len(record):
        put_bytes(snapshot.copy, taken["copied"], record[taken["copied"] : taken["fixes_start"]])
        taken["copied"] = put_bytes(snapshot.copy, taken["fixes_end"], record[taken["fixes_end"] :])
        taken["fixes_end"] = taken["fixes_start"]


@lean_kernel
def change_room(user_id: Array, record: Array) -> int:
    """A user's changes are no longer, as patches are further apart than their overhead."""
    return 2 * len(user_id) + len(record) + _MAX_OVERHEAD_BYTES


@lean_kernel
def put_due(out: Array, at: int, user_id: Array, due_s: int) -> int:
    at = put_text(out, put_array_head(out, at, 3), user_id)
    return put_decimal_text(out, put_text(out, at, _DUE), due_s)


@lean_kernel
def put_change(out: Array, at: int, user_id: Array, record: Array, header: Row, snapshot: Snapshot) -> int:
    """Bring the checksum up to date and write the change, if any. An empty record means no user."""
    taken = snapshot.taken[0]
    words = record.view(np.int64)
    is_in_place = record.ctypes.data == taken["address"] and not header["is_unsaved"]
    if len(record) == taken["size"] and (len(record) == 0 or is_in_place):
        before, changed = snapshot.copy[: len(record)].view(np.int64), snapshot.changed_words
        count = _find_changed(before, words, 0, taken["copied"], changed, 0)
        count = _find_changed(before, words, taken["fixes_start"], taken["fixes_end"], changed, count)
        return _put_patches(out, at, user_id, before, words, changed[: count + 2]) if count else at
    at = put_text(out, put_array_head(out, at, 2 if len(record) else 1), user_id)
    if len(record) == 0:
        return at
    header["is_unsaved"] = False
    words[CHECKSUM_WORD] = checksum(words)
    return put_text(out, at, record)


@lean_kernel
def _find_changed(before: Array, after: Array, start: int, end: int, changed: Array, count: int) -> int:
    """List the words that differ within these bytes, from `changed[count + 1]` on."""
    for first in range(start // WORD_BYTES, end // WORD_BYTES, _BLOCK_WORDS):
        last = min(first + _BLOCK_WORDS, end // WORD_BYTES)
        old, new, difference = before[first:last], after[first:last], 0
        for index in range(len(old)):
            difference |= old[index] ^ new[index]
        if difference:
            for index in range(first, last):
                changed[uint64(count + 1)] = index
                count += before[uint64(index)] != after[uint64(index)]
    return count


@lean_kernel
def _put_patches(out: Array, at: int, user_id: Array, before: Array, words: Array, changed: Array) -> int:
    count = len(changed) - 2
    changed[0] = CHECKSUM_WORD
    for index in changed[1 : count + 1]:
        words[CHECKSUM_WORD] += (words[index] - before[index]) * word_weight(index)

    head, items = at, 1
    at = put_text(out, at + MAX_HEAD_BYTES, user_id)
    first = changed[0]
    for position in range(count + 1):
        last = changed[position]
        if position == count or changed[position + 1] - last > _JOINED_GAP_WORDS:
            at = put_decimal_text(out, at, first * WORD_BYTES)
            at = put_text(out, at, words[first : last + 1].view(np.uint8))
            items += 2
            first = changed[position + 1]
    put_array_head(out, head, items)
    return at
