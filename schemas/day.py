"""A user's day ahead."""

from msgspec import Struct

from wayfold.schemas.outputs import LikelyPlace, Time


class DayVisit(LikelyPlace, kw_only=True):
    """A place's first entry has the chance of a visit there that day, and a second that of another."""

    expected_between: tuple[Time, Time]
    has_happened: bool = False


class Day(Struct):
    """The visits of a date on the user's clock, in order: those made so far, then the likely ones."""

    user_id: str
    model: str
    date: str
    utc_offset_min: int
    visits: list[DayVisit]
