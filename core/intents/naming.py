"""Names for intents, from their leading kinds of place and, where that is not enough, their times."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from wayfold.core.intents.kinds import FIXED_KINDS
from wayfold.core.intents.model import MONTH_DAYS, Factors
from wayfold.core.jit.kernels import Array
from wayfold.core.visits.usage import HOME, NEW, WORK

_LONGEST_KIND = 24
_LEADING_KINDS = 4
_PURE_SHARE = 0.95
_TIMES_OF_DAY = np.repeat(
    ["nights", "mornings", "middays", "afternoons", "evenings", "nights"], [5, 6, 3, 4, 4, 2]
)


def name_intents(
    factors: Factors, kind_names: Sequence[str], chosen: Mapping[int, str], earlier: Mapping[int, str]
) -> tuple[str, ...]:
    """Unique names. An operator's `chosen` names stand, and so do `earlier` ones that are still apt."""
    names = dict(chosen)
    titles = [_titles(shares, kind_names) for shares in factors.kinds.T]
    claims = Counter(apt[0] for apt in titles)
    for intent, name in earlier.items():
        title = titles[intent][0]
        is_apt = name in titles[intent] or (claims[title] > 1 and name.startswith(f"{title}, "))
        if is_apt and name not in names.values():
            names.setdefault(intent, name)
    for intent, (title, *_) in enumerate(titles):
        timed = f"{title}, {_when(factors.hours[:, intent], factors.days[:, intent])}"
        numbered = (f"{timed} {number + 2}" for number in range(len(titles)))
        ideas = [title if claims[title] == 1 else timed, timed, *numbered]
        names.setdefault(intent, next(idea for idea in ideas if idea not in names.values()))
    return tuple(names[intent] for intent in range(len(names)))


def _titles(shares: Array, kind_names: Sequence[str]) -> list[str]:
    """Every apt title, best first. There is room among them, so that a close race changes no name."""
    is_telling = np.arange(len(shares)) >= FIXED_KINDS
    weights = shares * np.where(is_telling, 2, 1)  # "Bar" says more than "evening place"
    for role in (NEW, HOME, WORK):  # these name an intent only if it holds no other derived kind
        is_pure = shares[role] >= _PURE_SHARE * shares[:FIXED_KINDS].sum()
        weights[role] *= (1 if role == NEW else 2) if is_pure else 1e-3
    leading = np.argsort(-weights, kind="stable")[:_LEADING_KINDS]
    words = [(_shortened(kind_names[kind]), weights[kind] / weights.max()) for kind in leading]
    singles = [word for word, weight in words if weight >= 0.7]
    pairs = [
        (f"{first} + {second}", weight)
        for first in singles
        for second, weight in words
        if weight >= 0.25 and first.split()[0].casefold() != second.split()[0].casefold()
    ]
    return [pair for pair, weight in pairs if weight >= 0.5] + singles + [pair for pair, _ in pairs]


def _shortened(kind: str) -> str:
    word = " ".join("".join(letter if letter.isprintable() else " " for letter in kind).split()) or "place"
    if len(word) > _LONGEST_KIND:
        word = word[: _LONGEST_KIND - 1].rsplit(" ", 1)[0].rstrip(" /&,") + "…"
    return word[0].upper() + word[1:]


def _when(hours: Array, days: Array) -> str:
    time_of_day = str(_TIMES_OF_DAY[(np.roll(hours, 1) + 2 * hours + np.roll(hours, -1)).argmax()])
    weekend_share = days[5:].sum()
    if len(days) == MONTH_DAYS or 0.1 <= weekend_share <= 0.55:
        return time_of_day
    return f"weekend {time_of_day}" if weekend_share > 0.55 else f"weekday {time_of_day}"
