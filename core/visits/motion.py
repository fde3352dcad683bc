"""How the user has been moving, and how long journeys take."""

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.visits.points import apart_m, point_of

CRAWL_M_S = 0.9  # slower than people walk
WALK_M_S = 1.2
VEHICLE_M_S = 2.5  # averaged over stops at lights
_RIDE_M_S = 4.0
_REPORTING_INTERVAL_S = 150
_FIXES_ON_WAY = 3


@lean_kernel
def usual_travel_s(distance_m: float) -> float:
    """From door to door, by the quickest of walking, town traffic, the motorway and flying."""
    return min(distance_m / WALK_M_S, 300 + distance_m / 6, 1800 + distance_m / 20, 9000 + distance_m / 200)


@lean_kernel
def least_travel_s(distance_m: float) -> float:
    """From rest to rest, by car on empty roads, or by air."""
    return 60 + min(distance_m / 13, 185 + distance_m / 25, 900 + distance_m / 300)


@lean_kernel
def reports_journeys(segmenter: Row) -> bool:
    return bool(segmenter["fixes_on_way"] >= _FIXES_ON_WAY)


@lean_kernel
def speed_m_s(segmenter: Row) -> float:
    """On the way to the last fix."""
    return float(segmenter["step_m"] / max(int64(segmenter["interval_s"]), 1))


@lean_kernel
def note_move(segmenter: Row, fix: Row) -> None:
    """Measure the step from `last` to this fix."""
    last = segmenter["last"]
    is_first = last["time_s"] == 0
    segmenter["step_m"] = 0.0 if is_first else apart_m(last, point_of(fix))
    segmenter["interval_s"] = 0 if is_first else int64(fix["time_s"]) - last["time_s"]
    is_fast = speed_m_s(segmenter) >= _RIDE_M_S and segmenter["step_m"] > 2 * fix["accuracy_m"]
    if is_fast:
        segmenter["ride_s"] = fix["time_s"]
    if not reports_journeys(segmenter):
        is_on_way = is_fast and segmenter["interval_s"] <= _REPORTING_INTERVAL_S
        segmenter["fixes_on_way"] = segmenter["fixes_on_way"] + 1 if is_on_way else 0
