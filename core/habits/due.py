"""Reading a user's watches: which habits they have now, and when each is next due. Times are UTC."""

from wayfold.core.clock_changes import days_before_s, instant_of, reading_of
from wayfold.core.habits.keeping import is_firm_window
from wayfold.core.habits.search import DAY_HOURS
from wayfold.core.habits.window import Window, habit_period, holds, is_due, locate, opening_s
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, WEEK_HOURS, WORKDAY
from wayfold.core.rotas import WEEK_DAYS, cycle_days
from wayfold.core.user_calendar import Calendar, calendar_in, is_off

_EARLY_S = 2 * 3600
_RECALLED_CYCLES = 4


@lean_kernel
def tag_of(key: int) -> int:
    """A key as a watch stores it, which is never 0."""
    return int(key & 0xFFFF_FFFF | 1)


@lean_kernel
def subject_of(place: Row) -> int:
    return tag_of(place["key"] if place["category_key"] == NO_KEY else place["category_key"] ^ 0x5555_5554)


@lean_kernel
def is_held(watch: Row) -> bool:
    return bool(watch["period"] != 0)


@lean_kernel
def is_firm(watch: Row) -> bool:
    """Whether it holds a habit that is sharp, and kept well enough to act on."""
    return is_held(watch) and is_firm_window(int64(watch["length_min"]), int64(watch["kept_percent"]))


@lean_kernel
def window_of(watch: Row) -> Window:
    return Window(
        int64(watch["period"]), int64(watch["start_min"]), int64(watch["length_min"]), int64(watch["days"])
    )


@lean_kernel
def usual_place(watch: Row, places: Array) -> int:
    for place in range(len(places) if watch["subject"] != 0 else 0):
        if tag_of(places[place]["key"]) == watch["place"] and places[place]["key"] != NO_KEY:
            return place
    return ABSENT


@lean_kernel
def habit_period_at(watches: Array, place: Row, local_time_s: int) -> int:
    """The period in hours of the habit that a visit to this place at that time would keep, else 0."""
    for watch in watches:
        if watch["subject"] == subject_of(place) and is_held(watch) and holds(window_of(watch), local_time_s):
            return habit_period(window_of(watch))
    return 0


@lean_kernel
def next_window(watch: Row, calendar: Calendar, visits: Array, after_s: int) -> tuple[int, int]:
    """When the first window that closes after `after_s` opens and closes, by the user's clock."""
    latest = visits[len(visits) - 1]
    window, offset_s = window_of(watch), 60 * int64(latest["offset_min"])
    occurrence, open_s = locate(window, reading_of(calendar, latest, after_s) + offset_s)
    occurrence += open_s >= 60 * window.length_min
    while not is_due(window, occurrence):
        occurrence += 1
    opens_s = opening_s(window, occurrence) - offset_s
    closes_s = opens_s + 60 * window.length_min
    return instant_of(calendar, latest, opens_s), instant_of(calendar, latest, closes_s)


@lean_kernel
def is_excused(watch: Row, header: Row, visits: Array, places: Array, time_s: int) -> bool:
    """Whether that time is on a day off, and the user has never kept the habit on one."""
    if not is_off(calendar_in(header), (time_s + 60 * int64(visits[len(visits) - 1]["offset_min"])) // DAY_S):
        return False
    for visit in visits:
        is_ours = visit["day_type"] != WORKDAY and subject_of(places[visit["place"]]) == watch["subject"]
        if is_ours and holds(window_of(watch), local_s(visit)):
            return False
    return True


@lean_kernel
def has_precedent(watch: Row, header: Row, visits: Array, places: Array, opens_s: int, closes_s: int) -> bool:
    """Whether the habit was lately kept on this day of the week, or of the rota. Its days may be a guess."""
    days = cycle_days(visits)
    if watch["period"] % WEEK_HOURS == 0 or (days == WEEK_DAYS and watch["period"] != DAY_HOURS):
        return True
    for cycles in range(1, _RECALLED_CYCLES + 1):
        back_s = days_before_s(calendar_in(header), opens_s, cycles * days)
        if was_kept(watch, visits, places, opens_s - back_s, closes_s - back_s):
            return True
    return False


@lean_kernel
def was_kept(watch: Row, visits: Array, places: Array, opens_s: int, closes_s: int) -> bool:
    """Whether the user came by `closes_s`. Coming early counts, and so does being there already."""
    early_s = opens_s - min(_EARLY_S, 900 * int64(watch["period"]))
    for index in range(len(visits) - 1, -1, -1):
        visit = visits[index]
        is_open = visit["is_stay"] and visit["departure_s"] == 0 and index == len(visits) - 1
        is_in_time = visit["arrival_s"] >= early_s or visit["departure_s"] >= opens_s or is_open
        if (
            is_in_time
            and visit["arrival_s"] <= closes_s
            and subject_of(places[visit["place"]]) == watch["subject"]
        ):
            return True
        if visit["arrival_s"] < early_s:
            break
    return False
