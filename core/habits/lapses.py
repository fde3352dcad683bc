"""Whether a habit has stopped.

Only cycles in which the user made some visit count, so a silent phone misses nothing. The habit has lapsed
when the share of those cycles with a visit in the window has, from some point on, fallen beyond doubt.
"""

from math import log
from typing import NamedTuple

from wayfold.core.habits.search import DAY_HOURS
from wayfold.core.habits.series import Selection, belongs
from wayfold.core.habits.window import Window, is_due, locate, on_days
from wayfold.core.jit.kernels import Array, int64, lean_kernel, uint64
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S, LONG_HOLIDAY

_REMEMBERED_HITS = 48
_EVIDENCE = 8.0
_FALL = 4  # the share must drop this many times over
_MIN_MISSES = 4
_MIN_MISSED_HOURS = 240
_WEEK_S = 7 * DAY_S
_DAYS_JUDGED_OVER_S = 20 * _WEEK_S

_CYCLES, _OBSERVATIONS, _TIME_S, _COLUMNS = range(4)
LAPSE_WORK_SIZE = _COLUMNS * _REMEMBERED_HITS


class Lapse(NamedTuple):
    has_lapsed: bool
    last_kept_s: int  # the visit after which it stopped, or else its latest
    observations: int  # of the series since then
    expected_hits: float  # what the habit would have given since then
    safe_s: int  # for how long there is no point in looking again
    hits: int
    misses: int
    recent_days: int  # the weekdays on which a daily window was kept in the last weeks


@lean_kernel
def _log_likelihood(hits: int, cycles: int) -> float:
    misses = cycles - hits
    return hits * log(max(hits, 1) / cycles) + misses * log(max(misses, 1) / cycles)


@lean_kernel
def find_lapse(chosen: Selection, window: Window, since_s: int, work: Array) -> Lapse:
    """Judge the window by the visits from `since_s` on, walking back from the newest."""
    hits = cycles = observations = recent_days = 0
    recent_s = int64(chosen.visits[len(chosen.visits) - 1]["arrival_s"]) - _MIN_MISSES * _WEEK_S
    current, counted, kept, excused = -1, False, False, False
    for index in range(len(chosen.visits) - 1, -1, -1):
        visit = chosen.visits[uint64(index)]
        if visit["arrival_s"] < since_s or hits == _REMEMBERED_HITS:
            break
        occurrence, after_s = locate(window, local_s(visit))
        # Only a hit is a branch, since the processor can guess none of this.
        is_same, is_open = occurrence == current, after_s <= 60 * window.length_min
        # The newest cycle is no miss while its window may yet be kept.
        excused = (excused & is_same) | ((current == -1) & is_open)
        current, counted, kept = occurrence, (counted & is_same) | excused, kept & is_same
        is_member, due = belongs(visit, chosen), is_due(window, occurrence)
        if due & is_member & (not kept) & is_open & (after_s >= 0):
            cycles += not counted or excused
            work[_COLUMNS * hits + _CYCLES] = cycles - 1
            work[_COLUMNS * hits + _OBSERVATIONS] = observations
            work[_COLUMNS * hits + _TIME_S] = visit["arrival_s"]
            hits, counted, kept = hits + 1, True, True
            recent_days |= (visit["arrival_s"] > recent_s) << (occurrence + EPOCH_WEEKDAY) % 7
        is_cycle = due & (not counted) & (visit["day_type"] != LONG_HOLIDAY)
        cycles, counted = cycles + is_cycle, counted | is_cycle
        observations += is_member
    period_s = window.period * HOUR_S
    if hits == 0:
        return Lapse(cycles >= _MIN_MISSES, since_s, observations, 0.0, period_s, 0, cycles, 0)
    min_misses = max(_MIN_MISSES, _MIN_MISSED_HOURS // window.period)
    turn, most_evidence = 0, 0.0
    for later_hits in range(hits):
        later = int(work[_COLUMNS * later_hits + _CYCLES])
        earlier_hits, earlier = hits - later_hits, cycles - later
        if later - later_hits >= min_misses and _FALL * later_hits * earlier < earlier_hits * later:
            evidence = _log_likelihood(earlier_hits, earlier) + _log_likelihood(later_hits, later)
            if evidence - _log_likelihood(hits, cycles) > most_evidence:
                turn, most_evidence = later_hits, evidence - _log_likelihood(hits, cycles)
    later = int(work[_COLUMNS * turn + _CYCLES])
    share = (hits - turn) / (cycles - later)
    misses_needed = max(min_misses, int(_EVIDENCE / -log(1 - min(share, 0.99))))
    return Lapse(
        most_evidence > _EVIDENCE,
        int(work[_COLUMNS * turn + _TIME_S]),
        int(work[_COLUMNS * turn + _OBSERVATIONS]),
        share * later,
        max(misses_needed - later, 1 + misses_needed // 8) * period_s,
        hits,
        cycles - hits,
        recent_days,
    )


@lean_kernel
def days_still_kept(
    chosen: Selection, window: Window, since_s: int, whole: Lapse, work: Array
) -> tuple[int, int]:
    """A daily window's days without those that have lapsed on their own, and when those were last kept."""
    days, ended_s = window.days, since_s
    if window.period != DAY_HOURS or whole.misses >= whole.hits or whole.recent_days == 0:
        return days, ended_s
    since_s = max(since_s, int64(chosen.visits[len(chosen.visits) - 1]["arrival_s"]) - _DAYS_JUDGED_OVER_S)
    for day in range(7):
        if (window.days & ~whole.recent_days) >> day & 1:
            lapse = find_lapse(chosen, on_days(window, 1 << day), since_s, work)
            if lapse.has_lapsed and (lapse.hits > 0 or lapse.misses >= 2 * _MIN_MISSES):
                days, ended_s = days & ~(1 << day), max(ended_s, lapse.last_kept_s)
    return days, ended_s
