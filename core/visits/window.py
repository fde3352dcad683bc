"""The reorder window: a short queue of fixes, sorted by time.

Time is cut into slots, and the queue keeps only each device's earliest fix of a slot. That bounds it
at any rate of fixes, and what it keeps does not depend on the order in which they came.
"""

import numpy as np

from wayfold.core.jit.kernels import Row, int64, lean_kernel
from wayfold.core.visits.steps import DUPLICATE, LATE, THINNED
from wayfold.schemas.stay_rules import StayRules

SLOTS_PER_WINDOW = 20
CAPACITY = 46  # two devices in every slot that the window touches, and some to spare
QUEUED = -1

WAITING_FIX = np.dtype(
    [
        ("time_s", "<u4"),
        ("device", "<u4"),
        ("lat_units", "<i4"),
        ("lon_units", "<i4"),
        ("accuracy_m", "<u2"),  # 0 if unknown
        ("offset_min", "<i2"),
        ("day_type", "u1"),
    ],
    align=True,
)

WINDOW = np.dtype(
    [
        ("ring", WAITING_FIX, (CAPACITY,)),  # filled from its end, next to the other fields that change
        ("released_s", "<u4"),
        ("released_device", "<u4"),
        ("first", "<i2"),
        ("count", "<i2"),
    ],
    align=True,
)

# The fields of `WAITING_FIX`, in the order that decides which fix of a slot is kept.
Packed = tuple[int, int, int, int, int, int, int]


@lean_kernel
def _slot_s(rules: StayRules) -> int:
    return max(1, (rules.reorder_window_s + SLOTS_PER_WINDOW - 1) // SLOTS_PER_WINDOW)


@lean_kernel
def _at(window: Row, position: int) -> Row:
    return window["ring"][CAPACITY - 1 - (window["first"] + position) % CAPACITY]


@lean_kernel
def _read(row: Row) -> Packed:
    return (
        int64(row["time_s"]),
        int64(row["device"]),
        int64(row["accuracy_m"]),
        int64(row["lat_units"]),
        int64(row["lon_units"]),
        int64(row["offset_min"]),
        int64(row["day_type"]),
    )


@lean_kernel
def _write(row: Row, fix: Packed) -> None:
    row["time_s"], row["device"], row["accuracy_m"] = fix[0], fix[1], fix[2]
    row["lat_units"], row["lon_units"], row["offset_min"], row["day_type"] = fix[3], fix[4], fix[5], fix[6]


@lean_kernel
def _compare_turns(start_s: int, slot_s: int, device: int, other_s: int, other_device: int) -> int:
    """Negative if the device's slot from `start_s` comes before another fix's, 0 if it is the same."""
    if other_s < start_s:
        return 1
    return -1 if other_s >= start_s + slot_s else device - other_device


@lean_kernel
def enqueue(window: Row, fix: Packed, rules: StayRules) -> int:
    """`QUEUED` if the queue grew, else the kind of step that says why not."""
    time_s, device = fix[0], fix[1]
    slot_s = _slot_s(rules)
    start_s = time_s - time_s % slot_s
    released_s = int64(window["released_s"])
    turn = _compare_turns(start_s, slot_s, device, released_s, window["released_device"])
    if turn < 0 or (turn == 0 and time_s < released_s):
        return LATE
    if turn == 0:
        return DUPLICATE if time_s == released_s else THINNED
    position = int64(window["count"])
    while position > 0:
        queued = _read(_at(window, position - 1))
        turn = _compare_turns(start_s, slot_s, device, queued[0], queued[1])
        if turn > 0:
            break
        position -= 1
        if turn == 0:
            if fix < queued:
                _write(_at(window, position), fix)
            return DUPLICATE if fix == queued else THINNED
    for later in range(window["count"], position, -1):
        _write(_at(window, later), _read(_at(window, later - 1)))
    _write(_at(window, position), fix)
    window["count"] += 1
    return QUEUED


@lean_kernel
def is_due(window: Row, now_s: int, rules: StayRules) -> bool:
    """Whether the first fix must leave: its whole slot is out of the window, or the queue is full.

    `now_s` is the time of the fix just queued, not the newest ever, so one fast clock hurries nothing.
    """
    if window["count"] == 0:
        return False
    horizon_s = now_s - rules.reorder_window_s
    return bool(
        window["count"] == CAPACITY or _at(window, 0)["time_s"] < horizon_s - horizon_s % _slot_s(rules)
    )


@lean_kernel
def dequeue(window: Row) -> Row:
    """Take out the first fix. Its row holds until the next `enqueue`."""
    fix = _at(window, 0)
    window["released_s"] = fix["time_s"]
    window["released_device"] = fix["device"]
    window["first"] = (window["first"] + 1) % CAPACITY
    window["count"] -= 1
    return fix


@lean_kernel
def rewind(window: Row) -> None:
    """Move a lone fix to the front, so that a slow feed always changes the same few stored bytes."""
    if window["count"] == 1 and window["first"] != 0:
        lone = _at(window, 0)
        window["first"] = 0
        _write(_at(window, 0), _read(lone))
        _write(lone, (0, 0, 0, 0, 0, 0, 0))
