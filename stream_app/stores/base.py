"""What a store is: users' records by partition, a head for each partition, and a few shared values."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

import msgspec

from wayfold.schemas.errors import WayfoldError

STORE_FORMAT = 2
NO_CHANGES = b"\x90"
DUE = b"due"  # marks a change of the index: see `core.state.changes`
PAGE_USERS = 50  # in one load: a longer reply costs both ends fresh memory


class UnavailableError(WayfoldError):
    """A server cannot do this now. A write that raises it may or may not have happened."""


@contextmanager
def honouring_cancellation() -> Iterator[None]:
    """A client can swallow its task's cancellation, or raise one of its own."""
    try:
        task = asyncio.current_task()
    except RuntimeError:  # on a thread
        task = None
    requests = task.cancelling() if task else 0
    try:
        yield
    except asyncio.CancelledError:
        if task and not task.cancelling():  # a future of the client's was cancelled, not the caller
            raise UnavailableError("a client gave up a call while it was closing") from None
        raise
    finally:
        if task and task.cancelling() > requests:
            raise asyncio.CancelledError


class Store(Protocol):
    """Every method may raise `UnavailableError`. An absent head or value is `b""`."""

    async def check(self) -> None:
        """Raise `WayfoldError` if the store is set up to lose data."""

    async def load(self, partition: int, user_ids: Sequence[str]) -> tuple[bytes, list[bytes | None]]:
        """The partition's head and these users' records, as they were at one instant."""

    async def commit(self, partition: int, expected: bytes, head: bytes, changes: bytes) -> bool:
        """If the head is `expected`, replace it and apply the engine's `changes`, all or nothing."""

    def user_ids(self, partition: int) -> AsyncIterator[list[str]]:
        """Pages of the partition's users, in the order of a hash. Those who come or go may be missed."""

    async def slices(self, partition: int, user_ids: Sequence[str], start: int, length: int) -> list[bytes]:
        """The same few bytes of each record; `b""` for a user who has none."""

    async def due(self, partition: int, now_s: int, limit: int) -> list[str]:
        """The users whose time in the index has come, the longest due first."""

    async def bring_forward(self, partition: int, due_s: Mapping[str, int]) -> None:
        """Have these users due by these times at the latest. Early ticks are harmless: it needs no lease."""

    async def count_users(self, partition: int) -> int: ...

    async def get(self, name: str) -> bytes: ...

    async def swap(self, name: str, expected: bytes, value: bytes, also: Mapping[str, bytes] = {}) -> bool:
        """If `name` holds `expected`, set it and those in `also`, all or nothing. `b""` deletes."""

    async def close(self) -> None: ...


def refuse_newer(store_format: int) -> None:
    if store_format > STORE_FORMAT:
        raise WayfoldError(
            f"the store has format {store_format}, and this wayfold reads up to {STORE_FORMAT}: upgrade it"
        )


class Versioned(msgspec.Struct, kw_only=True, frozen=True):
    format: int = 1  # the oldest format of store whose wayfold may use this value

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)


def decode_stored[Stored](data: bytes, kind: type[Stored]) -> Stored:
    try:
        refuse_newer(msgspec.msgpack.decode(data, type=Versioned).format)
        return msgspec.msgpack.decode(data, type=kind)
    except msgspec.DecodeError, ValueError, RecursionError:
        raise WayfoldError(f"the store's {kind.__name__.lower()} is damaged: restore a backup") from None
