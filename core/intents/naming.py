"""Names for intents, from their leading kinds of place and, where that is not enough, their times."""

from collections.abc import Mapping, Sequence

import numpy as np

from core.compiled import Array
from core.intents.kinds import FIXED_KINDS
from core.intents.model import Census
from core.visits.usage import HOME, WORK

_LONGEST_KIND = 24
_LEADING_KINDS = 4
_TIMES_OF_DAY = np.repeat(
    ["nights", "mornings", "middays", "afternoons", "evenings", "nights"], [5, 6, 3, 4, 4, 2]
)


def name_intents(
    census: Census, kind_names: Sequence[str], chosen: Mapping[int, str], earlier: Mapping[int, str]
) -> tuple[str, ...]:
    """Unique names. An operator's `chosen` names stand, and so do `earlier` ones that are still apt."""
    names = dict(chosen)
    by_size = np.argsort(-census.week_visits.sum(axis=0), kind="stable").tolist()
    titles = {intent: _titles(census.kind_visits[:, intent], kind_names) for intent in by_size}
    for intent, name in earlier.items():
        is_apt = any(name == title or name.startswith(f"{title}, ") for title in titles[intent])
        if is_apt and name not in names.values():
            names.setdefault(intent, name)
    firsts = [apt[0] for apt in titles.values()]
    for intent in by_size:
        title = titles[intent][0]
        timed = f"{title}, {_when(census.week_visits[:, intent])}"
        ideas = [title] * (firsts.count(title) == 1) + [
            timed,
            *(f"{timed} {n + 2}" for n in range(len(titles))),
        ]
        names.setdefault(intent, next(idea for idea in ideas if idea not in names.values()))
    return tuple(names[intent] for intent in range(len(names)))


def _titles(visits: Array, kind_names: Sequence[str]) -> list[str]:
    """Every apt title, best first."""
    telling = np.arange(len(visits)) >= FIXED_KINDS
    telling[[HOME, WORK]] = True
    weights = visits * np.where(telling, 3, 1)  # "Bar" says more than "evening place"
    leading = [
        kind
        for kind in np.argsort(-weights, kind="stable")[:_LEADING_KINDS]
        if 4 * weights[kind] >= weights.max()
    ]
    words = [_shortened(kind_names[kind]) for kind in leading]
    lead = weights.max() / max(weights.sum(), 1)
    pairs = [
        f"{first} + {second}"
        for first in words[:2]
        for second in words
        if lead < 0.7 and first.split()[0].casefold() != second.split()[0].casefold()
    ]
    return words[:1] + pairs if lead >= 0.5 else pairs + words[:1]


def _shortened(kind: str) -> str:
    word = " ".join("".join(letter if letter.isprintable() else " " for letter in kind).split()) or "place"
    if len(word) > _LONGEST_KIND:
        word = word[: _LONGEST_KIND - 1].rsplit(" ", 1)[0].rstrip(" /&,") + "…"
    return word[0].upper() + word[1:]


def _when(week_visits: Array) -> str:
    week = week_visits.reshape(7, 24)
    hours, weekend_share = week.sum(axis=0), week[5:].sum() / max(week.sum(), 1)
    peak = (np.roll(hours, 1) + 2 * hours + np.roll(hours, -1)).argmax()
    days = "weekend " if weekend_share > 0.55 else "weekday " if weekend_share < 0.1 else ""
    return f"{days}{_TIMES_OF_DAY[peak]}"
