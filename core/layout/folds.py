"""The hash table that holds a user's folds."""

import numpy as np

MAX_BASE_PERIODS = 16

FOLD_BIN = np.dtype([("address", "<u2"), ("count", "<u2")])
