"""`wayfold send`."""

from collections.abc import Iterator
from itertools import chain, islice

import click

from wayfold.schemas.events import Control, Event
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import note
from wayfold.stream_app.settings import Connection

_CHUNK_RECORDS = 10_000


@click.command()
@file_arguments
@click.option("--backfill", is_flag=True, help="Learn from these events, but publish nothing for them.")
@click.option("--wait", is_flag=True, help="Return only once the workers have taken every event in.")
@click.option(
    "--timezone",
    default="UTC",
    envvar="WAYFOLD_TIMEZONE",
    help="IANA zone of events that have neither an offset nor coordinates, to put them in order.",
)
@settings("connection", Connection)
def send(files: Files, backfill: bool, wait: bool, timezone: str, connection: Connection) -> None:
    """Put the events of files on the input topic, in time order."""
    import asyncio
    from math import inf

    from wayfold.stream_app.client import connect, open_log, submit

    async def run() -> None:
        async with open_log(connection) as log:  # a producer need not be able to reach the store
            layout = await log.layout()
            table = files.read(timezone)
            tracked = table.frame.filter(place_id="")["user_id"].unique(maintain_order=True)
            records: Iterator[Event | Control] = chain(
                table.records(), (Control("flush", user) for user in tracked)
            )
            receipt: dict[int, int] = {}
            while chunk := list(islice(records, _CHUNK_RECORDS)):
                receipt |= await submit(log, layout.partitions, chunk, backfill)
        note(f"Sent {len(table):,} events.{' Waiting until they are in the store.' if wait else ''}")
        if wait:
            async with connect(connection) as client:
                await client.applied(receipt, inf)

    asyncio.run(run())
