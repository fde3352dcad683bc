"""Why the first place leads: the group of features that most raises its score above the next places'."""

import numpy as np

from wayfold.core.jit.encoding import text
from wayfold.core.jit.kernels import Array, vector_kernel
from wayfold.core.jit.packing import joined
from wayfold.core.jit.simd import WIDTH, filled, load, store, where
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.prediction import folding
from wayfold.core.prediction.arithmetic import F32
from wayfold.core.prediction.features import AT_THAT_TIME, DUE, FEATURE_TABLE, FEATURES
from wayfold.core.prediction.ranker import DIRECT_WEIGHTS, HEAD_WEIGHTS
from wayfold.core.prediction.workspace import ELSEWHERE, HIDDEN_UNITS, LANES, Workspace

_GROUPS = list(dict.fromkeys(["", *(feature.reason for feature in FEATURE_TABLE)]))
_HABITS = {24: "A daily", WEEK_HOURS: "A weekly", 2 * WEEK_HOURS: "A fortnightly"}
_PERIODS = tuple(_HABITS)
_WORDS, _WORD_STARTS = joined(
    [words.encode() for words in (*_GROUPS, *(f"{how} habit is due there." for how in _HABITS.values()))]
)
_GROUP_OF = np.array([_GROUPS.index(feature.reason) for feature in FEATURE_TABLE])
_REASONED = np.flatnonzero(_GROUP_OF)
_SIGNS = np.array([feature.sign for feature in FEATURE_TABLE], np.float32)
_GROUP_COUNT, _DUE, _AT_THAT_TIME = len(_GROUPS), _GROUPS.index(DUE), _GROUPS.index(AT_THAT_TIME)
_FEATURE_ROOM = -(-FEATURES // WIDTH) * WIDTH
_LEAST_HABIT_CHANCE = 0.7  # a rhythm that is kept less, or was seen only twice, is not called a habit


@vector_kernel
def main_reason(draft: Array, ranker: Array, ranked: int, work: Workspace) -> int:
    """As a draft's text. Only a feature of which the place has more than its rivals can speak for it."""
    lane, ranking, slopes, gains = work.ranking[0], work.ranking, work.spare, work.spare[_FEATURE_ROOM:]
    total = filled(0, _FEATURE_ROOM)
    for unit in range(HIDDEN_UNITS):
        weight = where(work.hidden[unit * LANES + lane] > 0, ranker[HEAD_WEIGHTS + unit], 0)
        total = total + weight * load(ranker, unit * FEATURES, _FEATURE_ROOM)
    store(slopes, 0, total)
    gains[:_GROUP_COUNT] = 0
    second = ranking[1] if ranked > 1 else ELSEWHERE
    third = ranking[2] if ranked > 2 else second
    fourth = ranking[3] if ranked > 3 else third
    for feature in _REASONED:
        values = work.features[feature * LANES :]
        lead = (
            (values[lane] - values[second]) + (values[lane] - values[third]) + (values[lane] - values[fourth])
        )
        slope = slopes[feature] + ranker[DIRECT_WEIGHTS + feature]
        gains[_GROUP_OF[feature]] += where(lead * _SIGNS[feature] > 0, lead * slope, 0)
    reason, most = 0, F32(0)
    for group in range(1, _GROUP_COUNT):
        if gains[group] > most:
            reason, most = group, gains[group]
    if reason == _DUE and work.rhythms[folding.CHANCE + lane] < _LEAST_HABIT_CHANCE:
        reason = _AT_THAT_TIME
    elif reason == _DUE:
        for index in range(len(_PERIODS)):
            reason = (
                _GROUP_COUNT + index if work.rhythms[folding.PERIOD + lane] == _PERIODS[index] else reason
            )
    return text(draft, _WORDS[_WORD_STARTS[reason] : _WORD_STARTS[reason + 1]])
