"""The records of the output topics. Their times are ISO 8601 in UTC."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from wayfold.schemas.errors import Reason
from wayfold.schemas.rules import MAX_TOP

SCHEMA_VERSION = 1

# Kernels fill these in as numbers: see `core.jit.encoding`.
Time = Annotated[str, Meta(extra={"is": "time"}, extra_json_schema={"format": "date-time"})]
Digest = Annotated[str, Meta(extra={"is": "digest"})]
Role = Literal["home", "work"]


class VisitedPlace(Struct, gc=False):
    """The visit that a prediction follows. `intent` is null until there is a model."""

    place_id: str
    intent: str | None
    lat: float | None
    lon: float | None
    name: str | None = None
    category: str | None = None
    role: Role | None = None


class LikelyPlace(Struct, gc=False):
    """`expected_time` is when the user would arrive, if they go there."""

    place_id: str
    lat: float | None
    lon: float | None
    probability: float
    expected_time: Time | None = None
    intent: str | None = None
    name: str | None = None
    category: str | None = None
    role: Role | None = None


class ExpectedHabit(Struct, gc=False):
    """The habit of the expected intent, when its window holds the expected time."""

    intent: str
    period_hours: int


class Prediction(Struct, kw_only=True, gc=False):
    """Where a user goes after a visit, and when. What `next` leaves of 1 is the chance of anywhere else."""

    schema: int = SCHEMA_VERSION
    id: Digest
    user_id: str
    time: Time
    utc_offset_min: int = 0
    model: str
    late: bool = False
    visit: VisitedPlace
    next: Annotated[list[LikelyPlace], Meta(max_length=MAX_TOP)]
    because: str | None = None
    expected_intent: str | None
    habit: ExpectedHabit | None = None
    expected_time: Time
    expected_between: tuple[Time, Time]
    expires: Time
    expected_departure: Time | None = None
    departure_between: tuple[Time, Time] | None = None


class Alert(Struct, kw_only=True):
    """A change in a user's habits. A repeated delivery has the same `id`."""

    schema: int = SCHEMA_VERSION
    id: str
    user_id: str
    time: str
    kind: Literal["habit_formed", "habit_changed", "habit_lapsed", "unusual_day"]
    message: str
    details: dict[str, Any]


class Rejected(Struct, kw_only=True):
    """A record that changed nothing, with where it stood in the log."""

    schema: int = SCHEMA_VERSION
    reason: Reason
    detail: str
    topic: str
    partition: int
    offset: int
    key: bytes | None
    value: bytes
    truncated: bool = False
