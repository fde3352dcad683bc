"""New records for users who have outgrown theirs, or whose labels or periods are out of date."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, kernel, lean_kernel
from wayfold.core.jit.keys import NO_KEY
from wayfold.core.jit.packing import put_bytes
from wayfold.core.layout.folds import FOLD_BIN
from wayfold.core.layout.habits import MAX_WATCHES
from wayfold.core.layout.rows import text_end
from wayfold.core.layout.sections import RECORD_FORMAT, SECTION
from wayfold.core.state.folds import Folds
from wayfold.core.state.history import fold_visit
from wayfold.core.state.user import HEADER_BYTES, User, header_of, open_user, record_size, section_bytes

# Growing by a share of the size keeps the bytes rewritten for each visit constant.
_GROWTH = 1.2
_MAX_BIN_LOAD = 0.8
_FRESH_BIN_LOAD = 0.6


@lean_kernel
def fold_count(base_periods: Array) -> int:
    count = 0
    for period in base_periods:
        count += period != 0
    return count


@lean_kernel
def has_room(user: User, text_bytes: int) -> bool:
    """Whether one more visit fits, to a new place with this much text."""
    header = user.header[0]
    return bool(
        header["end_visit"] < len(user.visits)
        and header["place_count"] < len(user.places)
        and header["text_bytes"] + text_bytes <= len(user.text)
        and header["used_bins"] + fold_count(user.folds.base_periods) <= _MAX_BIN_LOAD * len(user.folds.bins)
    )


@lean_kernel
def is_current(user: User, generation: int, base_periods: Array) -> bool:
    same = user.header[0]["generation"] == generation
    for index in range(len(base_periods)):
        same &= user.folds.base_periods[index] == base_periods[index]
    return bool(same)


@kernel
def _blank_record(header_bytes: Array) -> Array:
    record = np.zeros(record_size(header_of(header_bytes)), np.uint8)
    put_bytes(record, 0, header_bytes)
    return record


@kernel
def new_record() -> Array:
    """A user with no room yet, whom `repacked` makes ready."""
    header_bytes = np.zeros(HEADER_BYTES, np.uint8)
    header_of(header_bytes)["format"] = RECORD_FORMAT
    return _blank_record(header_bytes)


@lean_kernel
def is_blank(user: User) -> bool:
    return len(user.visits) == 0


@lean_kernel
def recount(folds: Folds, visits: Array) -> int:
    """Fill empty folds, and return how many bins that used."""
    used = 0
    for visit in visits:
        used += fold_visit(folds, visit, 1)
    return used


@kernel
def empty_folds(base_periods: Array, visit_count: int) -> Folds:
    return Folds(base_periods, np.zeros(2 * visit_count * fold_count(base_periods) + 1, FOLD_BIN))


@kernel
def repacked(old: User, base_periods: Array, rows: Array, extra_text_bytes: int) -> Array:
    """The same user with nothing dropped left behind, folds recounted, and room to grow.

    The sections before the history get the `rows` asked for, and keep what fits.
    """
    visits = old.visits[old.header[0]["first_visit"] : old.header[0]["end_visit"]]
    places = old.places[: old.header[0]["place_count"]]
    place_count = text_bytes = 0
    for place in places:
        place_count += place["key"] != NO_KEY
        text_bytes += text_end(place) - int64(place["text_start"])
    used_bins = recount(empty_folds(base_periods, len(visits)), visits)

    header_bytes = old.record[:HEADER_BYTES].copy()
    header = header_of(header_bytes)
    for section in range(SECTION.bins):
        header["rows"][section] = rows[section]
    header["rows"][SECTION.watches] = MAX_WATCHES
    header["first_visit"], header["end_visit"], header["used_bins"] = 0, len(visits), used_bins
    header["place_count"] = header["text_bytes"] = 0
    header["rows"][SECTION.visits] = int(_GROWTH * len(visits)) + 8
    header["rows"][SECTION.places] = int(_GROWTH * place_count) + 4
    header["rows"][SECTION.text] = int(_GROWTH * text_bytes) + extra_text_bytes + 128
    header["rows"][SECTION.bins] = int((used_bins + 8 * fold_count(base_periods)) / _FRESH_BIN_LOAD)
    new = open_user(_blank_record(header_bytes))

    for section in range(SECTION.bins):
        target = section_bytes(new.record, section)
        put_bytes(target, 0, section_bytes(old.record, section)[: len(target)])
    for index in range(len(base_periods)):
        new.folds.base_periods[index] = base_periods[index]
    _copy_history(old, new, visits, np.empty(len(places), np.uint16))
    recount(new.folds, visits)
    return new.record


@kernel
def compacted(record: Array) -> Array:
    """`repacked`, for a record that was changed outside a batch."""
    user = open_user(record)
    return repacked(user, user.folds.base_periods, user.header[0]["rows"], 0)


@lean_kernel
def _copy_history(old: User, new: User, visits: Array, renumbered: Array) -> None:
    header = new.header[0]
    for index in range(len(renumbered)):
        place = old.places[index]
        if place["key"] != NO_KEY:
            renumbered[index] = header["place_count"]
            new.places[header["place_count"]] = place
            new.places[header["place_count"]]["text_start"] = header["text_bytes"]
            header["place_count"] += 1
            text = old.text[int64(place["text_start"]) : text_end(place)]
            header["text_bytes"] = put_bytes(new.text, int64(header["text_bytes"]), text)
    for index in range(len(visits)):
        new.visits[index] = visits[index]
        new.visits[index]["place"] = renumbered[visits[index]["place"]]
