"""The table of what a ranker sees. A model stores these names, and matches its weights to them.

To add a feature, give it a line here, fill it in `describe.py`, and run `make rankers`.
"""

from typing import NamedTuple


class Feature(NamedTuple):
    """A ranker sees `log2(floor + value)`, so the floor sets how small a value is as good as none."""

    name: str
    floor: float
    reason: str  # why a place leads, if it has more of this than the others
    sign: int  # -1 where less speaks for the place


_features: list[Feature] = []
_contexts: list[Feature] = []


def _feature(name: str, floor: float = 0.01, reason: str = "", sign: int = 1) -> int:
    _features.append(Feature(name, floor, reason, sign))
    return len(_features) - 1


def _context(name: str, floor: float = 0.3) -> int:
    _contexts.append(Feature(name, floor, "", 1))
    return len(_contexts) - 1


def _sum(name: str, reason: str) -> int:
    """A weighted count of a place's visits, as a share. The count over all places is a context."""
    assert len(_features) == len(_contexts), "sums come first"
    _context(name)
    return _feature(name, reason=reason)


OFTEN = "The user goes there often."
RECENTLY = "The user has been there lately."
AT_THAT_TIME = "The user has been there at this time before."
FOLLOWS = "It has often come next after this place."
DUE = "A habit is due there."
LIKE_PLACES = "The user goes to such places at this time."
NEAR = "It is close by."
OTHERS_FOLLOW = "Other people go there from here."
POPULAR = "It is popular with other people."

# The target is the time of the next visit: given, or else expected.
VISITS = _sum("visits", OFTEN)
LATELY = _sum("lately", RECENTLY)
THIS_WEEK = _sum("this week", RECENTLY)
ON_SUCH_DAYS = _sum("on such days", OFTEN)
AT_TARGET_MINUTE = _sum("at the target minute", AT_THAT_TIME)
NEAR_TARGET_MINUTE = _sum("near the target minute", AT_THAT_TIME)
AT_TARGET_HOUR_OF_SUCH_DAYS = _sum("at the target hour of such days", AT_THAT_TIME)
AT_TARGET_HOUR_OF_WEEK = _sum("at the target hour of the week", AT_THAT_TIME)
AFTER_THIS_HOUR = _sum("after this hour", AT_THAT_TIME)
AFTER_SUCH_A_GAP = _sum("after such a gap", OFTEN)
BEFORE_HERE = _sum("before here", "")
AFTER_NEAR_HERE = _sum("after near here at this hour", "")
AFTER_HERE = _sum("after here", FOLLOWS)
AFTER_HERE_AT_THIS_HOUR = _sum("after here at this hour", FOLLOWS)
AFTER_HERE_AND_SUCH_A_GAP = _sum("after here and such a gap", FOLLOWS)
AFTER_LAST_TWO = _sum("after the last two", FOLLOWS)
SUMS = len(_features)

COUNT = _feature("count", 0.5, OFTEN)
TIMES_TODAY = _feature("times today", 0.5)
HOURS_SINCE = _feature("hours since", 0.5)
VISITS_SINCE = _feature("visits since", 1)
LAST_STAY_HOURS = _feature("last stay there", 0.2)
DAYS_KNOWN = _feature("days known", 1)
DAYS_BETWEEN = _feature("days between")
DISTANCE_KM = _feature("distance", 0.05, NEAR, sign=-1)
DISTANCE_FROM_LAST_KM = _feature("distance from the last place", 0.05)
IS_HERE = _feature("is here", 1)
IS_ELSEWHERE = _feature("is elsewhere", 1)
# From the place's rhythm: see `rhythms.py`.
DUE_FIRST = _feature("due first", reason=DUE)
DUE_AT_TARGET = _feature("due at the target", reason=DUE)
DUE_CHANCE = _feature("chance to be kept", 0.1)
DUE_IN_HOURS = _feature("hours until due", 0.5)
DUE_JITTER_HOURS = _feature("jitter", 0.05)
OVERDUE = _feature("overdue", 0.3)
INTENT_FOLD = _feature("intent's weekly fold", reason=LIKE_PLACES)
# The gaps after which it has followed this place: see `gaps.py`.
FOLLOWING_HOURS = _feature("hours after here", 0.1)
FOLLOWING_SPREAD = _feature("spread after here", 0.02)
CATEGORY_RETURNS = _feature("category's returns", 0.05)
CATEGORY_AT_TARGET_HOUR = _feature("category at the target hour", 0.05)
CROWD_AFTER_HERE = _feature("crowd after here", 0.5, OTHERS_FOLLOW)
CROWD_NEARBY = _feature("crowd nearby", 1, POPULAR)
CROWD_SIZE = _feature("crowd size", 1, POPULAR)

# What holds for all candidates alike.
VISITS_TODAY = _context("visits today")
NOVELTY = _context("novelty", 0.05)
RECENT_NOVELTY = _context("recent novelty", 0.05)
NOVELTY_AFTER_HERE = _context("novelty after here", 0.05)
NOVELTY_AT_TARGET_HOUR = _context("novelty at the target hour", 0.05)
IRREGULARITY = _context("irregularity", 0.05)
NONE_DUE_FIRST = _context("no habit is due first", 0.05)
LAST_GAP_HOURS = _context("last gap", 0.02)
HOURS_AHEAD = _context("hours ahead", 0.02)
HOURS_WAITED = _context("hours waited", 0.1)
GAP_CLASSES = ("minutes", "an hour", "hours", "a night", "days")
FIRST_GAP_SHARE = min([_context(f"share of gaps of {name}", 0.03) for name in GAP_CLASSES])
MORNING = _context("morning")
MIDDAY = _context("midday")
EVENING = _context("evening")
NIGHT = _context("night")
DAY_OFF = _context("day off")
IS_STAY = _context("is a stay")
CROWD_FROM_HERE = _context("crowd from here", 1)
LAST_STEP_KM = _context("last step", 0.02)

FEATURE_TABLE, CONTEXT_TABLE = tuple(_features), tuple(_contexts)
FEATURES, CONTEXTS = len(FEATURE_TABLE), len(CONTEXT_TABLE)
