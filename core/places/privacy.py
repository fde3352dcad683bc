"""What lies in a private place, or so near that it would give the place away."""

import numpy as np

from wayfold.core.events import CHECK_IN, FIX, Events
from wayfold.core.jit.kernels import Array, kernel, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.places.catalogue import Places
from wayfold.core.places.editing import keys_of
from wayfold.core.places.lookup import NEAR, find_listed, find_near

# A fix may have been made inside if it is this near, or within twice its stated accuracy. Those that stray
# further are too far apart to be averaged back into the place.
FIX_MARGIN_M = 75.0
_MAX_FIX_MARGIN_M = 400.0
# Stray fixes, a car park or the last fix before the silence would make a stay within this of the edge.
STAY_MARGIN_M = 100.0
# The walk up to it, or with few fixes the last of them, looks like the start of a stay at a new place.
_WALK_S, _WALK_MARGIN_M = 400, 250.0
_GLIMPSE_S, _GLIMPSE_MARGIN_M = 60, 1000.0


@lean_kernel
def stay_margin_m(is_known: bool, observed_s: int) -> float:
    if is_known or observed_s >= _WALK_S:
        return STAY_MARGIN_M
    return _WALK_MARGIN_M if observed_s >= _GLIMPSE_S else _GLIMPSE_MARGIN_M


@lean_kernel
def is_private(
    personal: Places, user_key: int, place_key: int, lat: float, lon: float, margin_m: float, found: Array
) -> bool:
    """For this user, by the place's id or by position. Either may be missing: `NO_KEY`, or NaN."""
    if len(personal.places) == 0:
        return False
    for turn in range(1 if user_key == NO_KEY else 2):
        owner_key = user_key if turn else NO_KEY
        row = ABSENT if place_key == NO_KEY else find_listed(personal, owner_key, place_key)
        if row != ABSENT and personal.shapes[row]["is_private"]:
            return True
        is_located = abs(lat) <= 90 and abs(lon) <= 180
        if is_located and find_near(personal, owner_key, True, lat, lon, margin_m, found[:1]):
            return True
    return False


def are_private(
    personal: Places,
    user_keys: Array | int,
    place_keys: Array | int,
    lat: Array,
    lon: Array,
    margin_m: Array | float,
) -> Array:
    """`is_private` for arrays of any one shape."""
    columns = np.broadcast_arrays(user_keys, place_keys, lat, lon, margin_m)
    dtypes = (np.int64, np.int64, np.float64, np.float64, np.float64)
    flat = (column.astype(dtype).ravel() for column, dtype in zip(columns, dtypes, strict=True))
    return _are_private(personal, *flat).reshape(columns[0].shape)


def has_private(personal: Places) -> bool:
    return bool(personal.shapes["is_private"].any())


def private_events(events: Events, personal: Places) -> Array:
    """Which events must be dropped before anything is stored, published or counted of them."""
    if len(personal.places) == 0:
        return np.zeros(len(events.kind), np.bool_)
    margin_m = np.clip(2 * np.nan_to_num(events.accuracy_m, posinf=0), FIX_MARGIN_M, _MAX_FIX_MARGIN_M)
    is_check_in = events.kind == CHECK_IN
    margin_m[is_check_in] = 0
    # The owners stand in order, so the last tells whether any user has a place of their own.
    user_keys = keys_of(events.user_id) if personal.shapes[-1]["owner_key"] != NO_KEY else NO_KEY
    place_keys = keys_of(events.place_id) if is_check_in.any() else NO_KEY
    is_inside = are_private(personal, user_keys, place_keys, events.lat, events.lon, margin_m)
    hidden: Array = is_inside & (is_check_in | (events.kind == FIX))
    return hidden


def warm_up_privacy(personal: Places) -> None:
    """Compile what `private_events` needs, so that no request or batch waits for it."""
    if len(personal.places):
        are_private(personal, keys_of([""]), NO_KEY, np.zeros(1), np.zeros(1), 0.0)


@kernel
def _are_private(
    personal: Places, user_keys: Array, place_keys: Array, lat: Array, lon: Array, margin_m: Array
) -> Array:
    found, answers = np.empty(1, NEAR), np.empty(len(lat), np.bool_)
    for row in range(len(lat)):
        answers[row] = is_private(
            personal, user_keys[row], place_keys[row], lat[row], lon[row], margin_m[row], found
        )
    return answers
