"""What the tracker reports about fixes and stays."""

import numpy as np

from wayfold.core.jit.kernels import Array, Row, lean_kernel

(
    CHECKED_IN,
    GIVEN,  # a stay that an event gives whole
    STAYED,  # the stay that began at `time_s` is now this
    WITHDRAWN,  # no stay began from `time_s` to `end_s`
    SETTLED,  # late fixes have changed the history from `time_s` on
    RESIZED,  # the record needs `time_s` rows of trail and `end_s` checkpoints
    # The rest say what became of a fix.
    PASSED,  # it tells where the user is now
    LATE,  # it waits to be settled
    DUPLICATE,
    INACCURATE,
    THINNED,
    JUMPED,
    OTHER_DEVICE,
) = range(13)

DROP_REASONS = {
    INACCURATE: "bad_accuracy",
    THINNED: "thinned",
    JUMPED: "impossible_jump",
    OTHER_DEVICE: "other_device",
}

END_OF_TIME_S = 2**32 - 1

STEP = np.dtype(
    [
        ("time_s", "<i8"),
        ("end_s", "<i8"),  # for an open stay, how long it is known to have lasted
        ("lat", "<f8"),  # a stay's centre when it was first known, which decides its place
        ("lon", "<f8"),
        ("centre_lat", "<f8"),  # its centre from all its fixes
        ("centre_lon", "<f8"),
        ("accuracy_m", "<f4"),  # the mean of its fixes; 0 if unknown
        ("observed_s", "<u4"),
        ("offset_min", "<i2"),
        ("day_type", "u1"),
        ("is_open", "u1"),
        ("is_cut", "u1"),  # it ends because the fixes do
        ("follows_hole", "u1"),  # the fixes say nothing of the time since the stay before it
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
    step["lat"] = step["centre_lat"] = lat
    step["lon"] = step["centre_lon"] = lon
    step["end_s"] = step["observed_s"] = step["accuracy_m"] = 0
    step["is_open"] = step["is_cut"] = step["follows_hole"] = False
    return count + 1


@lean_kernel
def write_span(steps: Array, count: int, kind: int, from_s: int, to_s: int) -> int:
    step = steps[count]
    step["kind"], step["time_s"], step["end_s"] = kind, from_s, to_s
    return count + 1
