"""When a node that has no refresh job beside it trains its own models."""

import asyncio
import logging
import time

from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.web.monitor import summed
from wayfold.stream_app.web.site import Site
from wayfold.stream_app.worker.refresh import refresh_in_child

FIRST_VISITS = 40
_CHECK_EVERY_S = 0.5
_BACKLOG_WAIT_S = 30

logger = logging.getLogger(__name__)


async def keep_model_fresh(
    connection: Connection, options: RefreshOptions, every_s: float, site: Site
) -> None:
    """Refresh once there are enough visits, whenever they double, and every `every_s` if anything changed."""
    client = site.client
    await site.node.warmed.wait()
    seen_visits, seen_records = site.node.model.visits, None
    published = (await client.models.listing()).versions
    tried_s = published[0].published_s if published else time.time()
    settled_s = time.monotonic()
    while True:
        await asyncio.sleep(_CHECK_EVERY_S)
        partitions = await client.status()
        counters = summed(partitions)
        has_grown = counters["visits"] >= max(FIRST_VISITS, 2 * seen_visits)
        is_stale = time.time() - tried_s >= every_s and counters["records"] not in (0, seen_records)
        # A model of half an upload would be replaced at once.
        is_draining = any((each.lag or 0) > site.node.settings.batch_records for each in partitions)
        if is_draining and time.monotonic() - settled_s < _BACKLOG_WAIT_S:
            continue
        if has_grown or is_stale:
            seen_visits, seen_records, tried_s = counters["visits"], counters["records"], time.time()
            version, summary = await refresh_in_child(connection, options)
            logger.info("Published %s" if version else "No new model: %s", summary)
        settled_s = time.monotonic()
