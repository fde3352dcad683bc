"""The state before the trail's first fix, from which the trail is replayed."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.separate import separate
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.layout.tracker import ORIGIN
from wayfold.core.lifestyle.live import observe_fix
from wayfold.core.localtime import HOUR_S
from wayfold.core.state.user import User
from wayfold.core.visits.segmenter import feed
from wayfold.core.visits.steps import PASSED
from wayfold.schemas.stay_rules import StayRules


@lean_kernel
def replay(segmenter: Row, lifestyle: Row, rows: Array, rules: StayRules, stays: Array) -> int:
    """Take in sorted rows of the trail, write the stays that they end, and count those."""
    count = 0
    for row in rows:
        fate, count = feed(segmenter, row, rules, stays, count)
        if fate == PASSED:
            lat, lon = row["lat_units"] / UNITS_PER_DEGREE, row["lon_units"] / UNITS_PER_DEGREE
            local_s = int64(row["time_s"]) + 60 * int64(row["offset_min"])
            last_s = local_s + 60 * int64(row["held_min"])
            while local_s <= last_s:  # the fixes that were thinned out were there in each of these hours
                observe_fix(lifestyle, local_s, lat, lon)
                local_s += HOUR_S - local_s % HOUR_S
    return count


@lean_kernel
def open_since_s(checkpoint: Row) -> int:
    """No stay that the fixes after this checkpoint give can begin earlier."""
    here, area = checkpoint["segmenter"]["here"], checkpoint["segmenter"]["area"]
    since_s = int64(here["time_s"]) if here["fixes"] else int64(checkpoint["until_s"])
    return min(since_s, int64(area["time_s"])) if area["fixes"] and not area["is_stay"] else since_s


@lean_kernel
def remove_first(user: User, removed: int, count: int) -> None:
    """Of the trail's `count` sorted rows, keep those after the first few, and blank the rest of it."""
    trail, tracker = user.trail, user.tracker[0]
    for index in range(removed, count):
        trail[index - removed] = trail[index]
    tracker["fixes"] = tracker["sorted_fixes"] = count - removed
    trail[count - removed :].view(np.uint8)[:] = 0


@separate
@lean_kernel
def move_origin(user: User, count: int, kept: int, oldest_s: int, rules: StayRules, stays: Array) -> None:
    """Move the checkpoint past all but `kept` of the sorted rows, and past those before `oldest_s`."""
    trail, origin, removed = user.trail, user.checkpoints[ORIGIN], 0
    while removed < count and (
        count - removed > kept or trail[removed]["time_s"] <= max(oldest_s, int64(origin["until_s"]))
    ):
        origin["until_s"] = trail[removed]["time_s"]
        removed += 1
    replay(origin["segmenter"], origin["lifestyle"], trail[:removed], rules, stays)
    remove_first(user, removed, count)
