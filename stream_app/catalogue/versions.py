"""The catalogue in the store: parts named by their content, and an index that changes by compare-and-swap."""

import asyncio
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wayfold.core.places.catalogue import (
    NO_EDITION,
    NO_PLACES,
    NO_VERSION,
    Catalogue,
    Edition,
    Places,
    digest_of,
    from_bytes,
    to_bytes,
)
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.stores.base import Store, Versioned, decode_stored

_NAME = "places"
_PIECE_BYTES = 4 << 20  # a longer value would hold Redis up
_ABANDONED_S = 3600


class Part(Struct, frozen=True):
    size_bytes: int
    begun_s: float  # when a load began to write it, or 0 once it has been current


class Change(Struct, frozen=True):
    """A change that stored users do not yet follow, but for those in the `done` partitions."""

    number: int
    user_ids: tuple[str, ...] | None  # None if it may touch anyone
    done: frozenset[int] = frozenset()


class Index(Versioned, frozen=True):
    version: str = NO_VERSION
    changes: int = 0
    changed_ms: int = 0
    pending: tuple[Change, ...] = ()
    parts: dict[str, Part] = {}  # noqa: RUF012 - msgspec copies it


class Edit(NamedTuple):
    catalogue: Catalogue
    user_ids: tuple[str, ...] | None


class Versions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held = NO_EDITION
        self._held_ms = 0
        self._loading = asyncio.Lock()

    async def index(self) -> Index:
        return _decode(await self._store.get(_NAME))

    async def current(self) -> Edition:
        """A damaged one raises, since to go on without it would store what is private."""
        async with self._loading:
            while True:
                index = await self.index()
                if index.version == self._held.version:
                    self._held_ms = max(self._held_ms, index.changed_ms)
                    return self._held
                if index.changed_ms < self._held_ms:
                    await self._put_back(index)
                elif edition := await self.usable(index.version):
                    self._held, self._held_ms = edition, index.changed_ms
                elif (await self.index()).version == index.version:
                    raise WayfoldError("the store's catalogue of places is damaged: restore a backup")

    async def _put_back(self, older: Index) -> None:
        """The store has lost writes, and with them perhaps private places, which its replay would store."""
        for part in self._held.catalogue:
            await self._write(part)

        def restored(index: Index) -> Index:
            moved = _moved_on(index, Edition(older.version), self._held, None)
            return replace(moved, changed_ms=self._held_ms) if moved.changes > index.changes else moved

        await self._update(restored)

    async def usable(self, version: str) -> Edition | None:
        index = await self.index()
        parts = {"": NO_PLACES} | dict(zip(self._held.digests, self._held.catalogue, strict=True))
        digests = Edition(version).digests
        for digest in set(digests) - set(parts):
            if digest not in index.parts or (part := await self._read(digest, index.parts[digest])) is None:
                return None
            parts[digest] = part
        return Edition(version, Catalogue(*map(parts.__getitem__, digests)))

    async def change(self, edit: Callable[[Catalogue], Edit]) -> tuple[Edition, int]:
        """All or nothing. Returns the new edition, and the number of the latest change."""
        while True:
            before = await self.current()
            catalogue, user_ids = await asyncio.to_thread(edit, before.catalogue)
            digests = [
                digest if part is old else await self._write(part)
                for digest, part, old in zip(before.digests, catalogue, before.catalogue, strict=True)
            ]
            edition = Edition.of(digests, catalogue)
            index = await self._update(partial(_moved_on, before=before, after=edition, user_ids=user_ids))
            if index.version == edition.version:
                self._held, self._held_ms = edition, index.changed_ms
                return edition, index.changes

    async def applied(self, number: int, timeout_s: float) -> bool:
        """Wait until stored users and models follow every change up to this one."""
        deadline_s = time.monotonic() + timeout_s
        while any(change.number <= number for change in (await self.index()).pending):
            if time.monotonic() > deadline_s:
                return False
            await asyncio.sleep(0.1)
        return True

    async def note_done(self, number: int, partition: int) -> None:
        def done(change: Change) -> Change:
            return replace(change, done=change.done | {partition}) if change.number <= number else change

        await self._update(lambda index: replace(index, pending=tuple(map(done, index.pending))))

    async def finish(self, number: int, in_use: Iterable[str]) -> None:
        """End the changes up to `number`, and delete the parts of old versions that are not in use."""
        used = {digest for version in in_use for digest in Edition(version).digests}

        def finished(index: Index) -> Index:
            kept = used.union(Edition(index.version).digests)
            parts = {
                digest: part
                for digest, part in index.parts.items()
                if digest in kept or part.begun_s > time.time() - _ABANDONED_S
            }
            return replace(
                index, pending=tuple(each for each in index.pending if each.number > number), parts=parts
            )

        await self._update(finished)

    async def _update(self, change: Callable[[Index], Index]) -> Index:
        while True:
            old = _decode(stored := await self._store.get(_NAME))
            new = change(old)
            gone = {
                name: b""
                for digest in old.parts.keys() - new.parts
                for name in _pieces(digest, old.parts[digest])
            }
            if new == old or await self._store.swap(_NAME, stored, new.to_bytes(), gone):
                return new

    async def _write(self, places: Places) -> str:
        data = await asyncio.to_thread(to_bytes, places)
        if digest := await asyncio.to_thread(digest_of, data):
            part = Part(len(data), time.time())
            await self._update(lambda index: replace(index, parts=index.parts | {digest: part}))
            for name, start in _pieces(digest, part).items():
                await self._store.swap(name, await self._store.get(name), data[start : start + _PIECE_BYTES])
        return digest

    async def _read(self, digest: str, part: Part) -> Places | None:
        data = bytearray(part.size_bytes)
        for name, start in _pieces(digest, part).items():
            piece = await self._store.get(name)
            data[start : start + len(piece)] = piece
            await asyncio.sleep(0)  # a data folder answers without yielding
        return from_bytes(data) if await asyncio.to_thread(digest_of, data) == digest else None


def _decode(stored: bytes) -> Index:
    return decode_stored(stored, Index) if stored else Index()


def _pieces(digest: str, part: Part) -> dict[str, int]:
    starts = range(0, part.size_bytes, _PIECE_BYTES)
    return {f"{_NAME}:{digest}:{number}": start for number, start in enumerate(starts)}


def _moved_on(index: Index, before: Edition, after: Edition, user_ids: tuple[str, ...] | None) -> Index:
    """If another change came first, this only lets the new parts be deleted."""
    parts = {d: replace(part, begun_s=0) if d in after.digests else part for d, part in index.parts.items()}
    if index.version != before.version or after.version == before.version or {*after.digests} - {"", *parts}:
        return replace(index, parts=parts)
    change, now_ms = (
        Change(index.changes + 1, user_ids),
        max(time.time_ns() // 1_000_000, index.changed_ms + 1),
    )
    return Index(after.version, change.number, now_ms, (*index.pending, change), parts)
