"""How a user has used a place: the kind of a place that has no category.

Only earlier visits count, never the hour of the visit itself, so a kind cannot make random times look daily.
"""

from collections import Counter

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel, uint64
from wayfold.core.layout.rows import NO_DEPARTURE, local_s
from wayfold.core.localtime import DAY_S, HOUR_S, WORKDAY

PART_NAMES = (
    "morning",
    "midday",
    "afternoon",
    "evening",
    "late-night",
    "weekend morning",
    "weekend afternoon",
)
MORNING, MIDDAY, AFTERNOON, EVENING, NIGHT, DAY_OFF_MORNING, DAY_OFF_AFTERNOON = range(len(PART_NAMES))
PARTS = len(PART_NAMES)

# These numbers are stored in visits.
USAGE_NAMES = ("new place", "home", "work", "any-time place", *(f"{part} place" for part in PART_NAMES))
NEW, HOME, WORK, ANY_TIME, FIRST_PART = range(5)

RECENT_VISITS = 128
_ENOUGH_VISITS = 12
_TALLY_BITS = 8
_LONG_STAY_S = 3 * HOUR_S
_DEAD_OF_NIGHT_S = 4 * HOUR_S

_WORKDAY_PARTS = np.repeat([NIGHT, MORNING, MIDDAY, AFTERNOON, EVENING, NIGHT], [5, 6, 3, 3, 4, 3])
_DAY_OFF_PARTS = np.repeat([NIGHT, DAY_OFF_MORNING, DAY_OFF_AFTERNOON, EVENING, NIGHT], [5, 8, 5, 3, 3])


@lean_kernel
def part_of_week(visit: Row) -> int:
    hour = local_s(visit) % DAY_S // HOUR_S
    return int(_WORKDAY_PARTS[hour] if visit["day_type"] == WORKDAY else _DAY_OFF_PARTS[hour])


@lean_kernel
def usage_of(visits: Array, index: int) -> int:
    """An index in `USAGE_NAMES` for the place of `visits[index]`, from the last few visits to it."""
    place = visits[index]["place"]
    count = nights = shifts = days_off = tallies = 0
    oldest = index
    for earlier in range(index - 1, max(index - RECENT_VISITS, 0) - 1, -1):
        visit = visits[uint64(earlier)]
        if visit["place"] != place:
            continue
        part = part_of_week(visit)
        tallies += 1 << (_TALLY_BITS * part)
        days_off += visit["day_type"] != WORKDAY
        dwell_s = _dwell_s(visit, visits[earlier + 1])
        if dwell_s >= _LONG_STAY_S:
            overnight = (local_s(visit) - _DEAD_OF_NIGHT_S) % DAY_S + dwell_s >= DAY_S
            if visit["is_stay"]:
                nights += overnight
                shifts += not overnight and part <= MIDDAY
            else:
                nights += overnight and part in (EVENING, NIGHT)
                shifts += part == MORNING
        count += 1
        oldest = earlier
        if count == _ENOUGH_VISITS:
            break
    if count == 0:
        return NEW
    if visits[index]["is_stay"]:
        if nights >= min(count, 2):
            return HOME
        if shifts >= 2 and 3 * shifts >= count:
            return WORK
    else:  # a check-in's dwell is only an upper bound, so more evidence is needed
        if nights >= 3 and 3 * nights >= count and days_off > 0 and 8 * count >= index - oldest:
            return HOME
        if shifts >= 3 and 2 * shifts >= count and 8 * days_off <= count:
            return WORK
    return _usual_part(tallies, count)


@lean_kernel
def _dwell_s(visit: Row, following: Row) -> int:
    known = visit["is_stay"] and visit["departure_s"] != NO_DEPARTURE
    end_s = visit["departure_s"] if known else following["arrival_s"]
    return int64(end_s) - int64(visit["arrival_s"])


@lean_kernel
def _usual_part(tallies: int, count: int) -> int:
    usage, most = ANY_TIME, (2 * count) // 5
    for part in range(PARTS):
        tally = (tallies >> (_TALLY_BITS * part)) & ((1 << _TALLY_BITS) - 1)
        if tally > most:
            usage, most = FIRST_PART + part, tally
    return usage


def home_and_work(visits: Array) -> tuple[int | None, int | None]:
    """The places that the user's recent visits most often treat as home and as work, if any."""
    votes: dict[int, Counter[int]] = {HOME: Counter(), WORK: Counter()}
    for index in reversed(range(len(visits))[-RECENT_VISITS:]):
        if (usage := usage_of(visits, index)) in votes:
            votes[usage][int(visits[index]["place"])] += 1
    home = next((place for place, _ in votes[HOME].most_common()), None)
    return home, next((place for place, _ in votes[WORK].most_common() if place != home), None)
