"""How a user has used a place: the kind of a place that has no category.

Only earlier visits count, never the hour of the visit itself, so a kind cannot make random times look daily.
"""

import numpy as np

from wayfold.core.habits.roles import MIN_CHECK_INS, NO_ROLE, role_of_visit
from wayfold.core.jit.kernels import Array, Row, lean_kernel, uint64
from wayfold.core.layout.rows import local_s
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

_WORKDAY_PARTS = np.repeat([NIGHT, MORNING, MIDDAY, AFTERNOON, EVENING, NIGHT], [5, 6, 3, 3, 4, 3])
_DAY_OFF_PARTS = np.repeat([NIGHT, DAY_OFF_MORNING, DAY_OFF_AFTERNOON, EVENING, NIGHT], [5, 8, 5, 3, 3])


@lean_kernel
def part_of_week(visit: Row) -> int:
    hour = local_s(visit) % DAY_S // HOUR_S
    return int(_WORKDAY_PARTS[hour] if visit["day_type"] == WORKDAY else _DAY_OFF_PARTS[hour])


@lean_kernel
def usage_of(visits: Array, index: int, places: Array, text: Array) -> int:
    """An index in `USAGE_NAMES` for the place of `visits[index]`, from the visits before it."""
    place = visits[index]["place"]
    count = tallies = 0
    for earlier in range(index - 1, max(index - RECENT_VISITS, 0) - 1, -1):
        visit = visits[uint64(earlier)]
        if visit["place"] == place:
            count, tallies = count + 1, tallies + (1 << (_TALLY_BITS * part_of_week(visit)))
            if count == _ENOUGH_VISITS:
                break
    has_evidence = count >= (1 if visits[index]["is_stay"] else MIN_CHECK_INS)
    role = (
        role_of_visit(visits, index, places, text) if has_evidence or places[place]["given_role"] else NO_ROLE
    )
    if role != NO_ROLE:
        return role
    return _usual_part(tallies, count) if count else NEW


@lean_kernel
def mark_usages(visits: Array, places: Array, text: Array) -> None:
    """Judge every visit anew, as after an erasure or when a place is given a role."""
    for index in range(len(visits)):
        visits[index]["usage"] = usage_of(visits, index, places, text)


@lean_kernel
def _usual_part(tallies: int, count: int) -> int:
    usage, most = ANY_TIME, (2 * count) // 5
    for part in range(PARTS):
        tally = (tallies >> (_TALLY_BITS * part)) & ((1 << _TALLY_BITS) - 1)
        if tally > most:
            usage, most = FIRST_PART + part, tally
    return usage
