"""Giving the same outputs again, when a partition goes over records that were published before."""

import time
from contextlib import suppress
from itertools import count
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from wayfold.core.model import Model
from wayfold.stream_app.log.base import Feed
from wayfold.stream_app.log.kafka_feed import KafkaFeed
from wayfold.stream_app.stores.heads import Head, Lease
from wayfold.stream_app.stores.models import Models

KEPT_MODEL_CHANGES = 64
_NOTE_BYTES = 4096  # what brokers take beside an offset by default


class Progress(msgspec.Struct, frozen=True, array_like=True):
    """How far a partition has ever got, and the offset at which each model began.

    The head says the same, but goes back in time with the store. So nodes remember this, and pass it on
    beside their group's offsets.
    """

    log_id: str
    offset: int = 0
    models: tuple[tuple[int, str], ...] = ()

    @classmethod
    def from_note(cls, note: str, log_id: str) -> Self:
        with suppress(msgspec.DecodeError):  # none, or another tool's
            if (found := msgspec.json.decode(note, type=cls)).log_id == log_id:
                return found
        return cls(log_id)

    def to_note(self) -> str:
        """With the latest changes that fit."""
        notes = (msgspec.json.encode(replace(self, models=self.models[first:])) for first in count())
        return next(note for note in notes if len(note) <= _NOTE_BYTES).decode()

    def including(self, other: Progress | Head) -> Progress:
        """Up to its own offset, `other` is right."""
        first = other.models[0][0] if other.models else 0
        beyond = {start: version for start, version in self.models if not first <= start < other.offset}
        models = sorted((beyond | dict(other.models)).items())
        return Progress(self.log_id, max(self.offset, other.offset), tuple(models[-KEPT_MODEL_CHANGES:]))


class Repeats(NamedTuple):
    """What an earlier owner of a partition may have published."""

    models: tuple[tuple[int, Model | None], ...] = ()  # None for one that is gone
    models_until: int = 0
    log_end: int = 0  # at the claim
    claimed_ms: int = 0

    def model_at(self, offset: int) -> Model | None:
        begun = [model for start, model in self.models if start <= offset]
        return begun[-1] if begun and offset < self.models_until else None

    def changes_within(self, start: int, end: int) -> list[int]:
        return [offset for offset, _ in self.models if start < offset < end]

    def revision_at(self, offset: int) -> int:
        return self.claimed_ms if offset < self.log_end else 0


NO_REPEATS = Repeats()


class ProgressBook:
    """The progress of each partition that this node has had."""

    def __init__(self, feed: Feed, log_id: str, models: Models) -> None:
        self._group = feed if isinstance(feed, KafkaFeed) else None  # a data folder's log and store are one
        self._nothing = Progress(log_id)
        self._models = models
        self._known: dict[int, Progress] = {}

    def note(self, lease: Lease) -> None:
        known = self._known.get(lease.partition, self._nothing).including(lease.head)
        self._known[lease.partition] = known
        if self._group:
            self._group.notes[lease.partition] = known.to_note()

    async def record(self, lease: Lease) -> None:
        self.note(lease)
        if self._group:
            await self._group.record_note(lease.partition, lease.head.offset)

    async def repeats(self, lease: Lease, log_end: int, batch_records: int) -> Repeats:
        known = self._known.get(lease.partition, self._nothing)
        if self._group:
            known = known.including(
                Progress.from_note(await self._group.last_note(lease.partition), known.log_id)
            )
        self._known[lease.partition] = known if known.offset <= log_end else self._nothing
        self.note(lease)
        known = self._known[lease.partition]
        if not known.models:
            return NO_REPEATS
        first = max((start for start, _ in known.models if start <= lease.head.offset), default=0)
        models = [(start, await self._models.usable(name)) for start, name in known.models if start >= first]
        # The last owner may have published one batch that it did not commit.
        until = min(log_end, known.offset + batch_records)
        return Repeats(tuple(models), until, log_end, time.time_ns() // 1_000_000)
