"""A run of fixes near each other: where it lies, how wide it is, and whether it creeps along a line."""

from math import sqrt

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.tracker import STALE
from wayfold.core.visits.points import Point, apart_m, coordinates_of, move_to, point_of
from wayfold.core.visits.steps import STAYED, write_step
from wayfold.schemas.stay_rules import StayRules

OBSERVED_GAP_S = 1800  # a longer gap between fixes is time that nobody saw
VENUE_RADII = 2.5
_BEST_ACCURACY_M = 20.0  # no fix weighs more in a centre than one this accurate
_FIX_S = 15.0  # what a fix weighs until the next shows how long it held
_LONGEST_HOLD_S = 600
_CREEP_SHARE, _CREEP_RADII, _CREEP_M_S = 0.8, 0.7, 0.08


@lean_kernel
def _weigh(cluster: Row, point: Point, mean_s: float, weight: float, time_squares: float) -> None:
    """Pool the moments of a stretch of time at one point with the cluster's (Chan, Golub and LeVeque)."""
    share = weight / (cluster["weight"] + weight)
    pooled = share * cluster["weight"]
    later_s = mean_s - cluster["mean_s"]
    x, y, z = point[0] - cluster["x"], point[1] - cluster["y"], point[2] - cluster["z"]
    cluster["time_squares"] += time_squares + pooled * later_s * later_s
    cluster["position_squares"] += pooled * (x * x + y * y + z * z)
    cluster["products"][0] += pooled * later_s * x
    cluster["products"][1] += pooled * later_s * y
    cluster["products"][2] += pooled * later_s * z
    move_to(cluster, (cluster["x"] + share * x, cluster["y"] + share * y, cluster["z"] + share * z))
    cluster["mean_s"] += share * later_s
    cluster["weight"] += weight


@lean_kernel
def _trust(fix: Row) -> float:
    return (_BEST_ACCURACY_M / max(float(fix["accuracy_m"]), _BEST_ACCURACY_M)) ** 2


@lean_kernel
def hold(cluster: Row, fix: Row, until_s: int) -> None:
    """Count the time from the cluster's last fix to the next as spent at that fix."""
    from_s = int64(cluster["until_s"])
    held_s = until_s - from_s
    if held_s > 0 and from_s == fix["time_s"]:
        weight = _trust(fix) * min(held_s, _LONGEST_HOLD_S + int64(fix["heard_s"]) - fix["time_s"])
        _weigh(cluster, point_of(fix), from_s + held_s / 2, weight, weight * held_s * held_s / 12)


@lean_kernel
def _observe(cluster: Row, time_s: int) -> None:
    """Count the time from the cluster's last fix to its next as observed, as far as it was."""
    seen_s = time_s if time_s <= cluster["heard_s"] + OBSERVED_GAP_S else int64(cluster["heard_s"])
    cluster["observed_s"] += seen_s - cluster["last_s"]


@lean_kernel
def join(cluster: Row, fix: Row, step_m: float) -> None:
    """Add a fix, or begin with it if the cluster is empty. `step_m` is from the fix before it."""
    if cluster["fixes"] == 0:
        cluster["weight"] = cluster["time_squares"] = cluster["position_squares"] = 0
        for axis in range(3):
            cluster["products"][axis] = 0
        cluster["observed_s"] = cluster["is_stay"] = cluster["is_alive"] = 0
        cluster["time_s"] = fix["time_s"]
        cluster["offset_min"], cluster["day_type"] = fix["offset_min"], fix["day_type"]
    else:
        cluster["is_alive"] |= (step_m > 0 or fix["source"] > STALE) and fix["source"] != STALE
        _observe(cluster, fix["time_s"])
    _weigh(cluster, point_of(fix), float(fix["time_s"]), _FIX_S * _trust(fix), 0.0)
    cluster["fixes"] += 1
    cluster["accuracy_m"] += (fix["accuracy_m"] - cluster["accuracy_m"]) / cluster["fixes"]
    cluster["last_s"] = cluster["until_s"] = fix["time_s"]
    cluster["heard_s"] = fix["heard_s"]


@lean_kernel
def absorb(cluster: Row, later: Row) -> None:
    _weigh(cluster, point_of(later), later["mean_s"], float(later["weight"]), float(later["time_squares"]))
    cluster["position_squares"] += later["position_squares"]
    for axis in range(3):
        cluster["products"][axis] += later["products"][axis]
    _observe(cluster, later["time_s"])
    cluster["observed_s"] += later["observed_s"]
    cluster["fixes"] += later["fixes"]
    cluster["last_s"], cluster["heard_s"] = later["last_s"], later["heard_s"]
    cluster["until_s"] = later["until_s"]


@lean_kernel
def lasted_s(cluster: Row) -> int:
    return int64(cluster["until_s"]) - int64(cluster["time_s"])


@lean_kernel
def spread_m(cluster: Row) -> float:
    return sqrt(np.float64(cluster["position_squares"]) / cluster["weight"])


@lean_kernel
def drift_m_s(cluster: Row) -> float:
    """The speed of the straight, steady move that fits the cluster best."""
    x, y, z = cluster["products"][0], cluster["products"][1], cluster["products"][2]
    return float(sqrt(np.float64(x) ** 2 + y**2.0 + z**2.0) / max(np.float64(cluster["time_squares"]), 1.0))


@lean_kernel
def is_creeping(cluster: Row, rules: StayRules) -> bool:
    """Whether such a move explains most of its spread, as in a queue of traffic."""
    speed_m_s = drift_m_s(cluster)
    return bool(
        speed_m_s >= _CREEP_M_S
        and speed_m_s * lasted_s(cluster) >= _CREEP_RADII * rules.stay_radius_m
        and speed_m_s**2 * cluster["time_squares"] >= _CREEP_SHARE * cluster["position_squares"]
    )


@lean_kernel
def holds(cluster: Row, fix: Row, rules: StayRules) -> bool:
    """A stay that has proved to be wide reaches further, and so does a coarse fix."""
    if cluster["fixes"] == 0:
        return False
    radius_m, away_m = rules.stay_radius_m, apart_m(cluster, point_of(fix))
    if away_m <= radius_m or away_m <= radius_m / 2 + fix["accuracy_m"]:
        return True
    return bool(cluster["is_stay"] and away_m <= min(2 * spread_m(cluster), VENUE_RADII * radius_m))


@lean_kernel
def is_near(cluster: Row, point: Point, rules: StayRules) -> bool:
    """Whether a point may be in the same venue, or be the drift of a phone indoors."""
    radius_m = rules.stay_radius_m
    return bool(apart_m(cluster, point) <= VENUE_RADII * radius_m + min(spread_m(cluster), 1.5 * radius_m))


@lean_kernel
def mark_stay(cluster: Row) -> None:
    cluster["is_stay"] = True
    cluster["first_centre"][0], cluster["first_centre"][1], cluster["first_centre"][2] = point_of(cluster)


@lean_kernel
def write_stay(steps: Array, count: int, cluster: Row, is_open: bool) -> int:
    first = cluster["first_centre"]
    lat, lon = coordinates_of((np.float64(first[0]), np.float64(first[1]), np.float64(first[2])))
    step = steps[count]
    write_step(steps, count, STAYED, cluster, lat, lon)
    step["centre_lat"], step["centre_lon"] = coordinates_of(point_of(cluster))
    step["end_s"], step["is_open"] = cluster["until_s"], is_open
    step["observed_s"], step["accuracy_m"] = cluster["observed_s"], cluster["accuracy_m"]
    return count + 1
