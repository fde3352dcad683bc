"""`wayfold status`, `wayfold recover` and `wayfold repartition`."""

import time
lazy import asyncio

import click

from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import print_json_lines, print_table
from wayfold.stream_app.settings import MAX_PARTITIONS, Connection, Servers
lazy from wayfold.stream_app.client import PartitionStatus, connect
lazy from wayfold.stream_app.worker import maintenance


@click.command()
@json_option
@settings("connection", Connection)
def status(as_json: bool, connection: Connection) -> None:
    """Show each partition's owner, offset, lag and users."""

    async def run() -> list[PartitionStatus]:
        async with connect(connection) as client:
            return await client.status()

    partitions = asyncio.run(run())
    if as_json:
        print_json_lines(each._asdict() for each in partitions)
        return
    rows = []
    for each in partitions:
        seen = f"{max(0, time.time() - each.seen_s):.0f} s ago" if each.seen_s else None
        rows.append((each.partition, each.owner or None, seen, each.offset, each.lag, each.users, each.model))
    print_table(["partition", "owner", "seen", "offset", "lag", "users", "model"], rows)


@click.command()
@settings("servers", Servers)
def recover(servers: Servers) -> None:
    """Go on from what Kafka still holds, accepting the loss of what it does not. Stop the workers first."""

    async def run() -> list[str]:
        async with connect(Connection(servers=servers)) as client:
            return await maintenance.recover(client)

    click.echo("\n".join(asyncio.run(run())) or "The store and the log agree: nothing to do.")


@click.command()
@click.argument("count", type=click.IntRange(1, MAX_PARTITIONS))
@settings("servers", Servers)
def repartition(count: int, servers: Servers) -> None:
    """Grow the topics to COUNT partitions, and move the users to match. Stop the workers first."""

    async def run() -> int:
        async with connect(Connection(servers=servers)) as client:
            return await maintenance.repartition(client, count)

    click.echo(f"Moved {asyncio.run(run()):,} users. There are {count} partitions: start the workers.")
