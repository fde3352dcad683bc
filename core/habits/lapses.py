"""Whether a habit has stopped.

Only cycles in which the user made some visit count, so a silent phone misses nothing. The habit has lapsed
when the share of those cycles with a visit in the window has, from some point on, fallen beyond doubt.
"""

from math import log
from typing import NamedTuple

from wayfold.core.habits.series import Subject, belongs
from wayfold.core.habits.window import Window, is_due, locate
from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import HOUR_S, LONG_HOLIDAY

_REMEMBERED_HITS = 48
_EVIDENCE = 8.0
_FALL = 4  # the share must drop this many times over
_MIN_MISSES = 4
_MIN_MISSED_HOURS = 240

_CYCLES, _OBSERVATIONS, _TIME_S, _COLUMNS = range(4)
LAPSE_WORK_SIZE = _COLUMNS * _REMEMBERED_HITS


class Lapse(NamedTuple):
    has_lapsed: bool
    last_kept_s: int  # the visit after which it stopped, or else its latest
    observations: int  # of the series since then
    expected_hits: float  # what the habit would have given since then
    safe_s: int  # for how long there is no point in looking again


@lean_kernel
def _log_likelihood(hits: int, cycles: int) -> float:
    misses = cycles - hits
    return hits * log(max(hits, 1) / cycles) + misses * log(max(misses, 1) / cycles)


@lean_kernel
def find_lapse(visits: Array, subject: Subject, window: Window, since_s: int, work: Array) -> Lapse:
    """Judge the window by the visits from `since_s` on, walking back from the newest."""
    hits = cycles = observations = 0
    current, counted, kept, excused = -1, False, False, False
    for index in range(len(visits) - 1, -1, -1):
        visit = visits[index]
        if visit["arrival_s"] < since_s or hits == _REMEMBERED_HITS:
            break
        occurrence, after_s = locate(window, local_s(visit))
        if occurrence != current:
            # The newest cycle is no miss while its window may yet be kept.
            counted = current == -1 and after_s <= 60 * window.length_min
            current, kept, excused = occurrence, False, counted
        is_member, due = belongs(visit, subject), is_due(window, occurrence)
        if due and is_member and not kept and 0 <= after_s <= 60 * window.length_min:
            cycles += not counted or excused
            work[_COLUMNS * hits + _CYCLES] = cycles - 1
            work[_COLUMNS * hits + _OBSERVATIONS] = observations
            work[_COLUMNS * hits + _TIME_S] = visit["arrival_s"]
            hits, counted, kept = hits + 1, True, True
        elif due and not counted and visit["day_type"] != LONG_HOLIDAY:
            cycles, counted = cycles + 1, True
        observations += is_member
    period_s = window.period * HOUR_S
    if hits == 0:
        return Lapse(cycles >= _MIN_MISSES, since_s, observations, 0.0, period_s)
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
    )
