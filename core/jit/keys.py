"""Text as 63-bit keys, and tables that look keys up inside kernels. Keys are stored, so they never change."""

import numpy as np

from wayfold.core.jit.kernels import Array, kernel, lean_kernel

NO_KEY = 0
ABSENT = -1
_SPARSE_SLOTS = 2048  # a small table is kept nearly empty, so that a search ends at its first slot


@lean_kernel
def scramble(value: int) -> int:
    """A non-negative key that depends on every bit of `value` (the SplitMix64 finaliser)."""
    bits = np.uint64(value)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@lean_kernel
def text_key(text: Array) -> int:
    """The key of UTF-8 bytes (FNV-1a, scrambled); `NO_KEY` for none."""
    if len(text) == 0:
        return NO_KEY
    bits = np.uint64(0xCBF29CE484222325)
    for byte in text:
        bits = (bits ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    return max(scramble(np.int64(bits)), 1)  # type: ignore[arg-type]


KEY_SLOT = np.dtype([("key", "<i8"), ("position", "<i8")])


@kernel
def index_keys(keys: Array) -> Array:
    """A hash table in which `find_key` finds the position of each of these distinct keys."""
    size = 2
    while size < max(2 * len(keys), min(16 * len(keys), _SPARSE_SLOTS)):
        size *= 2
    table = np.zeros(size, KEY_SLOT)
    for position, key in enumerate(keys):
        slot = key & (size - 1)
        while table[slot]["key"] != NO_KEY:
            slot = (slot + 1) & (size - 1)
        table[slot]["key"] = key
        table[slot]["position"] = position
    return table


@lean_kernel
def find_key(table: Array, key: int) -> int:
    """The key's position among those given to `index_keys`, or `ABSENT`."""
    slot = key & (len(table) - 1)
    while table[slot]["key"] != NO_KEY:
        if table[slot]["key"] == key:
            return int(table[slot]["position"])
        slot = (slot + 1) & (len(table) - 1)
    return ABSENT
