"""The table in which rhythms are worked out, and each place's visits folded into it by day and by cycle."""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.simd import Lanes, filled, load, maximum, minimum, store
from wayfold.core.localtime import HOUR_S, SATURDAY
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.recent import split_time
from wayfold.core.prediction.workspace import AGE_S, RHYTHM_ROWS, Workspace
from wayfold.core.prediction.workspace import OWN_LANES as LANES

PERIODS = 6  # of a fold that are compared
_DAYS, _CYCLES = 14, 8  # a cycle is a week, or a rota
SLACK_HOURS = 1.0  # a habit may come this late, and a visit this early has kept it
NEVER = 1e6
_MOVED_HOURS = (0.75, 5)

# Where each row or block of rows starts. A block of visits ends in a row for those that are too old for it.
_HEIGHTS = (*[1] * 11, PERIODS + 2, _DAYS + 1, _CYCLES + 1, PERIODS, 1)
(
    DUE,
    CHANCE,  # that it is kept
    JITTER,
    PERIOD,
    FIRST,  # the chance that it is kept before any other
    LATENESS,  # the share of such visits that would have come by now
    STILL_OPEN,
    IS_EXCUSED,
    _LAST_APART,
    _PREVIOUS_APART,
    OLDEST,
    LATEST,
    _BY_DAY,
    _BY_CYCLE,
    PROPOSED,
    LAGS,
    _END,
) = (LANES * np.cumsum([0, *_HEIGHTS])).tolist()
assert _END <= RHYTHM_ROWS * LANES


@vector_kernel
def fold_visits(count: int, waited_s: int, cycle: int, work: Workspace) -> None:
    """Visits come newest first, so each period is left with its first."""
    recent, table, seen, by_age = work.recent, work.rhythms, work.seen, work.by_age
    rate = F32(1 / cycle)
    for row in range(_LAST_APART, PROPOSED, LANES):
        store(table, row, filled(NEVER, LANES))
    for age in range(count):
        time = (-recent[AGE_S + age] - F32(waited_s)) * F32(1 / HOUR_S)
        lane, newer = int64(seen[by_age[age]["row"]]["lane"]), min(int64(by_age[age]["newer"]), PERIODS + 1)
        table[uint64(LATEST + lane + LANES * newer)] = table[uint64(OLDEST + lane)] = time
    store(table, PROPOSED, maximum(load(table, LATEST, LANES) + SLACK_HOURS, -SLACK_HOURS))
    for age in range(count):
        time = (-recent[AGE_S + age] - F32(waited_s)) * F32(1 / HOUR_S)
        if time <= F32(-_CYCLES * 24 * cycle - SLACK_HOURS):
            break
        lane = int64(seen[by_age[age]["row"]]["lane"])
        days = int64(maximum(table[uint64(PROPOSED + lane)] - time, 0) * F32(1 / 24)) & 0xFFFF
        table[uint64(_BY_DAY + lane + LANES * min(days, _DAYS))] = time
        table[uint64(_BY_CYCLE + lane + LANES * min(int64((F32(days) + F32(0.5)) * rate), _CYCLES))] = time
        for row in range(2 if cycle - 1 <= days < 2 * cycle else 0):
            at, repeated = uint64(_LAST_APART + row * LANES + lane), time + F32(24 * cycle)
            table[at] = min(table[at], abs(repeated - table[uint64(LATEST + row * LANES + lane)]))


@vector_kernel
def has_moved(table: Array) -> Lanes:
    """Whether a place's last two visits both came at another hour than those of a cycle before."""
    last, previous = load(table, _LAST_APART, LANES), load(table, _PREVIOUS_APART, LANES)
    return (minimum(last, previous) > _MOVED_HOURS[0]) & (maximum(last, previous) < _MOVED_HOURS[1])


@vector_kernel
def propose_days(table: Array, now_s: int) -> int:
    """Those on which the coming hours, and the time half a day on, fall on a weekend as today's do."""
    soon, later = split_time(now_s + 3 * HOUR_S)[2], split_time(now_s + 14 * HOUR_S)[2]
    periods = 0
    for day in range(_DAYS):
        if periods < PERIODS and _is_alike(soon, day + 1) and _is_alike(later, day + 1):
            _propose(table, periods, _BY_DAY + day * LANES, 24 * (day + 1))
            periods += 1
    return periods


@vector_kernel
def _is_alike(weekday: int, days_before: int) -> bool:
    return ((weekday - days_before) % 7 >= SATURDAY) == (weekday >= SATURDAY)


@vector_kernel
def propose_cycles(table: Array, cycle: int, step: int) -> int:
    periods = min(PERIODS, _CYCLES // step)
    for period in range(periods):
        back = step * (period + 1)
        _propose(table, period, _BY_CYCLE + (back - 1) * LANES, 24 * cycle * back)
    return periods


@vector_kernel
def _propose(table: Array, period: int, row: int, lag_hours: int) -> None:
    table[LAGS + period] = lag_hours
    store(table, PROPOSED + period * LANES, load(table, row, LANES) + lag_hours)
