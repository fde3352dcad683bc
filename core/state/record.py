"""The stored record of one user: a header, then sections with room to grow, in one run of bytes.

The engine works on these bytes in place, so what it caches and what the store holds are the same thing.
"""

from typing import Any, NamedTuple

import numpy as np

from wayfold.core.habits.watch import HABIT_WATCH
from wayfold.core.jit.kernels import Array, Row, kernel, lean_kernel
from wayfold.core.layout.rows import MAX_INTENTS, PLACE, VISIT
from wayfold.core.lifestyle.live import LIFESTYLE
from wayfold.core.state.folds import FOLD_BIN, MAX_BASE_PERIODS, Folds
from wayfold.core.visits.tracker import TRACKER
from wayfold.schemas.errors import WayfoldError

RECORD_FORMAT = 1
SCORED_PLACES = 5
WORD_BYTES = 8

HEADER = np.dtype(
    [
        # Every format starts with these two, and sums its words the same way.
        ("format", "<i8"),
        ("checksum", "<i8"),
        # What most events change stands beside the checksum, so that one write covers it.
        ("ingested_s", "<u4"),
        ("first_visit", "<i4"),
        ("end_visit", "<i4"),
        ("place_count", "<i4"),
        ("text_bytes", "<i4"),
        ("used_bins", "<i4"),
        # The latest prediction, for the next visit to score: the low halves of place keys.
        ("predicted", "<u4", (SCORED_PLACES,)),
        ("most_frequent", "<u4"),
        ("predicted_by", "<u4"),
        ("generation", "<u4"),
        ("gps_rows", "<i4"),  # 1 from the user's first fix on
        ("visit_room", "<i4"),
        ("place_room", "<i4"),
        ("text_room", "<i4"),
        ("bin_room", "<i4"),
        ("base_periods", "<u2", (MAX_BASE_PERIODS,)),
    ],
    align=True,
)
_FIELDS: Any = HEADER.fields
INGESTED_RANGE = (int(_FIELDS["ingested_s"][1]), HEADER["ingested_s"].itemsize)
CHECKSUM_WORD = 1

_HEADER_BYTES = HEADER.itemsize
_PERIODS_START = int(_FIELDS["base_periods"][1])
_TRACKER_BYTES = TRACKER.itemsize
_LIFESTYLE_BYTES = LIFESTYLE.itemsize
_WATCH_BYTES = HABIT_WATCH.itemsize * MAX_INTENTS
_BIN_BYTES = FOLD_BIN.itemsize
_VISIT_BYTES = VISIT.itemsize
_PLACE_BYTES = PLACE.itemsize


class User(NamedTuple):
    """Views into a record. The header is one row; `visits`, `places` and `text` include free room."""

    record: Array
    header: Array
    tracker: Array
    lifestyle: Array
    watches: Array
    folds: Folds
    visits: Array
    places: Array
    text: Array


class StoredUser(NamedTuple):
    """What readers see of a user: only the retained rows. The GPS state is None without fixes."""

    ingested_s: int
    generation: int
    tracker: Row
    lifestyle: Row
    watches: Array
    folds: Folds
    visits: Array
    places: Array
    text: Array

    def place_id(self, place: int) -> str:
        row = self.places[place]
        return self._text(int(row["text_start"]), int(row["id_bytes"]))

    def category(self, place: int) -> str:
        row = self.places[place]
        return self._text(int(row["text_start"]) + int(row["id_bytes"]), int(row["category_bytes"]))

    def _text(self, start: int, length: int) -> str:
        return self.text[start : start + length].tobytes().decode()


class DamagedRecordError(WayfoldError):
    def __init__(self) -> None:
        super().__init__("the user's stored record is damaged; restore it from a backup, or erase the user")


@lean_kernel
def _padded(size: int) -> int:
    return (size + WORD_BYTES - 1) // WORD_BYTES * WORD_BYTES


@lean_kernel
def section_starts(header: Row) -> tuple[int, int, int, int, int, int, int, int]:
    """Where the tracker, lifestyle, watches, bins, visits, places and text start, and the record's size."""
    tracker = _padded(_HEADER_BYTES)
    lifestyle = tracker + _padded(header["gps_rows"] * _TRACKER_BYTES)
    watches = lifestyle + _padded(header["gps_rows"] * _LIFESTYLE_BYTES)
    bins = watches + _padded(_WATCH_BYTES)
    visits = bins + _padded(header["bin_room"] * _BIN_BYTES)
    places = visits + header["visit_room"] * _VISIT_BYTES
    text = places + header["place_room"] * _PLACE_BYTES
    return tracker, lifestyle, watches, bins, visits, places, text, text + _padded(header["text_room"])


@kernel
def header_of(record: Array) -> Row:
    return record[:_HEADER_BYTES].view(HEADER)[0]


@kernel
def open_user(record: Array) -> User:
    header = header_of(record)
    tracker, lifestyle, watches, bins, visits, places, text, _ = section_starts(header)
    return User(
        record,
        record[:_HEADER_BYTES].view(HEADER),
        record[tracker : tracker + header["gps_rows"] * _TRACKER_BYTES].view(TRACKER),
        record[lifestyle : lifestyle + header["gps_rows"] * _LIFESTYLE_BYTES].view(LIFESTYLE),
        record[watches : watches + _WATCH_BYTES].view(HABIT_WATCH),
        Folds(
            record[_PERIODS_START : _PERIODS_START + 2 * MAX_BASE_PERIODS].view(np.uint16),
            record[bins : bins + header["bin_room"] * _BIN_BYTES].view(FOLD_BIN),
        ),
        record[visits:places].view(VISIT),
        record[places:text].view(PLACE),
        record[text : text + header["text_room"]],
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
    if len(record) < _HEADER_BYTES or len(record) % WORD_BYTES:
        return 0
    header = header_of(record)
    if header["checksum"] != checksum(record.view(np.int64)):
        return 0
    if header["format"] == RECORD_FORMAT and section_starts(header)[-1] != len(record):
        return 0
    return int(max(header["format"], 0))


def refuse_newer(record_format: int) -> None:
    if record_format > RECORD_FORMAT:
        raise WayfoldError(
            f"the store holds user records of format {record_format}, and this wayfold reads up to"
            f" {RECORD_FORMAT}: upgrade it"
        )


def checked_record(stored: bytes) -> Array:
    """A private copy of a stored record that is safe to open."""
    record = np.frombuffer(bytearray(stored), np.uint8)
    record_format = stored_format(record)
    if not record_format:
        raise DamagedRecordError
    refuse_newer(record_format)
    return record


def view_user(record: Array) -> StoredUser:
    user = open_user(record)
    header = user.header[0]
    return StoredUser(
        int(header["ingested_s"]),
        int(header["generation"]),
        user.tracker[0] if len(user.tracker) else None,
        user.lifestyle[0] if len(user.lifestyle) else None,
        user.watches,
        user.folds,
        user.visits[header["first_visit"] : header["end_visit"]],
        user.places[: header["place_count"]],
        user.text,
    )


def read_user(stored: bytes) -> StoredUser:
    """A stored user as they were last labelled. `core.queries.current_user` relabels for a newer model."""
    return view_user(checked_record(stored))
