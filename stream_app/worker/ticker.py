"""The wall clock, brought into the log: a tick for each user whom the store's index has as due."""

import asyncio
import time

from wayfold.core.engine.setup import idle_seconds
from wayfold.schemas.events import Control
from wayfold.stream_app.stores.users import due_times
from wayfold.stream_app.worker.node import Node

INTERVAL_S = 1  # timers are set in whole seconds
_MAX_TICKS = 5000  # for one partition at a time, so that events get their turn


async def tick(node: Node) -> None:
    """A partition that lags gets no tick: its phones have not been heard yet, and the tick would go stale."""
    ticked_to: dict[int, int] = {}
    while True:
        await asyncio.sleep(INTERVAL_S - time.time() % INTERVAL_S)
        for partition, owner in list(node.owners.items()):
            if owner.lease.head.offset < ticked_to.get(partition, 0) or node.has_lag(partition):
                continue
            now_s = node.client.now_s()
            if due := await node.client.store.due(partition, now_s, _MAX_TICKS):
                ticked_to |= await node.client.submit(Control("tick", user, time_s=now_s) for user in due)
        ticked_to = {partition: end for partition, end in ticked_to.items() if partition in node.owners}


async def index_users(node: Node) -> None:
    """Enter a partition's users in the index once: after an upgrade, a repartition or a new idle limit."""
    store = node.client.store
    done: dict[int, int] = {}
    while True:
        for partition, owner in list(node.owners.items()):
            if done.get(partition) == (idle_s := idle_seconds(owner.rules)):
                continue
            name = f"indexed:{partition}"
            wanted = f"{node.client.layout.partitions} partitions, idle after {idle_s} s".encode()
            if (found := await store.get(name)) != wanted:
                async for page in due_times(store, partition, idle_s):
                    await store.bring_forward(partition, page)
                await store.swap(name, found, wanted)
            done[partition] = idle_s
        await asyncio.sleep(INTERVAL_S)
