"""What is kept of a GPS user's present: the trip under way, their routes, and how quiet their phone gets.

All zeros is a user of whom nothing is known yet. A place is named by the low bits of its key, which survive
repacking.
"""

import numpy as np

PLACE_TAG = 0xFFFF
TRIP_POINTS, TRIP_PRIORS, WAYPOINTS, QUIET_DAYS = 32, 8, 144, 28

TRIP_POINT = np.dtype(
    [
        ("lat", "<f4"),
        ("lon", "<f4"),
        ("time_s", "<u4"),
        ("destination", "<u2"),  # as subscribers had been told by then, for the live score
    ],
    align=True,
)

TRIP = np.dtype(
    [
        ("points", TRIP_POINT, (TRIP_POINTS,)),  # the first is the departure
        ("prior_places", "<u2", (TRIP_PRIORS,)),  # what the ranker expected at the departure
        ("prior_chances", "<f4", (TRIP_PRIORS,)),
        ("count", "<u4"),  # of points; 0 while there is no trip
        ("path_m", "<f4"),  # up to the last point
        ("judged", TRIP_POINT),  # where the destination was last worked out
        ("told_s", "<u4"),  # this and the next three: the latest record about the destination
        ("told_arrival_s", "<u4"),
        ("told_chance", "<f4"),
        ("told_place", "<u2"),
    ],
    align=True,
)

WAYPOINT = np.dtype(
    [
        ("lat", "<f4"),
        ("lon", "<f4"),
        ("time_s", "<u4"),  # when the user last passed
        ("place", "<u2"),  # where those trips ended
        ("left_s", "<u2"),  # and how long after
        ("trips", "u1"),  # 0 for a free row
        ("north", "i1"),  # the direction of travel, in hundredths
        ("east", "i1"),
    ],
    align=True,
)

PHONE = np.dtype(
    [
        ("last_fix_s", "<u4"),
        ("heard_s", "<u4"),  # when that fix came, on the engine's clock; 0 once its silence has been told
        ("lat", "<f4"),  # this and the next two: the last position
        ("lon", "<f4"),
        ("position_s", "<u4"),
        ("offset_min", "<i2"),
        ("days", "<u4"),  # with a fix
        ("usual_gap_s", "<u4"),
        ("longest_gaps_min", "<u2", (QUIET_DAYS,)),  # on each of the last such days, as a ring
    ],
    align=True,
)

STAY = np.dtype(
    [
        ("review_s", "<u4"),  # when to look again whether the departure is near; 0 on the way
        ("warned_for_s", "<u4"),  # the departure that the latest `leaving_soon` expected
        ("early_s", "<u4"),  # this and the next two: the departure as expected on arrival, until it is scored
        ("likely_s", "<u4"),
        ("late_s", "<u4"),
    ],
    align=True,
)

# What every fix changes comes first, beside the end of the tracker, so that one write stores both.
PRESENCE = np.dtype([("phone", PHONE), ("stay", STAY), ("corrections", "<u4"), ("trip", TRIP)], align=True)
