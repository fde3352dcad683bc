"""When a stay will end, from the user's earlier stays that were like it.

Each earlier stay proposes a length. A long one ended at a time of day and a short one after a duration, so
its length is shifted accordingly. The proposals, as heavy-tailed bells over the logarithm of the length, add
up to one distribution, which is cut off at what the stay has already lasted.
"""

from math import exp, log
from typing import NamedTuple

from wayfold.core.jit.kernels import Array, int64, vector_kernel
from wayfold.core.jit.simd import load, sqrt, sum_of
from wayfold.core.layout.rows import local_s
from wayfold.core.localtime import DAY_S, EPOCH_WEEKDAY, HOUR_S

_RECENT_VISITS = 256
_STAYS_HERE, _STAYS_ELSEWHERE = 46, 32
_LANES = _STAYS_HERE + _STAYS_ELSEWHERE + 2
_ANY_STAY, _OFF_DAY = _LANES - 2, _LANES - 1
_CENTRE, _SHARPNESS, _WEIGHT, _GROUP, DEPARTURE_WORK_SIZE = range(0, 5 * _LANES, _LANES)  # of float32
_SAME_WEEKDAY, _OTHER_WEEKDAY, _ELSEWHERE = range(3)

_DAY_STARTS_S, _SATURDAY = 4 * HOUR_S, 5
_LIKE_ARRIVAL_S = 2 * HOUR_S
_HALF_WEIGHT_AGE_S = 30 * DAY_S
_HALF_BY_CLOCK_S = 4 * HOUR_S  # a stay this long ends as much by the clock as by its duration
_OTHER_WEEKDAY_WEIGHT, _OTHER_KIND_OF_DAY_WEIGHT, _OTHER_ORIGIN_WEIGHT = 0.6, 0.4, 0.7
_ELSEWHERE_WEIGHT = 0.06
# However many they are, other weekdays weigh this much at most, so a few short Fridays speak for Friday.
_MOST_OTHER_WEEKDAYS, _MOST_ELSEWHERE = 1.5, 0.2
_LEAST_WIDTH, _LEAST_WIDTH_S, _WIDTH_PER_HOUR_APART = 0.0025, 90, 0.02
_ANY_STAY_S, _ANY_STAY_WIDTH, _ANY_STAY_WEIGHT = 1500, 1.5, 0.09
_OFF_DAY_WIDTH, _OFF_DAY_SHARE = 0.5, 0.02
# Outside the tenths, since the next stay is less like the earlier ones than they are like each other.
_EARLY, _LATE = 0.08, 0.92
_SHORTEST_S, _LOG_LONGEST_S = 60, log(14 * DAY_S)
_HALVINGS = 15


class Departure(NamedTuple):
    """The median, inside an 80% interval."""

    early_s: int
    median_s: int
    late_s: int


@vector_kernel
def expect_departure(visits: Array, now_s: int, work: Array) -> Departure:
    """The end of the last of `visits`, which still goes on at `now_s`. Leaves its distribution in `work`."""
    arrival_s = int64(visits[len(visits) - 1]["arrival_s"])
    _propose(visits, work)
    stayed_s = max(now_s - arrival_s, _SHORTEST_S)
    return Departure(
        arrival_s + _quantile_s(work, stayed_s, _EARLY),
        arrival_s + _quantile_s(work, stayed_s, 0.5),
        arrival_s + _quantile_s(work, stayed_s, _LATE),
    )


@vector_kernel
def chance_to_last(work: Array, stayed_s: int, length_s: int) -> float:
    """After `expect_departure`: that a stay which has lasted `stayed_s` will last `length_s` in all."""
    so_far = _longer(work, log(max(stayed_s, _SHORTEST_S)))
    return min(_longer(work, log(max(length_s, _SHORTEST_S))) / so_far, 1.0)


@vector_kernel
def earlier_stays(visits: Array) -> int:
    """How many at the place of the last visit its departure can rest on."""
    last, count = len(visits) - 1, 0
    for index in range(max(last - _RECENT_VISITS, 0), last):
        count += visits[index]["place"] == visits[last]["place"] and visits[index]["departure_s"] > 0
    return count


@vector_kernel
def weekday_of(local_time_s: int) -> int:
    """From 0, Monday. A night out belongs to the day before."""
    return ((local_time_s - _DAY_STARTS_S) // DAY_S + EPOCH_WEEKDAY) % 7


@vector_kernel
def is_weekend(weekday: int) -> bool:
    return weekday >= _SATURDAY


@vector_kernel
def later_by_clock_s(time_s: int, other_s: int) -> int:
    """How much later in the day the first time is, from -12 to 12 hours."""
    return (time_s - other_s + DAY_S // 2) % DAY_S - DAY_S // 2


@vector_kernel
def _write(work: Array, lane: int, length_s: float, width: float, weight: float) -> None:
    work[_CENTRE + lane], work[_SHARPNESS + lane], work[_WEIGHT + lane] = log(length_s), 1 / width, weight


@vector_kernel
def _propose(visits: Array, work: Array) -> None:
    last = len(visits) - 1
    place, origin, now_s = visits[last]["place"], visits[max(last - 1, 0)]["place"], local_s(visits[last])
    for index in range(DEPARTURE_WORK_SIZE):
        work[index] = 0
    lanes = here = 0
    other_weekdays = elsewhere = best_weight = 0.0
    best_s = float(_ANY_STAY_S)
    for index in range(last - 1, max(last - _RECENT_VISITS, 0) - 1, -1):
        visit = visits[index]
        stay_s = int64(visit["departure_s"]) - int64(visit["arrival_s"])
        is_here = visit["place"] == place
        if stay_s <= 0 or (here == _STAYS_HERE if is_here else lanes - here == _STAYS_ELSEWHERE):
            continue
        then_s = local_s(visit)
        later_s = later_by_clock_s(then_s, now_s)
        weight = 1 / (
            (1 + (later_s / _LIKE_ARRIVAL_S) ** 2) ** 2 * (1 + abs(now_s - then_s) / _HALF_WEIGHT_AGE_S)
        )
        weekday, today = weekday_of(then_s), weekday_of(now_s + later_s)
        if weekday != today:
            is_alike = is_weekend(weekday) == is_weekend(today)
            weight *= _OTHER_WEEKDAY_WEIGHT if is_alike else _OTHER_KIND_OF_DAY_WEIGHT
        if visits[max(index - 1, 0)]["place"] != origin:
            weight *= _OTHER_ORIGIN_WEIGHT
        if not is_here:
            weight *= _ELSEWHERE_WEIGHT
            elsewhere += weight
            work[_GROUP + lanes] = _ELSEWHERE
        elif weekday != today:
            other_weekdays += weight
            work[_GROUP + lanes] = _OTHER_WEEKDAY
        length_s = max(stay_s + later_s * stay_s / (stay_s + _HALF_BY_CLOCK_S), stay_s / 4)
        width = _LEAST_WIDTH + _LEAST_WIDTH_S / length_s + _WIDTH_PER_HOUR_APART * abs(later_s) / HOUR_S
        _write(work, lanes, length_s, width, weight)
        if weight > best_weight:
            best_weight, best_s = weight, length_s
        lanes, here = lanes + 1, here + is_here
    total = 0.0
    for lane in range(lanes):
        if work[_GROUP + lane] == _OTHER_WEEKDAY:
            work[_WEIGHT + lane] *= _MOST_OTHER_WEEKDAYS / (_MOST_OTHER_WEEKDAYS + other_weekdays)
        elif work[_GROUP + lane] == _ELSEWHERE:
            work[_WEIGHT + lane] *= _MOST_ELSEWHERE / (_MOST_ELSEWHERE + elsewhere)
        total += work[_WEIGHT + lane]
    _write(work, _ANY_STAY, float(_ANY_STAY_S), _ANY_STAY_WIDTH, _ANY_STAY_WEIGHT)
    _write(work, _OFF_DAY, best_s, _OFF_DAY_WIDTH, _OFF_DAY_SHARE * total)


@vector_kernel
def _longer(work: Array, log_length_s: float) -> float:
    """Twice the weight of the stays that are longer. Each bell is Student's, with two degrees of freedom."""
    widths = (log_length_s - load(work, _CENTRE, _LANES)) * load(work, _SHARPNESS, _LANES)
    return float(sum_of(load(work, _WEIGHT, _LANES) * (1 - widths / sqrt(1 + widths * widths))))


@vector_kernel
def _quantile_s(work: Array, stayed_s: int, share: float) -> int:
    low = log(stayed_s)
    high, wanted = max(_LOG_LONGEST_S, low + 1), (1 - share) * _longer(work, low)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        if _longer(work, middle) > wanted:
            low = middle
        else:
            high = middle
    return int(exp(high))
