"""A user's habits, as the command line and the HTTP API give them."""

from typing import Literal

from msgspec import Struct

Role = Literal["home", "work"]


class HabitWindow(Struct):
    """When in each cycle the visits arrive, on the user's clock.

    `start` and `end` are times of day, and null if the period is no whole number of days and divides none.
    `days` are the weekdays on which the window opens, and null if they vary. `phase_hours` is the opening in
    local hours since 1970, modulo the period.
    """

    days: list[str] | None
    start: str | None
    end: str | None
    phase_hours: float
    length_hours: float


class UsualPlace(Struct):
    """`share` is of the habit's visits, or with no habit of the whole series."""

    place_id: str
    category: str | None
    lat: float | None
    lon: float | None
    share: float
    name: str | None = None
    role: Role | None = None


class Habit(Struct, kw_only=True):
    """One series, of an intent or of a place. With no habit, the period and what needs one are null.

    `confidence` is the probability of the answer given: of this period, of none, or of the one that lapsed.
    """

    intent: str | None = None
    place_id: str | None = None
    observations: int
    period_hours: int | None = None
    confidence: float
    kl: float | None = None
    cwc: float | None = None
    description: str
    window: HabitWindow | None = None
    other_windows: list[HabitWindow] = []
    coverage: float | None = None  # the share of visits that the windows hold
    rate: float | None = None  # the share of the first window's recent occurrences that were kept
    usual_departure: str | None = None  # the time of day at which its stays end
    places: list[UsualPlace]
    next_expected: str | None = None  # null unless that window is kept more often than not
    lapsed_after: str | None = None  # the last visit of a habit that has stopped


class PlaceSummary(Struct, kw_only=True):
    """How a user uses one of their places. Times are local. Check-ins have no hours or departure."""

    place_id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    role: Role | None
    visits: int
    hours: float | None
    usual_arrival: str
    usual_departure: str | None
    first_visit: str
    last_visit: str


class FoldDetail(Struct, kw_only=True):
    """A series folded by one period, and how the likeliest periods score.

    Bin 0 of `counts` starts at midnight if the period divides a day or is whole days, and on a Monday if it
    is whole weeks. The CWC interval starts at bin `cwc_start` and may wrap. `scores` go with `periods`:
    above zero, a period explains the visits better than no habit does.
    """

    period_hours: int
    counts: list[int]
    kl: float
    cwc: float
    cwc_start: int
    cwc_hours: int
    cwc_coverage: float
    periods: list[int]
    scores: list[float]
