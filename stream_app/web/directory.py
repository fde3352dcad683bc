"""Everyone's ids in order. The stores keep them by hash, so a node sorts them while someone is browsing."""

import asyncio
import time
from bisect import bisect_left, bisect_right
from itertools import groupby, takewhile

from wayfold.schemas.api import KnownUser
from wayfold.schemas.times import format_time
from wayfold.stream_app.client import Client
from wayfold.stream_app.stores.users import INGESTED_RANGE

_KEPT_S = 60
_QUICK_SCAN_S = 0.1
_REST_FACTOR = 10  # a slow scan is repeated only after so many times its own length


class Directory:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._scanning = asyncio.Lock()
        self._partitions: dict[str, int] = {}
        self._ids: list[str] = []
        self._version: object = None
        self._rests_until_s = 0.0
        self._release: asyncio.TimerHandle | None = None

    async def page(self, prefix: str, after: str, limit: int) -> tuple[list[KnownUser], str | None]:
        """Those whose id starts with `prefix` and follows `after`, and the `after` of any next page."""
        async with self._scanning:
            await self._update()
        start = max(bisect_left(self._ids, prefix), bisect_right(self._ids, after))
        ids = list(takewhile(lambda each: each.startswith(prefix), self._ids[start : start + limit + 1]))
        return await self._known(ids[:limit]), ids[limit - 1] if len(ids) > limit else None

    async def _known(self, ids: list[str]) -> list[KnownUser]:
        """As the store has them now, so that an erased user is gone whenever the scan was made."""
        client, known = self._client, []
        by_partition = sorted((self._partitions[each], each) for each in ids)
        for partition, pairs in groupby(by_partition, key=lambda pair: pair[0]):
            members = [each for _, each in pairs]
            slices = await client.store.slices(partition, members, *INGESTED_RANGE)
            for user_id, data in zip(members, slices, strict=True):
                ingested_s = int.from_bytes(data, "little")
                if data and not client.erasures.covers(user_id.encode(), 1000 * (ingested_s + 1)):
                    known.append(KnownUser(user_id, format_time(ingested_s)))
        return sorted(known, key=lambda each: each.user_id)

    async def _update(self) -> None:
        if self._release:
            self._release.cancel()
        if time.monotonic() >= self._rests_until_s:
            statuses = await self._client.status()
            version = [(each.users, *map(each.counters.get, ("erased", "expired"))) for each in statuses]
            if version != self._version:
                await self._scan()
                self._version = version
        self._release = asyncio.get_running_loop().call_later(_KEPT_S, self._clear)

    async def _scan(self) -> None:
        started_s, found = time.monotonic(), {}
        for partition in range(self._client.layout.partitions):
            async for page in self._client.store.user_ids(partition):
                found.update(dict.fromkeys(page, partition))
                await asyncio.sleep(0)
        self._partitions, self._ids = found, sorted(found)
        if (length_s := time.monotonic() - started_s) > _QUICK_SCAN_S:
            self._rests_until_s = time.monotonic() + _REST_FACTOR * length_s

    def _clear(self) -> None:
        self._partitions, self._ids, self._version, self._rests_until_s = {}, [], None, 0
