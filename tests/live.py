"""Running a node inside a test's own event loop."""

import asyncio
from contextlib import asynccontextmanager, suppress

from wayfold.core.simulation.city import City
from wayfold.schemas.events import Event
from wayfold.stream_app.log.base import decode_output
from wayfold.stream_app.settings import NodeSettings, WorkerSettings
from wayfold.stream_app.stores.users import all_records
from wayfold.stream_app.worker.app import serve_node

START_S = 1_704_092_400
WAIT_S = 120


@asynccontextmanager
async def running(connection, settings=NodeSettings(), worker=WorkerSettings(), rules={}, http=None):  # noqa: B006, B008
    """Yields the `Node` once it owns its partitions, and raises whatever ends it early."""
    started = asyncio.get_running_loop().create_future()

    async def announce(node):
        await node.warmed.wait()
        await until(lambda: len(node.owners) == node.client.layout.partitions)
        started.set_result(node)

    serving = asyncio.create_task(serve_node(connection, rules, settings, worker, http, [announce]))
    try:
        await asyncio.wait([started, serving], return_when=asyncio.FIRST_COMPLETED)
        yield serving.result() if serving.done() else started.result()
    finally:
        serving.cancel()
        with suppress(asyncio.CancelledError):
            await serving


async def until(condition):
    async with asyncio.timeout(WAIT_S):
        while not (await result if asyncio.iscoroutine(result := condition()) else result):
            await asyncio.sleep(0.02)


async def feed(client, records, **options):
    assert await client.applied(await client.submit(records, **options), WAIT_S)


async def outputs(client, topic):
    return [decode_output(record.value) async for page in client.log.read(topic) for record in page]


async def stored_users(client):
    return {user: record async for page in all_records(client.store) for user, record in page.items()}


async def total(client, counter):
    return sum(each.counters.get(counter, 0) for each in await client.status())


def check_ins(user_id, count, first=0):
    hours = range(first, first + count)
    return [
        Event(user_id, START_S + 3600 * hour, 33.4, -112.0, f"place-{user_id}-{hour % 3}") for hour in hours
    ]


def city_events(users=20, days=4):
    return list(City(users, 5, START_S, gps_share=0.2).events(START_S, START_S + days * 86_400))
