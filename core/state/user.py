"""The record of one user, opened: views into one run of bytes.

The engine works on these bytes in place, so what it caches and what the store holds are the same thing.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row, kernel, lean_kernel
from wayfold.core.layout.folds import FOLD_BIN
from wayfold.core.layout.habits import HABIT_WATCH
from wayfold.core.layout.lifestyle import LIFESTYLE
from wayfold.core.layout.presence import PRESENCE, WAYPOINT
from wayfold.core.layout.rows import PLACE, VISIT
from wayfold.core.layout.sections import (
    CHECKSUM_WORD,
    HEADER,
    RECORD_FORMAT,
    ROW_BYTES,
    SECTION,
    SECTIONS,
    WORD_BYTES,
    header_range,
)
from wayfold.core.layout.tracker import CHECKPOINT, TRACKER, TRAIL_FIX
from wayfold.core.state.folds import Folds

HEADER_BYTES = HEADER.itemsize
_PERIODS_START, _PERIODS_BYTES = header_range("base_periods")


class User(NamedTuple):
    """The header is one row; `visits`, `places` and `text` include free room."""

    record: Array
    header: Array
    presence: Array
    tracker: Array
    lifestyle: Array
    trail: Array
    checkpoints: Array
    watches: Array
    routes: Array
    folds: Folds
    visits: Array
    places: Array
    text: Array


@lean_kernel
def section_start(header: Row, section: int) -> int:
    """Past the last section, this is the record's size."""
    start = HEADER_BYTES
    for earlier in range(section):
        start += (header["rows"][earlier] * ROW_BYTES[earlier] + WORD_BYTES - 1) // WORD_BYTES * WORD_BYTES
    return int(start)


@lean_kernel
def record_size(header: Row) -> int:
    return section_start(header, len(ROW_BYTES))


@kernel
def header_of(record: Array) -> Row:
    return record[:HEADER_BYTES].view(HEADER)[0]


@kernel
def section_bytes(record: Array, section: int) -> Array:
    header = header_of(record)
    start = section_start(header, section)
    return record[start : start + header["rows"][section] * ROW_BYTES[section]]


@kernel
def open_user(record: Array) -> User:
    return User(
        record,
        record[:HEADER_BYTES].view(HEADER),
        section_bytes(record, SECTION.presence).view(PRESENCE),
        section_bytes(record, SECTION.tracker).view(TRACKER),
        section_bytes(record, SECTION.lifestyle).view(LIFESTYLE),
        section_bytes(record, SECTION.trail).view(TRAIL_FIX),
        section_bytes(record, SECTION.checkpoints).view(CHECKPOINT),
        section_bytes(record, SECTION.watches).view(HABIT_WATCH),
        section_bytes(record, SECTION.routes).view(WAYPOINT),
        Folds(
            record[_PERIODS_START : _PERIODS_START + _PERIODS_BYTES].view(np.uint16),
            section_bytes(record, SECTION.bins).view(FOLD_BIN),
        ),
        section_bytes(record, SECTION.visits).view(VISIT),
        section_bytes(record, SECTION.places).view(PLACE),
        section_bytes(record, SECTION.text),
    )


@lean_kernel
def word_weight(index: int) -> int:
    """Odd, so that no change to a single word leaves the checksum as it was."""
    return 2 * index + 1


@lean_kernel
def checksum(words: Array) -> int:
    total = 0
    for index in range(len(words)):
        total += words[index] * word_weight(index)
    return int(total - words[CHECKSUM_WORD] * word_weight(CHECKSUM_WORD))


@kernel
def stored_format(record: Array) -> int:
    """The format of a whole record, or 0 for a damaged one, which kernels must never open."""
    if len(record) < HEADER_BYTES or len(record) % WORD_BYTES:
        return 0
    header = header_of(record)
    if header["checksum"] != checksum(record.view(np.int64)):
        return 0
    if header["format"] == RECORD_FORMAT and record_size(header) != len(record):
        return 0
    return int(max(header["format"], 0))


def split_record(
    record: Array, dtypes: Mapping[str, np.dtype[np.generic]], rows: list[int], start: int
) -> dict[str, Array]:
    """Views of the sections that follow a header of `start` bytes."""
    sections = {}
    for (name, dtype), count in zip(dtypes.items(), rows, strict=True):
        sections[name] = np.frombuffer(record, dtype, count, start)
        start += -(-sections[name].nbytes // WORD_BYTES) * WORD_BYTES
    return sections


def sections_of(record: Array) -> dict[str, Array]:
    """Views of every section, with its free room, and of the header as `header`."""
    header = record[:HEADER_BYTES].view(HEADER)
    return {"header": header, **split_record(record, SECTIONS, header[0]["rows"].tolist(), HEADER_BYTES)}


def assemble(sections: Mapping[str, Array]) -> Array:
    """A whole record from what `sections_of` gives, whatever their lengths. One that is left out is empty."""
    header = sections["header"].copy()
    parts = [sections.get(name, np.zeros(0, dtype)) for name, dtype in SECTIONS.items()]
    header["format"], header["rows"] = RECORD_FORMAT, list(map(len, parts))
    padded = (part.tobytes() + bytes(-part.nbytes % WORD_BYTES) for part in (header, *parts))
    return sealed(np.frombuffer(bytearray().join(padded), np.uint8))


def sealed(record: Array) -> Array:
    """Make valid a record that was changed outside a batch, and mark it to be stored whole."""
    record[:HEADER_BYTES].view(HEADER)["is_unsaved"] = True
    words = record.view(np.int64)
    words[CHECKSUM_WORD] = checksum(words)
    return record
