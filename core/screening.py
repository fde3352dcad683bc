"""The values that no event may have, whichever way it came in."""

import numpy as np
from numpy.typing import NDArray

from wayfold.core.localtime import localise
from wayfold.schemas.errors import Reason
from wayfold.schemas.times import WALL_CLOCK

EARLIEST_TIME_S = 631_152_000  # 1990: anything earlier is a clock that was never set
LATEST_TIME_S = 4_102_444_800  # 2100: stored times are 32 bits
MAX_CLOCK_LEAD_S = 3600  # a fix from further ahead would make that much of the true feed late
_MAX_OFFSET_S = 14 * 3600

MAX_STAY_S = 366 * 86_400
ROLLOVER_S = 1024 * 7 * 86_400  # GPS counts weeks in ten bits, so an old receiver's dates fall this far back
UNREADABLE = -1  # in place of an end time

PASSED = 0
FAULTS = (
    None,
    (Reason.BAD_TIME, "`time` is before 1990"),
    (Reason.FUTURE_TIME, "`time` is more than an hour in the future"),
    (Reason.BAD_COORDINATES, "`lat` and `lon` must both be numbers; only a check-in may leave both out"),
    (Reason.BAD_COORDINATES, "`lat` is outside ±90 or `lon` is outside ±180"),
    (Reason.BAD_COORDINATES, "0, 0 is what a device reports when it has no position"),
    (Reason.BAD_ACCURACY, "`accuracy_m` is negative or not a number"),
    (Reason.BAD_TIME, "`end_time` is not a time, or only one of it and `time` has a zone"),
    (Reason.BAD_TIME, "`end_time` is before `time`, or over a year after it"),
    (Reason.FUTURE_TIME, "`end_time` is more than an hour in the future"),
)


def screen(
    time_s: NDArray[np.int64],
    offset_min: NDArray[np.int16],
    lat: NDArray[np.float64],
    lon: NDArray[np.float64],
    accuracy_m: NDArray[np.float64],
    is_check_in: NDArray[np.bool_],
    ingested_s: NDArray[np.int64] | int,
    end_s: NDArray[np.int64],
    zone: str = "UTC",
) -> NDArray[np.uint8]:
    """For each event, `PASSED` or the index in `FAULTS` of its first fault.

    A value that was left out is NaN here, and one that was given as NaN is infinite.
    """
    no_lat, no_lon = np.isnan(lat), np.isnan(lon)
    lead_s = np.full(len(time_s), MAX_CLOCK_LEAD_S)
    # Only its zone tells whether a local reading of about the present lies ahead.
    is_unsure = (offset_min == WALL_CLOCK) & (
        np.abs(np.maximum(time_s, end_s) - ingested_s) <= 2 * _MAX_OFFSET_S
    )
    if len(rows := np.flatnonzero(is_unsure & ~(np.abs(lat) > 90) & ~(np.abs(lon) > 180))):
        readings_s = np.maximum(time_s, end_s)[rows]
        lead_s[rows] += readings_s - localise(readings_s, offset_min[rows], lat[rows], lon[rows], zone).time_s
    faults = np.array(
        [
            np.zeros(len(time_s), np.bool_),
            time_s < EARLIEST_TIME_S,
            time_s > np.minimum(ingested_s + lead_s, LATEST_TIME_S),
            (no_lat != no_lon) | (no_lat & ~is_check_in) | np.isinf(lat) | np.isinf(lon),
            (np.abs(lat) > 90) | (np.abs(lon) > 180),
            (lat == 0) & (lon == 0),
            (accuracy_m < 0) | np.isinf(accuracy_m),
            end_s == UNREADABLE,
            (end_s != 0) & ((end_s < time_s) | (end_s > time_s + MAX_STAY_S)),
            end_s > np.minimum(ingested_s + lead_s, LATEST_TIME_S),
        ]
    )
    first: NDArray[np.uint8] = faults.argmax(axis=0).astype(np.uint8)
    return first


def without_rollover(time_s: NDArray[np.int64], ingested_s: NDArray[np.int64]) -> NDArray[np.int64]:
    """A live time that is 1,024 weeks before its own ingestion, to within an hour, is the present."""
    return time_s + ROLLOVER_S * (np.abs(ingested_s - time_s - ROLLOVER_S) <= MAX_CLOCK_LEAD_S)


def with_reports(
    time_s: NDArray[np.int64], reported_s: NDArray[np.int64], ingested_s: NDArray[np.int64] | int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The times, with any rollover undone that a report shows, and the reports that add something, else 0."""
    is_believed = reported_s <= ingested_s + MAX_CLOCK_LEAD_S
    is_rolled_over = is_believed & (reported_s > 0) & (np.abs(reported_s - time_s - ROLLOVER_S) < 7 * 86_400)
    time_s = time_s + ROLLOVER_S * is_rolled_over
    is_believed &= (reported_s > time_s) & (reported_s - time_s <= MAX_STAY_S)
    return time_s, reported_s * is_believed
