"""The wall clock, brought into the log: a tick for each user whom the store's index has as due."""

import asyncio
import time

import msgspec

from wayfold.core.engine.setup import idle_seconds
from wayfold.schemas.events import Control
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import Client, append_routed
from wayfold.stream_app.log.base import Messages
from wayfold.stream_app.stores.users import due_times
from wayfold.stream_app.worker.node import Node

INTERVAL_S = 1  # timers are set in whole seconds
_LOOK_AHEAD_S = 4  # also the longest that a user whom `index_users` finds due waits
_MAX_TICKS = 5000  # for one partition at a time, so that events get their turn


def _ticks(partition: int, user_ids: list[str], now_s: int) -> Messages:
    values = [msgspec.msgpack.encode(Control("tick", user_id, time_s=now_s)) for user_id in user_ids]
    return Messages(Topic.EVENTS, partition, list(map(str.encode, user_ids)), values)


async def tick(node: Node) -> None:
    """A partition that lags gets no tick: its phones have not been heard yet, and the tick would go stale."""
    ticked_to: dict[int, int] = {}
    quiet: dict[int, tuple[int, int]] = {}  # the offset at which nobody was due until that time
    while True:
        await asyncio.sleep(INTERVAL_S - time.time() % INTERVAL_S)
        for partition, owner in list(node.owners.items()):
            offset, now_s = owner.lease.head.offset, node.client.now_s()
            quiet_at, until_s = quiet.get(partition, (-1, 0))
            if offset < ticked_to.get(partition, 0) or node.has_lag(partition):
                continue
            if offset == quiet_at and now_s <= until_s:
                continue
            if not await node.client.store.due(partition, now_s + _LOOK_AHEAD_S, 1):
                quiet[partition] = offset, now_s + _LOOK_AHEAD_S
            elif due := await node.client.store.due(partition, now_s, _MAX_TICKS):
                ticked_to |= await append_routed(node.client.log, [_ticks(partition, due, now_s)])
        ticked_to = {partition: end for partition, end in ticked_to.items() if partition in node.owners}


async def index_partition(client: Client, partition: int, idle_s: int) -> None:
    """Enter its users in the index once: after an upgrade, a repartition or a new idle limit."""
    store, name = client.store, f"indexed:{partition}"
    wanted = f"{client.layout.partitions} partitions, idle after {idle_s} s".encode()
    if (found := await store.get(name)) != wanted:
        async for page in due_times(store, partition, idle_s):
            await store.bring_forward(partition, page)
        await store.swap(name, found, wanted)


async def index_users(node: Node) -> None:
    done: dict[int, int] = {}
    while True:
        for partition, owner in list(node.owners.items()):
            if done.get(partition) != (idle_s := idle_seconds(owner.rules)):
                await index_partition(node.client, partition, idle_s)
                done[partition] = idle_s
        await asyncio.sleep(INTERVAL_S)
