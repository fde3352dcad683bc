"""What the tracker reports about fixes and stays."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel

PASSED, ARRIVED, DEPARTED, DUPLICATE, LATE, INACCURATE, THINNED, JUMPED, OTHER_DEVICE = range(9)

DROP_REASONS = {
    INACCURATE: "bad_accuracy",
    THINNED: "thinned",
    JUMPED: "impossible_jump",
    OTHER_DEVICE: "other_device",
}

STEP = np.dtype(
    [
        ("time_s", "<i8"),
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("offset_min", "<i2"),
        ("day_type", "u1"),
        ("kind", "u1"),
    ],
    align=True,
)


@lean_kernel
def write_step(steps: Array, count: int, kind: int, moment: Row, lat: float, lon: float) -> int:
    """Add a step at the time, offset and day type of `moment`, and return the new count."""
    step = steps[count]
    step["kind"] = kind
    step["time_s"] = moment["time_s"]
    step["offset_min"] = moment["offset_min"]
    step["day_type"] = moment["day_type"]
    step["lat"] = lat
    step["lon"] = lon
    return count + 1
