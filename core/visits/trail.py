"""The trail: a user's newest fixes, kept so that their stays can be worked out again with late ones.

Time is cut into slots, and only a device's first fix in a slot counts. That bounds the trail at any rate
of fixes, and what it keeps does not depend on the order in which they came. Its last row is kept free.
"""

from math import isnan

from wayfold.core.geo import distance_m
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.layout.tracker import FRESH
from wayfold.core.visits.clusters import OBSERVED_GAP_S
from wayfold.core.visits.silences import NEXT_FIX_S
from wayfold.core.visits.steps import DUPLICATE, PASSED, THINNED
from wayfold.schemas.stay_rules import StayRules

SLOT_S = 15
_DEVICE_TAGS = 2**16 - 1
_NEIGHBOURS = 16  # how many rows away the same device's next fix is looked for
_LONGEST_HOLD_S = 255 * 60
_MOVING_M_S, _MOVING_HOLD_S = 0.8, 300


@lean_kernel
def pack_fix(row: Row, fix: Row, device_key: int, rules: StayRules) -> bool:
    """Fill a `TRAIL_FIX`, unless the fix is too coarse."""
    accuracy_m = 0.0 if isnan(fix["accuracy_m"]) else fix["accuracy_m"]
    if accuracy_m > rules.max_accuracy_m:
        return False
    row["time_s"], row["offset_min"], row["day_type"] = fix["time_s"], fix["offset_min"], fix["day_type"]
    row["lat_units"] = round(fix["lat"] * UNITS_PER_DEGREE)
    row["lon_units"] = round(fix["lon"] * UNITS_PER_DEGREE)
    row["device"], row["accuracy_m"] = 1 + device_key % _DEVICE_TAGS, round(accuracy_m)
    row["source"], row["held_min"] = FRESH, 0
    return True


@lean_kernel
def compare(row: Row, other: Row) -> int:
    """Negative if `row` comes first in the trail, and 0 for the same fix."""
    return (
        int64(row["time_s"]) - int64(other["time_s"])
        or int64(row["device"]) - int64(other["device"])
        or int64(row["source"]) - int64(other["source"])
        or int64(row["accuracy_m"]) - int64(other["accuracy_m"])
        or int64(row["lat_units"]) - int64(other["lat_units"])
        or int64(row["lon_units"]) - int64(other["lon_units"])
    )


@lean_kernel
def _rows_apart_m(row: Row, other: Row) -> float:
    return distance_m(
        row["lat_units"] / UNITS_PER_DEGREE,
        row["lon_units"] / UNITS_PER_DEGREE,
        other["lat_units"] / UNITS_PER_DEGREE,
        other["lon_units"] / UNITS_PER_DEGREE,
    )


@lean_kernel
def _previous(rows: Array, end: int, device: int) -> int:
    for index in range(end - 1, max(end - _NEIGHBOURS, 0) - 1, -1):
        if rows[index]["device"] == device:
            return index
    return -1


@lean_kernel
def _shares_slot(row: Row, other: Row) -> bool:
    return bool(row["time_s"] // SLOT_S == other["time_s"] // SLOT_S)


@lean_kernel
def novelty(rows: Array, row: Row, rules: StayRules) -> int:
    """`PASSED` if a fix adds to these sorted rows, else the kind of step that says why not."""
    low, high = 0, len(rows)
    if high and compare(rows[high - 1], row) <= 0:
        low = high
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if compare(rows[middle], row) <= 0 else (low, middle)
    index = _previous(rows, low, row["device"])
    if index < 0:
        return PASSED
    before = rows[index]
    if _shares_slot(before, row):
        return THINNED if compare(before, row) else DUPLICATE
    held_s = 60 * int64(before["held_min"])
    if held_s and row["time_s"] < before["time_s"] + held_s + 60:
        is_known = held_s <= _MOVING_HOLD_S or _rows_apart_m(before, row) <= rules.stay_radius_m / 2
        return DUPLICATE if is_known else PASSED
    return PASSED


@lean_kernel
def sort_trail(trail: Array, count: int) -> int:
    """Sort the first rows, keep each device's first of a slot, and return how many are left."""
    spare, gap = len(trail) - 1, count
    while gap > 1:  # Shell's sort needs no memory, and is quick on rows that are nearly in order
        gap = max(1, gap * 5 // 11)
        for index in range(gap, count):
            if compare(trail[index - gap], trail[index]) > 0:
                trail[spare], at = trail[index], index
                while at >= gap and compare(trail[at - gap], trail[spare]) > 0:
                    trail[at] = trail[at - gap]
                    at -= gap
                trail[at] = trail[spare]
    kept = 0
    for index in range(count):
        before = _previous(trail, kept, trail[index]["device"])
        if before < 0 or not _shares_slot(trail[before], trail[index]):
            trail[kept] = trail[index]
            kept += 1
    return kept


@lean_kernel
def _says_nothing(before: Row, row: Row, after: Row, rules: StayRules) -> bool:
    """Whether a fix lies in the middle of a rest, or of a move, that its neighbours already show."""
    before_s, time_s, after_s = int64(before["time_s"]), int64(row["time_s"]), int64(after["time_s"])
    gap_s = max(
        time_s - before_s - 60 * int64(before["held_min"]), after_s - time_s - 60 * int64(row["held_min"])
    )
    if gap_s > OBSERVED_GAP_S or after_s - before_s > _LONGEST_HOLD_S:
        return False
    from_m = _rows_apart_m(before, row)
    if max(from_m, _rows_apart_m(before, after)) <= rules.stay_radius_m / 2:
        return True
    return (
        after_s - before_s <= _MOVING_HOLD_S
        and from_m >= _MOVING_M_S * (time_s - before_s)
        and _rows_apart_m(row, after) >= _MOVING_M_S * (after_s - time_s)
    )


@lean_kernel
def _shows_speed_after_silence(trail: Array, before: int, row: Row, rules: StayRules) -> bool:
    earlier = _previous(trail, before, row["device"])
    if earlier < 0 or trail[before]["held_min"] or row["time_s"] > trail[before]["time_s"] + NEXT_FIX_S:
        return False
    heard_s = int64(trail[earlier]["time_s"]) + 60 * int64(trail[earlier]["held_min"])
    is_elsewhere = _rows_apart_m(trail[earlier], trail[before]) > rules.stay_radius_m
    return bool(is_elsewhere and trail[before]["time_s"] >= heard_s + rules.min_stay_s)


@lean_kernel
def thin_out(trail: Array, count: int, whole: int, rules: StayRules) -> int:
    """Drop the sorted rows that say nothing, apart from the newest `whole`, and return how many are left."""
    kept = 0
    for index in range(count):
        row, after = trail[index], index + 1
        while after < min(count, index + _NEIGHBOURS) - 1 and trail[after]["device"] != row["device"]:
            after += 1
        before = _previous(trail, kept, row["device"])
        has_neighbours = index < count - whole and before >= 0 and trail[after]["device"] == row["device"]
        is_needed = not has_neighbours or _shows_speed_after_silence(trail, before, row, rules)
        if not is_needed and _says_nothing(trail[before], row, trail[after], rules):
            held_s = int64(row["time_s"]) - trail[before]["time_s"]
            trail[before]["held_min"] = held_s // 60 + row["held_min"]
        else:
            trail[kept] = row
            kept += 1
    return kept
