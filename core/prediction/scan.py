"""One pass over a user's recent visits, adding up the evidence for each place."""

import numpy as np

from core.compiled import Array, int64, uint64, vector_kernel
from core.localtime import DAY_S, HOUR_S, WORKDAY
from core.prediction import workspace as names
from core.prediction.arithmetic import F32, bump, clock_distance_s, rough_log2
from core.prediction.timing import SLOT_S
from core.prediction.workspace import SUMS, UNKNOWN_TIME, WINDOW, Workspace
from core.state.rows import local_s

DAY_STARTS_S = 4 * HOUR_S  # a night out belongs to the day before
_LATELY = (0.5 ** (np.arange(WINDOW) / 48)).astype(np.float32)
_JUST_NOW = (0.5 ** (np.arange(WINDOW) / 8)).astype(np.float32)


@vector_kernel
def is_weekend(day: int) -> bool:
    return (day + 5) % 7 < 2


@vector_kernel
def scan_visits(visits: Array, target_s: int, expected_s: int, work: Workspace) -> int:
    """Fill `seen` and `sums`, newest place first. Returns how many places there are."""
    count = min(len(visits), WINDOW)
    here = visits[-1]
    last_place = int64(visits[-2]["place"]) if count > 1 else -1
    now_s = int64(here["arrival_s"])
    now = F32(local_s(here) % DAY_S)
    ahead_s = expected_s - now_s
    target_day = (local_s(here) + ahead_s - DAY_STARTS_S) // DAY_S
    today = (local_s(here) - DAY_STARTS_S) // DAY_S if target_s == UNKNOWN_TIME else target_day
    log_ahead = rough_log2(F32(ahead_s + 60))
    work.intent_counts[:] = 0
    places = 0
    following_is_here = False
    for age in range(count):
        index = uint64(len(visits) - 1 - age)
        visit = visits[index]
        row = int64(work.row_of_place[visit["place"]]) - 1
        if row < 0:
            row = places
            places += 1
            work.row_of_place[visit["place"]] = places
            work.seen[row]["place"], work.seen[row]["last"], work.seen[row]["today"] = (
                visit["place"],
                index,
                0,
            )
            work.sums[row * SUMS : (row + 1) * SUMS] = 0
        sums = work.sums[uint64(row * SUMS) :]
        time_s = local_s(visit)
        day = (time_s - DAY_STARTS_S) // DAY_S
        work.seen[uint64(row)]["first"] = index
        work.seen[uint64(row)]["today"] += day == today

        lately = _LATELY[age]
        weight = F32(0.15) + lately
        at_target = weight * work.target_hours[uint64(time_s % DAY_S // SLOT_S)]
        same_weekday = F32((day - target_day) % 7 == 0)
        sums[names.VISITS] += F32(1)
        sums[names.LATELY] += lately
        sums[names.JUST_NOW] += _JUST_NOW[age]
        sums[names.THIS_WEEK] += bump(F32(now_s - int64(visit["arrival_s"])), 5 * DAY_S)
        sums[names.AT_TARGET_HOUR] += at_target
        sums[names.AT_TARGET_HOUR_OF_SUCH_DAYS] += at_target * F32(is_weekend(day) == is_weekend(target_day))
        sums[names.AT_TARGET_HOUR_OF_WEEK] += at_target * same_weekday
        sums[names.ON_TARGET_WEEKDAY] += weight * same_weekday
        sums[names.BEFORE_HERE] += weight * F32(following_is_here)
        following_is_here = visit["place"] == here["place"]
        if index == 0:
            break

        before = visits[index - uint64(1)]
        gap_s = int64(visit["arrival_s"]) - int64(before["arrival_s"])
        hour_alike = weight * bump(clock_distance_s(F32(local_s(before) % DAY_S), now), HOUR_S)
        hour_alike *= F32(1 if (before["day_type"] == WORKDAY) == (here["day_type"] == WORKDAY) else 0.3)
        gap_alike = bump(rough_log2(F32(gap_s + 60)) - log_ahead, 1.0)
        if target_s != UNKNOWN_TIME:
            hour_alike *= gap_alike
        after_intent = weight * F32(before["intent"] == here["intent"])
        sums[names.AFTER_THIS_HOUR] += hour_alike
        sums[names.AFTER_SUCH_A_GAP] += weight * gap_alike
        sums[names.AFTER_THIS_INTENT] += after_intent
        work.intent_counts[visit["intent"]] += after_intent
        two_before = visits[index - uint64(2 if index > 1 else 1)]
        three_before = visits[index - uint64(3 if index > 2 else 1)]
        soon = F32(two_before["place"] == here["place"]) + F32(0.5) * F32(
            three_before["place"] == here["place"]
        )
        sums[names.SOON_AFTER_HERE] += weight * soon
        if before["place"] == here["place"]:
            sums[names.AFTER_HERE] += weight
            sums[names.AFTER_HERE_AT_THIS_HOUR] += hour_alike
            sums[names.AFTER_LAST_TWO] += weight * F32(two_before["place"] == last_place)

    work.totals[:] = 0
    for row in range(places):
        work.row_of_place[work.seen[row]["place"]] = 0
        for name in range(SUMS):
            work.totals[name] += work.sums[uint64(row * SUMS + name)]
    return places
