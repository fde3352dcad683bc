"""Clean fixes in time order become arrivals and departures.

Two clusters of fixes are kept: `here`, which becomes a stay once it has lasted long enough, and `ahead`,
where the user seems to have gone since. A return to `here` before the move is certain forgets `ahead`.
"""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.visits.points import POINT_FIELDS, Point, apart_m, coordinates_of, move_to, point_of
from wayfold.core.visits.steps import ARRIVED, DEPARTED, write_step
from wayfold.schemas.stay_rules import StayRules

SLOW_WALK_M_S = 1.0
SILENT_STAY_S = 1800  # silence that travel does not explain, and that makes a stay with no second fix
_FIXES_TO_LEAVE = 2
_SUDDEN_SILENCE_INTERVALS = 4
_BEST_ACCURACY_M = 20.0  # no fix weighs more in a centre than one this accurate

_CLUSTER = np.dtype(
    [
        *POINT_FIELDS,
        ("weight", "<f8"),  # 0 if there is no cluster
        ("time_s", "<u4"),  # of its first fix, like the offset and the day type
        ("last_seen_s", "<u4"),
        ("offset_min", "<i2"),
        ("day_type", "u1"),
    ],
    align=True,
)

STAYS = np.dtype(
    [
        ("ahead", _CLUSTER),
        ("here", _CLUSTER),
        ("left_s", "<u4"),  # when the user left `here`, if they have
        ("away_since_s", "<u4"),
        ("fixes_away", "<u4"),
        ("is_confirmed", "u1"),
    ],
    align=True,
)


@lean_kernel
def holds(cluster: Row, point: Point, fix: Row, rules: StayRules) -> bool:
    reach_m = max(rules.stay_radius_m, float(fix["accuracy_m"]))
    return bool(cluster["weight"] > 0 and apart_m(cluster, point) <= reach_m)


@lean_kernel
def _add(cluster: Row, point: Point, fix: Row) -> None:
    if cluster["weight"] == 0:
        cluster["time_s"] = fix["time_s"]
        cluster["offset_min"] = fix["offset_min"]
        cluster["day_type"] = fix["day_type"]
    weight = 1 / max(float(fix["accuracy_m"]), _BEST_ACCURACY_M) ** 2
    cluster["weight"] += weight
    share = weight / cluster["weight"]
    cluster["x"] += share * (point[0] - cluster["x"])
    cluster["y"] += share * (point[1] - cluster["y"])
    cluster["z"] += share * (point[2] - cluster["z"])
    cluster["last_seen_s"] = fix["time_s"]


@lean_kernel
def _report(stays: Row, kind: int, time_s: int, steps: Array, count: int) -> int:
    lat, lon = coordinates_of(stays["here"])
    written = write_step(steps, count, kind, stays["here"], lat, lon)
    steps[count]["time_s"] = time_s
    return written


@lean_kernel
def report_departure(stays: Row, steps: Array, count: int) -> int:
    """The end of the open stay, if there is one, as far as is known now."""
    if not stays["is_confirmed"]:
        return count
    left_s = stays["left_s"] if stays["fixes_away"] else stays["here"]["last_seen_s"]
    return _report(stays, DEPARTED, left_s, steps, count)


@lean_kernel
def _confirm(stays: Row, rules: StayRules, steps: Array, count: int) -> int:
    here = stays["here"]
    until_s = here["last_seen_s"]
    if stays["fixes_away"] and stays["left_s"] >= until_s + SILENT_STAY_S:
        until_s = stays["left_s"]
    if stays["is_confirmed"] or here["weight"] == 0 or until_s < here["time_s"] + rules.min_stay_s:
        return count
    stays["is_confirmed"] = True
    return _report(stays, ARRIVED, here["time_s"], steps, count)


@lean_kernel
def _note_away(stays: Row, point: Point, fix: Row) -> None:
    """A silent phone is still, so the user left just in time to walk to the first fix elsewhere."""
    if stays["fixes_away"] == 0:
        walk_s = int(apart_m(stays["here"], point) / SLOW_WALK_M_S)
        stays["left_s"] = max(int64(stays["here"]["last_seen_s"]), fix["time_s"] - walk_s)
        stays["away_since_s"] = fix["time_s"]
    stays["fixes_away"] += 1


@lean_kernel
def _move_on(stays: Row, rules: StayRules, steps: Array, count: int) -> int:
    """End `here`, and put `ahead` in its place."""
    count = report_departure(stays, steps, _confirm(stays, rules, steps, count))
    here, ahead = stays["here"], stays["ahead"]
    move_to(here, point_of(ahead))
    here["weight"], here["time_s"], here["last_seen_s"] = (
        ahead["weight"],
        ahead["time_s"],
        ahead["last_seen_s"],
    )
    here["offset_min"], here["day_type"] = ahead["offset_min"], ahead["day_type"]
    ahead["weight"] = 0
    stays["fixes_away"] = 0
    stays["is_confirmed"] = False
    return count


@lean_kernel
def _fell_silent_ahead(stays: Row, silent_s: int) -> bool:
    """A phone on the move that suddenly stops reporting has arrived, even if it leaves by the same road."""
    if stays["is_confirmed"] or stays["fixes_away"] == 0:
        return False
    interval_s = int64(stays["away_since_s"]) - stays["here"]["last_seen_s"]
    return bool(silent_s >= max(SILENT_STAY_S, _SUDDEN_SILENCE_INTERVALS * interval_s))


@lean_kernel
def advance(
    stays: Row, point: Point, fix: Row, silent_s: int, rules: StayRules, steps: Array, count: int
) -> int:
    """Take in the next clean fix, add the steps that it settles, and return their new count."""
    here, ahead = stays["here"], stays["ahead"]
    if silent_s > rules.max_silence_s:
        ahead["weight"] = 0
    if silent_s > rules.max_silence_s or _fell_silent_ahead(stays, silent_s):
        count = _move_on(stays, rules, steps, count)
    if here["weight"] > 0 and not holds(here, point, fix, rules):
        _note_away(stays, point, fix)
        is_brief = stays["is_confirmed"] and fix["time_s"] < stays["away_since_s"] + rules.min_stay_s
        if stays["fixes_away"] >= _FIXES_TO_LEAVE and not is_brief:
            count = _move_on(stays, rules, steps, count)
            if not holds(here, point, fix, rules):
                _note_away(stays, point, fix)
        if stays["fixes_away"]:
            if not holds(ahead, point, fix, rules):
                ahead["weight"] = 0
            _add(ahead, point, fix)
            return count
    _add(here, point, fix)
    ahead["weight"] = 0
    stays["fixes_away"] = 0
    return _confirm(stays, rules, steps, count)
