"""Searching raw bytes for a position, in every form in which wayfold writes one."""

import re

import numpy as np

from wayfold.core.geo import EARTH_RADIUS_M
from wayfold.core.places.lookup import METRES_PER_DEGREE


def positions_near(data, lat, lon, within_m):
    """How many there are, at any offset: as degrees in text or floats, as units, or as a point in space."""
    north, east = within_m / METRES_PER_DEGREE, within_m / METRES_PER_DEGREE / np.cos(np.radians(lat))
    phi, lam = np.radians([lat, lon])
    point = EARTH_RADIUS_M * np.array([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)])

    def is_near(dtype, wanted, margin, skipped=0):
        size = np.dtype(dtype).itemsize
        values = np.ndarray(max(len(data) - size - skipped, 0), dtype, data, min(skipped, len(data)), (1,))
        with np.errstate(all="ignore"):
            return np.append(np.abs(values - np.float64(wanted)) <= margin, [False] * 64)[
                : max(len(data) - 32, 0)
            ]

    count = 0
    # msgpack has the key "lon" and a marker between the two.
    for dtype, scale, step in (("<f8", 1, 8), ("<f4", 1, 4), ("<i4", 1e7, 4), (">f8", 1, 13)):
        count += (
            is_near(dtype, lat * scale, north * scale) & is_near(dtype, lon * scale, east * scale, step)
        ).sum()
    for dtype, step in (("<f8", 8), ("<f4", 4)):
        count += np.all(
            [is_near(dtype, point[axis], within_m, axis * step) for axis in range(3)], axis=0
        ).sum()
    pairs = re.findall(rb"(-?\d+\.\d{3,})[^\d-]{1,12}(-?\d+\.\d{3,})", data)
    return int(count) + sum(abs(float(a) - lat) <= north and abs(float(b) - lon) <= east for a, b in pairs)
