"""`wayfold token`."""

lazy import asyncio

import click

from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.schemas.times import format_time
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table, printable
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.tokens import Token, Tokens


@click.command()
@click.argument("user_id", metavar="USER")
@click.option("--label", default="", help="A note that --list shows, such as the phone's name.")
@click.option("--list", "lists", is_flag=True, help="Show the user's tokens, and make none.")
@click.option("--revoke", metavar="ID", help="Revoke the token with this id, or this token, and make none.")
@json_option
@settings("connection", Connection)
def token(
    user_id: str, label: str, lists: bool, revoke: str | None, as_json: bool, connection: Connection
) -> None:
    """Make a token with which a phone posts as USER, and as nobody else. Their other tokens stay valid."""
    if not user_id or not all(len(each) <= MAX_TEXT_LENGTH and _is_utf8(each) for each in (user_id, label)):
        raise click.UsageError(f"USER is 1 to {MAX_TEXT_LENGTH} characters of UTF-8, and a label no longer")

    def described(each: Token) -> dict[str, str]:
        return {"id": each.id, "created": format_time(each.created_ms // 1000), "label": each.label}

    async def run() -> None:
        async with open_store(connection) as store:
            tokens = Tokens(store)
            if revoke is not None:
                await tokens.revoke(user_id, revoke)
                note("Revoked.")
            if lists:
                rows = list(map(described, await tokens.of(user_id)))
                if as_json:
                    print_json_lines(rows)
                elif rows:
                    print_table(list(rows[0]), (list(row.values()) for row in rows))
                else:
                    note("This user has no token.")
            elif revoke is None:
                secret, made = await tokens.create(user_id, label)
                print_json_lines([described(made) | {"token": secret}]) if as_json else click.echo(secret)
                note(
                    f"Token {made.id} posts as {printable(user_id)}, and is shown only now. "
                    "Enter it as OwnTracks' password, or as Overland's access token."
                )

    asyncio.run(run())


def _is_utf8(text: str) -> bool:
    return text.encode(errors="replace").decode() == text
