"""What a user's record holds of each habit that has been announced."""

import numpy as np

MAX_WATCHES = 12

# Places are named by the low halves of their keys, which outlast a repacking.
HABIT_WATCH = np.dtype(
    [
        ("subject", "<u4"),  # the category of the visits, or else their place; 0 in a free slot
        ("place", "<u4"),  # the usual one
        ("since_s", "<u4"),  # earlier visits belong to an earlier habit, or to none
        ("review_s", "<u4"),  # the habit cannot have lapsed before this
        ("period", "<u2"),  # 0 once it has lapsed
        ("start_min", "<u2"),
        ("length_min", "<u2"),
        ("days", "u1"),
        ("kept_percent", "u1"),
    ],
    align=True,
)
