"""Reading users from a store, from any process."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from struct import Struct

from wayfold.core.layout.sections import header_range
from wayfold.stream_app.stores.base import PAGE_USERS, Store
from wayfold.stream_app.stores.layout import partition_of, read_layout

INGESTED_RANGE = header_range("ingested_s")
_FIRST_FIELDS = Struct("<qqII")  # the format, the checksum, `ingested_s` and, since format 2, `indexed_s`


async def read_user(store: Store, user_id: str) -> bytes | None:
    layout = await read_layout(store)
    if layout is None:
        return None
    _, [record] = await store.load(partition_of(user_id, layout.partitions), [user_id])
    return record


def ingested_s(record: bytes) -> int:
    start, length = INGESTED_RANGE
    return int.from_bytes(record[start : start + length], "little")


async def ingestion_times(store: Store, partition: int) -> AsyncIterator[dict[str, int]]:
    """Pages of users with the time of their last ingested event, without reading whole records."""
    async for user_ids in store.user_ids(partition):
        slices = await store.slices(partition, user_ids, *INGESTED_RANGE)
        yield {
            user: int.from_bytes(data, "little") for user, data in zip(user_ids, slices, strict=True) if data
        }


async def due_times(store: Store, partition: int, idle_s: int) -> AsyncIterator[dict[str, int]]:
    """Pages of users with a time by which their timers or their idleness call for a tick."""
    async for user_ids in store.user_ids(partition):
        page = {}
        for user, data in zip(
            user_ids, await store.slices(partition, user_ids, 0, _FIRST_FIELDS.size), strict=True
        ):
            record_format, _, last_s, indexed_s = _FIRST_FIELDS.unpack(data.ljust(_FIRST_FIELDS.size, b"\0"))
            if times_s := {idle_s and last_s + idle_s, indexed_s * (record_format > 1)} - {0}:
                page[user] = min(times_s)
        yield page


async def partition_records(store: Store, partition: int) -> AsyncIterator[dict[str, bytes]]:
    async for page in store.user_ids(partition):
        for start in range(0, len(page), PAGE_USERS):
            user_ids = page[start : start + PAGE_USERS]
            _, records = await store.load(partition, user_ids)
            yield {user: record for user, record in zip(user_ids, records, strict=True) if record}


async def all_records(store: Store) -> AsyncIterator[dict[str, bytes]]:
    """Pages of users, from each partition in turn, so that the first few pages are a fair sample."""
    layout = await read_layout(store)
    scans = deque(partition_records(store, number) for number in range(layout.partitions if layout else 0))
    while scans:
        scan = scans.popleft()
        if (page := await anext(scan, None)) is not None:
            scans.append(scan)
            yield page


def sampled_records(runner: asyncio.Runner, store: Store) -> Iterator[bytes]:
    """`all_records` for code that blocks, each user once."""
    pages = all_records(store)

    async def next_page() -> dict[str, bytes] | None:
        return await anext(pages, None)

    seen: set[str] = set()  # a scan may name a user twice
    while (page := runner.run(next_page())) is not None:
        yield from (record for user_id, record in page.items() if user_id not in seen)
        seen.update(page)
