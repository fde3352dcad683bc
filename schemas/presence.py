"""What a user is doing now: the records of `wayfold.presence`, and the state that reads give."""

from typing import Literal, get_args

from msgspec import Struct

from wayfold.schemas.outputs import SCHEMA_VERSION, LikelyPlace

Kind = Literal[
    "arrived", "leaving_soon", "departed", "heading_to", "habit_due", "habit_missed", "silent", "corrected"
]
KINDS: tuple[Kind, ...] = get_args(Kind)


class PresentVisit(Struct, gc=False):
    """`departure` is null while a stay is under way, and for a check-in."""

    place_id: str
    name: str | None
    role: Literal["home", "work"] | None
    lat: float | None
    lon: float | None
    arrival: str
    departure: str | None


class HabitWindow(Struct, gc=False):
    """One occurrence of a habit. `kept` is the share of its recent windows that had a visit."""

    intent: str | None
    place_id: str
    period_hours: int
    opens: str
    closes: str
    kept: float


class Presence(Struct, kw_only=True, gc=False):
    """`time` is when wayfold knew it. A repeated delivery has the same `id`.

    `visit` is the stay that is under way or was just left or, for `corrected`, the visit that `correction`
    applies to.
    """

    schema: int = SCHEMA_VERSION
    id: str
    user_id: str
    kind: Kind
    time: str
    utc_offset_min: int
    visit: PresentVisit | None
    next: list[LikelyPlace]
    expected_departure: str | None = None
    departure_between: tuple[str, str] | None = None
    last_fix: str | None = None
    habit: HabitWindow | None = None
    correction: Literal["added", "changed", "withdrawn"] | None = None


class PresentState(Struct, kw_only=True, gc=False):
    """What the fixes say of a user at the time of a read.

    `since` is the arrival while staying, the departure while moving, and the last fix while silent.
    """

    state: Literal["staying", "moving", "silent"]
    since: str
    last_fix: str
    lat: float
    lon: float
