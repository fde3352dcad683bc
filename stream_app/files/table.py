"""The events of some files, in time order."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isnan

import numpy as np
import polars as pl

from wayfold.core.events import CHECK_IN, FIX, Events
from wayfold.schemas.events import Event
from wayfold.schemas.times import format_time
from wayfold.stream_app.files.problems import Problems

COLUMNS = ("user_id", "time_s", "offset_min", "lat", "lon", "accuracy_m", "place_id", "category", "device_id")


@dataclass(frozen=True)
class EventTable:
    """`frame` has `COLUMNS`, valued as in `core.events.Events`. Its text is categorical, to save memory."""

    frame: pl.DataFrame
    problems: Problems = field(default_factory=Problems)
    users_from_names: tuple[str, ...] = ()  # the users that only a table's file name gave

    def __len__(self) -> int:
        return len(self.frame)

    def batches(self, size: int) -> Iterator[Events]:
        """`position` is the row in `frame`. The arrays are the caller's own, to change or keep."""
        for start in range(0, len(self), size):
            rows = self.frame.slice(start, size)
            columns = {
                column.name: column.to_numpy().copy() if column.dtype.is_numeric() else column.to_list()
                for column in map(rows.get_column, COLUMNS)
            }
            yield Events(
                position=np.arange(start, start + len(rows), dtype=np.int64),
                kind=np.where((rows["place_id"] == "").to_numpy(), FIX, CHECK_IN).astype(np.uint8),
                ingested_s=np.full(len(rows), int(time.time()), np.int64),
                end_s=np.zeros(len(rows), np.int64),
                reported_s=np.zeros(len(rows), np.int64),
                stale=np.zeros(len(rows), np.bool_),
                **columns,  # type: ignore[arg-type]
            )

    def records(self) -> Iterator[Event]:
        """The records that `core.events.to_events` turns back into these rows."""
        rows = self.frame.select(COLUMNS).iter_rows()
        for user_id, time_s, offset_min, lat, lon, accuracy_m, place_id, category, device_id in rows:
            yield Event(
                user_id,
                format_time(time_s, offset_min),
                None if isnan(lat) else lat,
                None if isnan(lon) else lon,
                place_id or None,
                category or None,
                None if isnan(accuracy_m) else accuracy_m,
                device_id or None,
            )
