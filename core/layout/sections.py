"""A user's record: a header, then these sections, each with the number of rows that the header gives it."""

from collections import namedtuple
from typing import Any

import numpy as np

from wayfold.core.layout.folds import FOLD_BIN, MAX_BASE_PERIODS
from wayfold.core.layout.habits import HABIT_WATCH
from wayfold.core.layout.lifestyle import LIFESTYLE
from wayfold.core.layout.presence import PRESENCE, WAYPOINT
from wayfold.core.layout.rows import PLACE, VISIT
from wayfold.core.layout.tracker import CHECKPOINT, TRACKER, TRAIL_FIX

RECORD_FORMAT = 2
WORD_BYTES = 8
SCORED_PLACES = 5

SECTIONS: dict[str, np.dtype[Any]] = {
    # What any fix may change. These have no rows until the user's first fix.
    "tracker": TRACKER,
    "presence": PRESENCE,
    "lifestyle": LIFESTYLE,
    "trail": TRAIL_FIX,  # a fix only adds to it
    # From here on, only what visits and timers change.
    "watches": HABIT_WATCH,
    "routes": WAYPOINT,
    "checkpoints": CHECKPOINT,
    # The history, which is compacted whenever the record is repacked.
    "bins": FOLD_BIN,
    "visits": VISIT,
    "places": PLACE,
    "text": np.dtype(np.uint8),
}
SECTION: Any = namedtuple("SECTION", SECTIONS)(*range(len(SECTIONS)))
ROW_BYTES = np.array([dtype.itemsize for dtype in SECTIONS.values()])

TIMERS = 3
TRACKER_TIMER, PRESENCE_TIMER, HABIT_TIMER = range(TIMERS)

HEADER = np.dtype(
    [
        # Every format starts with these three, and sums its words the same way.
        ("format", "<i8"),
        ("checksum", "<i8"),
        ("ingested_s", "<u4"),
        ("indexed_s", "<u4"),  # the user's time in the store's index of due users: never after any timer
        # What most events change stands beside the checksum, so that one write covers it.
        ("timers", "<u4", (TIMERS,)),  # when each is due, or 0
        ("clock_s", "<u4"),  # how far the user's events have taken an engine that goes by their times
        ("first_visit", "<i4"),
        ("end_visit", "<i4"),
        ("place_count", "<i4"),
        ("text_bytes", "<i4"),
        ("used_bins", "<i4"),
        # The latest prediction, for the next visit to score: the low halves of place keys.
        ("predicted", "<u4", (SCORED_PLACES,)),
        ("most_frequent", "<u4"),
        ("predicted_by", "<u4"),
        ("calendar_day", "<u4"),  # the local day of the newest event
        ("days_off", "<u4"),  # a bit for each day around that one, where the user then was
        ("change_s", "<u4"),  # of the clocks, within those days
        ("before_min", "<i2"),
        ("after_min", "<i2"),
        ("generation", "<u4"),
        ("is_unsaved", "<u4"),  # migrated or edited since it was loaded, so the store needs all of it
        ("rows", "<i4", (len(SECTIONS),)),
        ("base_periods", "<u2", (MAX_BASE_PERIODS,)),
    ],
    align=True,
)
CHECKSUM_WORD = 1


def header_range(field: str) -> tuple[int, int]:
    """A header field's offset and length in bytes."""
    fields: Any = HEADER.fields
    return fields[field][1], HEADER[field].itemsize
