"""One user's fixes turned into stays at once, for analyses that need no other state."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.layout.tracker import SEGMENTER, TRAIL_FIX
from wayfold.core.visits.segmenter import MAX_STAYS_PER_FIX, feed, finish
from wayfold.core.visits.steps import PASSED, STEP, write_step
from wayfold.core.visits.trail import pack_fix, sort_trail
from wayfold.schemas.stay_rules import StayRules

FIX = np.dtype(
    [
        ("time_s", "<i8"),
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("accuracy_m", "<f8"),  # NaN if unknown
        ("device_key", "<i8"),  # 0 if there is none
        ("offset_min", "<i2"),
        ("day_type", "u1"),
    ],
    align=True,
)


@lean_kernel
def _track(fixes: Array, rules: StayRules, segmenter: Row, trail: Array, steps: Array) -> int:
    kept = count = 0
    for fix in fixes:
        kept += pack_fix(trail[kept], fix, fix["device_key"], rules)
    for row in trail[: sort_trail(trail, kept)]:
        fate, count = feed(segmenter, row, rules, steps, count)
        if fate == PASSED:
            lat, lon = row["lat_units"] / UNITS_PER_DEGREE, row["lon_units"] / UNITS_PER_DEGREE
            count = write_step(steps, count, PASSED, row, lat, lon)
    return finish(segmenter, rules, steps, count)


def track(fixes: Array, rules: StayRules) -> Array:
    """The `PASSED` and `STAYED` steps that a new user's `FIX` rows give, in whatever order they are."""
    trail, steps = np.zeros(len(fixes) + 1, TRAIL_FIX), np.empty(2 * len(fixes) + MAX_STAYS_PER_FIX, STEP)
    return steps[: _track(fixes, rules, np.zeros(1, SEGMENTER)[0], trail, steps)]
