"""`wayfold send`."""

from collections.abc import Iterator
from itertools import chain, islice
from math import inf
lazy import asyncio

import click

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Control, Event
from wayfold.stream_app.cli.file_input import Files, file_arguments
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import note, printable
from wayfold.stream_app.cli.progress import printed_summary
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.client import connect, open_log, submit
lazy from wayfold.stream_app.delivery import fate_of, histories
lazy from wayfold.stream_app.files.table import EventTable
lazy from wayfold.stream_app.log.base import Log

_CHUNK_RECORDS = 10_000


@click.command()
@file_arguments
@click.option("--backfill", is_flag=True, help="Learn from these events, but publish nothing for them.")
@click.option(
    "--wait", is_flag=True, help="Wait until the workers have the events, and say what became of them."
)
@click.option(
    "--timezone",
    default="UTC",
    envvar="WAYFOLD_TIMEZONE",
    help="IANA zone of events that have neither an offset nor coordinates, to put them in order.",
)
@settings("connection", Connection)
def send(files: Files, backfill: bool, wait: bool, timezone: str, connection: Connection) -> None:
    """Put the events of files on the input topic, in time order."""

    async def send_only() -> None:
        async with open_log(connection) as log:  # a producer need not be able to reach the store
            partitions = (await log.layout()).partitions
            await _send(log, partitions, files.read(timezone), backfill)

    async def send_and_wait() -> None:
        async with connect(connection) as client:
            table, partitions = files.read(timezone), client.layout.partitions
            before = await histories(client, table)
            starts = {number: held.stop for number, held in enumerate(await client.log.bounds(partitions))}
            receipt = await _send(client.log, partitions, table, backfill)
            note("Waiting until they are in the store.")
            await client.applied(receipt, inf)
            fate = await fate_of(client, table, before, starts, receipt)
        for sentence in fate.sentences:
            note(printable(sentence))
        if not fate.is_any_usable:
            raise WayfoldError("none of the events was usable")

    asyncio.run(send_and_wait() if wait else send_only())


async def _send(log: Log, partitions: int, table: EventTable, backfill: bool) -> dict[int, int]:
    tracked = table.frame.filter(place_id="")["user_id"].unique(maintain_order=True)
    records: Iterator[Event | Control] = chain(table.records(), (Control("flush", user) for user in tracked))
    summary, sent = printed_summary(), 0
    receipt: dict[int, int] = {}
    while chunk := list(islice(records, _CHUNK_RECORDS)):
        receipt |= await submit(log, partitions, chunk, backfill)
        summary.progress("Sending", (sent := sent + len(chunk)) / len(table))
    summary.note(f"Sent {len(table):,} events.")
    return receipt
