"""The evidence for each of a user's places: weigh every recent visit in several ways, and add up by place."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.matrices import transposition
from wayfold.core.jit.simd import WIDTH, Lanes, filled, load, maximum, minimum, store, where
from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.prediction import features as names
from wayfold.core.prediction.arithmetic import F32, bump, clock_distance_s
from wayfold.core.prediction.questions import AT_ANY_TIME, NEXT
from wayfold.core.prediction.recent import is_such_a_day, log_gap, split_time
from wayfold.core.prediction.workspace import (
    AGE_S,
    CLOCK_S,
    DAY,
    LIKENESS,
    LOG_GAP,
    NEARNESS,
    PLACE,
    SPAN,
    STAY_S,
    SUM_ROOM,
    WEEKDAY,
    Workspace,
)

_turn = transposition(SPAN, SUM_ROOM)
_LATELY = (0.5 ** (np.arange(SPAN) / 48)).astype(np.float32)


@vector_kernel
def weigh_visits(
    recent: Array, count: int, ahead_s: int, target_local_s: int, question: int, weights: Array
) -> None:
    _, target, weekday = split_time(target_local_s)
    here, last_place, log_ahead = recent[PLACE], recent[PLACE + 1], log_gap(F32(ahead_s))
    for age in range(0, count, WIDTH):
        lately, clock_s = load(_LATELY, age, WIDTH), load(recent, CLOCK_S + age, WIDTH)
        weight, apart_s = 0.15 + lately, clock_distance_s(clock_s, target)
        if question == AT_ANY_TIME:  # a stay is as near to the target as its nearest moment
            since_s = target - clock_s + DAY_S * (clock_s > target)
            apart_s = minimum(apart_s, maximum(since_s - load(recent, STAY_S + age, WIDTH), 0))
        near, weekdays = bump(apart_s, 1.25 * HOUR_S), load(recent, WEEKDAY + age, WIDTH)
        such_a_day = where(is_such_a_day(weekdays, weekday), weight, 0)
        _weigh(weights, names.VISITS, age, filled(1, WIDTH))
        _weigh(weights, names.LATELY, age, lately * lately)
        _weigh(weights, names.THIS_WEEK, age, bump(load(recent, AGE_S + age, WIDTH), 5 * DAY_S))
        _weigh(weights, names.ON_SUCH_DAYS, age, such_a_day)
        _weigh(weights, names.AT_TARGET_MINUTE, age, weight * bump(apart_s, HOUR_S / 12))
        _weigh(weights, names.NEAR_TARGET_MINUTE, age, weight * bump(apart_s, HOUR_S / 3))
        _weigh(weights, names.AT_TARGET_HOUR_OF_SUCH_DAYS, age, near * near * such_a_day)
        _weigh(
            weights, names.AT_TARGET_HOUR_OF_WEEK, age, where(weekdays == weekday, near * near * weight, 0)
        )

        such_a_gap = bump(load(recent, LOG_GAP + age, WIDTH) - log_ahead, 1.0)
        this_hour = load(recent, LIKENESS + age + 1, WIDTH) * where(question == NEXT, 1, such_a_gap)
        after_here = where(load(recent, PLACE + age + 1, WIDTH) == here, weight, 0)
        after_near_here = weight * load(recent, NEARNESS + age + 1, WIDTH)
        _weigh(weights, names.AFTER_THIS_HOUR, age, weight * this_hour)
        _weigh(weights, names.AFTER_SUCH_A_GAP, age, weight * such_a_gap)
        _weigh(weights, names.AFTER_NEAR_HERE, age, after_near_here * this_hour)
        _weigh(weights, names.AFTER_HERE, age, after_here)
        _weigh(weights, names.AFTER_HERE_AT_THIS_HOUR, age, after_here * this_hour)
        _weigh(weights, names.AFTER_HERE_AND_SUCH_A_GAP, age, after_here * such_a_gap)
        _weigh(
            weights,
            names.AFTER_LAST_TWO,
            age,
            after_here * (load(recent, PLACE + age + 2, WIDTH) == last_place),
        )
        _weigh(
            weights, names.BEFORE_HERE, age + 1, where(load(recent, PLACE + age, WIDTH) == here, weight, 0)
        )


@vector_kernel
def _weigh(weights: Array, name: int, age: int, values: Lanes) -> None:
    store(weights, name * SPAN + age, values)


@vector_kernel
def add_up(visits: Array, count: int, today: int, work: Workspace) -> int:
    """Fill `seen`, `sums` and `totals`, newest place first. Returns how many places there are."""
    sums, seen, by_age, places = work.sums, work.seen, work.by_age, 0
    for age in range(count):
        # No branch here: whether a place is new is too hard for the processor to guess.
        place = visits[uint64(len(visits) - 1 - age)]["place"]
        tally = work.by_place[place]
        seen[uint64(places)]["place"], seen[uint64(places)]["last_age"] = place, age
        newer = int64(tally["newer"])
        row = places + (int64(tally["row"]) - places) * (newer > 0)
        places += newer == 0
        by_age[age]["row"], by_age[age]["newer"], tally["row"], tally["newer"] = row, newer, row, newer + 1
        seen[uint64(row)]["first_age"] = age
    for row in range(places):
        work.by_place[uint64(seen[row]["place"])]["newer"] = seen[row]["today"] = seen[row]["lane"] = 0
        store(sums, row * SUM_ROOM, filled(0, SUM_ROOM))
    for age in range(count):
        if work.recent[DAY + age] != today:
            break
        seen[by_age[age]["row"]]["today"] += 1

    totals = filled(0, SUM_ROOM)
    for first in range(0, count, WIDTH):
        for block in range(0, SUM_ROOM, WIDTH):
            _turn(work.weights, block * SPAN + first, work.turned, block)
        for age in range(first, min(first + WIDTH, count)):
            weights, at = (
                load(work.turned, (age - first) * SUM_ROOM, SUM_ROOM),
                by_age[uint64(age)]["row"] * SUM_ROOM,
            )
            store(sums, at, load(sums, at, SUM_ROOM) + weights)
            totals = totals + weights
    store(work.totals, 0, totals)
    return places
