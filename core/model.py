"""A model: one version of the intents, the population and the rankers, stored as plain arrays."""

import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np

from wayfold.core.intents.classifier import Classifier
from wayfold.core.intents.model import NO_INTENTS, Intents
from wayfold.core.intents.validation import require, shaped_like
from wayfold.core.jit.kernels import Array
from wayfold.core.jit.packing import joined
from wayfold.core.layout.rows import NO_INTENT
from wayfold.core.places.catalogue import NO_EDITION, Catalogue, Edition
from wayfold.core.prediction.population import NO_POPULATION, Population, check_population
from wayfold.core.prediction.ranker import SHIPPED_RANKERS, Rankers, is_servable, rankers_of
from wayfold.schemas.errors import WayfoldError

MODEL_FORMAT = 2
_PRIOR_TAG = 1
_INTENTS = "intents."


class Served(NamedTuple):
    """A model as kernels take it."""

    tag: int
    generation: int
    classifier: Classifier
    population: Population
    rankers: Rankers
    catalogue: Catalogue
    words: Array  # UTF-8: the name of each intent, none for `NO_INTENT`, then the version
    word_starts: Array


def version_of(tag: int) -> str:
    return "prior" if tag == _PRIOR_TAG else f"{tag:08x}"


def _tag_of(arrays: dict[str, Array]) -> int:
    digest = sha256()
    for name, array in sorted(arrays.items()):
        digest.update(name.encode() + array.tobytes())
    return max(int.from_bytes(digest.digest()[:4]), _PRIOR_TAG + 1)


@dataclass(frozen=True, eq=False)
class Model:
    intents: Intents
    population: Population
    rankers: Rankers
    users: int = 0
    visits: int = 0
    newest_visit_s: int = 0
    edition: Edition = NO_EDITION  # of the catalogue: served with the model, and stored apart from it

    @cached_property
    def tag(self) -> int:
        """A hash of the content, small enough to keep with each user's latest prediction."""
        return _PRIOR_TAG if self.visits == 0 else _tag_of(self._arrays())

    def tagged(self, tag: int) -> Model:
        """A stored model keeps its version through migrations, since logs and heads name it."""
        vars(self)["tag"] = tag
        return self

    def with_catalogue(self, edition: Edition) -> Model:
        return replace(self, edition=edition).tagged(self.tag)

    @property
    def version(self) -> str:
        return version_of(self.tag)

    @cached_property
    def served(self) -> Served:
        names = [*self.intents.names, *[""] * (NO_INTENT + 1 - len(self.intents.names))]
        words, starts = joined([word.encode() for word in (*names, self.version)])
        generation, classifier = self.intents.generation, self.intents.classifier
        return Served(
            self.tag,
            generation,
            classifier,
            self.population,
            self.rankers,
            self.edition.catalogue,
            words,
            starts,
        )

    def _arrays(self) -> dict[str, Array]:
        return {
            "format": np.array([MODEL_FORMAT]),
            "sample": np.array([self.users, self.visits, self.newest_visit_s], np.int64),
            **{_INTENTS + name: array for name, array in self.intents.to_arrays().items()},
            **self.population._asdict(),
            **self.rankers.to_arrays(),
        }

    def to_bytes(self) -> bytes:
        buffer = BytesIO()
        np.savez(buffer, allow_pickle=False, tag=np.array([self.tag], np.uint32), **self._arrays())
        return buffer.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> Model:
        """Raises `WayfoldError` for a model that is damaged or of a newer format.

        Format 1 did not check its places, so they are withheld until `with_population` brings new ones.
        Rankers that need a feature which is gone give way to the shipped ones.
        """
        try:
            require(ZipFile(BytesIO(data)).testzip() is None, "checksum")  # before numpy parses anything
            arrays = dict(np.lib.npyio.NpzFile(BytesIO(data), allow_pickle=False))
            if (found := int(arrays["format"][0])) > MODEL_FORMAT:
                raise WayfoldError(
                    f"the model has format {found}, and this wayfold reads up to {MODEL_FORMAT}: upgrade it"
                )
            intents = {
                name.removeprefix(_INTENTS): array for name, array in arrays.items() if _INTENTS in name
            }
            model = Model(
                Intents.from_arrays(intents),
                NO_POPULATION if found == 1 else Population(*shaped_like(NO_POPULATION._asdict(), arrays)),
                rankers_of(arrays) if is_servable(arrays) else SHIPPED_RANKERS,
                *arrays["sample"].tolist(),
            ).tagged(_tag_of(arrays) if found == 1 else int(arrays["tag"][0]))
            check_population(model.population)
            require(np.isfinite(model.rankers).all(), "rankers")
        except (BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, ValueError) as error:
            raise WayfoldError(f"the model is damaged ({error})") from None
        return model


PRIOR = Model(NO_INTENTS, NO_POPULATION, SHIPPED_RANKERS)
