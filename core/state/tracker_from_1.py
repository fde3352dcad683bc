"""The tracker of format 1 as today's: its open stay goes on, and its waiting fixes become the trail."""

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.layout.tracker import CHECKPOINT, FIRST_TRAIL, TRACKER, TRAIL_FIX

_DEVICE_TAGS = 2**16 - 1
_OLD_WEIGHT_S = 20.0**2 * 60  # a weight was one over the squared accuracy; take each fix to be a minute


def _device(old: Array) -> Array:
    """Both tags are remainders of the id's key, and the new modulus divides the old one."""
    tags: Array = (1 + (old.astype(np.int64) - 1) % _DEVICE_TAGS) * (old != 0)
    return tags


def tracker_sections(old: Array, lifestyle: Array) -> dict[str, Array]:
    tracker, checkpoints = np.zeros(1, TRACKER), np.zeros(1, CHECKPOINT)
    segmenter, stays, window = tracker["segmenter"], old["stays"], old["window"][0]
    here, old_here = segmenter["here"], stays["here"]
    for name in ("x", "y", "z", "time_s", "offset_min", "day_type"):
        here[name] = old_here[name]
    here["first_centre"] = np.stack([old_here[axis] for axis in "xyz"], axis=-1)
    here["weight"], here["fixes"] = _OLD_WEIGHT_S * old_here["weight"], old_here["weight"] > 0
    here["mean_s"] = here["last_s"] = here["heard_s"] = old_here["last_seen_s"]
    here["until_s"] = np.where(stays["fixes_away"], stays["left_s"], old_here["last_seen_s"])
    here["observed_s"] = (here["last_s"] - here["time_s"]) * here["fixes"]
    here["is_stay"] = here["is_alive"] = stays["is_confirmed"]
    tracker["told"]["arrival_s"][:, 0] = here["time_s"] * here["is_stay"]
    for name in ("last", "newest"):
        for field in ("x", "y", "z", "time_s"):
            segmenter[name][field] = old["trail"]["last"][field]
        segmenter[name]["heard_s"], segmenter[name]["offset_min"] = (
            segmenter[name]["time_s"],
            here["offset_min"],
        )
    devices, old_devices = segmenter["devices"], old["devices"]
    for name in "xyz":
        devices["known"][name] = old_devices["known"][name]
    devices["known"]["tag"] = _device(old_devices["known"]["device"])
    devices["followed"] = _device(old_devices["followed"])
    devices["next_free"], devices["is_carried"] = old_devices["next_free"], old_devices["is_carried"]
    checkpoints["segmenter"], checkpoints["lifestyle"] = segmenter, lifestyle
    checkpoints["until_s"] = tracker["newest_s"] = window["released_s"]

    ring = window["ring"][::-1]
    waiting = ring[(window["first"] + np.arange(window["count"])) % len(ring)]
    trail = np.zeros(2 * FIRST_TRAIL, TRAIL_FIX)
    for name in waiting.dtype.names:
        trail[name][: len(waiting)] = _device(waiting[name]) if name == "device" else waiting[name]
    if len(waiting):
        tracker["fixes"], tracker["late_from_s"] = len(waiting), waiting["time_s"].min()
        tracker["newest_s"] = waiting["time_s"].max()
    return {"tracker": tracker, "trail": trail, "checkpoints": checkpoints}
