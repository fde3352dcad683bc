"""How often a window is kept, and whether it says more than when the user is about."""

from math import log
from typing import NamedTuple

from wayfold.core.habits.series import MIN_OBSERVATIONS, Selection, belongs
from wayfold.core.habits.window import Window, holds, is_due, locate
from wayfold.core.jit.kernels import Array, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import NO_DEPARTURE, local_s
from wayfold.core.localtime import HOUR_S, LONG_HOLIDAY, WEEK_HOURS

_ENOUGH_CYCLES, _ENOUGH_HITS = 28, 8
_FIRM_PERCENT, _FIRM_LENGTH_MIN = 60, 120
_CERTAIN = 50.0
_OWN_EVIDENCE = 4.5  # high, since the window was drawn around these very visits


class Keeping(NamedTuple):
    """Of a window's recent occurrences."""

    hits: int
    misses: int
    percent: int
    latest: int  # the last visit that kept it
    place: int  # where most of them were kept, if there is such a place, and else a recent one
    is_one_place: bool


@lean_kernel
def keeping_of(chosen: Selection, window: Window, since_s: int, until_s: int) -> Keeping:
    """A day with no check-in is a miss. A tracker's silence is none, and nor is a long holiday."""
    hits = misses = votes = 0
    latest = place = ABSENT
    reached, is_miss, is_kept = -1, False, False
    for index in range(len(chosen.visits) - 1, -1, -1):
        visit = chosen.visits[index]
        if visit["arrival_s"] > until_s:
            continue
        if visit["arrival_s"] < since_s:
            break
        occurrence, after_s = locate(window, local_s(visit))
        if reached == -1 or occurrence < reached:
            if hits >= _ENOUGH_HITS and hits + misses >= _ENOUGH_CYCLES:
                break
            known = reached - 1
            if visit["departure_s"] != NO_DEPARTURE:
                left, _ = locate(window, int64(visit["departure_s"]) + 60 * int64(visit["offset_min"]))
                known = min(known, left)
            for passed in range(occurrence + 1, known + 1):
                misses += is_due(window, passed)
            is_over = reached != -1 or after_s > 60 * window.length_min
            is_miss = is_over and is_due(window, occurrence) and visit["day_type"] != LONG_HOLIDAY
            reached, misses, is_kept = occurrence, misses + is_miss, False
        if not is_kept and belongs(visit, chosen) and holds(window, local_s(visit)):
            hits, misses, is_kept, latest = hits + 1, misses - is_miss, True, max(latest, index)
            place = place if votes else int64(visit["place"])
            votes += 1 if visit["place"] == place else -1
    percent = (100 * hits + (hits + misses) // 2) // max(hits + misses, 1)
    return Keeping(hits, misses, max(percent, 1), latest, place, 3 * votes >= hits)


@lean_kernel
def is_firm_window(length_min: int, kept_percent: int) -> bool:
    """Sharp, and kept well enough to act on."""
    return bool(length_min <= _FIRM_LENGTH_MIN and kept_percent >= _FIRM_PERCENT)


@lean_kernel
def own_log_odds(chosen: Selection, window: Window, since_s: int, chances: Array) -> float:
    """That the window holds more of the series than of the user's visits at large.

    With no habit, a visit is in the series by a chance that is the same for all, or else by the `chances`
    for its hour of the week. A firm window stands anyway, and so does any when there are few other visits.
    """
    first = len(chosen.visits)
    members = 0
    while first > 0 and chosen.visits[first - 1]["arrival_s"] >= since_s:
        first -= 1
        members += belongs(chosen.visits[first], chosen)
    count = len(chosen.visits) - first
    seen = due = due_squares = all_due = all_due_squares = 0.0
    for visit in chosen.visits[first:]:
        chance = chances[local_s(visit) // HOUR_S % WEEK_HOURS] if len(chances) else members / count
        all_due, all_due_squares = all_due + chance, all_due_squares + chance * chance
        if holds(window, local_s(visit)):
            seen, due, due_squares = seen + belongs(visit, chosen), due + chance, due_squares + chance**2
    if all_due * all_due / all_due_squares - all_due < MIN_OBSERVATIONS - 0.5:  # the visits to compare with
        return _CERTAIN
    elsewhere = _deviance(members - seen, all_due - due, all_due_squares - due_squares)
    evidence = _deviance(seen, due, due_squares) + elsewhere if seen * all_due > due * members else 0.0
    newest_s = int64(chosen.visits[len(chosen.visits) - 1]["arrival_s"])
    if is_firm_window(window.length_min, keeping_of(chosen, window, since_s, newest_s).percent):
        return _CERTAIN
    return min(evidence - _OWN_EVIDENCE, _CERTAIN)


@lean_kernel
def _deviance(seen: float, due: float, due_squares: float) -> float:
    """The log likelihood ratio of a count against the binomial with the same mean and variance."""
    if due_squares < 1e-9:
        return 0.0
    trials = max(due * due / due_squares, seen) + 1e-6
    return seen * log(seen / due + 1e-12) + (trials - seen) * log((trials - seen) / (trials - due))
