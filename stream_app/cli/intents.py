"""`wayfold intents`."""

from collections.abc import Sequence
from dataclasses import replace
lazy import asyncio

import click

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.intent_options import IntentOptions
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.file_input import Files, optional_file_arguments
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table, printable
from wayfold.stream_app.settings import Connection
lazy from wayfold.core.intents.model import IntentProfile, Intents
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.models import Models

_BARS = " ▁▂▃▄▅▆▇█"
_HOURS_HEADING = "0h    6h    12h   18h   "
_SHOWN_KINDS = 3


@click.command()
@optional_file_arguments
@click.option(
    "--rename",
    nargs=2,
    metavar="INTENT NAME",
    help="Give an intent in the store, by its name or id, a name that lasts while its meaning does.",
)
@json_option
@settings("rules", Rules)
@settings("options", IntentOptions)
@settings("connection", Connection)
def intents(
    files: Files,
    rename: tuple[str, str] | None,
    as_json: bool,
    rules: Rules,
    options: IntentOptions,
    connection: Connection,
) -> None:
    """Show the intents, each with its kinds of place, its hours and its weekdays.

    With no file, show those of the store's current model.
    """
    if files and rename:
        raise WayfoldError("--rename changes the model in the store, so it takes no files")
    profiles = (files.job(rules).intents(options) if files else _of_store(connection, rename)).profiles()
    if not profiles:
        note("No intents: " + ("there are too few visits." if files else "`wayfold refresh` finds them."))
    elif as_json:
        print_json_lines(profiles)
    else:
        by_share = sorted(profiles, key=lambda profile: -profile.share)
        print_table(
            ["id", "intent", "share", _HOURS_HEADING, "MTWTFSS", "kinds of place"], map(_row, by_share)
        )


def _of_store(connection: Connection, rename: tuple[str, str] | None) -> Intents:
    async def run() -> Intents:
        async with open_store(connection) as store:
            models = Models(store)
            if rename:
                await _publish_renamed(models, *rename)
            return (await models.current()).intents

    return asyncio.run(run())


async def _publish_renamed(models: Models, old: str, new: str) -> None:
    seen, model = await models.listing(), await models.current()
    names = model.intents.names
    if old not in names:
        old = {str(intent): name for intent, name in enumerate(names)}.get(old, old)
    renamed = replace(model, intents=model.intents.renamed(old, new))
    summary = f"{model.version} with {old!r} renamed to {new.strip()!r}"
    if not await models.publish(renamed, summary, seen):
        raise WayfoldError("the models changed meanwhile: look at `wayfold intents` and try again")
    note(printable(f"Published model {renamed.version}: {summary}"))


def _row(profile: IntentProfile) -> list[object]:
    kinds = ", ".join(f"{kind.kind} {kind.share:.0%}" for kind in profile.kinds[:_SHOWN_KINDS])
    share = f"{profile.share:5.1%}"
    return [profile.id, profile.name, share, _bars(profile.hours), _bars(profile.weekdays), kinds]


def _bars(shares: Sequence[float]) -> str:
    highest = max(shares) or 1
    return "".join(_BARS[round(share / highest * (len(_BARS) - 1))] for share in shares)
