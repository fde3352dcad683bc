"""The bodies of the HTTP API's replies, beside the records of the topics."""

from typing import Any, Literal

from msgspec import Struct

from wayfold.schemas.errors import Reason
from wayfold.schemas.habits import Habit


class Problem(Struct):
    error: str


class Health(Struct):
    status: str


class Refused(Struct):
    """`index` counts the posted events from 0."""

    index: int
    reason: Reason
    detail: str


class Posted(Struct):
    """The accepted events are durable. If `applied`, reads reflect them already."""

    accepted: int
    refused: list[Refused]
    applied: bool


class OverlandPosted(Posted):
    result: Literal["ok"]


class RejectionCause(Struct):
    """One message, with the route or topic that it came from. `per_minute` is of the last five minutes."""

    reason: str
    detail: str
    source: str
    count: int
    per_minute: float
    last_seen: str
    example: str | None


class Erased(Struct):
    """If not yet `erased`, the erasure is durable, and takes effect once a worker gets to it."""

    user_id: str
    erased: bool


class Habits(Struct):
    user_id: str
    model: str
    by: Literal["intent", "place"]
    habits: list[Habit]


class KnownUser(Struct):
    user_id: str
    last_ingested: str


class Place(Struct):
    """One of a user's places, with the count of their retained visits and the intent of most."""

    place_id: str
    category: str | None
    lat: float | None
    lon: float | None
    visits: int
    intent: str | None
    role: Literal["home", "work"] | None
    name: str | None = None


class RetainedVisit(Struct):
    """`time` is the arrival. Times are on the user's clock, and a check-in has no departure.

    `observed` is the share of a stay that fixes saw, the rest being inferred from silence. It is null for a
    stay that is still open, or that an event gave whole.
    """

    time: str
    departure: str | None
    place_id: str
    category: str | None
    lat: float | None
    lon: float | None
    intent: str | None
    source: Literal["check-in", "gps"]
    duration_s: int | None
    observed: float | None


class Export(Struct):
    """All that is stored of a user, but for counts that follow from their visits.

    `gps_state` is the working state of a user who sends fixes, field by field: the trail of recent fixes,
    the open stay, and the cells of the lifestyle score.
    """

    user_id: str
    model: str
    last_ingested: str
    visits: list[RetainedVisit]
    places: list[Place]
    gps_state: dict[str, Any] | None
