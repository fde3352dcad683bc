"""Connecting to whatever `--redis` names: one server, a Redis Cluster, or the Sentinels of a primary."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from typing import Any, NamedTuple

from redis import exceptions
from redis.asyncio import Redis, RedisCluster, Sentinel
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.settings import RedisSettings
from wayfold.stream_app.stores.base import UnavailableError, honouring_cancellation

_CONNECT_TIMEOUT_S = 3
_URL = re.compile(r"(rediss?://(?:.*@)?)([^/?]*)(.*)", re.DOTALL)

Options = dict[str, Any]


class _Found(NamedTuple):
    options: Options  # with which the server answered
    primaries: list[str] | None  # that it watches, if it is a Sentinel
    is_cluster: bool


@contextmanager
def reaching(address: str) -> Iterator[None]:
    try:
        with honouring_cancellation():
            yield
    except (exceptions.RedisError, exceptions.RedisClusterException, OSError) as error:
        raise UnavailableError(f"cannot use Redis at {address}: {error or type(error).__name__}") from None


def _seeds(settings: RedisSettings) -> list[Options]:
    """Several whole URLs, or one URL with several hosts, have commas between them."""
    urls: list[str] = []
    for url in re.split(r",\s*(?=rediss?://)", settings.redis):
        parts = _URL.fullmatch(url)
        urls += [f"{parts[1]}{host.strip()}{parts[3]}" for host in parts[2].split(",")] if parts else [url]
    try:
        seeds: list[Options] = [dict(parse_url(url)) for url in urls]
    except ValueError:
        raise WayfoldError("--redis must be a URL such as redis://localhost:6379") from None
    if settings.redis_ca_file and not settings.redis.startswith("rediss://"):
        raise WayfoldError("--redis-ca-file needs a rediss:// URL")
    shared: Options = {
        "password": settings.redis_password,
        "protocol": 2,
        "socket_connect_timeout": _CONNECT_TIMEOUT_S,
        "socket_timeout": settings.redis_timeout_s,
    }
    if settings.redis.startswith("rediss://"):
        shared |= {"ssl": True, "ssl_ca_certs": settings.redis_ca_file}
    for seed in seeds:
        seed.pop("connection_class", None)
        if "path" in seed:
            seed["unix_socket_path"] = seed.pop("path")
    return [shared | seed for seed in seeds]


def _place(seed: Options) -> tuple[str, int]:
    return seed.get("host", "localhost"), seed.get("port", 6379)


def address_of(settings: RedisSettings) -> str:
    return ",".join(
        seed.get("unix_socket_path") or "{}:{}".format(*_place(seed)) for seed in _seeds(settings)
    )


async def _ask(options: Options) -> _Found:
    """By what the server does, since managed services forbid INFO."""
    once: Options = {"db": 0, "retry": Retry(NoBackoff(), 0)}
    client: Any = Redis(**options | once)
    async with client:
        await client.ping()
        with suppress(exceptions.ResponseError):
            return _Found(options, list(await client.sentinel_masters()), False)
        with suppress(exceptions.ResponseError):
            await client.execute_command("CLUSTER SLOTS")
            return _Found(options, None, True)
        return _Found(options, None, False)


async def _identify(seed: Options, sentinel_password: str | None) -> _Found:
    """Sentinels may have the primary's password, their own, or none."""
    try:
        return await _ask(seed)
    except exceptions.AuthenticationError, exceptions.ResponseError:
        with suppress(exceptions.RedisError):
            found = await _ask(seed | {"username": None, "password": sentinel_password})
            if found.primaries is not None:
                return found
        raise


async def _first_answer(seeds: list[Options], sentinel_password: str | None) -> _Found:
    asks = [asyncio.create_task(_identify(seed, sentinel_password)) for seed in seeds]
    try:
        for ask in asyncio.as_completed(asks):
            with suppress(exceptions.RedisError, OSError):
                return await ask
        return asks[0].result()
    finally:
        for task in asks:
            task.cancel()
        await asyncio.gather(*asks, return_exceptions=True)


def _primary_name(settings: RedisSettings, watched: list[str]) -> str:
    names = [name for name in watched if settings.redis_sentinel_primary in (None, name)]
    if len(names) != 1:
        raise WayfoldError(
            f"the Sentinels watch {', '.join(watched) or 'nothing'}: name one with --redis-sentinel-primary"
        )
    return names[0]


async def connect(settings: RedisSettings, closing: AsyncExitStack) -> Any:
    seeds = _seeds(settings)
    found = await _first_answer(seeds, settings.redis_sentinel_password)
    # The one that answered comes first, so that a frozen server does not hold up the start.
    places = sorted(map(_place, seeds), key=lambda place: place != _place(found.options))
    options: Options = seeds[0] | {"socket_read_size": 1 << 20, "max_connections": 4096}
    placeless = {name: value for name, value in options.items() if name not in ("host", "port")}
    retry = Retry(
        NoBackoff(), 1, (exceptions.ConnectionError,)
    )  # for a connection that was closed while idle
    client: Any
    if found.primaries is not None:
        asking = {name: value for name, value in found.options.items() if name not in ("host", "port", "db")}
        sentinel = Sentinel(places, sentinel_kwargs=asking | {"socket_timeout": _CONNECT_TIMEOUT_S})
        closing.push_async_callback(sentinel.aclose)
        client = sentinel.master_for(_primary_name(settings, found.primaries), **placeless, retry=retry)
    elif found.is_cluster:
        client = RedisCluster(
            startup_nodes=[ClusterNode(*place) for place in places], **placeless, retry=retry
        )
    elif len(seeds) > 1:
        raise WayfoldError(
            "--redis names several servers, but they are neither Sentinels nor a Redis Cluster"
        )
    else:
        # A retry connects anew, so a name that has moved from a demoted primary leads to the new one. Redis 6
        # wraps a script's READONLY in a plain error, so any error counts.
        retry.update_supported_errors([exceptions.ResponseError])
        client = Redis(**options, retry=retry)
    closing.push_async_callback(client.aclose)
    return client
