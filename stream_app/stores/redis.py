"""The store in Redis or Redis Cluster. A partition's keys share a hash tag, and so a node."""

import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack
from itertools import chain
from typing import Any, Self

from redis.asyncio import RedisCluster
from redis.exceptions import ResponseError

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.settings import RedisSettings
from wayfold.stream_app.stores.redis_client import address_of, connect, reaching

logger = logging.getLogger(__name__)

_SCANNED_IDS = 500

# Lua does not roll back, so a script checks first. Redis refuses a script for lack of memory only at its
# first write. Finding the new value in place means that the client repeated a call whose reply was lost.
_COMPARE_AND_SET = """
local found = redis.call('GET', KEYS[1]) or ''
if found ~= ARGV[1] then return found == ARGV[2] and 1 or 0 end
redis.call('SET', KEYS[1], ARGV[2])
"""
_COMMIT = """
local call, index, prefix, due = redis.call, KEYS[2], KEYS[3], KEYS[4]
for _, change in ipairs(cmsgpack.unpack(ARGV[3])) do
    local key, items = prefix .. change[1], #change
    if items == 1 then
        call('DEL', key)
        call('SREM', index, change[1])
        call('ZREM', due, change[1])
    elseif items == 2 then
        call('SET', key, change[2])
        call('SADD', index, change[1])
    elseif change[2] == 'due' then
        if change[3] == '0' then call('ZREM', due, change[1]) else call('ZADD', due, change[3], change[1]) end
    else
        for item = 2, items, 2 do call('SETRANGE', key, change[item], change[item + 1]) end
    end
end
return 1
"""
_SWAP = """
for key = 2, #KEYS do
    local value = ARGV[key + 1]
    if value == '' then redis.call('DEL', KEYS[key]) else redis.call('SET', KEYS[key], value) end
end
return 1
"""
_BRING_FORWARD = """
for item = 1, #ARGV, 2 do
    local user, due_s = ARGV[item], ARGV[item + 1]
    local found = redis.call('ZSCORE', KEYS[2], user)
    if redis.call('SISMEMBER', KEYS[1], user) == 1 and (not found or tonumber(found) > tonumber(due_s)) then
        redis.call('ZADD', KEYS[2], due_s, user)
    end
end
"""
_SLICES = """
local slices = {}
for key = 1, #KEYS do slices[key] = redis.call('GETRANGE', KEYS[key], ARGV[1], ARGV[2]) end
return slices
"""


class RedisStore:
    def __init__(self, client: Any, address: str, prefix: str, closing: AsyncExitStack) -> None:
        self._closing = closing
        self._has_warned = False
        self._client = client
        self._address = address
        self._prefix = prefix
        self._commit = client.register_script(_COMPARE_AND_SET + _COMMIT)
        self._swap = client.register_script(_COMPARE_AND_SET + _SWAP)
        self._bring_forward = client.register_script(_BRING_FORWARD)
        self._slices = client.register_script(_SLICES)

    @classmethod
    async def connect(cls, settings: RedisSettings, prefix: str) -> Self:
        address = address_of(settings)
        async with AsyncExitStack() as closing:
            with reaching(address):
                client = await connect(settings, closing)
            return cls(client, address, prefix, closing.pop_all())

    def _key(self, tag: int | str, name: str) -> str:
        return f"{self._prefix}:{{{tag}}}:{name}"

    def _user_keys(self, partition: int, user_ids: Sequence[str]) -> list[str]:
        prefix = self._key(partition, "user:")
        return [prefix + user_id for user_id in user_ids]

    async def _eviction_policies(self) -> set[str | None]:
        """None for a server that does not say, as some managed ones do not."""
        targets: list[dict[str, Any]] = [{}]
        if isinstance(self._client, RedisCluster):
            await self._client.initialize()
            targets = [{"target_nodes": node} for node in self._client.get_primaries()]
        try:
            return {(await self._client.info("memory", **each)).get("maxmemory_policy") for each in targets}
        except ResponseError:
            return {None}

    async def check(self) -> None:
        with reaching(self._address):
            policies = await self._eviction_policies()
        for policy in policies:
            if policy and policy.startswith("allkeys"):
                raise WayfoldError(
                    f"Redis at {self._address} would drop users' state when full: "
                    f"change its maxmemory-policy from {policy} to noeviction"
                )
        if None in policies and not self._has_warned:
            logger.warning("Redis does not tell its maxmemory-policy: make sure that it is noeviction")
            self._has_warned = True

    async def load(self, partition: int, user_ids: Sequence[str]) -> tuple[bytes, list[bytes | None]]:
        keys = [self._key(partition, "head"), *self._user_keys(partition, user_ids)]
        with reaching(self._address):
            head, *records = await self._client.mget(keys)
        return head or b"", records

    async def commit(self, partition: int, expected: bytes, head: bytes, changes: bytes) -> bool:
        keys = [self._key(partition, name) for name in ("head", "users", "user:", "due")]
        with reaching(self._address):
            return bool(await self._commit(keys, [expected, head, changes]))

    async def user_ids(self, partition: int) -> AsyncIterator[list[str]]:
        cursor = 0
        while True:
            with reaching(self._address):
                cursor, page = await self._client.sscan(
                    self._key(partition, "users"), cursor, count=_SCANNED_IDS
                )
            if page:
                yield [user_id.decode() for user_id in page]
            if not cursor:
                return

    async def slices(self, partition: int, user_ids: Sequence[str], start: int, length: int) -> list[bytes]:
        with reaching(self._address):
            return list(await self._slices(self._user_keys(partition, user_ids), [start, start + length - 1]))

    async def due(self, partition: int, now_s: int, limit: int) -> list[str]:
        with reaching(self._address):
            found = await self._client.zrangebyscore(self._key(partition, "due"), 0, now_s, 0, limit)
        return [user_id.decode() for user_id in found]

    async def bring_forward(self, partition: int, due_s: Mapping[str, int]) -> None:
        keys = [self._key(partition, name) for name in ("users", "due")]
        with reaching(self._address):
            await self._bring_forward(keys, list(chain.from_iterable(due_s.items())))

    async def count_users(self, partition: int) -> int:
        with reaching(self._address):
            return int(await self._client.scard(self._key(partition, "users")))

    async def get(self, name: str) -> bytes:
        with reaching(self._address):
            return await self._client.get(self._key("shared", name)) or b""

    async def swap(self, name: str, expected: bytes, value: bytes, also: Mapping[str, bytes] = {}) -> bool:
        keys = [self._key("shared", each) for each in chain([name], also)]
        with reaching(self._address):
            return bool(await self._swap(keys, [expected, value, *also.values()]))

    async def close(self) -> None:
        await self._closing.aclose()
