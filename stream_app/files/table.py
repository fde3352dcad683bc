"""The events of some files, in time order."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isnan
from typing import Any

import numpy as np
import polars as pl

from wayfold.core.events import CHECK_IN, FIX, Events
from wayfold.core.places.catalogue import NO_EDITION, Edition
from wayfold.schemas.events import Event
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, format_time
from wayfold.stream_app.files.problems import Problems

# Valued as in `core.events.Events`, but smaller.
SCHEMA = pl.Schema(
    {
        "user_id": pl.Categorical(),
        "time_s": pl.Int64(),
        "offset_min": pl.Int16(),
        "lat": pl.Float64(),
        "lon": pl.Float64(),
        "accuracy_m": pl.Float64(),
        "place_id": pl.Categorical(),
        "category": pl.Categorical(),
        "device_id": pl.Categorical(),
        "end_s": pl.UInt32(),
        "reported_s": pl.UInt32(),
        "stale": pl.Boolean(),
    }
)


@dataclass(frozen=True)
class EventTable:
    frame: pl.DataFrame  # with `SCHEMA`
    problems: Problems = field(default_factory=Problems)
    edition: Edition = NO_EDITION  # the catalogue that came with the events

    def __len__(self) -> int:
        return len(self.frame)

    def batches(self, size: int) -> Iterator[Events]:
        """`position` is the row in `frame`. The arrays are the caller's own, to change or keep."""
        for start in range(0, len(self), size):
            rows = self.frame.slice(start, size)
            yield Events(
                position=np.arange(start, start + len(rows), dtype=np.int64),
                kind=np.where((rows["place_id"] == "").to_numpy(), FIX, CHECK_IN).astype(np.uint8),
                ingested_s=np.full(len(rows), int(time.time()), np.int64),
                **{name: _column(rows[name]) for name in SCHEMA},
            )

    def records(self) -> Iterator[Event]:
        """The records that `core.events.to_events` turns back into these rows."""
        rows = self.frame.select(SCHEMA.names()).iter_rows()
        for (
            user,
            time_s,
            offset_min,
            lat,
            lon,
            accuracy_m,
            place,
            category,
            device,
            end_s,
            reported_s,
            stale,
        ) in rows:
            yield Event(
                user,
                format_time(time_s, offset_min),
                None if isnan(lat) else lat,
                None if isnan(lon) else lon,
                place or None,
                category or None,
                None if isnan(accuracy_m) else accuracy_m,
                device or None,
                format_time(end_s, WALL_CLOCK if offset_min == WALL_CLOCK else NO_OFFSET) if end_s else None,
                reported_s or None,
                stale,
            )


def _column(column: pl.Series) -> Any:
    if column.dtype != pl.Categorical:
        return column.to_numpy().astype(np.int64) if column.dtype == pl.UInt32 else column.to_numpy().copy()
    codes = column.to_physical()
    return [column[0]] * len(column) if codes.min() == codes.max() else column.to_list()
