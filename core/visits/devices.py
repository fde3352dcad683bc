"""Which of a user's devices is with them. Only that one is followed, so two never teleport the user."""

from wayfold.core.jit.kernels import Row, lean_kernel
from wayfold.core.layout.tracker import MAX_DEVICES
from wayfold.core.visits.points import Point, apart_m, move_to
from wayfold.schemas.stay_rules import StayRules

HANDOVER_S = 1800  # after this much silence, another device may speak for the user
_FIXES_TO_MOVE = 2  # one fix away from where a device rests may be a stray


@lean_kernel
def _find_or_add(devices: Row, device: int, point: Point) -> Row:
    for index in range(MAX_DEVICES):
        if devices["known"][index]["tag"] == device:
            return devices["known"][index]
    known = devices["known"][devices["next_free"]]
    devices["next_free"] = (devices["next_free"] + 1) % MAX_DEVICES
    known["tag"], known["tally"] = device, 0
    move_to(known, point)
    return known


@lean_kernel
def follow(devices: Row, device: int, point: Point, user_at: Point, silent_s: int, rules: StayRules) -> bool:
    """Whether this fix tells where the user is. `silent_s` runs from the last fix that did."""
    known = _find_or_add(devices, device, point)
    was_with_user = apart_m(known, user_at) <= 2 * rules.stay_radius_m
    is_away = apart_m(known, point) > rules.stay_radius_m
    known["tally"] = known["tally"] + 1 if is_away else 0
    has_moved = known["tally"] >= _FIXES_TO_MOVE
    if has_moved:
        move_to(known, point)
        known["tally"] = 0
    if device != devices["followed"]:
        picked_up = was_with_user and is_away
        stands_in = silent_s > HANDOVER_S and (was_with_user or has_moved)
        more_mobile = has_moved and not devices["is_carried"]
        if not (picked_up or stands_in or more_mobile or silent_s > rules.max_silence_s):
            return False
        devices["followed"] = device
        devices["is_carried"] = False
    if has_moved:
        devices["is_carried"] = True
    return True
