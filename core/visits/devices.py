"""Which of a user's devices is with them. Only that one is followed, so two never teleport the user."""

import numpy as np

from wayfold.core.jit.kernels import Row, lean_kernel
from wayfold.core.visits.points import POINT_FIELDS, Point, apart_m, move_to
from wayfold.schemas.stay_rules import StayRules

MAX_DEVICES = 4
HANDOVER_S = 1800  # after this much silence, another device may speak for the user
_FIXES_TO_MOVE = 2  # one fix away from where a device rests may be a stray

_DEVICE = np.dtype([*POINT_FIELDS, ("device", "<u4"), ("fixes_away", "<u4")], align=True)  # where it rests

DEVICES = np.dtype(
    [
        ("known", _DEVICE, (MAX_DEVICES,)),
        ("followed", "<u4"),
        ("next_free", "u1"),
        ("is_carried", "u1"),  # the followed device has been seen to move
    ],
    align=True,
)


@lean_kernel
def _find_or_add(devices: Row, device: int, point: Point) -> Row:
    for index in range(MAX_DEVICES):
        if devices["known"][index]["device"] == device:
            return devices["known"][index]
    known = devices["known"][devices["next_free"]]
    devices["next_free"] = (devices["next_free"] + 1) % MAX_DEVICES
    known["device"] = device
    known["fixes_away"] = 0
    move_to(known, point)
    return known


@lean_kernel
def follow(devices: Row, device: int, point: Point, user_at: Point, silent_s: int, rules: StayRules) -> bool:
    """Whether this fix tells where the user is. `silent_s` runs from the last fix that did."""
    known = _find_or_add(devices, device, point)
    was_with_user = apart_m(known, user_at) <= 2 * rules.stay_radius_m
    is_away = apart_m(known, point) > rules.stay_radius_m
    known["fixes_away"] = known["fixes_away"] + 1 if is_away else 0
    has_moved = known["fixes_away"] >= _FIXES_TO_MOVE
    if has_moved:
        move_to(known, point)
        known["fixes_away"] = 0
    if device != devices["followed"]:
        picked_up = was_with_user and is_away
        stands_in = silent_s > HANDOVER_S and (was_with_user or has_moved)
        more_mobile = has_moved and not devices["is_carried"]
        if silent_s <= 0 or not (picked_up or stands_in or more_mobile or silent_s > rules.max_silence_s):
            return False
        devices["followed"] = device
        devices["is_carried"] = False
    if has_moved:
        devices["is_carried"] = True
    return True
