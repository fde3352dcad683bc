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
    rows = table.frame.filter(pl.col("lat").is_not_nan())
    user_ids = rows["user_id"].unique().cast(pl.String).sort().to_list()
    users = _mapped(rows["user_id"], {user_id: index for index, user_id in enumerate(user_ids)})
    events, zones = _as_fixes(rows)
    keys = [events[name] for name in ("device_key", "accuracy_m", "lon", "lat", "time_s")]
    order = np.lexsort([*keys, users])
    events, is_check_in = events[order], (rows["place_id"] != "").to_numpy()[order]
    is_new = np.ones(len(events), np.bool_)
    is_new[1:] = np.diff(events["time_s"]) | (np.diff(events["lat"]) != 0) | (np.diff(events["lon"]) != 0)
    start = 0
    for user_id, end in zip(user_ids, np.bincount(users).cumsum().tolist(), strict=True):
        is_new[start] = True
        kept = is_new[start:end]
        [(zone, _)] = Counter(map(zones.__getitem__, order[start:end].tolist())).most_common(1)
        yield Track(user_id, country_of(zone), events[start:end][kept], is_check_in[start:end][kept])
        start = end


def _as_fixes(rows: pl.DataFrame) -> tuple[Array, list[str]]:
    """The `FIX` rows, in local time, and the zone of each."""
    events = np.zeros(len(rows), FIX)
    for name in ("time_s", "offset_min", "lat", "lon", "accuracy_m"):
        events[name] = rows[name].to_numpy()
    devices = rows["device_id"]
    keys = {each: text_key(np.frombuffer(bytearray(each.encode()), np.uint8)) for each in devices.unique()}
    events["device_key"] = _mapped(devices, keys)
    local = localise(events["time_s"], events["offset_min"], events["lat"], events["lon"], "UTC")
    events["time_s"], events["offset_min"] = local.time_s, local.offset_min
    return events, local.zone


def _mapped(texts: pl.Series, numbers: dict[str, int]) -> Array:
    return texts.cast(pl.String).replace_strict(numbers, return_dtype=pl.Int64).to_numpy()


def people_of_files(table: EventTable, rules: StayRules) -> list[Person]:
    return [person_from_events(*track, rules) for track in tracks_of(table)]
