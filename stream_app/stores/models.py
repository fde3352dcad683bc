"""The published models. Every change is one compare-and-swap of their listing, so no lock is needed."""

import asyncio
import logging
import time
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from wayfold.core.jit.keys import NO_KEY
from wayfold.core.model import MODEL_FORMAT, PRIOR, Model
from wayfold.core.places.catalogue import NO_VERSION, Edition, Places
from wayfold.core.places.privacy import warm_up_privacy
from wayfold.core.places.withholding import without_private
from wayfold.core.prediction.population import Population
from wayfold.core.training.census import count_population
from wayfold.core.training.recount import with_population
from wayfold.core.training.sampling import sample_of
from wayfold.schemas.comparison import Comparison
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.catalogue.versions import Versions
from wayfold.stream_app.stores.base import Store, Versioned, decode_stored
from wayfold.stream_app.stores.users import all_records

KEPT_MODELS = 10
_NAME = "models"
_RETRY_UNUSABLE_S = 60
_RECOUNTED_BYTES = 200_000_000  # of users' records, which bounds the memory that a migration takes

logger = logging.getLogger(__name__)


class Published(Struct, frozen=True):
    version: str
    published_s: float
    size_bytes: int
    summary: str
    format: int = 1
    comparison: Comparison | None = None


class Listing(Versioned, frozen=True):
    current: str = PRIOR.version
    versions: tuple[Published, ...] = ()  # newest first

    def before(self, version: str) -> list[str]:
        """The versions older than this one, newest first, ending with the prior."""
        names = [*(entry.version for entry in self.versions), PRIOR.version]
        return names[names.index(version) + 1 :]


def _recounted(data: bytes, population: Population) -> bytes:
    try:
        return with_population(Model.from_bytes(data), population).to_bytes()
    except WayfoldError:
        return b""  # a damaged model is of no use, and may still hold a home


def _withheld(data: bytes, personal: Places) -> bytes | None:
    with suppress(WayfoldError):
        model = Model.from_bytes(data)
        if (without := without_private(model, personal)) is not model:
            return without.to_bytes()
    return None


def served_name(model: Model) -> str:
    """Names the model and its catalogue of places, which together decide a batch's outputs."""
    return (
        model.version if model.edition.version == NO_VERSION else f"{model.version}+{model.edition.version}"
    )


def model_in(name: str) -> str:
    return name.partition("+")[0]


def edition_in(name: str) -> str:
    return name.partition("+")[2] or NO_VERSION


def _served_with(model: Model, edition: Edition) -> Model:
    if edition.version == NO_VERSION:
        return model
    warm_up_privacy(edition.catalogue.personal)
    return without_private(model, edition.catalogue.personal).with_catalogue(edition)


class Models:
    """It serves each model with a catalogue of places."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.places = Versions(store)
        self._loaded: dict[str, Model] = {}
        self._served = PRIOR
        self._unusable_until_s: dict[str, float] = {}
        self._migrating, self._serving = asyncio.Lock(), asyncio.Lock()

    async def listing(self) -> Listing:
        """The first reader of an older release's models migrates them."""
        async with self._migrating:
            while True:
                stored = await self._store.get(_NAME)
                seen = decode_stored(stored, Listing) if stored else Listing()
                if all(entry.format >= MODEL_FORMAT for entry in seen.versions):
                    return seen
                await self._migrate(seen)

    async def _migrate(self, seen: Listing) -> None:
        """Format 1 could share a home, so every kept model gets its places counted again from the users."""
        records: dict[str, bytes] = {}
        size = 0
        async for page in all_records(self._store):
            records |= page
            if (size := size + sum(map(len, page.values()))) > _RECOUNTED_BYTES:
                break
        population = await asyncio.to_thread(lambda: count_population(sample_of(records.values(), size)))
        versions, values = [], {}
        for entry in seen.versions:
            if entry.format < MODEL_FORMAT:
                name = f"model:{entry.version}"
                values[name] = _recounted(await self._store.get(name), population)
                entry = replace(entry, size_bytes=len(values[name]), format=MODEL_FORMAT)
            versions.append(entry)
        await self._swap(seen, replace(seen, versions=tuple(versions)), values)

    async def current(self) -> Model:
        """The current model or, if it is damaged or too new, the newest usable one before it."""
        async with self._serving:  # or a slow call could hand back an older catalogue than a later one
            listing, model = await self.listing(), PRIOR
            for version in [listing.current, *listing.before(listing.current)]:
                if found := await self._stored(version):
                    model = found
                    break
            edition = await self.places.current()
            if (model.version, edition.version) != (self._served.version, self._served.edition.version):
                self._served = await asyncio.to_thread(_served_with, model, edition)
            return self._served

    async def usable(self, name: str) -> Model | None:
        """By its `served_name`. If only that catalogue is gone, the current one stands in."""
        if (model := await self._stored(model_in(name))) is None:
            return None
        return _served_with(model, await self.places.usable(edition_in(name)) or await self.places.current())

    async def withhold_private(self) -> None:
        """Rewrite each kept model that has a private place. It keeps its version."""
        personal = (await self.places.current()).catalogue.personal
        while NO_KEY in personal.shapes["owner_key"]:
            seen, values = await self.listing(), {}
            for entry in seen.versions:
                name = f"model:{entry.version}"
                if data := await asyncio.to_thread(_withheld, await self._store.get(name), personal):
                    values[name] = data
            if await self._swap(seen, seen, values):
                return

    async def _stored(self, version: str) -> Model | None:
        if version == PRIOR.version:
            return PRIOR
        if version not in self._loaded and time.monotonic() >= self._unusable_until_s.get(version, 0):
            data = await self._store.get(f"model:{version}")
            try:
                model = self._loaded.get(version) or Model.from_bytes(data)
            except WayfoldError as error:
                logger.error("Model %s is not used: %s", version, error)
                self._unusable_until_s[version] = time.monotonic() + _RETRY_UNUSABLE_S
            else:
                self._loaded = dict(list(self._loaded.items())[-1:]) | {version: model}
        return self._loaded.get(version)

    async def publish(
        self, model: Model, summary: str, seen: Listing, comparison: Comparison | None = None
    ) -> bool:
        """Make `model` current, unless another job or a rollback has changed the listing since `seen`."""
        data = without_private(model, (await self.places.current()).catalogue.personal).to_bytes()
        others = [entry for entry in seen.versions if entry.version != model.version]
        versions = (
            Published(model.version, time.time(), len(data), summary, MODEL_FORMAT, comparison),
            *others,
        )
        values = {f"model:{entry.version}": b"" for entry in versions[KEPT_MODELS:]}
        values[f"model:{model.version}"] = data
        return await self._swap(seen, Listing(current=model.version, versions=versions[:KEPT_MODELS]), values)

    async def roll_back(self, version: str | None = None) -> str:
        """Make a kept version current: by default, the one before the current one."""
        seen = await self.listing()
        if version is None:
            if seen.current == PRIOR.version:
                raise WayfoldError("there is no earlier model")
            version = seen.before(seen.current)[0]
        if version != PRIOR.version:
            if all(entry.version != version for entry in seen.versions):
                raise WayfoldError(f"there is no model {version!r}: `wayfold models` lists them")
            Model.from_bytes(await self._store.get(f"model:{version}"))
        if not await self._swap(seen, Listing(current=version, versions=seen.versions), {}):
            raise WayfoldError("the models changed meanwhile: look at `wayfold models` and try again")
        return version

    async def _swap(self, seen: Listing, listing: Listing, values: dict[str, bytes]) -> bool:
        stored = await self._store.get(_NAME)
        if (decode_stored(stored, Listing) if stored else Listing()) != seen:
            return False
        return await self._store.swap(_NAME, stored, listing.to_bytes(), values)
