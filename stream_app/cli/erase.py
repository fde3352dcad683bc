"""`wayfold erase`."""

import click

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import MAX_TEXT_LENGTH, Control
from wayfold.stream_app.cli.options import settings
from wayfold.stream_app.cli.output import printable
from wayfold.stream_app.settings import Connection


@click.command()
@click.argument("user_ids", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--timeout-s",
    type=click.FloatRange(min=0),
    default=30,
    show_default=True,
    help="How long to wait for it.",
)
@settings("connection", Connection)
def erase(user_ids: tuple[str, ...], timeout_s: float, connection: Connection) -> None:
    """Forget users for good, and wait until a worker has done so."""
    import asyncio

    from wayfold.stream_app.client import connect

    for user_id in user_ids:
        if not 0 < len(user_id) <= MAX_TEXT_LENGTH or user_id.encode(errors="replace").decode() != user_id:
            raise click.BadParameter(f"an id is 1 to {MAX_TEXT_LENGTH} characters of UTF-8", param_hint="ID")

    async def run() -> None:
        async with connect(connection) as client:
            known = [await client.read_user(user_id) is not None for user_id in user_ids]
            receipt = await client.submit(Control("erase", user_id) for user_id in user_ids)
            if not await client.erased(receipt, timeout_s):
                raise WayfoldError(
                    f"the erasure is queued, but not done within {timeout_s:g} seconds: it takes effect once "
                    "a worker or `wayfold serve` gets to it, and no backup is reading the data folder"
                )
        for user_id, was_known in zip(user_ids, known, strict=True):
            click.echo(f"Erased {printable(user_id)}{'' if was_known else ', of whom nothing was stored'}.")

    asyncio.run(run())
