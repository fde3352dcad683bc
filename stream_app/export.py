"""A user's data, to hand to them."""

import csv
from io import StringIO
from typing import Any

import numpy as np
from msgspec.structs import astuple

from wayfold.schemas.api import Export, RetainedVisit
from wayfold.schemas.times import format_time
from wayfold.stream_app.answers import AskedUser, places_of, visits_of

_FORMULA_STARTS = ("=", "+", "-", "@")


def export_of(subject: AskedUser) -> Export:
    user, gps_state = subject.open(), None
    if user.tracker is not None:
        gps_state = {"tracker": _plain(user.tracker), "lifestyle": _plain(user.lifestyle)}
        gps_state |= {
            name: _plain(user.sections[name]) for name in ("trail", "checkpoints", "presence", "routes")
        }
    return Export(
        user_id=subject.user_id,
        model=subject.model.version,
        last_ingested=format_time(user.ingested_s),
        visits=visits_of(user, subject.model),
        places=places_of(user, subject.model),
        gps_state=gps_state,
    )


def visits_csv(subject: AskedUser) -> bytes:
    """For spreadsheets, which need the byte order mark to read UTF-8."""
    text = StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["user_id", *RetainedVisit.__struct_fields__])
    for visit in visits_of(subject.open(), subject.model):
        writer.writerow(map(_as_text, (subject.user_id, *astuple(visit))))
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: object) -> object:
    """Quotes do not stop a spreadsheet from running a formula, but an apostrophe does."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS) else cell


def _plain(value: Any) -> Any:
    """Nested rows as dictionaries and lists, without the rows that were never used."""
    if isinstance(value, np.ndarray):
        return [_plain(item) for item in value if not item.dtype.names or any(item.tobytes())]
    return {name: _plain(value[name]) for name in value.dtype.names} if value.dtype.names else value.item()
