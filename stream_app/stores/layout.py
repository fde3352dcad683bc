"""Which log a store's offsets count, and how its users are spread over partitions."""

from msgspec.structs import replace
lazy from aiokafka.partitioner import murmur2

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.stores.base import STORE_FORMAT, Store, Versioned, decode_stored

_NAME = "layout"
NO_LOG_ID = "None"  # brokers before Kafka 2.8 give topics no id


class Layout(Versioned, frozen=True, kw_only=True):
    """Every process reads it first, so its format is that of the whole store."""

    format: int = STORE_FORMAT
    log_id: str
    partitions: int
    moving_to: int = 0  # the partition count of a `wayfold repartition` that has not finished

    def has_log_of(self, other: Layout) -> bool:
        return self.log_id == other.log_id or NO_LOG_ID in (self.log_id, other.log_id)


def partition_of(user_id: str, partitions: int) -> int:
    """As the Java and Python Kafka clients place a record that has this key."""
    if partitions == 1:
        return 0
    return int(murmur2(user_id.encode()) & 0x7FFFFFFF) % partitions


async def read_layout(store: Store) -> Layout | None:
    stored = await store.get(_NAME)
    return decode_stored(stored, Layout) if stored else None


async def write_layout(store: Store, layout: Layout) -> None:
    if not await store.swap(_NAME, await store.get(_NAME), layout.to_bytes()):
        raise WayfoldError("another process is changing the store's layout")


async def swap_layout(store: Store, expected: Layout, layout: Layout) -> bool:
    stored = await store.get(_NAME)
    return decode_stored(stored, Layout) == expected and await store.swap(_NAME, stored, layout.to_bytes())


async def require_layout(store: Store, of_log: Layout) -> None:
    """Bind an empty store to this log, or refuse a store that was built from another."""
    stored = await read_layout(store)
    if stored is None:
        await store.swap(_NAME, b"", of_log.to_bytes())
        stored = await read_layout(store) or of_log
    if stored.log_id == NO_LOG_ID != of_log.log_id:  # the brokers have been upgraded
        await swap_layout(store, stored, replace(stored, log_id=of_log.log_id))
    if not stored.has_log_of(of_log):
        raise WayfoldError(
            "the events topic was made anew, so the store's offsets mean nothing in it: "
            "`wayfold recover` keeps the users and reads the new topic from its start"
        )
    if stored.moving_to:
        raise WayfoldError(f"`wayfold repartition {stored.moving_to}` has not finished: run it again")
    if stored.partitions != of_log.partitions:
        raise WayfoldError(
            f"the events topic has {of_log.partitions} partitions and the store has {stored.partitions}: "
            f"stop the workers and run `wayfold repartition {of_log.partitions}`"
        )
