"""A user's record as format 1 had it. Only its migration reads this, and it never changes."""

from typing import Any

import numpy as np

from wayfold.core.jit.kernels import Row


def _row(*nested: tuple[Any, ...], **fields: str) -> np.dtype[Any]:
    return np.dtype([*nested, *fields.items()], align=True)


_POINT = (("x", "<f8"), ("y", "<f8"), ("z", "<f8"))
_DEVICES = _row(
    ("known", _row(*_POINT, device="<u4", fixes_away="<u4"), 4),
    followed="<u4",
    next_free="u1",
    is_carried="u1",
)
_WAITING_FIX = _row(
    time_s="<u4",
    device="<u4",
    lat_units="<i4",
    lon_units="<i4",
    accuracy_m="<u2",
    offset_min="<i2",
    day_type="u1",
)
_WINDOW = _row(("ring", _WAITING_FIX, 46), released_s="<u4", released_device="<u4", first="<i2", count="<i2")
_CLUSTER = _row(*_POINT, weight="<f8", time_s="<u4", last_seen_s="<u4", offset_min="<i2", day_type="u1")
_STAYS = _row(
    ("ahead", _CLUSTER),
    ("here", _CLUSTER),
    left_s="<u4",
    away_since_s="<u4",
    fixes_away="<u4",
    is_confirmed="u1",
)
_SIGHTING = _row(*_POINT, time_s="<u4", fixes="<u4")
_TRAIL = _row(("last", _SIGHTING), ("doubted", _SIGHTING))

_CELL = _row(cell="<u4", weight="<f4")
_DAY = _row(day="<u2", score_units="<u2", hour_bits="<u4")
_LIFESTYLE = _row(
    ("last_local_s", "<u4"),
    ("last_cell", "<u4"),
    ("dwell", _CELL, 8),
    ("today", _DAY),
    ("closed_days", "<u4"),
    ("templates", _row(("cells", _CELL, 8), weight="<f4", days="<u4", score_sum="<f4"), 24),
    ("days", _DAY, 112),
)
_HABIT_WINDOW = _row(period="<u2", start_min="<u2", length_min="<u2", days="<u2")

HEADER = _row(
    format="<i8",
    checksum="<i8",
    ingested_s="<u4",
    first_visit="<i4",
    end_visit="<i4",
    place_count="<i4",
    text_bytes="<i4",
    used_bins="<i4",
    predicted="(5,)<u4",
    most_frequent="<u4",
    predicted_by="<u4",
    generation="<u4",
    gps_rows="<i4",
    visit_room="<i4",
    place_room="<i4",
    text_room="<i4",
    bin_room="<i4",
    base_periods="(16,)<u2",
)

SECTIONS = {
    "tracker": _row(("devices", _DEVICES), ("window", _WINDOW), ("stays", _STAYS), ("trail", _TRAIL)),
    "lifestyle": _LIFESTYLE,
    "watches": _row(("window", _HABIT_WINDOW), since_s="<u4", tested_s="<u4", review_s="<u4", wait="<u4"),
    "bins": _row(address="<u2", count="<u2"),
    "visits": _row(
        arrival_s="<u4",
        departure_s="<u4",
        place="<u2",
        offset_min="<i2",
        intent="u1",
        day_type="u1",
        usage="u1",
        is_stay="u1",
    ),
    "places": _row(
        key="<i8",
        category_key="<i8",
        lat_units="<i4",
        lon_units="<i4",
        text_start="<u4",
        id_bytes="<u2",
        category_bytes="<u2",
    ),
    "text": np.dtype(np.uint8),
}


def section_rows(header: Row) -> list[int]:
    rooms = (header[f"{name}_room"] for name in ("bin", "visit", "place", "text"))
    return list(map(int, (header["gps_rows"], header["gps_rows"], 15, *rooms)))
