"""The people of some files, scored one at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from core.compiled import Array
from core.keys import text_key
from core.lifestyle.people import Person, person_from_events
from core.localtime import country_of, localise
from core.visits.tracker import FIX
from schemas.stay_rules import StayRules
from stream_app.files.table import EventTable


class Track(NamedTuple):
    user_id: str
    country: str | None  # where most of the events are
    events: Array  # `FIX` rows in time order, with no repeats
    is_check_in: Array


def tracks_of(table: EventTable) -> Iterator[Track]:
    """Each user's events that have coordinates, in the order of their ids."""
    frame = table.frame
    device_keys = {
        device: text_key(np.frombuffer(bytearray(device.encode()), np.uint8))
        for device in frame["device_id"].unique()
    }
    rows_by_user = (
        frame.select("user_id", "lat")
        .with_row_index("row")
        .filter(pl.col("lat").is_not_nan())
        .group_by("user_id")
        .agg("row")
        .sort(pl.col("user_id").cast(pl.String))
    )
    for user_id, rows in zip(rows_by_user["user_id"], rows_by_user["row"], strict=True):
        yield _track(user_id, frame[rows], device_keys)


def _track(user_id: str, rows: pl.DataFrame, device_keys: dict[str, int]) -> Track:
    events = np.zeros(len(rows), FIX)
    for name in ("time_s", "offset_min", "lat", "lon", "accuracy_m"):
        events[name] = rows[name].to_numpy()
    events["device_key"] = [device_keys[device] for device in rows["device_id"].to_list()]
    local = localise(events["time_s"], events["offset_min"], events["lat"], events["lon"], "UTC")
    events["time_s"], events["offset_min"] = local.time_s, local.offset_min
    order = np.lexsort([events[name] for name in ("device_key", "accuracy_m", "lon", "lat", "time_s")])
    events = events[order]
    is_new = np.ones(len(events), np.bool_)
    is_new[1:] = np.diff(events["time_s"]) | (np.diff(events["lat"]) != 0) | (np.diff(events["lon"]) != 0)
    is_check_in = (rows["place_id"] != "").to_numpy()[order]
    [(zone, _)] = Counter(local.zone).most_common(1)
    return Track(user_id, country_of(zone), events[is_new], is_check_in[is_new])


def people_of_files(table: EventTable, rules: StayRules) -> list[Person]:
    return [person_from_events(*track, rules) for track in tracks_of(table)]
