"""The named features of a candidate place, and the scratch arrays in which one prediction is worked out."""

from typing import NamedTuple

import numpy as np

from core.compiled import Array, kernel
from core.state.rows import NO_INTENT

WINDOW = 256  # visits that features look back over
OWN_CANDIDATES = 32
LANES = 48  # candidates are scored side by side: "anywhere else", the user's places, then the population's
ELSEWHERE = 0
HIDDEN_UNITS = 32
UNKNOWN_TIME = -1

GAP_BINS_PER_OCTAVE = 4
GAP_BINS = 26 * GAP_BINS_PER_OCTAVE  # up to two years, in seconds
DAY_SLOTS = 48

# Weighted counts of a place's visits. They become shares of the same count over all places.
SUMS = 16
(
    VISITS,
    LATELY,
    JUST_NOW,
    THIS_WEEK,
    AFTER_HERE,
    AFTER_LAST_TWO,
    SOON_AFTER_HERE,
    BEFORE_HERE,
    AFTER_THIS_INTENT,
    AFTER_THIS_HOUR,
    AFTER_HERE_AT_THIS_HOUR,
    AT_TARGET_HOUR,
    AT_TARGET_HOUR_OF_SUCH_DAYS,
    AT_TARGET_HOUR_OF_WEEK,
    ON_TARGET_WEEKDAY,
    AFTER_SUCH_A_GAP,
) = range(SUMS)

FEATURES = 32
(
    VISITS_SINCE,
    HOURS_SINCE,
    DAYS_KNOWN,
    COUNT,
    TIMES_TODAY,
    DAILY_RATE,
    DISTANCE_KM,
    IS_HERE,
    SAME_CATEGORY,
    INTENT_FOLD,
    INTENT_AFTER_THIS_INTENT,
    IS_OWN,
    IS_ELSEWHERE,
    CROWD_AFTER_HERE,
    CROWD_NEARBY,
    CROWD_SIZE,
) = range(SUMS, FEATURES)

# What holds for all candidates alike.
CONTEXTS = 16
(
    HISTORY,
    VISITS_HERE,
    VISITS_AFTER_LAST_TWO,
    NOVELTY,
    RECENT_NOVELTY,
    NOVELTY_AFTER_HERE,
    LAST_GAP_HOURS,
    HOURS_AHEAD,
    MORNING,
    MIDDAY,
    EVENING,
    NIGHT,
    DAY_OFF,
    IS_STAY,
    HOUR_SUPPORT,
    LAST_STEP_KM,
) = range(CONTEXTS)

SEEN_PLACE = np.dtype([("place", "<i4"), ("first", "<i4"), ("last", "<i4"), ("today", "<i4")])
# A candidate is one of the user's places or one of the population's; the other index is -1.
CANDIDATE = np.dtype([("key", "<i8"), ("own", "<i4"), ("public", "<i4"), ("intent", "<i8")])


class Workspace(NamedTuple):
    row_of_place: Array  # 1 + a place's row in `seen` and `sums`; all zero between predictions
    seen: Array
    sums: Array
    totals: Array
    merits: Array
    gap_weights: Array
    expected_s: Array
    target_hours: Array  # how likely each slot of the day is to hold the next visit
    intent_counts: Array
    intent_folds: Array
    candidates: Array
    features: Array  # [feature, lane]
    context: Array
    hidden: Array  # [unit, lane]
    probabilities: Array
    ranking: Array


@kernel
def new_workspace() -> Workspace:
    return Workspace(
        np.zeros(2**15, np.int16),
        np.zeros(WINDOW, SEEN_PLACE),
        np.zeros(WINDOW * SUMS, np.float32),
        np.zeros(SUMS, np.float32),
        np.zeros(WINDOW, np.float32),
        np.zeros(GAP_BINS, np.float32),
        np.zeros(1, np.int64),
        np.zeros(DAY_SLOTS, np.float32),
        np.zeros(NO_INTENT + 1, np.float32),
        np.zeros(NO_INTENT + 1, np.float32),
        np.zeros(LANES, CANDIDATE),
        np.zeros(FEATURES * LANES, np.float32),
        np.zeros(CONTEXTS, np.float32),
        np.zeros(HIDDEN_UNITS * LANES, np.float32),
        np.zeros(LANES, np.float32),
        np.zeros(LANES, np.int64),
    )
