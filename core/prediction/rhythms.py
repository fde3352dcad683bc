"""When each of a user's places, and each intent, is next due.

Its visits are folded by the day, the week, the fortnight and its own interval, such as 53 hours. In a fold,
each past period proposes the first visit that it had after this moment, and the proposal that most periods
agree with is the fold's. The fold that has been kept best, and most sharply, is the rhythm. Times are in
hours from the moment asked about. Lanes hold the user's candidates, then the intents.
"""

import numpy as np

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.localtime import DAY_S, HOUR_S, WEEK_HOURS
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.recent import SATURDAY, split_time
from wayfold.core.prediction.workspace import (
    AGE_S,
    ELSEWHERE,
    INTENT,
    LANES,
    OWN_LANES,
    RHYTHM_ROWS,
    Workspace,
)

_PERIODS = 6  # of a fold that are compared
_DAYS, _WEEKS = 14, 8
_SLACK_HOURS = 1.0  # a habit may come this late, and a visit this early has kept it
_AGREED_HOURS = 1.5
_SHORTEST_INTERVAL_HOURS = 5
_NEVER = 1e6

# Where each row or block of rows starts. A block's last row takes what is too old for it.
_HEIGHTS = (*[1] * 11, _PERIODS + 2, _DAYS + 1, _WEEKS + 1, _PERIODS, 1)
(
    DUE,
    CHANCE,  # that it is kept
    JITTER,
    PERIOD,
    FIRST,  # the chance that it is kept before any other
    LATENESS,  # the share of such visits that would have come by now
    _MERIT,
    _BEST,
    _SUPPORT,
    _OLDEST,
    _FILLED,
    _LATEST,
    _BY_DAY,
    _BY_WEEK,
    _PROPOSED,
    _LAGS,
    _END,
) = (LANES * np.cumsum([0, *_HEIGHTS])).tolist()
assert _END <= RHYTHM_ROWS * LANES


@vector_kernel
def find_rhythms(count: int, local_s: int, waited_s: int, work: Workspace) -> None:
    """`local_s` is the moment asked about, `waited_s` after the newest visit."""
    table = work.rhythms
    table[:_LATEST] = 0
    table[_LATEST:_PROPOSED] = _NEVER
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
    table[CHANCE + ELSEWHERE] = table[CHANCE + LANES - 1] = 0  # what is no candidate, and has no intent
    _race(table)


@vector_kernel
def _kind_of_day(local_s: int) -> int:
    """Whether the coming hours, and the time half a day on, fall on a weekend."""
    soon, later = split_time(local_s + 3 * HOUR_S)[2], split_time(local_s + 14 * HOUR_S)[2]
    return (soon >= SATURDAY) + 2 * (later >= SATURDAY)


@vector_kernel
def _fold_visits(count: int, waited_s: int, work: Workspace) -> None:
    recent, table, seen, rows = work.recent, work.rhythms, work.seen, work.rows
    for age in range(count):
        time = (-recent[AGE_S + age] - F32(waited_s)) * F32(1 / HOUR_S)
        lane = int64(seen[uint64(rows[age])]["lane"])
        _note(table, lane, time)
        if time > -_WEEKS * WEEK_HOURS:
            _fold(table, lane, time)
            _note(table, OWN_LANES + int(recent[INTENT + age]), time)
            _fold(table, OWN_LANES + int(recent[INTENT + age]), time)


@vector_kernel
def _note(table: Array, lane: int, time: np.float32) -> None:
    filled = table[uint64(_FILLED + lane)]
    table[uint64(_LATEST + lane + LANES * int(min(filled, F32(_PERIODS + 1))))] = time
    table[uint64(_FILLED + lane)], table[uint64(_OLDEST + lane)] = filled + F32(1), time


@vector_kernel
def _fold(table: Array, lane: int, time: np.float32) -> None:
    """Visits come newest first, so each period is left with its first."""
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
def _try_fold(table: Array, periods: int, period_hours: int) -> None:
    for period in range(periods, _PERIODS):
        table[_LAGS + period] = 10 * _NEVER
        table[_PROPOSED + period * LANES : _PROPOSED + (period + 1) * LANES] = _NEVER
    table[_BEST:_OLDEST] = 0
    for period in range(periods):
        for lane in range(LANES):
            due, support = table[uint64(_PROPOSED + period * LANES + lane)], F32(0)
            for other in range(_PERIODS):
                support += _agreement(table[_PROPOSED + other * LANES + lane] - due)
            _keep_best(table, lane, due, support if due < F32(_NEVER / 2) else F32(0))
    for lane in range(LANES):
        due, observed = table[_BEST + lane], F32(0)
        kept, mean, square = F32(1e-3), F32(0), F32(0)
        for period in range(_PERIODS):
            apart = table[_PROPOSED + period * LANES + lane] - due
            weight = _agreement(apart)
            kept, mean, square = kept + weight, mean + weight * apart, square + weight * apart * apart
            observed += F32(due - table[_LAGS + period] > table[_OLDEST + lane] - F32(_AGREED_HOURS))
        chance = (table[_SUPPORT + lane] - F32(0.9)) / (max(observed, kept, F32(1)) - F32(0.3))
        _offer(table, lane, F32(period_hours), due, chance, kept, mean, square)


@vector_kernel
def _try_interval(table: Array) -> None:
    """One visit in every so many hours, some skipped. Each gap proposes itself as the interval."""
    for gap in range(_PERIODS):
        for lane in range(LANES):
            later = table[uint64(_LATEST + gap * LANES + lane)]
            earlier = table[uint64(_LATEST + (gap + 1) * LANES + lane)]
            table[uint64(_PROPOSED + gap * LANES + lane)] = later - earlier if earlier < F32(1e3) else F32(0)
    table[_BEST:_SUPPORT], table[_SUPPORT:_OLDEST] = _NEVER, 0
    for gap in range(_PERIODS):
        for lane in range(LANES):
            interval = max(table[uint64(_PROPOSED + gap * LANES + lane)], F32(_SHORTEST_INTERVAL_HOURS))
            hits, cycles, _ = _count_cycles(table, lane, interval)
            _keep_best(table, lane, interval, hits * hits / (cycles + F32(1)))
    for lane in range(LANES):
        hits, cycles, interval = _count_cycles(table, lane, table[_BEST + lane])
        interval = np.rint(interval) if abs(interval - np.rint(interval)) < F32(0.2) else interval
        latest, rate = min(table[_LATEST + lane], F32(0)), F32(1) / interval
        ahead = max(np.ceil((F32(-_SLACK_HOURS) - latest) * rate), F32(1))
        kept, mean, square = F32(1e-3), F32(0), F32(0)
        for visit in range(_PERIODS):
            since = table[_LATEST + visit * LANES + lane] - latest
            apart = since - interval * np.rint(since * rate)
            weight = _agreement(apart) if since < F32(1e3) else F32(0)
            kept, mean, square = kept + weight, mean + weight * apart, square + weight * apart * apart
        # An interval is fitted to the gaps, so it takes one visit more than a fold to be believed.
        chance = (hits - F32(1)) / max(cycles + ahead - F32(1.1), F32(1))
        _offer(table, lane, interval, latest + ahead * interval, chance, kept, mean, square)


@vector_kernel
def _count_cycles(table: Array, lane: int, interval: np.float32) -> tuple[np.float32, np.float32, np.float32]:
    """The gaps that are multiples of the interval, the cycles in all gaps, and the interval refitted."""
    hits, cycles, hours, kept_cycles, rate = (
        F32(0),
        F32(0),
        F32(1e-3) * interval,
        F32(1e-3),
        F32(1) / interval,
    )
    for gap in range(_PERIODS):
        gap_hours = table[_PROPOSED + gap * LANES + lane]
        multiple = max(np.rint(gap_hours * rate), F32(1))
        weight = _agreement(gap_hours - multiple * interval)
        hits, hours, kept_cycles = hits + weight, hours + weight * gap_hours, kept_cycles + weight * multiple
        cycles += multiple if gap_hours > 0 else F32(0)
    return hits, cycles, hours / kept_cycles


@vector_kernel
def _keep_best(table: Array, lane: int, proposal: np.float32, support: np.float32) -> None:
    best, most = table[_BEST + lane], table[_SUPPORT + lane]
    table[_BEST + lane], table[_SUPPORT + lane] = proposal if support > most else best, max(support, most)


@vector_kernel
def _offer(
    table: Array,
    lane: int,
    period_hours: np.float32,
    due: np.float32,
    chance: np.float32,
    kept: np.float32,
    total: np.float32,
    square: np.float32,
) -> None:
    """Make this the lane's rhythm if it is the best so far. The sums are of the visits' hours from `due`."""
    mean, freedom = total / kept, max(kept - F32(0.8), F32(0.2))
    variance = max(square - total * mean, F32(0)) / freedom * (F32(1) + F32(1) / kept)
    jitter = np.sqrt(variance + F32(0.02) / (freedom * freedom) + F32(1e-4))
    merit = chance / (F32(1) + F32(0.5) * jitter)
    is_better = merit > table[_MERIT + lane]
    table[_MERIT + lane] = max(merit, table[_MERIT + lane])
    table[DUE + lane] = due + mean if is_better else table[DUE + lane]
    table[CHANCE + lane] = chance if is_better else table[CHANCE + lane]
    table[JITTER + lane] = jitter if is_better else table[JITTER + lane]
    table[PERIOD + lane] = period_hours if is_better else table[PERIOD + lane]


@vector_kernel
def _before(hours_later: np.float32, jitter: np.float32) -> np.float32:
    """The chance that a visit comes before a time that is this much after its own."""
    return min(max(F32(0.5) + F32(0.25) * hours_later / jitter, F32(0)), F32(1))


@vector_kernel
def _race(table: Array) -> None:
    """A habit that is late is less likely to be kept. Places race with places, and intents with intents."""
    for lane in range(LANES):
        chance, jitter = table[CHANCE + lane], table[JITTER + lane]
        table[JITTER + lane] = jitter = jitter if chance > 0 else F32(1)
        table[DUE + lane] = due = table[DUE + lane] if chance > 0 else F32(WEEK_HOURS)
        table[LATENESS + lane] = lateness = _before(-due, jitter + F32(0.1))
        missed = F32(0.97) * lateness * chance
        table[FIRST + lane] = table[_MERIT + lane] = (chance - missed) / (F32(1) - missed)
    for rival in range(LANES):
        chance, due, jitter = table[_MERIT + rival], table[DUE + rival], table[JITTER + rival]
        if chance > 0.05:
            own = table[FIRST + rival]
            for lane in range(LANES):
                beaten = _before(table[DUE + lane] - due, max(table[JITTER + lane], jitter))
                is_rival = (lane < OWN_LANES) == (rival < OWN_LANES)
                table[FIRST + lane] *= F32(1) - chance * beaten if is_rival else F32(1)
            table[FIRST + rival] = own
