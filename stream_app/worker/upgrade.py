"""Taking over a store of an older format, without failing the workers that still run on it."""

import asyncio
import logging

from msgspec.structs import replace

from wayfold.stream_app.client import Client
from wayfold.stream_app.log.kafka_log import KafkaLog
from wayfold.stream_app.stores.base import STORE_FORMAT
from wayfold.stream_app.stores.layout import read_layout, swap_layout

_POLL_S = 0.25

logger = logging.getLogger(__name__)


async def take_over(client: Client) -> None:
    """Older workers cannot read what this one writes, so they keep every partition until the last has left.

    The layout's new format then stops any that starts again. Users are migrated as they are loaded.
    """
    log, has_waited = client.log, False
    while (layout := await read_layout(client.store)) and layout.format < STORE_FORMAT:
        if not isinstance(log, KafkaLog) or not await log.ask(log.admin.has_older_workers):
            if await swap_layout(client.store, layout, replace(layout, format=STORE_FORMAT)):
                logger.info("The store now has format %d", STORE_FORMAT)
            continue
        if not has_waited:
            logger.info("Standing by until the workers of the earlier release have stopped")
            has_waited = True
        await asyncio.sleep(_POLL_S)
