"""What a user is doing now: the records of `wayfold.presence`, and the state that reads give."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from wayfold.schemas.outputs import SCHEMA_VERSION, Digest, LikelyPlace, Prediction, Role, Time
from wayfold.schemas.rules import MAX_TOP

Kind = Literal[
    "arrived", "leaving_soon", "departed", "heading_to", "habit_due", "habit_missed", "silent", "corrected"
]
Correction = Literal["added", "changed", "withdrawn"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class PresentVisit(Struct, gc=False):
    """`departure` is null while a stay is under way, and for a check-in."""

    place_id: str
    name: str | None
    category: str | None
    role: Role | None
    lat: float | None
    lon: float | None
    arrival: Time
    departure: Time | None


class HabitWindow(Struct, gc=False):
    """One occurrence of a habit. `kept` is the share of its recent windows that had a visit."""

    place_id: str
    period_hours: int
    opens: Time
    closes: Time
    kept: float


class Presence(Struct, kw_only=True, gc=False):
    """`time` is when wayfold knew it. A repeated delivery has the same `id`.

    `visit` is the stay that is under way or was just left or, for `corrected`, the visit that `correction`
    applies to.
    """

    schema: int = SCHEMA_VERSION
    id: Digest
    user_id: str
    kind: Kind
    time: Time
    utc_offset_min: int
    visit: PresentVisit | None
    next: Annotated[list[LikelyPlace], Meta(max_length=MAX_TOP)]
    expected_departure: Time | None = None
    departure_between: tuple[Time, Time] | None = None
    last_fix: Time | None = None
    habit: HabitWindow | None = None
    correction: Correction | None = None


class PresentState(Struct, kw_only=True, gc=False):
    """What the fixes say of a user at the time of a read.

    `since` is the arrival while staying, the departure while moving, and the last fix while silent.
    """

    state: Literal["staying", "moving", "silent"]
    since: Time
    last_fix: Time
    lat: float | None
    lon: float | None


class PresentPrediction(Prediction, kw_only=True, gc=False):
    """A prediction as a read gives it, which takes the present into account."""

    presence: PresentState | None = None
