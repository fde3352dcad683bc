"""Erasure of some of a user's fixes."""

from collections.abc import Callable

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.jit.kernels import Array
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.layout.tracker import ORIGIN

Matcher = Callable[[Array, Array, Array], Array]  # times, latitudes and longitudes to a mask

_CLUSTERS = ("here", "ahead", "area")
_SIGHTINGS = ("doubted", "pending", "last", "newest", "incoming")


def _matches(points: Array, time_s: Array, is_forgotten: Matcher) -> Array:
    x, y, z = (points[axis].astype(np.float64) for axis in "xyz")
    lat, lon = np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
    found: Array = is_forgotten(time_s.astype(np.int64), lat, lon)
    return found & (np.hypot(np.hypot(x, y), z) > EARTH_RADIUS_M / 2)


def forget_fixes(sections: dict[str, Array], is_forgotten: Matcher) -> None:
    """Remove every trace of these fixes from the tracker's sections. Erase from `lifestyle` first.

    The rest of the trail goes too, apart from late fixes that still wait: segmented again, the hole would
    become a silence, and so perhaps a stay.
    """
    if len(sections["tracker"]) == 0:
        return
    tracker, trail = sections["tracker"], sections["trail"]
    segmenter, state = tracker["segmenter"], tracker[0]
    times = [(name, "time_s") for name in _CLUSTERS + _SIGHTINGS] + [(name, "until_s") for name in _CLUSTERS]
    if any(_matches(segmenter[name], segmenter[name][time], is_forgotten)[0] for name, time in times):
        for name in (*_CLUSTERS, *_SIGHTINGS, "devices", "fixes_far", "jump_s", "fixes_doubted"):
            segmenter[name] = np.zeros(1, segmenter[name].dtype)
        state["told"], state["quiet_s"] = np.zeros_like(state["told"]), 0
    for name in _CLUSTERS:
        segmenter[name]["heading"] = 0  # it points back to where the user was
    segmenter["devices"]["known"] = np.zeros_like(segmenter["devices"]["known"])
    segmenter["own_places"] = np.zeros_like(segmenter["own_places"])

    waiting = trail[state["sorted_fixes"] : state["fixes"]]
    lat, lon = waiting["lat_units"] / UNITS_PER_DEGREE, waiting["lon_units"] / UNITS_PER_DEGREE
    waiting = waiting[~is_forgotten(waiting["time_s"].astype(np.int64), lat, lon)]
    trail.view(np.uint8)[:] = 0
    trail[: len(waiting)] = waiting
    state["fixes"], state["sorted_fixes"] = len(waiting), 0
    state["late_from_s"] = waiting["time_s"].min() if len(waiting) else 0

    checkpoints = sections["checkpoints"]
    checkpoints.view(np.uint8)[:] = 0
    origin = checkpoints[ORIGIN : ORIGIN + 1]
    origin["segmenter"], origin["lifestyle"] = segmenter, sections["lifestyle"]
    origin["until_s"] = state["newest_s"]
