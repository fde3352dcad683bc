"""Forgetting users who have gone quiet."""

import time

from wayfold.schemas.events import Control
from wayfold.stream_app.client import Client
from wayfold.stream_app.stores.users import ingestion_times

_DAY_S = 86_400


async def expire_idle_users(client: Client, partition: int, idle_days: float) -> None:
    """Only ask, through the log: the engine checks again, in order, that nothing has come since."""
    idle_since_s = max(0, int(time.time() - idle_days * _DAY_S))
    async for page in ingestion_times(client.store, partition):
        idle = [user_id for user_id, ingested_s in page.items() if ingested_s <= idle_since_s]
        await client.submit(Control("expire", user_id, idle_since_s) for user_id in idle)
