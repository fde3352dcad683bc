"""Why the first place leads: the group of features that most raises its score above the next places'."""

import numpy as np

from wayfold.core.jit.encoding import text
from wayfold.core.jit.kernels import Array, vector_kernel
from wayfold.core.jit.packing import joined
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.prediction import rhythms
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
_SIGNS = np.array([feature.sign for feature in FEATURE_TABLE], np.float32)
_GROUP_COUNT, _DUE, _AT_THAT_TIME = len(_GROUPS), _GROUPS.index(DUE), _GROUPS.index(AT_THAT_TIME)
_RIVALS = 3
_LEAST_HABIT_CHANCE = 0.7  # a rhythm that is kept less, or was seen only twice, is not called a habit


@vector_kernel
def main_reason(draft: Array, ranker: Array, ranked: int, work: Workspace) -> int:
    """As a draft's text. Only a feature of which the place has more than its rivals can speak for it."""
    lane, slopes, gains = work.ranking[0], work.spare[:FEATURES], work.spare[FEATURES:]
    for feature in range(FEATURES):
        slopes[feature] = ranker[DIRECT_WEIGHTS + feature]
    for unit in range(HIDDEN_UNITS):
        if work.hidden[unit * LANES + lane] > 0:
            weight = ranker[HEAD_WEIGHTS + unit]
            for feature in range(FEATURES):
                slopes[feature] += weight * ranker[unit * FEATURES + feature]
    gains[:_GROUP_COUNT] = 0
    for feature in range(FEATURES):
        values, lead = work.features[feature * LANES :], F32(0)
        for rank in range(1, _RIVALS + 1):
            lead += values[lane] - values[work.ranking[min(rank, ranked - 1)] if ranked > 1 else ELSEWHERE]
        if lead * _SIGNS[feature] > 0:
            gains[_GROUP_OF[feature]] += lead * slopes[feature]
    reason, most = 0, F32(0)
    for group in range(1, _GROUP_COUNT):
        if gains[group] > most:
            reason, most = group, gains[group]
    if reason == _DUE and work.rhythms[rhythms.CHANCE + lane] < _LEAST_HABIT_CHANCE:
        reason = _AT_THAT_TIME
    elif reason == _DUE:
        for index in range(len(_PERIODS)):
            reason = (
                _GROUP_COUNT + index if work.rhythms[rhythms.PERIOD + lane] == _PERIODS[index] else reason
            )
    return text(draft, _WORDS[_WORD_STARTS[reason] : _WORD_STARTS[reason + 1]])
