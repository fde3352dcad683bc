"""`wayfold erase`."""

lazy import asyncio

import click

from wayfold.schemas.events import Control
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import printable
from wayfold.stream_app.cli.waiting import checked_text, queued, timeout_option
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.client import Client, connect
lazy from wayfold.stream_app.revisions import erase_period, erase_place


@click.command()
@click.argument("user_ids", metavar="ID...", nargs=-1, required=True, callback=checked_text)
@click.option("--place", metavar="PLACE_ID", callback=checked_text, help="Only the visits to this place.")
@click.option(
    "--from", "start", metavar="TIME", callback=checked_text, help="Only from this date or time on."
)
@click.option(
    "--to", "end", metavar="TIME", callback=checked_text, help="Only until this time, or through this date."
)
@timeout_option
@settings("connection", Connection)
def erase(
    user_ids: tuple[str, ...],
    place: str | None,
    start: str | None,
    end: str | None,
    timeout_s: float,
    connection: Connection,
) -> None:
    """Forget users for good, or one place or period of theirs, and wait until a worker has done so."""
    if place and (start or end):
        raise click.UsageError("give a place or a period, not both")
    what = "that place of " if place else "that period of " if start or end else ""

    async def erase_parts(client: Client) -> bool:
        if place:
            return all([await erase_place(client, user_id, place, timeout_s) for user_id in user_ids])
        return all([await erase_period(client, user_id, start, end, timeout_s) for user_id in user_ids])

    async def erase_whole(client: Client) -> bool:
        return await client.erased(
            await client.submit(Control("erase", each) for each in user_ids), timeout_s
        )

    async def run() -> None:
        async with connect(connection) as client:
            known = [await client.read_user(user_id) is not None for user_id in user_ids]
            if not await (erase_parts if what else erase_whole)(client):
                raise queued("erasure", timeout_s)
        for user_id, was_known in zip(user_ids, known, strict=True):
            click.echo(
                f"Erased {what}{printable(user_id)}{'' if was_known else ', of whom nothing was stored'}."
            )

    asyncio.run(run())
