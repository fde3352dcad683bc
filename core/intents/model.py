"""The intents of one model: their names, their factors and the classifier that serves them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct

from wayfold.core.intents.classifier import NO_CLASSIFIER, Classifier
from wayfold.core.intents.validation import check_classifier, require, shaped_like
from wayfold.core.jit.kernels import Array
from wayfold.core.layout.rows import MAX_INTENTS
from wayfold.core.localtime import WEEK_HOURS
from wayfold.core.visits.usage import USAGE_NAMES
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.intent_options import IntentOptions

MAX_NAME_LENGTH = 80
MONTH_DAYS = 31
_SHOWN_KINDS = 8
_LEAST_SHOWN_SHARE = 0.01


class Factors(NamedTuple):
    """A CP decomposition with a column for each intent. The weights sum to one, and so does each column."""

    weights: Array
    kinds: Array
    hours: Array
    days: Array  # of the week from Monday, or for the paper's tensor of the month


class Census(NamedTuple):
    """The sample that the intents were fitted to, by the factors' labels."""

    kind_keys: Array  # int64; what identifies a kind from one model to the next
    kind_visits: Array  # int64 [kind, intent]
    week_visits: Array  # int64 [hour of week, intent]
    first_labels: Array  # uint8 [kind, hour of week]; `labels` as they were when this generation began


class KindShare(Struct):
    kind: str
    share: float


class IntentProfile(Struct):
    """Shares are of visits. `hours` start at local midnight, and `weekdays` on Monday."""

    id: int
    name: str
    share: float
    kinds: list[KindShare]
    hours: list[float]
    weekdays: list[float]


class _Text(Struct):
    generation: int
    names: tuple[str, ...]
    chosen_names: tuple[str, ...]
    kind_names: tuple[str, ...]
    options: IntentOptions


@dataclass(frozen=True, eq=False)
class Intents:
    """`generation` is a hash that changes when, and only when, the meaning of some intent does."""

    generation: int
    names: tuple[str, ...]
    chosen_names: tuple[str, ...]  # those of the names that an operator gave
    kind_names: tuple[str, ...]
    options: IntentOptions
    classifier: Classifier
    factors: Factors
    census: Census

    def to_arrays(self) -> dict[str, Array]:
        text = msgspec.json.encode(
            _Text(self.generation, self.names, self.chosen_names, self.kind_names, self.options)
        )
        parts = self.classifier._asdict() | self.factors._asdict() | self.census._asdict()
        return {"text": np.frombuffer(text, np.uint8), **parts}

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> Intents:
        """Raises `ValueError` unless kernels can safely follow every index in the arrays."""
        try:
            text = msgspec.json.decode(arrays["text"].tobytes(), type=_Text)
            intents = Intents(
                text.generation,
                text.names,
                text.chosen_names,
                text.kind_names,
                text.options,
                Classifier(*shaped_like(NO_INTENTS.classifier._asdict(), arrays)),
                Factors(*shaped_like(NO_INTENTS.factors._asdict(), arrays)),
                Census(*shaped_like(NO_INTENTS.census._asdict(), arrays)),
            )
        except (KeyError, msgspec.DecodeError) as error:
            raise ValueError(f"the intents are incomplete: {error}") from None
        intents._check()
        return intents

    def _check(self) -> None:
        count, kinds = len(self.names), len(self.kind_names)
        require(len(set(self.names)) == count <= MAX_INTENTS, "names")
        require(0 <= self.generation < 2**32 and (self.generation == 0) == (count == 0), "generation")
        check_classifier(self.classifier, kinds, count)
        shapes = [array.shape for array in (*self.factors, *self.census)]
        days = MONTH_DAYS if self.options.tensor == "paper" else 7
        factors = [(count,), (kinds, count), (24, count), (days, count)]
        census = [(kinds,), (kinds, count), (WEEK_HOURS, count), (kinds, WEEK_HOURS)]
        require(shapes == factors + census, "shapes")
        require(all(np.isfinite(factor).all() and (factor >= 0).all() for factor in self.factors), "factors")
        require(count == 0 or (self.census.first_labels < count).all(), "first labels")

    def renamed(self, old: str, new: str) -> Intents:
        """The new name lasts through refreshes for as long as the intent's meaning does."""
        new = new.strip()
        if old not in self.names:
            raise WayfoldError(f"no intent is named {old!r}; `wayfold intents` lists them")
        if not 0 < len(new) <= MAX_NAME_LENGTH or not new.isprintable():
            raise WayfoldError(f"an intent's name is 1 to {MAX_NAME_LENGTH} printable characters")
        if new != old and new in self.names:
            raise WayfoldError(f"another intent is already named {new!r}")
        names = tuple(new if name == old else name for name in self.names)
        chosen = tuple(name for name in names if name == new or name in self.chosen_names)
        return replace(self, names=names, chosen_names=chosen)

    def profiles(self) -> list[IntentProfile]:
        """In the order of their ids."""
        shares = _shares(self.census.week_visits.sum(axis=0))
        profiles = []
        for intent, name in enumerate(self.names):
            week = self.census.week_visits[:, intent].reshape(7, 24)
            kinds = sorted(
                map(KindShare, self.kind_names, _shares(self.census.kind_visits[:, intent]), strict=True),
                key=lambda kind: -kind.share,
            )
            shown = [kind for kind in kinds[:_SHOWN_KINDS] if kind.share >= _LEAST_SHOWN_SHARE]
            hours, weekdays = _shares(week.sum(axis=0)), _shares(week.sum(axis=1))
            profiles.append(IntentProfile(intent, name, shares[intent], shown, hours, weekdays))
        return profiles


def _shares(counts: Array) -> list[float]:
    shares: list[float] = (counts / max(counts.sum(), 1)).round(4).tolist()
    return shares


NO_INTENTS = Intents(
    generation=0,
    names=(),
    chosen_names=(),
    kind_names=USAGE_NAMES,
    options=IntentOptions(),
    classifier=NO_CLASSIFIER,
    factors=Factors(np.zeros(0), np.zeros((len(USAGE_NAMES), 0)), np.zeros((24, 0)), np.zeros((7, 0))),
    census=Census(
        kind_keys=-1 - np.arange(len(USAGE_NAMES)),
        kind_visits=np.zeros((len(USAGE_NAMES), 0), np.int64),
        week_visits=np.zeros((WEEK_HOURS, 0), np.int64),
        first_labels=NO_CLASSIFIER.labels,
    ),
)
