"""The scratch arrays in which one prediction is worked out. Their sizes follow from the feature table."""

from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.simd import WIDTH, aligned_zeros
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.places.lookup import NEAR
from wayfold.core.prediction.features import CONTEXTS, FEATURES, GAP_CLASSES, SUMS
from wayfold.core.presence.precedents import WORK_SIZE as DEPARTURE_WORK_SIZE

WINDOW = 256  # visits that features look back over
SPAN = WINDOW + 2 * WIDTH  # with blanks after the oldest, so that each visit has predecessors
LANES = 48  # candidates are scored side by side: "anywhere else", the user's places, then other people's
OWN_LANES = 32
ELSEWHERE = 0
HIDDEN_UNITS = 32
SUM_ROOM = -(-SUMS // WIDTH) * WIDTH
RHYTHM_ROWS = 51
ORDINALS = np.arange(SPAN, dtype=np.float32)  # to load as a vector of ages, or of lanes

# The recent visits, newest first, as columns of floats. These are where each column starts.
COLUMNS = 11
PLACE, AGE_S, CLOCK_S, STAY_S, DAY, WEEKDAY, LOG_GAP, LIKENESS, NEARNESS, LOG_WAIT, WAIT_WEIGHT = range(
    0, COLUMNS * SPAN, SPAN
)

# The time of a visit to a candidate is a mixture of bells over the logarithm of the wait: one for each class
# of the user's gaps, one for when the place is due, and one for the gaps after which it has followed here.
CLASSES = len(GAP_CLASSES)
DUE_BELL, FOLLOWING_BELL, BELLS = CLASSES, CLASSES + 1, CLASSES + 2
HEADS = 1 + BELLS  # a ranker scores a candidate, then each of its bells

SEEN_PLACE = np.dtype(
    [("place", "<i4"), ("first_age", "<i4"), ("last_age", "<i4"), ("today", "<i2"), ("lane", "<u2")]
)
# Of a visit, or of a place so far: the place's row in `seen` and `sums`, and how many newer visits it has.
TALLY = np.dtype([("row", "<u2"), ("newer", "<u2")])
# A candidate is one of the user's places, the population's or the catalogue's; the other indexes are -1.
CANDIDATE = np.dtype([("own", "<i4"), ("public", "<i4"), ("listed", "<i4"), ("intent", "<i4")])
# What was last ranked. The wait is from the newest visit to the question's time.
ASKED = np.dtype([("kind", "<i8"), ("wait_s", "<i8"), ("lanes", "<i8"), ("ranked", "<i8")])
LISTED_CANDIDATES = 4


class Workspace(NamedTuple):
    recent: Array  # [column, age]
    weights: Array  # [sum, age]
    by_place: Array  # `newer` is zero between predictions
    by_age: Array
    ages: Array  # of some of the visits
    own_rows: Array  # of each lane, in `seen`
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
        aligned_zeros(COLUMNS * SPAN),
        aligned_zeros(SUM_ROOM * SPAN),
        np.zeros(2**15, TALLY),
        np.zeros(WINDOW, TALLY),
        np.zeros(WINDOW, np.uint16),
        np.zeros(LANES, np.uint16),
        aligned_zeros(WIDTH * SUM_ROOM),
        np.zeros(WINDOW, SEEN_PLACE),
        aligned_zeros(WINDOW * SUM_ROOM),
        aligned_zeros(SUM_ROOM),
        aligned_zeros(SPAN),
        aligned_zeros(RHYTHM_ROWS * OWN_LANES),
        aligned_zeros(NO_INTENT + 1),
        aligned_zeros(NO_INTENT + 1),
        np.zeros(LANES, CANDIDATE),
        np.zeros(LANES, np.int64),
        aligned_zeros(FEATURES * LANES),
        aligned_zeros(CONTEXTS),
        aligned_zeros(BELLS * LANES),
        aligned_zeros(BELLS * LANES),
        aligned_zeros(HIDDEN_UNITS * LANES),
        aligned_zeros(HEADS * LANES),
        np.zeros(LANES, np.int64),
        np.zeros(LANES, np.int64),
        np.zeros(1, ASKED),
        np.zeros(LISTED_CANDIDATES, NEAR),
        aligned_zeros(3 * LANES + 2 * FEATURES),
        aligned_zeros(DEPARTURE_WORK_SIZE),
    )
