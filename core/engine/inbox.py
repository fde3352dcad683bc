"""A batch as kernels take it: one row for each event, and all its text in one array."""

from typing import NamedTuple

import numpy as np

from wayfold.core.events import Events
from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.jit.packing import joined_texts
from wayfold.core.localtime import CALENDAR, localise, localise_ends

USER_ID, PLACE_ID, CATEGORY, DEVICE_ID = range(4)

EVENT = np.dtype(
    [
        ("slot", "<i8"),  # of the user's record in the cache
        ("time_s", "<i8"),
        ("ingested_s", "<i8"),
        ("end_s", "<i8"),  # of a stay that is given whole, else 0
        ("reported_s", "<i8"),  # when the device still had no newer position than this fix, else 0
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("accuracy_m", "<f8"),
        *CALENDAR.descr,
        ("offset_min", "<i2"),
        ("day_type", "u1"),
        ("kind", "u1"),
        ("stale", "?"),
        ("is_backfill", "?"),
    ],
    align=True,
)


class Inbox(NamedTuple):
    events: Array
    order: Array  # each user's rows together, in log order
    text: Array
    text_starts: Array


def to_inbox(events: Events, slots: Array, default_zone: str, regions: tuple[str, ...] = ()) -> Inbox:
    rows = np.empty(len(slots), EVENT)
    local = localise(events.time_s, events.offset_min, events.lat, events.lon, default_zone, regions)
    rows["time_s"], rows["offset_min"], rows["day_type"] = local.time_s, local.offset_min, local.day_type
    rows["slot"], rows["kind"], rows["ingested_s"] = slots, events.kind, events.ingested_s
    rows["lat"], rows["lon"], rows["accuracy_m"] = events.lat, events.lon, events.accuracy_m
    rows["reported_s"], rows["stale"] = events.reported_s, events.stale
    for field in CALENDAR.names or ():
        rows[field] = local.calendar[field]
    rows["end_s"] = localise_ends(
        events.end_s, events.offset_min, events.lat, events.lon, default_zone, local
    )
    texts = joined_texts(events.user_id, events.place_id, events.category, events.device_id)
    return Inbox(rows, np.argsort(slots, kind="stable"), *texts)


@lean_kernel
def text_range(inbox: Inbox, column: int, row: int) -> tuple[int, int]:
    index = column * len(inbox.events) + row
    return inbox.text_starts[index], inbox.text_starts[index + 1]
