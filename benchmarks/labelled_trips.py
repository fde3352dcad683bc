"""Stays judged by the trips that GeoLife's users labelled themselves (Zheng, Xie and Ma, 2010)."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl

from wayfold.core.geo import EARTH_RADIUS_M

RIDE_MODES = ("car", "bus", "taxi")
LONGEST_RIDE_S, RIDE_FIXES_S = 3 * 3600, 300
STOP_S = (900, 3 * 86_400)
MARGIN_S, STOP_RADIUS_M, FOUND_SHARE = 120, 200, 0.7
_EPOCH_DAYS = 25_569


class Truth(NamedTuple):
    """Each is an array of starts and ends."""

    rides: np.ndarray
    stops: np.ndarray


def truth_of(time_s, lat, lon, starts_s, ends_s, modes):
    """The rides and stops of one user, whose fixes are in time order."""
    order = np.argsort(starts_s, kind="stable")
    starts_s, ends_s, modes = starts_s[order], ends_s[order], modes[order]

    def between(from_s, to_s):
        return slice(np.searchsorted(time_s, from_s), np.searchsorted(time_s, to_s, "right"))

    def is_ride(start_s, end_s, mode):
        times_s = time_s[between(start_s, end_s)]
        is_tracked = len(times_s) and times_s[-1] - times_s[0] >= RIDE_FIXES_S
        return mode in RIDE_MODES and end_s - start_s < LONGEST_RIDE_S and is_tracked

    def is_stop(start_s, end_s):
        ends = (time_s[between(at_s - MARGIN_S, at_s + MARGIN_S)] for at_s in (start_s, end_s))
        if not (STOP_S[0] <= end_s - start_s <= STOP_S[1] and all(map(len, ends))):
            return False
        # From the fix nearest to its start to the one nearest to its end.
        first, last = (np.abs(time_s - at_s).argmin() for at_s in (start_s, end_s))
        north, east = lat[first : last + 1] - lat[first], lon[first : last + 1] - lon[first]
        away = np.hypot(north, east * np.cos(np.radians(lat[first])))
        return EARTH_RADIUS_M * np.radians(away.max()) <= STOP_RADIUS_M

    rides = [label[:2] for label in zip(starts_s, ends_s, modes, strict=True) if is_ride(*label)]
    stops = [gap for gap in zip(ends_s[:-1], starts_s[1:], strict=True) if is_stop(*gap)]
    return Truth(*(np.array(spans, np.int64).reshape(-1, 2) for spans in (rides, stops)))


def truth_of_folder(folder):
    """GeoLife's own layout: six lines of heading in each track, and times as days since 30 December 1899."""
    lines = b"".join(path.read_bytes().split(b"\n", 6)[6] for path in sorted(folder.glob("Trajectory/*.plt")))
    lat, lon, days = (
        pl.read_csv(lines, has_header=False, infer_schema=False)[:, [0, 1, 4]].cast(float).to_numpy().T
    )
    order = np.argsort(days, kind="stable")
    time_s = np.round((days[order] - _EPOCH_DAYS) * 86_400).astype(np.int64)
    start, end, mode = pl.read_csv(folder / "labels.txt", separator="\t").get_columns()
    spans_s = (times.str.to_datetime("%Y/%m/%d %H:%M:%S").dt.epoch("s").to_numpy() for times in (start, end))
    return truth_of(time_s, lat[order], lon[order], *spans_s, mode.to_numpy())


def judge(truth, arrivals_s, departures_s):
    rides, stops = truth.rides[:, :, None], truth.stops[:, :, None]
    is_inside = (arrivals_s > rides[:, 0] + MARGIN_S) & (departures_s < rides[:, 1] - MARGIN_S)
    overlaps_s = np.minimum(departures_s, stops[:, 1]) - np.maximum(arrivals_s, stops[:, 0])
    is_found = overlaps_s.clip(0).sum(axis=1) >= FOUND_SHARE * np.diff(truth.stops)[:, 0]
    return Counter(
        visits=len(arrivals_s),
        rides=len(rides),
        false=int(is_inside.any(axis=0).sum()),
        stops=len(stops),
        found=int(is_found.sum()),
    )
