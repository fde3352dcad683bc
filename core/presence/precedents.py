"""The lengths that a stay may have, going by the user's earlier stays.

Each earlier stay proposes two: that this one lasts as long, and that it ends at the same time of day. A
proposal weighs more the more alike the two stays are. It is a bell over the logarithm of the length.
For a user with a rota, its days take the place of the week's.
"""

from typing import NamedTuple

from wayfold.core.jit.kernels import Array, int64, uint64, vector_kernel
from wayfold.core.jit.simd import Lanes, filled, floor, load, maximum, rint, store, sum_of, where
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, DAY_STARTS_S, EPOCH_WEEKDAY, HOUR_S, SATURDAY
from wayfold.core.prediction.arithmetic import rough_exp2, rough_log2
from wayfold.core.rotas import WEEK_DAYS, cycle_days
from wayfold.core.user_calendar import Calendar, is_for_working_days, is_holiday, next_working_day

RECENT_VISITS = 256
_STAYS, _STAYS_HERE, _STAYS_ELSEWHERE = 64, 44, 19
PROPOSALS = 2 * _STAYS
# No earlier stay takes the last lane of either half. They are for a stay like none before.
ANY_STAY, OFF_DAY = _STAYS - 1, PROPOSALS - 1
HOURS, WIDTH, WEIGHT, _STAYED, _AGE, _WEEK_HOUR, _IS_HERE, _SAME_ORIGIN, _NEXT_PLACE, WORK_SIZE = (
    *range(0, 3 * PROPOSALS, PROPOSALS),
    *range(3 * PROPOSALS, 3 * PROPOSALS + 7 * _STAYS, _STAYS),
)

_LEAST_WIDTH, _LEAST_WIDTH_HOURS, _WIDTH_PER_HOUR_APART = 0.004, 0.04, 0.03
_ANY_STAY_HOURS, _ANY_STAY_WIDTH, _OFF_DAY_WIDTH = 0.4, 2.2, 0.7
_SHORTEST_HOURS, _TODAY_HOURS, _HALF_BY_CLOCK_HOURS, _FRESH_HOURS = 0.1, 15, 4, 72


class Likeness(NamedTuple):
    """Each adds to the base-2 logarithm of a proposal's weight."""

    elsewhere: float
    hours_apart: float  # of the arrivals, by the clock
    hours_apart_elsewhere: float
    hours_apart_by_duration: float
    age: float
    today: float
    other_origin: float
    length: float
    by_clock: float
    by_clock_length: float
    other_weekday: float
    other_end_weekday: float
    other_end_kind_of_day: float
    # And these are the logarithms of whole weights.
    most_elsewhere: float
    any_stay: float
    off_day_share: float


# From `make departure-weights`.
LIKENESS = Likeness(
    elsewhere=-1.3,
    hours_apart=-0.64,
    hours_apart_elsewhere=-0.1,
    hours_apart_by_duration=-0.27,
    age=-0.65,
    today=-2.17,
    other_origin=-0.52,
    length=-0.55,
    by_clock=-0.15,
    by_clock_length=0.58,
    other_weekday=0.18,
    other_end_weekday=-0.11,
    other_end_kind_of_day=-1.48,
    most_elsewhere=-3.37,
    any_stay=-4.78,
    off_day_share=-2.68,
)
# However many they are, other weekdays weigh this much at most, so a few short Fridays speak for Friday.
_MOST_OTHER_WEEKDAYS = 1.0


@vector_kernel
def _week_hour(local_time_s: int, days: int) -> float:
    """From early on Monday."""
    return (local_time_s - DAY_STARTS_S + EPOCH_WEEKDAY * DAY_S) % (days * DAY_S) / HOUR_S


@vector_kernel
def _weekday(week_hour: Lanes, days: int) -> Lanes:
    day = floor(week_hour * (1 / 24))
    return day - days * floor((day + 0.5) * (1 / days))


@vector_kernel
def _gather(visits: Array, days: int, work: Array) -> None:
    last = len(visits) - 1
    place, origin, now_s = visits[last]["place"], visits[max(last - 1, 0)]["place"], local_s(visits[last])
    for row in range(_STAYED, WORK_SIZE, _STAYS):
        store(work, row, filled(0, _STAYS))
    lane = here = 0
    for index in range(last - 1, max(last - RECENT_VISITS, 0) - 1, -1):
        visit = visits[uint64(index)]
        stay_s, is_here = int64(visit["departure_s"]) - int64(visit["arrival_s"]), visit["place"] == place
        if stay_s <= 0 or (here == _STAYS_HERE if is_here else lane - here == _STAYS_ELSEWHERE):
            continue
        work[_STAYED + lane], work[_AGE + lane] = stay_s / HOUR_S, abs(now_s - local_s(visit)) / HOUR_S
        work[_WEEK_HOUR + lane], work[_IS_HERE + lane] = _week_hour(local_s(visit), days), is_here
        work[_SAME_ORIGIN + lane] = visits[max(index - 1, 0)]["place"] == origin
        work[_NEXT_PLACE + lane] = visits[index + 1]["place"]
        lane, here = lane + 1, here + is_here


@vector_kernel
def propose(visits: Array, like: Likeness, calendar: Calendar, work: Array) -> None:
    """Fill the rows `HOURS`, `WIDTH` and `WEIGHT`, for the last of the visits."""
    days = cycle_days(visits)
    _gather(visits, days, work)
    now, then = _week_hour(local_s(visits[len(visits) - 1]), days), load(work, _WEEK_HOUR, _STAYS)
    stayed, age, elsewhere = (
        load(work, _STAYED, _STAYS),
        load(work, _AGE, _STAYS),
        1 - load(work, _IS_HERE, _STAYS),
    )
    later = then - now - 24 * rint((then - now) * (1 / 24))
    apart, length = rough_log2(1 + later * later), rough_log2(stayed + 0.01)
    other_weekday, ended_on = (
        1 - (_weekday(then, days) == _weekday(now + later, days)),
        _weekday(then + stayed, days),
    )
    shared = (
        (like.elsewhere + like.hours_apart_elsewhere * apart) * elsewhere
        + like.hours_apart * apart
        + like.age * rough_log2(1 + age * (1 / _FRESH_HOURS))
        + like.today * (age < _TODAY_HOURS)
        + like.other_origin * (1 - load(work, _SAME_ORIGIN, _STAYS))
        + like.length * length
        + like.other_weekday * other_weekday
    )
    for start in range(0, PROPOSALS, _STAYS):
        if start:
            hours, fit = stayed + later, like.by_clock + like.by_clock_length * length
        else:
            hours, fit = (
                stayed,
                like.hours_apart_by_duration * apart * stayed / (stayed + _HALF_BY_CLOCK_HOURS),
            )
        is_possible, hours = (stayed > 0) & (hours > _SHORTEST_HOURS), maximum(hours, _SHORTEST_HOURS)
        ends_on = _weekday(now + hours, days)
        fit = fit + where(ends_on == ended_on, 0, like.other_end_weekday)
        is_such_a_day = (ends_on - SATURDAY + 0.5) * (ended_on - SATURDAY + 0.5) > 0
        if days != WEEK_DAYS:
            is_such_a_day = ends_on == ended_on
        fit = fit + where(is_such_a_day, 0, like.other_end_kind_of_day)
        weights = where(is_possible, rough_exp2(maximum(shared + fit, -60)), 0)
        store(work, HOURS + start, hours)
        store(
            work,
            WIDTH + start,
            _LEAST_WIDTH + _LEAST_WIDTH_HOURS / hours + _WIDTH_PER_HOUR_APART * abs(later),
        )
        store(work, WEIGHT + start, weights)
    _put_off_past_holidays(visits, calendar, work)
    _limit(work, elsewhere, 2**like.most_elsewhere)
    _limit(work, other_weekday * (1 - elsewhere), _MOST_OTHER_WEEKDAYS)
    weights = load(work, WEIGHT, PROPOSALS)
    usual = sum_of(weights * rough_log2(load(work, HOURS, PROPOSALS))) / (sum_of(weights) + 1e-9)
    work[HOURS + OFF_DAY], work[WIDTH + OFF_DAY] = rough_exp2(usual), _OFF_DAY_WIDTH
    work[WEIGHT + OFF_DAY] = 2**like.off_day_share * sum_of(weights)
    work[HOURS + ANY_STAY], work[WIDTH + ANY_STAY] = _ANY_STAY_HOURS, _ANY_STAY_WIDTH
    work[WEIGHT + ANY_STAY] = 2**like.any_stay


@vector_kernel
def _put_off_past_holidays(visits: Array, calendar: Calendar, work: Array) -> None:
    """A night that ended with a trip to a place for working days lasts until the next such day."""
    since_s = local_s(visits[len(visits) - 1]) - DAY_STARTS_S
    for lane in range(PROPOSALS):
        day = (since_s + int(work[HOURS + lane] * HOUR_S)) // DAY_S
        ends_on_holiday = day > since_s // DAY_S and is_holiday(calendar, day) and work[WEIGHT + lane] > 0
        if ends_on_holiday and is_for_working_days(visits, int(work[_NEXT_PLACE + lane % _STAYS])):
            longer = 1 + 24 * (next_working_day(calendar, day) - day) / work[HOURS + lane]
            work[HOURS + lane] *= longer
            work[WIDTH + lane] /= longer


@vector_kernel
def _limit(work: Array, is_member: Lanes, most: float) -> None:
    """Shrink the weights of some of the stays, so that together they stay under `most`."""
    by_duration, by_clock = load(work, WEIGHT, _STAYS), load(work, WEIGHT + _STAYS, _STAYS)
    scales = where(is_member > 0, most / (most + sum_of(is_member * (by_duration + by_clock))), 1)
    store(work, WEIGHT, by_duration * scales)
    store(work, WEIGHT + _STAYS, by_clock * scales)
