"""One user's fixes, in time order, become stays: through the choice of device, the jumps and the silences."""

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.separate import separate
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.layout.tracker import REPEATED
from wayfold.core.visits.clusters import VENUE_RADII, holds
from wayfold.core.visits.devices import follow
from wayfold.core.visits.jumps import believe, has_coarser_fixes, is_doubted
from wayfold.core.visits.leaving import move_on, take_in_ahead
from wayfold.core.visits.motion import WALK_M_S
from wayfold.core.visits.points import apart_m, move_to, point_of, to_point
from wayfold.core.visits.silences import end_silence, linger
from wayfold.core.visits.stays import advance, current
from wayfold.core.visits.steps import DUPLICATE, JUMPED, OTHER_DEVICE, PASSED
from wayfold.schemas.stay_rules import StayRules

MAX_STAYS_PER_FIX = 6


@lean_kernel
def finish(segmenter: Row, rules: StayRules, steps: Array, count: int) -> int:
    """End what is open at its last fix, as nothing is known of the time after it."""
    count = end_silence(segmenter, segmenter["pending"], rules, steps, count)
    here, ahead = segmenter["here"], segmenter["ahead"]
    if ahead["is_stay"] and segmenter["fixes_far"] == 0:
        take_in_ahead(segmenter)
    elif is_doubted(segmenter) and has_coarser_fixes(ahead, here):  # else a jump that stands is believed
        ahead["fixes"] = ahead["is_stay"] = 0
    while here["fixes"]:
        count = move_on(segmenter, rules, steps, count)
    segmenter["area"]["fixes"] = 0
    return count


@separate
@lean_kernel
def feed(segmenter: Row, row: Row, rules: StayRules, steps: Array, count: int) -> tuple[int, int]:
    """Take in a `TRAIL_FIX`, and add the stays that it ends. Returns its fate, and the new count of steps."""
    fix, newest, last = segmenter["incoming"], segmenter["newest"], segmenter["last"]
    time_s = int64(row["time_s"])
    move_to(fix, to_point(row["lat_units"] / UNITS_PER_DEGREE, row["lon_units"] / UNITS_PER_DEGREE))
    fix["time_s"], fix["heard_s"] = time_s, time_s + 60 * int64(row["held_min"])
    fix["accuracy_m"], fix["source"] = row["accuracy_m"], row["source"]
    fix["offset_min"], fix["day_type"] = row["offset_min"], row["day_type"]
    if row["source"] == REPEATED:  # it says only that the user has not moved since the newest fix
        if apart_m(newest, point_of(fix)) > VENUE_RADII * rules.stay_radius_m:
            return DUPLICATE, count
        move_to(fix, point_of(newest))
    point, silent_s = point_of(fix), time_s - newest["heard_s"]
    if not follow(segmenter["devices"], row["device"], point, point_of(newest), silent_s, rules):
        return OTHER_DEVICE, count
    if not believe(segmenter, fix, holds(segmenter["here"], fix, rules), rules):
        return JUMPED, count

    count = end_silence(segmenter, fix, rules, steps, count)
    if silent_s > rules.max_silence_s:
        count = finish(segmenter, rules, steps, count)
    elif silent_s >= rules.min_stay_s and segmenter["here"]["fixes"]:
        cluster, gap_m = current(segmenter), apart_m(last, point)
        if not (cluster["is_stay"] and holds(cluster, fix, rules)):
            if gap_m > rules.stay_radius_m:
                segmenter["pending"] = fix
                return PASSED, count
            count = linger(segmenter, time_s - int(gap_m / WALK_M_S), rules, steps, count)
    count = advance(segmenter, fix, rules, steps, count)
    return JUMPED if segmenter["ahead"]["fixes"] > 1 and is_doubted(segmenter) else PASSED, count
