"""The named features of a candidate place, and the scratch arrays in which one prediction is worked out."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.layout.rows import NO_INTENT

WINDOW = 256  # visits that features look back over
SPAN = WINDOW + 8  # with blanks after the oldest, so that each visit has predecessors
OWN_CANDIDATES = 32
LANES = 48  # candidates are scored side by side: "anywhere else", the user's places, then the population's
ELSEWHERE = 0
HIDDEN_UNITS = 32

GAP_BINS_PER_OCTAVE = 4
GAP_BINS = 26 * GAP_BINS_PER_OCTAVE  # up to two years, in seconds

# The recent visits, newest first, as columns of floats. These are where each column starts.
COLUMNS = 9
PLACE, INTENT, AGE_S, CLOCK_S, STAY_S, DAY, WEEKDAY, LOG_GAP, LIKENESS = range(0, COLUMNS * SPAN, SPAN)

# Weighted counts of a place's visits. They become shares of the same count over all places.
# The target is the time of the next visit: given, or else expected.
SUMS = 16
(
    VISITS,
    LATELY,
    THIS_WEEK,
    ON_SUCH_DAYS,
    AT_TARGET_MINUTE,
    NEAR_TARGET_MINUTE,
    AT_TARGET_HOUR_LATELY,
    AT_TARGET_HOUR_OF_SUCH_DAYS,
    AT_TARGET_HOUR_OF_WEEK,
    AFTER_THIS_HOUR,
    AFTER_SUCH_A_GAP,
    SOON_AFTER_HERE,
    AFTER_HERE,
    AFTER_HERE_AT_THIS_HOUR,
    AFTER_HERE_AND_SUCH_A_GAP,
    AFTER_LAST_TWO,
) = range(SUMS)

FEATURES = 32
(
    COUNT,
    TIMES_TODAY,
    HOURS_SINCE,
    DAYS_KNOWN,
    DAYS_BETWEEN,
    DISTANCE_KM,
    DISTANCE_FROM_LAST_KM,
    IS_HERE,
    INTENT_FOLD,
    INTENT_AFTER_THIS_INTENT,
    CATEGORY_RETURNS,
    CATEGORY_AT_TARGET_HOUR,
    IS_ELSEWHERE,
    CROWD_AFTER_HERE,
    CROWD_NEARBY,
    CROWD_SIZE,
) = range(SUMS, FEATURES)

# What holds for all candidates alike. It starts with the total of each sum, which tells how far to trust it.
CONTEXTS = 32
(
    VISITS_TODAY,
    NOVELTY,
    RECENT_NOVELTY,
    NOVELTY_AFTER_HERE,
    NOVELTY_AT_TARGET_HOUR,
    LAST_GAP_HOURS,
    HOURS_AHEAD,
    SOON,
    NEXT_DAY,
    MORNING,
    MIDDAY,
    EVENING,
    NIGHT,
    DAY_OFF,
    IS_STAY,
    LAST_STEP_KM,
) = range(SUMS, CONTEXTS)

SEEN_PLACE = np.dtype([("place", "<i4"), ("first_age", "<i4"), ("last_age", "<i4"), ("today", "<i4")])
# A candidate is one of the user's places or one of the population's; the other index is -1.
CANDIDATE = np.dtype([("own", "<i4"), ("public", "<i4"), ("intent", "<i8")])


class Workspace(NamedTuple):
    recent: Array  # [column, age]
    weights: Array  # [sum, age]
    row_of_place: Array  # 1 + a place's row in `seen` and `sums`; all zero between predictions
    rows: Array  # of each recent visit
    turned: Array  # [age, sum], for a few visits at a time
    seen: Array
    sums: Array
    totals: Array
    merits: Array
    gap_weights: Array
    expected_s: Array
    intent_counts: Array
    intent_folds: Array
    candidates: Array
    keys: Array  # of the candidates
    features: Array  # [feature, lane]
    context: Array
    hidden: Array  # [unit, lane]
    probabilities: Array
    ranking: Array


@kernel
def new_workspace() -> Workspace:
    return Workspace(
        np.zeros(COLUMNS * SPAN, np.float32),
        np.zeros(SUMS * WINDOW, np.float32),
        np.zeros(2**15, np.int16),
        np.zeros(WINDOW, np.int64),
        np.zeros(SUMS * SUMS, np.float32),
        np.zeros(WINDOW, SEEN_PLACE),
        np.zeros(WINDOW * SUMS, np.float32),
        np.zeros(SUMS, np.float32),
        np.zeros(WINDOW, np.float32),
        np.zeros(GAP_BINS, np.float32),
        np.zeros(1, np.int64),
        np.zeros(NO_INTENT + 1, np.float32),
        np.zeros(NO_INTENT + 1, np.float32),
        np.zeros(LANES, CANDIDATE),
        np.zeros(LANES, np.int64),
        np.zeros(FEATURES * LANES, np.float32),
        np.zeros(CONTEXTS, np.float32),
        np.zeros(HIDDEN_UNITS * LANES, np.float32),
        np.zeros(LANES, np.float32),
        np.zeros(LANES, np.int64),
    )
