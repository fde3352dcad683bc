"""What a user's record holds for their lifestyle scores."""

import numpy as np

DAY_HOURS = 24
KEPT_DAYS = 112
TEMPLATE_CELLS = 8

WEIGHTED_CELL = np.dtype([("cell", "<u4"), ("weight", "<f4")])

_TEMPLATE = np.dtype(
    [
        ("cells", WEIGHTED_CELL, (TEMPLATE_CELLS,)),
        ("weight", "<f4"),  # of all cells, even those that no longer fit
        ("days", "<u4"),
        ("score_sum", "<f4"),
    ]
)

DAY = np.dtype([("day", "<u2"), ("score_units", "<u2"), ("hour_bits", "<u4")])  # of the scored hours

LIFESTYLE = np.dtype(
    [
        ("last_local_s", "<u4"),
        ("last_cell", "<u4"),
        ("dwell", WEIGHTED_CELL, (TEMPLATE_CELLS,)),  # seconds in each cell in the open hour
        ("today", DAY),
        ("closed_days", "<u4"),
        ("templates", _TEMPLATE, (DAY_HOURS,)),
        ("days", DAY, (KEPT_DAYS,)),  # a ring
    ]
)
