"""The scratch arrays in which one prediction is worked out. Their sizes follow from the feature table."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.simd import WIDTH
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.places.lookup import NEAR
from wayfold.core.prediction.features import CONTEXTS, FEATURES, GAP_CLASSES, SUMS
from wayfold.core.presence.departure import DEPARTURE_WORK_SIZE

WINDOW = 256  # visits that features look back over
SPAN = WINDOW + 8  # with blanks after the oldest, so that each visit has predecessors
LANES = 48  # candidates are scored side by side: "anywhere else", the user's places, then other people's
OWN_LANES = 32
ELSEWHERE = 0
HIDDEN_UNITS = 32
SUM_ROOM = -(-SUMS // WIDTH) * WIDTH
RHYTHM_ROWS = 64

# The recent visits, newest first, as columns of floats. These are where each column starts.
COLUMNS = 12
PLACE, INTENT, AGE_S, CLOCK_S, STAY_S, DAY, WEEKDAY, LOG_GAP, LIKENESS, NEARNESS, LOG_WAIT, WAIT_WEIGHT = (
    range(0, COLUMNS * SPAN, SPAN)
)

# The time of a visit to a candidate is a mixture of bells over the logarithm of the wait: one for each class
# of the user's gaps, one for when the place is due, and one for the gaps after which it has followed here.
CLASSES = len(GAP_CLASSES)
DUE_BELL, FOLLOWING_BELL, BELLS = CLASSES, CLASSES + 1, CLASSES + 2
HEADS = 1 + BELLS  # a ranker scores a candidate, then each of its bells

SEEN_PLACE = np.dtype(
    [("place", "<i4"), ("first_age", "<i4"), ("last_age", "<i4"), ("today", "<i2"), ("lane", "<u2")]
)
# A candidate is one of the user's places, the population's or the catalogue's; the other indexes are -1.
CANDIDATE = np.dtype([("own", "<i4"), ("public", "<i4"), ("listed", "<i4"), ("intent", "<i4")])
# What was last ranked. The wait is from the newest visit to the question's time.
ASKED = np.dtype([("kind", "<i8"), ("wait_s", "<i8"), ("lanes", "<i8"), ("ranked", "<i8")])
LISTED_CANDIDATES = 4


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
    rhythms: Array  # [row, lane]
    intent_counts: Array
    intent_folds: Array
    candidates: Array
    keys: Array  # of the candidates
    features: Array  # [feature, lane]
    context: Array
    centres: Array  # [bell, lane]
    widths: Array
    hidden: Array  # [unit, lane]
    probabilities: Array  # [head, lane]: of each candidate, then of each bell given the candidate
    ranking: Array
    arrivals_s: Array  # by rank
    asked: Array
    near: Array
    spare: Array
    departure: Array


@kernel
def new_workspace() -> Workspace:
    return Workspace(
        np.zeros(COLUMNS * SPAN, np.float32),
        np.zeros(SUM_ROOM * WINDOW, np.float32),
        np.zeros(2**15, np.int16),
        np.zeros(WINDOW, np.int64),
        np.zeros(WIDTH * SUM_ROOM, np.float32),
        np.zeros(WINDOW, SEEN_PLACE),
        np.zeros(WINDOW * SUM_ROOM, np.float32),
        np.zeros(SUM_ROOM, np.float32),
        np.zeros(WINDOW, np.float32),
        np.zeros(RHYTHM_ROWS * OWN_LANES, np.float32),
        np.zeros(NO_INTENT + 1, np.float32),
        np.zeros(NO_INTENT + 1, np.float32),
        np.zeros(LANES, CANDIDATE),
        np.zeros(LANES, np.int64),
        np.zeros(FEATURES * LANES, np.float32),
        np.zeros(CONTEXTS, np.float32),
        np.zeros(BELLS * LANES, np.float32),
        np.zeros(BELLS * LANES, np.float32),
        np.zeros(HIDDEN_UNITS * LANES, np.float32),
        np.zeros(HEADS * LANES, np.float32),
        np.zeros(LANES, np.int64),
        np.zeros(LANES, np.int64),
        np.zeros(1, ASKED),
        np.zeros(LISTED_CANDIDATES, NEAR),
        np.zeros(3 * LANES + FEATURES, np.float32),
        np.zeros(DEPARTURE_WORK_SIZE, np.float32),
    )
