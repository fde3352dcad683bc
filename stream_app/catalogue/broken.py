"""A rejected record is kept as an example, unless it tells of a private place."""

from math import nan
from typing import Any

import msgspec
import numpy as np

from wayfold.core.places.catalogue import Places
from wayfold.core.places.editing import keys_of
from wayfold.core.places.privacy import STAY_MARGIN_M, are_private


class _Whereabouts(msgspec.Struct):
    user_id: Any = ""
    place_id: Any = ""
    lat: Any = None
    lon: Any = None


def tells_of_private(value: bytes | None, personal: Places) -> bool:
    """While any place is private, a record that cannot be read at all is taken to."""
    if not value or len(personal.places) == 0:
        return False
    codec = msgspec.json if value.lstrip().startswith(b"{") else msgspec.msgpack
    try:
        record = codec.decode(value, type=_Whereabouts)
        lat, lon = (np.array(nan if each is None else float(each)) for each in (record.lat, record.lon))
        user_key, place_key = keys_of([str(record.user_id), str(record.place_id)])
    except ValueError, TypeError, OverflowError, RecursionError:
        return bool(personal.shapes["is_private"].any())
    return bool(are_private(personal, user_key, place_key, lat, lon, STAY_MARGIN_M))
