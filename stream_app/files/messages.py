"""Tracking apps' messages and GeoJSON in a file, as plain records. They read just as they do live."""

from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.sources import from_overland_location, from_owntracks, from_traccar
from wayfold.stream_app.files.columns import match_columns
from wayfold.stream_app.files.source import Source

Record = dict[str, Any]

_LIST_KEYS = ("locations", "features", "events", "data")
MESSAGE_KEYS = frozenset(["_type", "device", "properties", *_LIST_KEYS])
_OVERLAND_KEYS = frozenset(["battery_state", "horizontal_accuracy"])


def list_keys(keys: Collection[str]) -> list[str]:
    """Where an object may hold a list of records, unless taking only the list would lose what it says."""
    candidates = [key for key in _LIST_KEYS if key in keys]
    return [] if candidates and _has_fields(tuple(keys)) else candidates


@lru_cache(maxsize=64)
def _has_fields(keys: tuple[str, ...]) -> bool:
    return bool(match_columns(keys, {}).keys() & {"user_id", "lat", "place_id"})


def translate(source: Source, line: int, record: Record) -> Iterator[Record]:
    lists = (record[key] for key in list_keys(record) if isinstance(record[key], list))
    for message in next(lists, [record]):
        try:
            yield from _plain_records(source, message)
        except RejectionError as error:
            source.reject(error.reason, error.detail, [line])


def _plain_records(source: Source, message: object) -> list[Record]:
    match message:
        case {"_type": _}:
            events = from_owntracks(msgspec.json.encode(message), *_owntracks_sender(source, message))
        case {"device": dict(), "position": _} | {"device": dict(), "event": _}:
            events = from_traccar(msgspec.json.encode(message))
        case {"properties": dict(about)} if about.keys() & _OVERLAND_KEYS and not _has_fields(tuple(about)):
            events = from_overland_location(msgspec.json.encode(message), source.user_id)
        case {"properties": dict(about), "geometry": {"type": "Point", "coordinates": [lon, lat, *_]}}:
            return [{**about, "lat": lat, "lon": lon}]
        case {"properties": dict(about), "type": "Feature"}:
            return [about]
        case dict():
            return [message]
        case _:
            raise RejectionError(Reason.UNDECODABLE, "the record is not a JSON object")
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
