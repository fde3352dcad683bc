"""The people of some files, scored one at a time."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfold.core.calendars import region_of
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.keys import text_key
from wayfold.core.lifestyle.people import Person, person_from_events
from wayfold.core.localtime import localise
from wayfold.core.visits.batch import FIX
from wayfold.schemas.stay_rules import StayRules
from wayfold.stream_app.files.table import EventTable

_PAGE_EVENTS = 50_000  # one user at a time is slow for many small ones, and all at once doubles the memory


class Track(NamedTuple):
    user_id: str
    region: str | None  # where most of the events are
    events: Array  # `FIX` rows in time order, with no repeats
    is_check_in: Array


def tracks_of(table: EventTable) -> Iterator[Track]:
    """Each user's events that have coordinates, in the order of their ids."""
    users = (
        table.frame.select("user_id", "lat")
        .with_row_index("row")
        .filter(pl.col("lat").is_not_nan())
        .group_by("user_id")
        .agg("row", events=pl.len())
        .sort(pl.col("user_id").cast(pl.String))
    )
    for _, page in users.group_by(pl.col("events").cum_sum() // _PAGE_EVENTS, maintain_order=True):
        rows = table.frame[np.concatenate(page["row"].to_numpy())]
        yield from _tracks(rows, page["user_id"].to_list(), page["events"].to_list())


def _tracks(rows: pl.DataFrame, user_ids: list[str], counts: list[int]) -> Iterator[Track]:
    """`rows` has each user's events together."""
    events, zones = _as_fixes(rows)
    keys = [events[name] for name in ("device_key", "accuracy_m", "lon", "lat", "time_s")]
    order = np.lexsort([*keys, np.repeat(np.arange(len(counts)), counts)])
    events, is_check_in = events[order], (rows["place_id"] != "").to_numpy()[order]
    is_new = np.ones(len(events), np.bool_)
    is_new[1:] = np.diff(events["time_s"]) | (np.diff(events["lat"]) != 0) | (np.diff(events["lon"]) != 0)
    for user_id, (start, end) in zip(user_ids, pairwise(accumulate(counts, initial=0)), strict=True):
        is_new[start] = True
        kept = is_new[start:end]
        [(zone, _)] = Counter(zones[start:end]).most_common(1)
        yield Track(user_id, region_of(zone), events[start:end][kept], is_check_in[start:end][kept])


def _as_fixes(rows: pl.DataFrame) -> tuple[Array, list[str]]:
    """The `FIX` rows, in local time, and the zone of each."""
    events = np.zeros(len(rows), FIX)
    for name in ("time_s", "offset_min", "lat", "lon", "accuracy_m"):
        events[name] = rows[name].to_numpy()
    devices = rows["device_id"]
    keys = {each: text_key(np.frombuffer(bytearray(each.encode()), np.uint8)) for each in devices.unique()}
    events["device_key"] = [keys[device] for device in devices.to_list()]
    local = localise(events["time_s"], events["offset_min"], events["lat"], events["lon"], "UTC")
    events["time_s"], events["offset_min"] = local.time_s, local.offset_min
    return events, local.zone


def people_of_files(table: EventTable, rules: StayRules) -> list[Person]:
    return [person_from_events(*track, rules) for track in tracks_of(table)]
