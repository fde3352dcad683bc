"""Rotas that do not follow the week, such as four days on and four off."""

from wayfold.core.habits.roles import WORK
from wayfold.core.jit.kernels import Array, int64, lean_kernel, uint64
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S

WEEK_DAYS = 7
_RECALLED_DAYS, _LONGEST_DAYS = 59, 28  # one bit each, with room for a change of zone
_MOST_VISITS_SINCE_WORK = 64
_LEAST_SHIFTS = 7  # that are compared
_ALIKE, _LEAD_OVER_WEEK = 0.8, 0.2
_CLEARLY_BETTER = 0.1  # for a longer cycle, since a multiple of the true one fits as well


@lean_kernel
def cycle_days(visits: Array) -> int:
    """After how many days the user's days at their workplace repeat. It is 7 without a clear rota."""
    worked, span = _days_worked(visits)
    best, bar = WEEK_DAYS, max(_ALIKE, _likeness(worked, span, WEEK_DAYS) + _LEAD_OVER_WEEK)
    for days in range(2, min(span // 2, _LONGEST_DAYS) + 1 if bar <= 1 else 0):
        likeness = _likeness(worked, span, days)
        if likeness >= bar:
            best, bar = days, likeness + _CLEARLY_BETTER
    return best


@lean_kernel
def _days_worked(visits: Array) -> tuple[int, int]:
    """A bit for each day back from the latest one at work, and how many days that spans."""
    last, work, latest = len(visits) - 1, ABSENT, 0
    for index in range(last, max(last - _MOST_VISITS_SINCE_WORK, -1), -1):
        if visits[uint64(index)]["usage"] == WORK:
            last, work = index, int64(visits[index]["place"])
            latest = (local_s(visits[index]) - DAY_STARTS_S) // DAY_S
            break
    worked = span = 0
    oldest_s = int64(visits[last]["arrival_s"]) - _RECALLED_DAYS * DAY_S
    for index in range(last if work != ABSENT else -1, -1, -1):
        visit = visits[uint64(index)]
        if visit["arrival_s"] < oldest_s:
            break
        if visit["place"] == work:
            back = max(latest - (local_s(visit) - DAY_STARTS_S) // DAY_S, 0)
            worked, span = worked | 1 << back, max(span, back + 1)
    return worked, span


@lean_kernel
def _likeness(worked: int, span: int, days: int) -> float:
    """Of the pairs of days this far apart with a shift on either, the share with one on both."""
    later, earlier = worked & ((1 << max(span - days, 0)) - 1), worked >> days
    return _count_bits(later & earlier) / max(_count_bits(later | earlier), _LEAST_SHIFTS / _ALIKE)


@lean_kernel
def _count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits, count = bits & (bits - 1), count + 1
    return count
