"""When each of a user's places is next due.

Its visits are folded by the day, the week, the fortnight and its own interval, such as 53 hours. In a fold,
each past period proposes the first visit that it had after this moment, and the proposal that most periods
agree with is the fold's. The fold that has been kept best, and most sharply, is the rhythm. Times are in
hours from the moment asked about.

Everything is a row of one table, with a lane for each place. Loops over lanes are innermost, so that they
run in SIMD lanes.
"""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.localtime import DAY_S, HOUR_S, WEEK_HOURS
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.recent import SATURDAY, split_time
from wayfold.core.prediction.workspace import AGE_S, ELSEWHERE, RHYTHM_ROWS, Workspace
from wayfold.core.prediction.workspace import OWN_LANES as LANES

_PERIODS, _PROPOSERS = 6, 4  # of a fold that are compared; the older ones only confirm
_DAYS, _WEEKS = 14, 8
_SLACK_HOURS = 1.0  # a habit may come this late, and a visit this early has kept it
_AGREED_HOURS = 1.5
_SHORTEST_INTERVAL_HOURS = 5
_NEVER = 1e6

# Where each row or block of rows starts. A block of visits ends in a row for those that are too old for it.
_HEIGHTS = (*[1] * 18, _PERIODS + 2, _DAYS + 1, _WEEKS + 1, _PERIODS, 1)
(
    DUE,
    CHANCE,  # that it is kept
    JITTER,
    PERIOD,
    FIRST,  # the chance that it is kept before any other
    LATENESS,  # the share of such visits that would have come by now
    _MERIT,
    _OLDEST,
    _FILLED,
    _BEST,  # from here on, of the fold that is being tried
    _SUPPORT,
    _TRIED,
    _ITS_PERIOD,
    _ITS_CHANCE,
    _KEPT,  # these four are sums over its periods
    _TOTAL,
    _SQUARE,
    _CYCLES,
    _LATEST,
    _BY_DAY,
    _BY_WEEK,
    _PROPOSED,
    _LAGS,
    _END,
) = (LANES * np.cumsum([0, *_HEIGHTS])).tolist()
_OLDER = _PROPOSED + 3 * LANES
assert _PERIODS == 6 and _END <= RHYTHM_ROWS * LANES


@vector_kernel
def find_rhythms(count: int, local_s: int, waited_s: int, work: Workspace) -> None:
    """`local_s` is the moment asked about, `waited_s` after the newest visit."""
    table = work.rhythms
    _set(table, 0, _LATEST, 0)
    _set(table, _LATEST, _PROPOSED, _NEVER)
    _fold_visits(count, waited_s, work)

    periods, today = 0, _kind_of_day(local_s)
    for day in range(_DAYS):
        if periods < _PERIODS and _kind_of_day(local_s - (day + 1) * DAY_S) == today:
            _propose(table, periods, _BY_DAY + day * LANES, 24 * (day + 1))
            periods += 1
    _try_fold(table, periods, 24)
    for weeks in range(1, 3):
        periods = min(_PERIODS, _WEEKS // weeks)
        for period in range(periods):
            back = weeks * (period + 1)
            _propose(table, period, _BY_WEEK + (back - 1) * LANES, back * WEEK_HOURS)
        _try_fold(table, periods, weeks * WEEK_HOURS)
    _try_interval(table)
    table[CHANCE + ELSEWHERE] = 0  # this lane took the places that are no candidates
    _race(table)


@vector_kernel
def _set(table: Array, start: int, end: int, value: float) -> None:
    for index in range(start, end):
        table[uint64(index)] = value


@vector_kernel
def _kind_of_day(local_s: int) -> int:
    """Whether the coming hours, and the time half a day on, fall on a weekend."""
    soon, later = split_time(local_s + 3 * HOUR_S)[2], split_time(local_s + 14 * HOUR_S)[2]
    return (soon >= SATURDAY) + 2 * (later >= SATURDAY)


@vector_kernel
def _fold_visits(count: int, waited_s: int, work: Workspace) -> None:
    """Visits come newest first, so each period is left with its first."""
    recent, table, seen, rows = work.recent, work.rhythms, work.seen, work.rows
    for age in range(count):
        time = (-recent[AGE_S + age] - F32(waited_s)) * F32(1 / HOUR_S)
        lane = int64(seen[uint64(rows[age])]["lane"])
        filled = table[uint64(_FILLED + lane)]
        table[uint64(_LATEST + lane + LANES * int(min(filled, F32(_PERIODS + 1))))] = time
        table[uint64(_FILLED + lane)], table[uint64(_OLDEST + lane)] = filled + F32(1), time
        if time > F32(-_WEEKS * WEEK_HOURS - _SLACK_HOURS):
            start = max(table[uint64(_LATEST + lane)] + F32(_SLACK_HOURS), F32(-_SLACK_HOURS))
            back = max(start - time, F32(0))
            table[uint64(_BY_DAY + lane + LANES * int(min(back * F32(1 / 24), F32(_DAYS))))] = time
            table[uint64(_BY_WEEK + lane + LANES * int(min(back * F32(1 / WEEK_HOURS), F32(_WEEKS))))] = time


@vector_kernel
def _propose(table: Array, period: int, row: int, lag_hours: int) -> None:
    table[_LAGS + period] = lag_hours
    for lane in range(LANES):
        table[uint64(_PROPOSED + period * LANES + lane)] = table[uint64(row + lane)] + F32(lag_hours)


@vector_kernel
def _agreement(hours_apart: np.float32) -> np.float32:
    square = min(hours_apart * hours_apart * F32(_AGREED_HOURS**-2), F32(1))
    return F32(1) - square * square


@vector_kernel
def _of_three(table: Array, at: int, due: np.float32) -> np.float32:
    """The agreement of three periods. As a loop, this would keep its caller out of SIMD lanes."""
    first, second, third = table[uint64(at)], table[uint64(at + LANES)], table[uint64(at + 2 * LANES)]
    return F32(_agreement(first - due) + _agreement(second - due) + _agreement(third - due))


@vector_kernel
def _try_fold(table: Array, periods: int, period_hours: int) -> None:
    _set(table, _BEST, _LATEST, 0)
    _set(table, _PROPOSED + periods * LANES, _LAGS, _NEVER)
    for period in range(min(periods, _PROPOSERS)):
        for lane in range(LANES):
            table[_TRIED + lane] = due = table[uint64(_PROPOSED + period * LANES + lane)]
            support = _of_three(table, _PROPOSED + lane, due) + _of_three(table, _OLDER + lane, due)
            _keep_best(table, lane, support * F32(due < F32(_NEVER / 2)))
    for period in range(periods):
        lag = table[_LAGS + period] - F32(_AGREED_HOURS)
        for lane in range(LANES):
            apart = table[uint64(_PROPOSED + period * LANES + lane)] - table[_BEST + lane]
            _add_visit(table, lane, apart, _agreement(apart))
            table[_CYCLES + lane] += F32(table[_BEST + lane] - lag > table[_OLDEST + lane])
    for lane in range(LANES):  # a proposal agrees with itself, which is no evidence
        cycles = max(table[_CYCLES + lane], table[_KEPT + lane], F32(1))
        table[_ITS_CHANCE + lane] = (table[_SUPPORT + lane] - F32(0.9)) / (cycles - F32(0.3))
        table[_ITS_PERIOD + lane] = period_hours
    _offer(table)


@vector_kernel
def _try_interval(table: Array) -> None:
    """One visit in every so many hours, some skipped. Each gap proposes itself as the interval."""
    for at in range(_PERIODS * LANES):
        later, earlier = table[_LATEST + at], table[_LATEST + LANES + at]
        table[_PROPOSED + at] = later - earlier if earlier < F32(_NEVER / 2) else F32(0)
    _set(table, _BEST, _SUPPORT, _NEVER)
    _set(table, _SUPPORT, _TRIED, 0)
    for gap in range(_PROPOSERS - 1):
        _count_cycles(table, _PROPOSED + gap * LANES)
        for lane in range(LANES):
            _keep_best(
                table, lane, table[_KEPT + lane] * table[_KEPT + lane] / (table[_CYCLES + lane] + F32(1))
            )
    _count_cycles(table, _BEST)
    for lane in range(LANES):
        interval = (table[_TOTAL + lane] + F32(0.01) * table[_TRIED + lane]) / (
            table[_SQUARE + lane] + F32(0.01)
        )
        interval = np.rint(interval) if abs(interval - np.rint(interval)) < F32(0.2) else interval
        latest = table[_LATEST + lane]
        ahead = max(np.ceil((F32(-_SLACK_HOURS) - latest) / interval), F32(1))
        # An interval is fitted to the gaps, so it takes one visit more than a fold to be believed.
        cycles = max(table[_CYCLES + lane] + ahead - F32(1.1), F32(1))
        table[_ITS_CHANCE + lane] = (table[_KEPT + lane] - F32(1)) / cycles
        table[_ITS_PERIOD + lane], table[_BEST + lane] = interval, latest + ahead * interval
        table[_KEPT + lane] = table[_TOTAL + lane] = table[_SQUARE + lane] = 0
    for visit in range(_PERIODS):
        for lane in range(LANES):
            time, interval = table[uint64(_LATEST + visit * LANES + lane)], table[_ITS_PERIOD + lane]
            since = time - table[_LATEST + lane]
            apart = since - interval * np.rint(since / interval)
            _add_visit(table, lane, apart, _agreement(apart) * F32(time < F32(_NEVER / 2)))
    _offer(table)


@vector_kernel
def _count_cycles(table: Array, row: int) -> None:
    """Sum the gaps that are multiples of the row's interval, their hours and cycles, and all cycles."""
    for lane in range(LANES):
        table[_TRIED + lane] = interval = max(table[uint64(row + lane)], F32(_SHORTEST_INTERVAL_HOURS))
        table[_ITS_PERIOD + lane] = F32(1) / interval
        table[_KEPT + lane] = table[_TOTAL + lane] = table[_SQUARE + lane] = table[_CYCLES + lane] = 0
    for gap in range(_PERIODS):
        for lane in range(LANES):
            hours = table[uint64(_PROPOSED + gap * LANES + lane)]
            multiple = max(np.rint(hours * table[_ITS_PERIOD + lane]), F32(1))
            weight = _agreement(hours - multiple * table[_TRIED + lane])
            table[_KEPT + lane] += weight
            table[_TOTAL + lane] += weight * hours
            table[_SQUARE + lane] += weight * multiple
            table[_CYCLES + lane] += multiple * F32(hours > 0)


@vector_kernel
def _keep_best(table: Array, lane: int, support: np.float32) -> None:
    best, tried, most = table[_BEST + lane], table[_TRIED + lane], table[_SUPPORT + lane]
    table[_BEST + lane], table[_SUPPORT + lane] = tried if support > most else best, max(support, most)


@vector_kernel
def _add_visit(table: Array, lane: int, hours_after_due: np.float32, weight: np.float32) -> None:
    table[_KEPT + lane] += weight
    table[_TOTAL + lane] += weight * hours_after_due
    table[_SQUARE + lane] += weight * hours_after_due * hours_after_due


@vector_kernel
def _offer(table: Array) -> None:
    """Make the fold that was tried each lane's rhythm, where it is the best so far."""
    for lane in range(LANES):
        kept, total, chance = table[_KEPT + lane] + F32(1e-3), table[_TOTAL + lane], table[_ITS_CHANCE + lane]
        mean, freedom = total / kept, max(kept - F32(0.8), F32(0.2))
        variance = max(table[_SQUARE + lane] - total * mean, F32(0)) / freedom * (F32(1) + F32(1) / kept)
        jitter = np.sqrt(variance + F32(0.02) / (freedom * freedom) + F32(1e-4))
        merit, due, period = (
            chance / (F32(1) + F32(0.5) * jitter),
            table[_BEST + lane] + mean,
            table[_ITS_PERIOD + lane],
        )
        if merit > table[_MERIT + lane]:
            table[_MERIT + lane], table[DUE + lane], table[CHANCE + lane] = merit, due, chance
            table[JITTER + lane], table[PERIOD + lane] = jitter, period


@vector_kernel
def _before(hours_later: np.float32, jitter: np.float32) -> np.float32:
    """The chance that a visit comes before a time that is this much after its own."""
    return min(max(F32(0.5) + F32(0.25) * hours_later / jitter, F32(0)), F32(1))


@vector_kernel
def _race(table: Array) -> None:
    """Which habit is kept first. One that is late is less likely to be kept at all."""
    for lane in range(LANES):
        chance, jitter, due = table[CHANCE + lane], table[JITTER + lane], table[DUE + lane]
        table[JITTER + lane] = jitter = jitter if chance > 0 else F32(1)
        table[DUE + lane] = due = due if chance > 0 else F32(WEEK_HOURS)
        table[LATENESS + lane] = lateness = _before(-due, jitter + F32(0.1))
        missed = F32(0.97) * lateness * chance
        table[FIRST + lane] = table[_MERIT + lane] = (chance - missed) / (F32(1) - missed)
    for rival in range(LANES):
        chance, due, jitter = table[_MERIT + rival], table[DUE + rival], table[JITTER + rival]
        if chance > 0.05:
            own = table[FIRST + rival]
            for lane in range(LANES):
                beaten = _before(table[DUE + lane] - due, max(table[JITTER + lane], jitter))
                table[FIRST + lane] *= F32(1) - chance * beaten
            table[FIRST + rival] = own
