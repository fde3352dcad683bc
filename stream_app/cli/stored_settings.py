"""`wayfold settings`."""

from typing import Any
lazy import asyncio

import click

from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.options import given_settings, json_option, settings
from wayfold.stream_app.cli.output import print_json_lines
from wayfold.stream_app.settings import Connection
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.rules import as_flags, change_rules, rules_of, values_of


@click.command("settings")
@click.option("--delete-data", is_flag=True, help="Confirm a lower limit on visits, their age or idle days.")
@json_option
@settings("connection", Connection)
@given_settings("given", Rules)
def stored_settings(delete_data: bool, as_json: bool, connection: Connection, given: dict[str, Any]) -> None:
    """Show the engine's settings in the store, after changing those given. Running nodes follow at once."""

    async def run() -> dict[str, Any]:
        async with open_store(connection) as store:
            return values_of(rules_of((await change_rules(store, given, delete_data)).values))

    values = asyncio.run(run())
    if as_json:
        print_json_lines([values])
    else:
        click.echo("\n".join(as_flags({name: value}) for name, value in values.items()))
