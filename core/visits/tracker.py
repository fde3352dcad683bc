"""One user's fixes become stays: through the reorder window, the choice of device and the jump filter."""

from math import isnan

import numpy as np

from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.layout.rows import UNITS_PER_DEGREE
from wayfold.core.visits.devices import DEVICES, follow
from wayfold.core.visits.jumps import TRAIL, believe
from wayfold.core.visits.points import point_of, to_point
from wayfold.core.visits.stays import STAYS, advance, holds, report_departure
from wayfold.core.visits.steps import INACCURATE, JUMPED, OTHER_DEVICE, PASSED, write_step
from wayfold.core.visits.window import CAPACITY, QUEUED, WINDOW, dequeue, enqueue, is_due, rewind
from wayfold.schemas.stay_rules import StayRules

_STEPS_PER_FIX = 4  # itself, the arrival and departure of a silent stay, and the next arrival
MAX_STEPS = _STEPS_PER_FIX * CAPACITY + 1
_DEVICE_TAGS = 2**32 - 1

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

# What most fixes change lies at the end, beside the lifestyle state, so that one write stores both.
TRACKER = np.dtype([("devices", DEVICES), ("window", WINDOW), ("stays", STAYS), ("trail", TRAIL)], align=True)


@lean_kernel
def _release(tracker: Row, rules: StayRules, steps: Array, count: int) -> int:
    fix = dequeue(tracker["window"])
    lat, lon = fix["lat_units"] / UNITS_PER_DEGREE, fix["lon_units"] / UNITS_PER_DEGREE
    point = to_point(lat, lon)
    here = tracker["stays"]["here"]
    time_s = int64(fix["time_s"])
    silent_s = time_s - tracker["trail"]["last"]["time_s"]
    kind = PASSED
    if not follow(tracker["devices"], fix["device"], point, point_of(here), silent_s, rules):
        kind = OTHER_DEVICE
    elif not believe(tracker["trail"], point, time_s, holds(here, point, fix, rules), rules):
        kind = JUMPED
    count = write_step(steps, count, kind, fix, lat, lon)
    return advance(tracker["stays"], point, fix, silent_s, rules, steps, count) if kind == PASSED else count


@lean_kernel
def push_fix(tracker: Row, fix: Row, rules: StayRules, steps: Array) -> int:
    """Take in a screened fix, write what follows from it to `steps`, and return how many there are."""
    count = 0
    outcome = INACCURATE
    accuracy_m = 0.0 if isnan(fix["accuracy_m"]) else fix["accuracy_m"]
    if accuracy_m <= rules.max_accuracy_m:
        packed = (
            fix["time_s"],
            1 + fix["device_key"] % _DEVICE_TAGS,
            round(accuracy_m),
            round(fix["lat"] * UNITS_PER_DEGREE),
            round(fix["lon"] * UNITS_PER_DEGREE),
            int64(fix["offset_min"]),
            int64(fix["day_type"]),
        )
        outcome = enqueue(tracker["window"], packed, rules)
    if outcome != QUEUED:
        return write_step(steps, count, outcome, fix, fix["lat"], fix["lon"])
    while is_due(tracker["window"], fix["time_s"], rules):
        count = _release(tracker, rules, steps, count)
    rewind(tracker["window"])
    return count


@lean_kernel
def flush_fixes(tracker: Row, rules: StayRules, steps: Array) -> int:
    """Let every waiting fix through. An open stay gets a departure for now, which a later one replaces."""
    count = 0
    while tracker["window"]["count"]:
        count = _release(tracker, rules, steps, count)
    return report_departure(tracker["stays"], steps, count)
