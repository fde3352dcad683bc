"""Reading a stored user, of this format or an earlier one, from any process."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, Row
from wayfold.core.layout.sections import RECORD_FORMAT
from wayfold.core.state.folds import Folds
from wayfold.core.state.migrations import MIGRATIONS
from wayfold.core.state.user import sections_of, stored_format
from wayfold.core.user_calendar import Calendar, calendar_in
from wayfold.schemas.errors import WayfoldError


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
    sections: dict[str, Array]  # all of them, as stored

    @property
    def calendar(self) -> Calendar:
        return calendar_in(self.sections["header"][0])

    def place_id(self, place: int) -> str:
        row = self.places[place]
        return self._text(int(row["text_start"]), int(row["id_bytes"]))

    def category(self, place: int) -> str:
        row = self.places[place]
        return self._text(int(row["text_start"]) + int(row["id_bytes"]), int(row["category_bytes"]))

    def name(self, place: int) -> str:
        row = self.places[place]
        start = int(row["text_start"]) + int(row["id_bytes"]) + int(row["category_bytes"])
        return self._text(start, int(row["name_bytes"]))

    def _text(self, start: int, length: int) -> str:
        return self.text[start : start + length].tobytes().decode()


class DamagedRecordError(WayfoldError):
    def __init__(self) -> None:
        super().__init__("the user's stored record is damaged; restore it from a backup, or erase the user")


def checked_record(stored: bytes) -> Array:
    """A private copy of a stored record, in today's format, that is safe to open."""
    record = np.frombuffer(bytearray(stored), np.uint8)
    record_format = stored_format(record)
    if not record_format:
        raise DamagedRecordError
    if record_format > RECORD_FORMAT:
        raise WayfoldError(
            f"the store holds user records of format {record_format}, and this wayfold reads up to"
            f" {RECORD_FORMAT}: upgrade it"
        )
    try:
        return record if record_format == RECORD_FORMAT else MIGRATIONS[record_format](record)
    except ValueError:
        raise DamagedRecordError from None


def view_user(record: Array) -> StoredUser:
    sections = sections_of(record)
    header, tracker, lifestyle = sections["header"][0], sections["tracker"], sections["lifestyle"]
    return StoredUser(
        int(header["ingested_s"]),
        int(header["generation"]),
        tracker[0] if len(tracker) else None,
        lifestyle[0] if len(lifestyle) else None,
        sections["watches"],
        Folds(header["base_periods"], sections["bins"]),
        sections["visits"][header["first_visit"] : header["end_visit"]],
        sections["places"][: header["place_count"]],
        sections["text"],
        sections,
    )


def read_user(stored: bytes) -> StoredUser:
    """A stored user as they were last labelled. `core.queries.current_user` relabels for a newer model."""
    return view_user(checked_record(stored))
