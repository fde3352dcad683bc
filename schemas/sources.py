"""What Traccar, OwnTracks and Overland send, as events.

Only the fields named here are ever decoded, so phone numbers, contacts and Wi-Fi names go no further.
Each function gives no event for a message that holds no new position, and raises `RejectionError` for a bad
one. `core.screening` judges the values. A message is JSON as it came, or an object from a saved file.
"""

from contextlib import suppress
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.events import MAX_TEXT_LENGTH, Event, Id, Text
from wayfold.schemas.mending import mended
from wayfold.schemas.nesting import check_nesting
from wayfold.schemas.times import WALL_CLOCK, format_time, parse_time

MAX_MESSAGE_BYTES = 1 << 18  # an OwnTracks card holds a picture
MAX_BATCH_BYTES = 4 << 20
MAX_BATCH_LOCATIONS = 5000  # Overland's largest setting is 1,000


Message = bytes | dict[str, Any]
_Time = Text | Annotated[int, Meta(ge=0, le=2**62)] | float


class _TraccarPosition(Struct, rename="camel"):
    fix_time: _Time
    latitude: float
    longitude: float
    accuracy: float | None = None
    device_time: _Time | None = None
    valid: bool = True
    outdated: bool = False


class _TraccarDevice(Struct, rename="camel"):
    unique_id: Id


class _TraccarEvent(Struct):
    pass


class _Traccar(Struct):
    device: _TraccarDevice
    position: _TraccarPosition | None = None
    event: _TraccarEvent | None = None


class _OwnTracksKind(Struct):
    kind: str = msgspec.field(name="_type")


class _OwnTracksLocation(Struct):
    tst: _Time
    lat: float
    lon: float
    acc: float | None = None
    created_at: _Time | None = None


class _OverlandPoint(Struct):
    coordinates: Annotated[list[float], Meta(min_length=2, max_length=3)]


class _OverlandProperties(Struct):
    timestamp: _Time
    horizontal_accuracy: float | None = None
    device_id: Text | None = None


class _OverlandLocation(Struct):
    geometry: _OverlandPoint
    properties: _OverlandProperties


class _OverlandNote(Struct):
    action: Any = None
    type: Any = None


class _OverlandKind(Struct):
    properties: _OverlandNote


class _Overland(Struct):
    locations: Annotated[list[Raw], Meta(max_length=MAX_BATCH_LOCATIONS)]


def from_traccar(value: Message) -> list[Event]:
    """A forwarded position. The device's `uniqueId` is the user."""
    message = _decode(value, _Traccar, "a Traccar position")
    position = message.position
    if position is None or message.event is not None:  # an alarm repeats a position
        return []
    if (position.outdated or not position.valid) and position.latitude == position.longitude == 0:
        return []  # the device has never had a fix
    # The offset is the server's, and says nothing of where the device is.
    time_s, offset_min = parse_time(position.fix_time)
    if offset_min == WALL_CLOCK or not 0 <= time_s < 2**32:
        raise RejectionError(Reason.BAD_TIME, "`fixTime` has no zone or is out of range")
    user_id, time = message.device.unique_id, format_time(time_s)
    event = _fix(user_id, None, time, position.latitude, position.longitude, position.accuracy)
    # A parked tracker turns its receiver off. It then sends its last position as not valid, or sends
    # none, and Traccar fills in the last one, with its old time, as outdated.
    event.stale = not position.valid
    if position.outdated:
        event.reported_time = _later(time, position.device_time)
    return [event]


def from_owntracks(value: Message, user_id: str, device_id: str | None) -> list[Event]:
    """A `location` message. The app sends an empty body to clear a retained message."""
    if isinstance(value, bytes) and not value.strip():
        return []
    kind = _decode(value, _OwnTracksKind, "an OwnTracks message").kind
    if kind == "encrypted":
        raise RejectionError(Reason.UNDECODABLE, "the message is encrypted; clear the app's encryption key")
    if kind != "location":
        return []
    fix = _decode(value, _OwnTracksLocation, "an OwnTracks location")
    event = _fix(user_id, device_id, fix.tst, fix.lat, fix.lon, fix.acc)
    event.reported_time = _later(fix.tst, fix.created_at)  # a still phone resends its last fix
    return [event]


def from_overland(value: bytes, user_id: str) -> list[Event | RejectionError]:
    """A batch, with the error in place of each bad location. It raises only if the whole batch is bad."""
    results: list[Event | RejectionError] = []
    for location in _decode(value, _Overland, "an Overland batch", MAX_BATCH_BYTES).locations:
        try:
            results += from_overland_location(bytes(location), user_id)
        except RejectionError as error:
            results.append(error)
    return results


def from_overland_location(value: Message, user_id: str) -> list[Event]:
    """One GeoJSON feature of a batch. Trips, visits and the app's own log entries are not fixes."""
    note = _decode(value, _OverlandKind, "an Overland location").properties
    if note.action or note.type == "trip":
        return []
    location = _decode(value, _OverlandLocation, "an Overland location")
    lon, lat, *_ = location.geometry.coordinates
    about = location.properties
    return [_fix(user_id, about.device_id, about.timestamp, lat, lon, about.horizontal_accuracy)]


def _fix(
    user_id: str, device_id: str | None, time: str | float, lat: float, lon: float, accuracy_m: float | None
) -> Event:
    if not 0 < len(user_id) <= MAX_TEXT_LENGTH or len(device_id or "") > MAX_TEXT_LENGTH:
        raise RejectionError(
            Reason.INVALID, f"the user and the device take 1 to {MAX_TEXT_LENGTH} characters"
        )
    return Event(user_id, time, lat, lon, accuracy_m=_known(accuracy_m), device_id=device_id or None)


def _later(time: str | float, reported: str | float | None) -> int | None:
    with suppress(RejectionError):
        reported_s, offset_min = parse_time(reported)
        if offset_min != WALL_CLOCK and reported_s > parse_time(time)[0]:
            return reported_s
    return None


def _known(accuracy_m: float | None) -> float | None:
    """Traccar writes 0 for an unknown accuracy, and iOS −1."""
    return None if accuracy_m is None or accuracy_m <= 0 else accuracy_m


def _decode[Decoded](
    value: Message, kind: type[Decoded], name: str, max_bytes: int = MAX_MESSAGE_BYTES
) -> Decoded:
    """Not strictly, since old versions of the apps send numbers as text."""
    try:
        if isinstance(value, dict):
            return msgspec.convert(value, kind, strict=False)
        if len(value) > max_bytes:
            raise RejectionError(Reason.TOO_LARGE, f"{name} may have {max_bytes:,} bytes")
        check_nesting(value)
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(value, type=kind, strict=False)
        return msgspec.json.decode(mended(value), type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise RejectionError(Reason.INVALID, f"not {name}: {error}") from None
    except msgspec.DecodeError, ValueError:
        raise RejectionError(Reason.UNDECODABLE, f"not {name}: it is not JSON") from None
