"""When each of a user's places is next due.

Its visits are folded by the day, the week, the fortnight and its own interval, such as 53 hours. In a fold,
each past period proposes the first visit that it had after this moment, and the proposal that most periods
agree with is the fold's. The fold that has been kept best, and most sharply, is the rhythm. Times are in
hours from the moment asked about.

Each place has a lane, and all are worked out side by side.
"""

from typing import NamedTuple

import numpy as np

from wayfold.core.days_off import DaysOff, is_for_working_days, is_holiday, next_working_day
from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.simd import Lanes, filled, floor, load, maximum, minimum, rint, sqrt, store, where
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S, HOUR_S, SATURDAY, WEEK_HOURS
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.recent import split_time
from wayfold.core.prediction.workspace import AGE_S, ELSEWHERE, ORDINALS, RHYTHM_ROWS, Workspace
from wayfold.core.prediction.workspace import OWN_LANES as LANES

_PERIODS, _PROPOSERS = 6, 4  # of a fold that are compared; the older ones only confirm
_DAYS, _WEEKS = 14, 8
_FORESEEN_DAYS = 4  # from a Friday to a Monday
_SLACK_HOURS = 1.0  # a habit may come this late, and a visit this early has kept it
_AGREED_HOURS = 1.5
_SHORTEST_INTERVAL_HOURS = 5
_NEVER = 1e6

# Where each row or block of rows starts. A block of visits ends in a row for those that are too old for it.
_HEIGHTS = (*[1] * 9, _PERIODS + 2, _DAYS + 1, _WEEKS + 1, _PERIODS, 1)
(
    DUE,
    CHANCE,  # that it is kept
    JITTER,
    PERIOD,
    FIRST,  # the chance that it is kept before any other
    LATENESS,  # the share of such visits that would have come by now
    _STILL_OPEN,
    _IS_EXCUSED,
    _OLDEST,
    _LATEST,
    _BY_DAY,
    _BY_WEEK,
    _PROPOSED,
    _LAGS,
    _END,
) = (LANES * np.cumsum([0, *_HEIGHTS])).tolist()
assert _END <= RHYTHM_ROWS * LANES


class _Rhythm(NamedTuple):
    merit: Lanes
    due: Lanes
    chance: Lanes
    jitter: Lanes
    period: Lanes


class _Sums(NamedTuple):
    """Over a fold's periods: the weights, and the weighted values and their squares."""

    kept: Lanes
    total: Lanes
    square: Lanes


@vector_kernel
def find_rhythms(
    visits: Array, count: int, lanes: int, waited_s: int, days_off: DaysOff, work: Workspace
) -> None:
    """As of `waited_s` after the newest visit. A place that a holiday excuses is asked about after it."""
    table, now_s = work.rhythms, local_s(visits[-1]) + waited_s
    best = _best_rhythm(count, now_s, waited_s, work)
    store(table, DUE, where(best.chance > 0, best.due, _NEVER))
    skipped_s = _excuse(visits, lanes, now_s, days_off, work)
    if skipped_s:
        later = _best_rhythm(count, now_s + skipped_s, waited_s + skipped_s, work)
        later = _Rhythm(later.merit, later.due + skipped_s / HOUR_S, later.chance, later.jitter, later.period)
        best = _either(load(table, _IS_EXCUSED, LANES) > 0, later, best)
    _race(table, best)


@vector_kernel
def _best_rhythm(count: int, now_s: int, waited_s: int, work: Workspace) -> _Rhythm:
    table, none = work.rhythms, filled(0, LANES)
    _fold_visits(count, waited_s, work)
    best = _Rhythm(none, none + WEEK_HOURS, none, none + 1, none)
    for weeks in range(3):
        periods = _propose_weeks(table, weeks) if weeks else _propose_days(table, now_s)
        best = _better(best, _try_fold(table, periods, weeks * WEEK_HOURS if weeks else 24))
    return _better(best, _try_interval(table))


@vector_kernel
def _excuse(visits: Array, lanes: int, now_s: int, days_off: DaysOff, work: Workspace) -> int:
    """Mark the places for working days that are due in the next holiday. If any, the time to its end."""
    table, today = work.rhythms, split_time(now_s)[0]
    for day in range(today, today + _FORESEEN_DAYS):
        if is_holiday(days_off, day):
            starts_s = day * DAY_S + DAY_STARTS_S - now_s
            ends_s, is_any = starts_s + (next_working_day(days_off, day) - day) * DAY_S, False
            store(table, _IS_EXCUSED, filled(0, LANES))
            for lane in range(ELSEWHERE + 1, lanes):
                is_due = starts_s <= table[DUE + lane] * HOUR_S < ends_s
                if is_due and is_for_working_days(visits, work.candidates[lane]["own"]):
                    table[_IS_EXCUSED + lane], is_any = 1, True
            return ends_s if is_any else 0
    return 0


@vector_kernel
def _fold_visits(count: int, waited_s: int, work: Workspace) -> None:
    """Visits come newest first, so each period is left with its first."""
    recent, table, seen, by_age = work.recent, work.rhythms, work.seen, work.by_age
    for row in range(_OLDEST, _PROPOSED, LANES):
        store(table, row, filled(_NEVER, LANES))
    for age in range(count):
        time = (-recent[AGE_S + age] - F32(waited_s)) * F32(1 / HOUR_S)
        lane, newer = int64(seen[by_age[age]["row"]]["lane"]), min(int64(by_age[age]["newer"]), _PERIODS + 1)
        table[uint64(_LATEST + lane + LANES * newer)] = table[uint64(_OLDEST + lane)] = time
    store(table, _PROPOSED, maximum(load(table, _LATEST, LANES) + _SLACK_HOURS, -_SLACK_HOURS))
    for age in range(count):
        time = (-recent[AGE_S + age] - F32(waited_s)) * F32(1 / HOUR_S)
        if time <= F32(-_WEEKS * WEEK_HOURS - _SLACK_HOURS):
            break
        lane = int64(seen[by_age[age]["row"]]["lane"])
        days = int64(maximum(table[uint64(_PROPOSED + lane)] - time, 0) * F32(1 / 24)) & 0xFFFF
        table[uint64(_BY_DAY + lane + LANES * min(days, _DAYS))] = time
        table[uint64(_BY_WEEK + lane + LANES * min(days // 7, _WEEKS))] = time


@vector_kernel
def _propose_days(table: Array, now_s: int) -> int:
    """Those on which the coming hours, and the time half a day on, fall on a weekend as today's do."""
    soon, later = split_time(now_s + 3 * HOUR_S)[2], split_time(now_s + 14 * HOUR_S)[2]
    periods = 0
    for day in range(_DAYS):
        if periods < _PERIODS and _is_alike(soon, day + 1) and _is_alike(later, day + 1):
            _propose(table, periods, _BY_DAY + day * LANES, 24 * (day + 1))
            periods += 1
    return periods


@vector_kernel
def _is_alike(weekday: int, days_before: int) -> bool:
    return ((weekday - days_before) % 7 >= SATURDAY) == (weekday >= SATURDAY)


@vector_kernel
def _propose_weeks(table: Array, weeks: int) -> int:
    periods = min(_PERIODS, _WEEKS // weeks)
    for period in range(periods):
        back = weeks * (period + 1)
        _propose(table, period, _BY_WEEK + (back - 1) * LANES, back * WEEK_HOURS)
    return periods


@vector_kernel
def _propose(table: Array, period: int, row: int, lag_hours: int) -> None:
    table[_LAGS + period] = lag_hours
    store(table, _PROPOSED + period * LANES, load(table, row, LANES) + lag_hours)


@vector_kernel
def _agreement(hours_apart: Lanes) -> Lanes:
    square = minimum(hours_apart * hours_apart * _AGREED_HOURS**-2, 1)
    return 1 - square * square


@vector_kernel
def _added(sums: _Sums, weight: Lanes, value: Lanes, square: Lanes) -> _Sums:
    return _Sums(sums.kept + weight, sums.total + weight * value, sums.square + weight * square)


@vector_kernel
def _try_fold(table: Array, periods: int, period_hours: int) -> _Rhythm:
    best = most = cycles = none = filled(0, LANES)
    for period in range(min(periods, _PROPOSERS)):
        due, support = load(table, _PROPOSED + period * LANES, LANES), none
        for other in range(periods):
            support = support + _agreement(load(table, _PROPOSED + other * LANES, LANES) - due)
        is_better = (support > most) & (due < _NEVER / 2)
        best, most = where(is_better, due, best), where(is_better, support, most)
    sums = _Sums(none, none, none)
    for period in range(periods):
        apart = load(table, _PROPOSED + period * LANES, LANES) - best
        sums = _added(sums, _agreement(apart), apart, apart * apart)
        cycles = cycles + (best - table[_LAGS + period] + _AGREED_HOURS > load(table, _OLDEST, LANES))
    # A proposal agrees with itself, which is no evidence.
    chance = (most - 0.9) / (maximum(maximum(cycles, sums.kept), 1) - 0.3)
    return _rhythm(best, chance, none + period_hours, sums)


@vector_kernel
def _try_interval(table: Array) -> _Rhythm:
    """One visit in every so many hours, some skipped. Each gap proposes itself as the interval."""
    for at in range(0, _PERIODS * LANES, LANES):
        later, earlier = load(table, _LATEST + at, LANES), load(table, _LATEST + LANES + at, LANES)
        store(table, _PROPOSED + at, where(earlier < _NEVER / 2, later - earlier, 0))
    most = none = filled(0, LANES)
    best, latest = none + _NEVER, load(table, _LATEST, LANES)
    for gap in range(_PROPOSERS - 1):
        tried = maximum(load(table, _PROPOSED + gap * LANES, LANES), _SHORTEST_INTERVAL_HOURS)
        gaps, cycles = _count_cycles(table, tried)
        support = gaps.kept * gaps.kept / (cycles + 1)
        best, most = where(support > most, tried, best), maximum(support, most)
    gaps, cycles = _count_cycles(table, best)
    interval = (gaps.total + 0.01 * best) / (gaps.square + 0.01)
    interval = where(abs(interval - rint(interval)) < 0.2, rint(interval), interval)
    ahead = maximum(0 - floor((latest + _SLACK_HOURS) / interval), 1)
    sums, rate = _Sums(none, none, none), 1 / interval
    for visit in range(_PERIODS):
        time = load(table, _LATEST + visit * LANES, LANES)
        apart = time - latest - interval * rint((time - latest) * rate)
        sums = _added(sums, where(time < _NEVER / 2, _agreement(apart), 0), apart, apart * apart)
    # An interval is fitted to the gaps, so it takes one visit more than a fold to be believed.
    chance = (gaps.kept - 1) / maximum(cycles + ahead - 1.1, 1)
    return _rhythm(latest + ahead * interval, chance, interval, sums)


@vector_kernel
def _count_cycles(table: Array, interval: Lanes) -> tuple[_Sums, Lanes]:
    """Sum the gaps that are multiples of the interval, their hours and their cycles; and count all cycles."""
    cycles, rate = filled(0, LANES), 1 / interval
    sums = _Sums(cycles, cycles, cycles)
    for gap in range(_PERIODS):
        hours = load(table, _PROPOSED + gap * LANES, LANES)
        multiple = maximum(rint(hours * rate), 1)
        sums = _added(sums, _agreement(hours - multiple * interval), hours, multiple)
        cycles = cycles + where(hours > 0, multiple, 0)
    return sums, cycles


@vector_kernel
def _rhythm(due: Lanes, chance: Lanes, period: Lanes, hours_after_due: _Sums) -> _Rhythm:
    kept, total = hours_after_due.kept + 1e-3, hours_after_due.total
    mean, freedom = total / kept, maximum(kept - 0.8, 0.2)
    variance = maximum(hours_after_due.square - total * mean, 0) / freedom * (1 + 1 / kept)
    jitter = sqrt(variance + 0.02 / (freedom * freedom) + 1e-4)
    return _Rhythm(chance / (1 + 0.5 * jitter), due + mean, chance, jitter, period)


@vector_kernel
def _better(old: _Rhythm, new: _Rhythm) -> _Rhythm:
    # One lane took all the places that are no candidates.
    return _either((new.merit > old.merit) & (load(ORDINALS, 0, LANES) > ELSEWHERE), new, old)


@vector_kernel
def _either(wins: Lanes, new: _Rhythm, old: _Rhythm) -> _Rhythm:
    return _Rhythm(
        where(wins, new.merit, old.merit),
        where(wins, new.due, old.due),
        where(wins, new.chance, old.chance),
        where(wins, new.jitter, old.jitter),
        where(wins, new.period, old.period),
    )


@vector_kernel
def _before(hours_later: Lanes, jitter: Lanes) -> Lanes:
    """The chance that a visit comes before a time that is this much after its own."""
    return minimum(maximum(0.5 + 0.25 * hours_later / jitter, 0), 1)


@vector_kernel
def _race(table: Array, rhythm: _Rhythm) -> None:
    """Which habit is kept first. One that is late is less likely to be kept at all."""
    lateness = _before(0 - rhythm.due, rhythm.jitter + 0.1)
    missed = 0.97 * lateness * rhythm.chance
    first = (rhythm.chance - missed) / (1 - missed)
    store(table, DUE, rhythm.due)
    store(table, CHANCE, rhythm.chance)
    store(table, JITTER, rhythm.jitter)
    store(table, PERIOD, rhythm.period)
    store(table, LATENESS, lateness)
    store(table, _STILL_OPEN, first)
    for rival in range(LANES):
        if table[_STILL_OPEN + rival] > 0.05:
            beaten = _before(rhythm.due - table[DUE + rival], maximum(rhythm.jitter, table[JITTER + rival]))
            is_own = load(ORDINALS, 0, LANES) == rival
            first = first * where(is_own, 1, 1 - table[_STILL_OPEN + rival] * beaten)
    store(table, FIRST, first)
