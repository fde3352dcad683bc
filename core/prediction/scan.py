"""The evidence for each of a user's places: weigh every recent visit in several ways, and add up by place."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.simd import WIDTH, add_vector, transposition
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.prediction import features as names
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT
from wayfold.core.prediction.recent import SATURDAY, log_gap, split_time
from wayfold.core.prediction.workspace import (
    AGE_S,
    CLOCK_S,
    DAY,
    LIKENESS,
    LOG_GAP,
    NEARNESS,
    PLACE,
    STAY_S,
    SUM_ROOM,
    WEEKDAY,
    WINDOW,
    Workspace,
)

_turn = transposition(WINDOW, SUM_ROOM)
_LATELY = (0.5 ** (np.arange(WINDOW) / 48)).astype(np.float32)


@vector_kernel
def weigh_visits(
    recent: Array, count: int, ahead_s: int, target_local_s: int, question: int, weights: Array
) -> None:
    _, clock_s, weekday = split_time(target_local_s)
    target, target_weekday, weekend = F32(clock_s), F32(weekday), weekday >= SATURDAY
    here, last_place, log_ahead = recent[PLACE], recent[PLACE + 1], log_gap(F32(ahead_s))
    for age in range(count):
        lately = _LATELY[age]
        weight = F32(0.15) + lately
        apart_s = clock_distance_s(recent[CLOCK_S + age], target)
        if question == AT_ANY_TIME:  # a stay is as near to the target as its nearest moment
            since_s = target - recent[CLOCK_S + age]
            since_s += F32(DAY_S) if since_s < 0 else F32(0)
            apart_s = min(apart_s, max(since_s - recent[STAY_S + age], F32(0)))
        at_hour = bump(apart_s, 1.25 * HOUR_S)
        at_hour *= at_hour
        such_a_day = weight if (recent[WEEKDAY + age] >= SATURDAY) == weekend else F32(0)
        same_weekday = weight if recent[WEEKDAY + age] == target_weekday else F32(0)
        weights[names.VISITS * WINDOW + age] = 1
        weights[names.LATELY * WINDOW + age] = lately * lately
        weights[names.THIS_WEEK * WINDOW + age] = bump(recent[AGE_S + age], 5 * DAY_S)
        weights[names.ON_SUCH_DAYS * WINDOW + age] = such_a_day
        weights[names.AT_TARGET_MINUTE * WINDOW + age] = weight * bump(apart_s, HOUR_S / 12)
        weights[names.NEAR_TARGET_MINUTE * WINDOW + age] = weight * bump(apart_s, HOUR_S / 3)
        weights[names.AT_TARGET_HOUR_OF_SUCH_DAYS * WINDOW + age] = at_hour * such_a_day
        weights[names.AT_TARGET_HOUR_OF_WEEK * WINDOW + age] = at_hour * same_weekday
    for age in range(count):
        weight = F32(0.15) + _LATELY[age]
        such_a_gap = bump(recent[LOG_GAP + age] - log_ahead, 1.0)
        this_hour = recent[LIKENESS + age + 1] * (F32(1) if question == NEXT else such_a_gap)
        after_here = weight if recent[PLACE + age + 1] == here else F32(0)
        weights[names.AFTER_THIS_HOUR * WINDOW + age] = weight * this_hour
        weights[names.AFTER_SUCH_A_GAP * WINDOW + age] = weight * such_a_gap
        weights[names.AFTER_NEAR_HERE * WINDOW + age] = weight * recent[NEARNESS + age + 1] * this_hour
        weights[names.AFTER_HERE * WINDOW + age] = after_here
        weights[names.AFTER_HERE_AT_THIS_HOUR * WINDOW + age] = after_here * this_hour
        weights[names.AFTER_HERE_AND_SUCH_A_GAP * WINDOW + age] = after_here * such_a_gap
        weights[names.AFTER_LAST_TWO * WINDOW + age] = after_here * F32(recent[PLACE + age + 2] == last_place)
    weights[names.BEFORE_HERE * WINDOW] = 0
    for age in range(count - 1):
        before_here = F32(0.15) + _LATELY[age] if recent[PLACE + age] == here else F32(0)
        weights[names.BEFORE_HERE * WINDOW + age + 1] = before_here


@vector_kernel
def add_up(visits: Array, count: int, today: int, work: Workspace) -> int:
    """Fill `seen`, `sums` and `totals`, newest place first. Returns how many places there are."""
    recent, weights, sums, seen, rows = work.recent, work.weights, work.sums, work.seen, work.rows
    row_of_place, places = work.row_of_place, 0
    for age in range(count):
        # No branch here: whether a place is new is too hard for the processor to guess.
        visit = visits[uint64(len(visits) - 1 - age)]
        seen[uint64(places)]["place"], seen[uint64(places)]["last_age"] = visit["place"], age
        known = int64(row_of_place[visit["place"]])
        places += known == 0
        row = rows[age] = (known if known else places) - 1
        row_of_place[visit["place"]] = row + 1
        seen[uint64(row)]["first_age"] = age
    for row in range(places):
        row_of_place[uint64(seen[row]["place"])] = seen[row]["today"] = seen[row]["lane"] = 0
    for age in range(count):
        if recent[DAY + age] != today:
            break
        seen[rows[age]]["today"] += 1

    sums[: places * SUM_ROOM] = 0
    work.totals[:] = 0
    turned = work.turned
    for block in range(0, SUM_ROOM, WIDTH):
        for first in range(0, count, WIDTH):
            _turn(weights, block * WINDOW + first, turned, 0)
            for age in range(first, min(first + WIDTH, count)):
                add_vector(turned, (age - first) * SUM_ROOM, sums, rows[uint64(age)] * SUM_ROOM + block)
        for row in range(places):
            add_vector(sums, row * SUM_ROOM + block, work.totals, block)
    return places
