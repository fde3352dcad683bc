"""Tracking apps' messages and GeoJSON in a file, as plain records. They read just as they do live."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.sources import from_overland_location, from_owntracks, from_traccar
from wayfold.stream_app.files import google
from wayfold.stream_app.files.columns import match_columns
from wayfold.stream_app.files.source import Source

Record = dict[str, Any]

LIST_KEYS = ("locations", "features", "events", "data", *google.LIST_KEYS)
MESSAGE_KEYS = frozenset(["_type", "device", "properties", *LIST_KEYS, *google.ITEM_KEYS])
_OVERLAND_KEYS = frozenset(["battery_state", "horizontal_accuracy"])


@lru_cache(maxsize=64)
def has_own_fields(keys: tuple[str, ...]) -> bool:
    """Whether taking only a list that an object holds would lose what the object says."""
    return bool(match_columns(keys, {}).keys() & {"user_id", "lat", "place_id"})


def translate(source: Source, line: int, record: object) -> Iterator[Record]:
    messages = [record]
    if isinstance(record, dict) and not record.keys().isdisjoint(LIST_KEYS):
        lists = [record[key] for key in LIST_KEYS if isinstance(record.get(key), list)]
        if lists and not has_own_fields(tuple(record)):
            messages = [message for held in lists for message in held]
    for message in messages:
        try:
            yield from _plain_records(source, message)
        except RejectionError as error:
            source.reject(error.reason, error.detail, [line])


def _plain_records(source: Source, message: Any) -> list[Record]:
    if not isinstance(message, dict):
        raise RejectionError(Reason.UNDECODABLE, "the record is not a JSON object")
    match message:
        case {"_type": _}:
            events = from_owntracks(message, *_owntracks_sender(source, message))
        case {"device": dict(), "position": _} | {"device": dict(), "event": _}:
            events = from_traccar(message)
        case {"properties": dict(about)} if about.keys() & _OVERLAND_KEYS and not has_own_fields(
            tuple(about)
        ):
            events = from_overland_location(message, source.user_id)
        case {"properties": dict(about), "geometry": {"type": "Point", "coordinates": [lon, lat, *_]}}:
            return [{**about, "lat": lat, "lon": lon}]
        case {"properties": dict(about), "type": "Feature"}:
            return [about]
        case _:
            records = google.from_google(source, message)
            return [message] if records is None else records
    if not events:
        source.skip("messages that hold no position")
    return [msgspec.to_builtins(event) for event in events]


def _owntracks_sender(source: Source, message: Any) -> tuple[str, str]:
    """The user and the device: from the Recorder's folders, else the message's topic, else the file."""
    path = source.file.path
    if path.parts[-4:-3] == ("rec",):
        return source.user_id, path.parent.name
    match str(message.get("topic")).split("/"):
        case [_, user_id, device_id, *_]:
            return source.options.as_user or user_id, device_id
    return source.user_id, ""
