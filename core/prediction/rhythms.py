"""When each of a user's places is next due.

Its visits are folded by the day, the week, the fortnight, the user's rota and its own interval, such as 53
hours. In a fold, each past period proposes the first visit that it had after this moment, and the proposal
that most periods agree with is the fold's. The fold that has been kept best, and most sharply, is the rhythm.
Times are in hours from the moment asked about.

Each place has a lane, and all are worked out side by side.
"""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, vector_kernel
from wayfold.core.jit.simd import Lanes, filled, floor, load, maximum, minimum, rint, sqrt, store, where
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S, HOUR_S, WEEK_HOURS
from wayfold.core.prediction.folding import (
    CHANCE,
    DUE,
    FIRST,
    IS_EXCUSED,
    JITTER,
    LAGS,
    LATENESS,
    LATEST,
    NEVER,
    OLDEST,
    PERIOD,
    PERIODS,
    PROPOSED,
    SLACK_HOURS,
    STILL_OPEN,
    fold_visits,
    has_moved,
    propose_cycles,
    propose_days,
)
from wayfold.core.prediction.recent import split_time
from wayfold.core.prediction.workspace import ELSEWHERE, ORDINALS, Workspace
from wayfold.core.prediction.workspace import OWN_LANES as LANES
from wayfold.core.rotas import WEEK_DAYS, cycle_days
from wayfold.core.user_calendar import Calendar, is_for_working_days, is_off, is_weekday, next_working_day

_PROPOSERS = 4  # of a fold's periods; the older ones only confirm
_WEIGHTS = 0.7 ** np.arange(PERIODS, dtype=np.float32)  # of those periods, newest first
_ROTA = 3  # the last of the folds
_MOVED_SHARE = 0.4  # of its chance that a fold keeps once the place's time has moved
_AGREED_HOURS = 1.5
_SHORTEST_INTERVAL_HOURS = 5
_LEAST_EXCUSED_CHANCE = 0.3
_FORESEEN_DAYS = 4  # from a Friday to a Monday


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
    visits: Array, count: int, lanes: int, waited_s: int, calendar: Calendar, work: Workspace
) -> None:
    """As of `waited_s` after the newest visit. A place that days off excuse is asked about after them."""
    table, now_s, rota_days = work.rhythms, local_s(visits[-1]) + waited_s, cycle_days(visits)
    best = _best_rhythm(count, now_s, waited_s, rota_days, work)
    store(table, DUE, where(best.chance > _LEAST_EXCUSED_CHANCE, best.due, NEVER))
    store(table, PERIOD, best.period)
    skipped_s = _excuse(visits, lanes, now_s, calendar, work)
    if skipped_s:
        later = _best_rhythm(count, now_s + skipped_s, waited_s + skipped_s, rota_days, work)
        later = _Rhythm(later.merit, later.due + skipped_s / HOUR_S, later.chance, later.jitter, later.period)
        best = _either(load(table, IS_EXCUSED, LANES) > 0, later, best)
    _race(table, best)


@vector_kernel
def _best_rhythm(count: int, now_s: int, waited_s: int, rota_days: int, work: Workspace) -> _Rhythm:
    table, none = work.rhythms, filled(0, LANES)
    best = _Rhythm(none, none + WEEK_HOURS, none, none + 1, none)
    for fold, days in enumerate((WEEK_DAYS, 1, 2 * WEEK_DAYS, rota_days)):
        cycle = days if fold == _ROTA else WEEK_DAYS
        if fold == _ROTA and rota_days in (WEEK_DAYS, 2 * WEEK_DAYS):
            break
        if days == cycle:
            fold_visits(count, waited_s, cycle, work)
        periods = propose_days(table, now_s) if days == 1 else propose_cycles(table, cycle, days // cycle)
        trust = where(has_moved(table), _MOVED_SHARE if days > 1 else 1.0, 1)
        best = _better(best, _try_fold(table, periods, 24 * days, trust))
    return _better(best, _try_interval(table))


@vector_kernel
def _excuse(visits: Array, lanes: int, now_s: int, calendar: Calendar, work: Workspace) -> int:
    """Mark the places for working days that are due in the next days off. If any, the time to their end."""
    table, today = work.rhythms, split_time(now_s)[0]
    for day in range(today, today + _FORESEEN_DAYS):
        if is_off(calendar, day):
            end, is_any = next_working_day(calendar, day), False
            store(table, IS_EXCUSED, filled(0, LANES))
            for lane in range(ELSEWHERE + 1, lanes):
                due_on = split_time(now_s + int(table[DUE + lane] * HOUR_S))[0]
                is_blind = table[PERIOD + lane] == 24 or is_weekday(due_on)  # other folds know weekends
                place = work.candidates[lane]["own"]
                if day <= due_on < end and is_blind and is_for_working_days(visits, place):
                    table[IS_EXCUSED + lane], is_any = 1, True
            return end * DAY_S + DAY_STARTS_S - now_s if is_any else 0
    return 0


@vector_kernel
def _agreement(hours_apart: Lanes) -> Lanes:
    square = minimum(hours_apart * hours_apart * _AGREED_HOURS**-2, 1)
    return 1 - square * square


@vector_kernel
def _added(sums: _Sums, weight: Lanes, value: Lanes, square: Lanes) -> _Sums:
    return _Sums(sums.kept + weight, sums.total + weight * value, sums.square + weight * square)


@vector_kernel
def _try_fold(table: Array, periods: int, period_hours: int, trust: Lanes) -> _Rhythm:
    best = most = cycles = none = filled(0, LANES)
    for period in range(min(periods, _PROPOSERS)):
        due, support = load(table, PROPOSED + period * LANES, LANES), none
        for other in range(periods):
            support = support + _WEIGHTS[other] * _agreement(
                load(table, PROPOSED + other * LANES, LANES) - due
            )
        is_better = (support > most) & (due < NEVER / 2)
        best, most = where(is_better, due, best), where(is_better, support, most)
    sums = _Sums(none, none, none)
    for period in range(periods):
        apart = load(table, PROPOSED + period * LANES, LANES) - best
        sums = _added(sums, _agreement(apart), apart, apart * apart)
        is_known = best - table[LAGS + period] + _AGREED_HOURS > load(table, OLDEST, LANES)
        cycles = cycles + where(is_known, _WEIGHTS[period], 0)
    # A proposal agrees with itself, which is no evidence.
    belief = maximum(sums.kept - 0.9, 0) / maximum(sums.kept - 0.3, 0.1)
    chance = trust * belief * most / maximum(maximum(cycles, most), 0.1)
    return _rhythm(best, chance, none + period_hours, sums)


@vector_kernel
def _try_interval(table: Array) -> _Rhythm:
    """One visit in every so many hours, some skipped. Each gap proposes itself as the interval."""
    for at in range(0, PERIODS * LANES, LANES):
        later, earlier = load(table, LATEST + at, LANES), load(table, LATEST + LANES + at, LANES)
        store(table, PROPOSED + at, where(earlier < NEVER / 2, later - earlier, 0))
    most = none = filled(0, LANES)
    best, latest = none + NEVER, load(table, LATEST, LANES)
    for gap in range(_PROPOSERS - 1):
        tried = maximum(load(table, PROPOSED + gap * LANES, LANES), _SHORTEST_INTERVAL_HOURS)
        gaps, cycles = _count_cycles(table, tried)
        support = gaps.kept * gaps.kept / (cycles + 1)
        best, most = where(support > most, tried, best), maximum(support, most)
    gaps, cycles = _count_cycles(table, best)
    interval = (gaps.total + 0.01 * best) / (gaps.square + 0.01)
    interval = where(abs(interval - rint(interval)) < 0.2, rint(interval), interval)
    ahead = maximum(0 - floor((latest + SLACK_HOURS) / interval), 1)
    sums, rate = _Sums(none, none, none), 1 / interval
    for visit in range(PERIODS):
        time = load(table, LATEST + visit * LANES, LANES)
        apart = time - latest - interval * rint((time - latest) * rate)
        sums = _added(sums, where(time < NEVER / 2, _agreement(apart), 0), apart, apart * apart)
    # An interval is fitted to the gaps, so it takes one visit more than a fold to be believed.
    chance = (gaps.kept - 1) / maximum(cycles + ahead - 1.1, 1)
    return _rhythm(latest + ahead * interval, chance, interval, sums)


@vector_kernel
def _count_cycles(table: Array, interval: Lanes) -> tuple[_Sums, Lanes]:
    """Sum the gaps that are multiples of the interval, their hours and their cycles; and count all cycles."""
    cycles, rate = filled(0, LANES), 1 / interval
    sums = _Sums(cycles, cycles, cycles)
    for gap in range(PERIODS):
        hours = load(table, PROPOSED + gap * LANES, LANES)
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
    store(table, STILL_OPEN, first)
    for rival in range(LANES):
        if table[STILL_OPEN + rival] > 0.05:
            beaten = _before(rhythm.due - table[DUE + rival], maximum(rhythm.jitter, table[JITTER + rival]))
            is_own = load(ORDINALS, 0, LANES) == rival
            first = first * where(is_own, 1, 1 - table[STILL_OPEN + rival] * beaten)
    store(table, FIRST, first)
