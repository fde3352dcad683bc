"""What is stored of a user's fixes: the newest of them, and how far they have been turned into stays."""

import numpy as np

from wayfold.core.layout.lifestyle import LIFESTYLE

MAX_DEVICES = 4
OWN_PLACES = 12
MAX_TOLD = 4
FIRST_TRAIL, USUAL_TRAIL, LONGEST_TRAIL = 48, 192, 24_576  # rows; the last only during an upload

FRESH, STALE, REPEATED = range(3)  # a fix's `source`; see `Event.stale` and `Event.reported_time`

TRAIL_FIX = np.dtype(
    [
        ("time_s", "<u4"),
        ("lat_units", "<i4"),
        ("lon_units", "<i4"),
        ("device", "<u2"),  # a hash of its id, never 0
        ("accuracy_m", "<u2"),  # 0 if unknown
        ("offset_min", "<i2"),
        ("day_type", "u1"),
        ("source", "u1"),
        ("held_min", "u1"),  # the device went on reporting for this long, in fixes that were thinned out
    ]
)

# Metres from the centre of the Earth. All zero is far from everywhere.
_POINT = [("x", "<f4"), ("y", "<f4"), ("z", "<f4")]

SIGHTING = np.dtype(
    [
        *_POINT,
        ("time_s", "<u4"),  # 0 if there is none
        ("heard_s", "<u4"),
        ("accuracy_m", "<u2"),
        ("offset_min", "<i2"),
        ("day_type", "u1"),
        ("source", "u1"),
    ],
    align=True,
)

TALLIED_POINT = np.dtype([*_POINT, ("tag", "<u4"), ("tally", "<f4")], align=True)

DEVICES = np.dtype(
    [
        ("known", TALLIED_POINT, (MAX_DEVICES,)),  # where each rests, and its fixes away from there
        ("followed", "<u2"),
        ("next_free", "u1"),
        ("is_carried", "u1"),  # the followed device has been seen to move
    ],
    align=True,
)

CLUSTER = np.dtype(
    [
        # The mean of position and time, and the sums of their squared deviations, weighted by time spent.
        ("x", "<f8"),
        ("y", "<f8"),
        ("z", "<f8"),
        ("mean_s", "<f8"),
        ("weight", "<f4"),
        ("time_squares", "<f4"),
        ("position_squares", "<f4"),
        ("products", "<f4", (3,)),
        ("fixes", "<u4"),  # 0 if there is no cluster
        ("time_s", "<u4"),  # of its first fix, like the offset and the day type
        ("last_s", "<u4"),
        ("heard_s", "<u4"),
        ("until_s", "<u4"),  # later than its last fix if a silence was spent there
        ("observed_s", "<u4"),
        ("accuracy_m", "<f4"),
        ("first_centre", "<f4", (3,)),  # when it became a stay
        ("heading", "<f4", (3,)),  # from where the user was before
        ("offset_min", "<i2"),
        ("day_type", "u1"),
        ("is_stay", "u1"),
        ("is_after_ride", "u1"),
        ("is_alive", "u1"),  # its position has changed from one fix to the next, as a real one does
    ],
    align=True,
)

# What most fixes change lies at the end, so that one write stores it.
SEGMENTER = np.dtype(
    [
        ("own_places", TALLIED_POINT, (OWN_PLACES,)),
        ("devices", DEVICES),
        ("doubted", SIGHTING),  # the first of a run of fixes that are out of reach
        ("pending", SIGHTING),  # the fix after a silence, which waits for the next to show the speed
        ("ahead", CLUSTER),  # where the user seems to have gone from `here`
        ("area", CLUSTER),  # like `here`, as wide as a large venue
        ("here", CLUSTER),
        ("last", SIGHTING),  # the last fix that joined a cluster
        ("newest", SIGHTING),  # the last fix that was believed
        ("incoming", SIGHTING),
        ("step_m", "<f4"),  # this and the next lie between `last` and the fix before it
        ("interval_s", "<u4"),
        ("ride_s", "<u4"),  # when the user last moved at a vehicle's speed
        ("far_since_s", "<u4"),
        ("jump_s", "<u4"),  # if `ahead` was reached from `here` with no fix on the way, how long that took
        ("fixes_far", "<u2"),
        ("fixes_doubted", "<u2"),
        ("fixes_on_way", "u1"),  # in a row; it stops counting once the device is known to report journeys
        ("is_backed", "u1"),  # another fix agrees with `newest`
    ],
    align=True,
)

TOLD_STAY = np.dtype([("arrival_s", "<u4"), ("departure_s", "<u4")])  # 0 while the stay is open

TRACKER = np.dtype(
    [
        ("told", TOLD_STAY, (MAX_TOLD,)),  # visits that are stored, but that later fixes may yet change
        ("late_from_s", "<u4"),  # the earliest fix that waits to be settled, or 0
        ("late_since_s", "<u4"),  # this and the next two are on the engine's clock
        ("settle_s", "<u4"),
        ("upload_s", "<u4"),  # when an old fix last came
        ("segmenter", SEGMENTER),  # after the trail's last fix
        ("quiet_s", "<u4"),  # when a silence would show that the user has arrived, or 0
        ("newest_s", "<u4"),
        ("newest_device", "<u4"),
        ("fixes", "<i4"),  # in the trail
        ("sorted_fixes", "<i4"),
    ],
    align=True,
)

# The state before the trail's first fix, from which the trail is replayed. During an import of older
# history there is a second one, for that history.
ORIGIN, PAST = range(2)
CHECKPOINT = np.dtype([("segmenter", SEGMENTER), ("lifestyle", LIFESTYLE), ("until_s", "<u4")], align=True)
