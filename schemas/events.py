"""The records of the input topic."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.mending import mended
from wayfold.schemas.nesting import MAX_NESTING, check_nesting

MAX_RECORD_BYTES = 16_384
MAX_TEXT_LENGTH = 256
MAX_TEXT_BYTES = 4 * MAX_TEXT_LENGTH

Id = Annotated[str, Meta(min_length=1, max_length=MAX_TEXT_LENGTH)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Time = Annotated[
    Any,
    Meta(
        description="ISO 8601, best with the local offset, or an epoch in seconds or milliseconds",
        extra_json_schema={"type": ["string", "number"]},
    ),
]
OptionalTime = Annotated[Any, Meta(extra_json_schema={"type": ["string", "number", "null"]})]


class Event(Struct, omit_defaults=True, gc=False):
    """A check-in if it has a `place_id`, else a GPS fix. An id given as a number stands for its digits.

    With an `end_time`, either is a stay, taken as it stands. A fix's `reported_time` is a later moment at
    which the device still had no newer position. A `stale` fix is the device's last known position, repeated
    with a new time because it could not get a fix.
    """

    user_id: Id | int
    time: Time
    lat: float | None = None
    lon: float | None = None
    place_id: Text | int | None = None
    category: Text | None = None
    accuracy_m: float | None = None
    device_id: Text | int | None = None
    end_time: OptionalTime = None
    reported_time: OptionalTime = None
    stale: bool = False


class Control(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Changes a user in log order, on that user's partition.

    `erase` forgets the user. `expire` does so only if nothing of theirs was ingested after `idle_since_s`.
    `flush` ends a file: the fixes that wait in the reorder window go through. `tick` fires the user's timers
    that are due at `time_s`.

    `erase_visits` forgets the user's time from `from_s` until `to_s`: all of it, or what they spent at
    `place_id`. `name_place` gives that place a `name` or a `role`, and an empty one takes it back.
    `match_places` and `erase_private` bring the user into line with the catalogue; the second also withdraws
    their earlier outputs.
    """

    control: Literal[
        "erase", "expire", "flush", "tick", "erase_visits", "name_place", "match_places", "erase_private"
    ]
    user_id: Id
    idle_since_s: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    time_s: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    from_s: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    to_s: Annotated[int, Meta(ge=0, lt=2**32)] = 2**32 - 1
    place_id: Id | None = None
    name: Text | None = None
    role: Literal["home", "work", "none", ""] | None = None


_MSGPACK = msgspec.msgpack.Decoder(Event), msgspec.msgpack.Decoder(Control)
_JSON = msgspec.json.Decoder(Event), msgspec.json.Decoder(Control)
_MSGPACK_MAP_MARKERS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])


def decode_ordinary(values: Sequence[Any]) -> list[Event | Control] | None:
    """All at once, if all are short and whole events of one encoding. Else each needs `decode_record`."""
    with suppress(msgspec.DecodeError, ValueError, OverflowError, TypeError, IndexError):
        if max(map(len, values)) <= MAX_NESTING:
            events, _ = _MSGPACK if values[0][0] in _MSGPACK_MAP_MARKERS else _JSON
            return list(map(events.decode, values))
    return None


def decode_record(value: bytes | None) -> Event | Control:
    """Decode a msgpack or JSON record, or raise `RejectionError`. `core.screening` judges its values."""
    if not value:
        raise RejectionError(Reason.UNDECODABLE, "the record is empty")
    is_msgpack = value[0] in _MSGPACK_MAP_MARKERS
    is_long = len(value) > MAX_NESTING  # an ordinary record is too short to break any limit
    if is_long:
        if len(value) > MAX_RECORD_BYTES:
            raise RejectionError(Reason.TOO_LARGE, f"the record is over {MAX_RECORD_BYTES} bytes")
        check_nesting(value, is_msgpack)
    events, controls = _MSGPACK if is_msgpack else _JSON
    try:
        try:
            event = events.decode(value)
        except msgspec.ValidationError:
            with suppress(msgspec.ValidationError):
                return controls.decode(value)
            raise
        except msgspec.DecodeError:
            event = events.decode(value if is_msgpack else mended(value))
    except msgspec.ValidationError as error:
        raise RejectionError(Reason.INVALID, str(error)) from None
    except msgspec.DecodeError, ValueError, OverflowError:
        raise RejectionError(Reason.UNDECODABLE, "the record is not a msgpack map or a JSON object") from None
    # JSON's integers have no size limit, and would get round the one on ids.
    if (
        is_long
        and max(map(len, map(str, (event.user_id, event.place_id, event.device_id)))) > MAX_TEXT_LENGTH
    ):
        raise RejectionError(Reason.INVALID, f"an id is over {MAX_TEXT_LENGTH} characters")
    return event
