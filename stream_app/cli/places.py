"""`wayfold places`: the catalogue, a stored user's own places, and the places in some files."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any
lazy import asyncio

import click
import msgspec

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.places import ListedPlace, PlaceChange, PlacesChanged
from wayfold.stream_app.cli.file_places import of_files
from wayfold.stream_app.cli.options import json_option, settings
from wayfold.stream_app.cli.output import note, print_json_lines, print_table, printable
from wayfold.stream_app.cli.waiting import checked_text, queued, timeout_option
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.settings import Connection
lazy from wayfold.schemas.api import Place
lazy from wayfold.stream_app.answers import places_of
lazy from wayfold.stream_app.catalogue.changes import load_places, page_of, remove_places
lazy from wayfold.stream_app.catalogue.reading import read_places
lazy from wayfold.stream_app.catalogue.versions import Versions
lazy from wayfold.stream_app.cli.user import read_subject
lazy from wayfold.stream_app.client import connect
lazy from wayfold.stream_app.revisions import change_place
lazy from wayfold.stream_app.stores import open_store
lazy from wayfold.stream_app.stores.heads import read_head

_WORKER_SILENT_S = 10
_user_option = click.option(
    "--user", "user_id", metavar="ID", callback=checked_text, help="The places of this user alone."
)


class _Places(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_ours = not args or args[0] in self.commands or args[0] in ctx.help_option_names
        return super().parse_args(ctx, args if is_ours else [str(of_files.name), *args])


@click.group(cls=_Places, subcommand_metavar="FILE... | COMMAND [ARGS]...")
def places() -> None:
    """List each user's places in some files, or manage the catalogue of places."""


places.add_command(of_files)


@places.command()
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, allow_dash=True, path_type=Path),
)
@click.option("--replace", is_flag=True, help="Remove every other place, but private ones and users' own.")
@click.option(
    "--columns", metavar="A,B", default="", help="Columns with unusual names: place_id=store,lat=3."
)
@click.option("--encoding", default="", help="The encoding of text that is not Unicode, such as cp1252.")
@timeout_option
@settings("connection", Connection)
def load(
    paths: tuple[Path, ...],
    replace: bool,
    columns: str,
    encoding: str,
    timeout_s: float,
    connection: Connection,
) -> None:
    """Add the places in tables or GeoJSON files to the catalogue, or replace those with their ids."""
    options = FileOptions(columns=tuple(filter(None, columns.split(","))), encoding=encoding)
    try:
        rows, problems = read_places(paths, options)
    except WayfoldError as error:
        raise WayfoldError(printable(str(error))) from None
    left_out = problems.summary()
    _change(
        connection, timeout_s, lambda versions, wait_s: load_places(versions, rows, replace, left_out, wait_s)
    )


@places.command()
@click.argument("place_ids", metavar="[PLACE_ID...]", nargs=-1, callback=checked_text)
@click.option(
    "--all", "removes_all", is_flag=True, help="Every place for everyone, or with --user for that user."
)
@_user_option
@timeout_option
@settings("connection", Connection)
def remove(
    place_ids: tuple[str, ...],
    removes_all: bool,
    user_id: str | None,
    timeout_s: float,
    connection: Connection,
) -> None:
    """Take places out of the catalogue. Users keep their visits, and a private place stops being so."""
    if bool(place_ids) == removes_all:
        raise click.UsageError("give the ids of the places, or --all")
    wanted = None if removes_all else place_ids
    changed = _change(
        connection, timeout_s, lambda versions, wait_s: remove_places(versions, wanted, user_id, wait_s)
    )
    if missing := len(set(place_ids)) - min(changed.removed, len(set(place_ids))):
        raise WayfoldError(
            f"{missing:,} of these ids were not in the catalogue; a user's own place needs --user"
        )


@places.command("list")
@_user_option
@click.option("--private", is_flag=True, help="Only private places.")
@click.option("--limit", type=click.IntRange(min=1), help="At most this many.")
@json_option
@settings("connection", Connection)
def list_places(
    user_id: str | None, private: bool, limit: int | None, as_json: bool, connection: Connection
) -> None:
    """List the catalogue. Private places and users' own come first."""

    async def read() -> Any:
        async with open_store(connection) as store:
            return page_of(await Versions(store).current(), user_id, private or None, 0, limit or 2**32)

    page = asyncio.run(read())
    if as_json:
        print_json_lines(page.places)
    else:
        print_table(ListedPlace.__struct_fields__, map(msgspec.structs.astuple, page.places))
    note(f"{len(page.places):,} of {page.total:,} places, in version {page.version}.")


@places.command()
@click.argument("user_id", metavar="USER", callback=checked_text)
@json_option
@settings("connection", Connection)
def show(user_id: str, as_json: bool, connection: Connection) -> None:
    """List the places that a stored user has been to."""
    subject = read_subject(connection, user_id)
    found = places_of(subject.open(), subject.model)
    if as_json:
        print_json_lines(found)
    else:
        print_table(Place.__struct_fields__, map(msgspec.structs.astuple, found))


@places.command("set")
@click.argument("user_id", metavar="USER", callback=checked_text)
@click.argument("place_id", callback=checked_text)
@click.option("--name", help="An empty one takes it back.")
@click.option("--role", type=click.Choice(["home", "work", "none", "auto"]), help="`auto` infers it again.")
@click.option("--private", is_flag=True, help="Erase the place, and keep nothing there from now on.")
@timeout_option
@settings("connection", Connection)
def set_place(
    user_id: str,
    place_id: str,
    name: str | None,
    role: Any,
    private: bool,
    timeout_s: float,
    connection: Connection,
) -> None:
    """Give one of a user's places a name or a role, or make it private for them."""
    change = PlaceChange(private=private)
    if name is not None:
        change.name = name and checked_text(None, None, name)
    if role:
        change.role = None if role == "auto" else role

    async def run() -> bool:
        async with connect(connection) as client:
            return await change_place(client, user_id, place_id, change, timeout_s)

    if not asyncio.run(run()):
        raise queued("change", timeout_s)
    click.echo(f"{'Made private and erased' if private else 'Changed'} {printable(place_id)}.")


def _change(
    connection: Connection, timeout_s: float, change: Callable[[Versions, float], Awaitable[PlacesChanged]]
) -> PlacesChanged:
    async def run() -> tuple[PlacesChanged, bool]:
        async with open_store(connection, create=True) as store:
            head = await read_head(store, 0)
            is_served = bool(head.owner) and head.seen_s > time.time() - _WORKER_SILENT_S
            return await change(Versions(store), timeout_s if is_served else 0), bool(head.token)

    changed, has_users = asyncio.run(run())
    if changed.left_out:
        note("\n  ".join(["Left out:", *map(printable, changed.left_out)]))
    done = [
        f"{verb} {count:,}"
        for verb, count in (("Loaded", changed.loaded), ("Removed", changed.removed))
        if count
    ]
    click.echo(
        ". ".join([*done, f"The catalogue has {changed.total:,} places, as version {changed.version}."])
    )
    if has_users and not changed.applied:
        note("Stored users do not follow it yet. They will once a worker or `wayfold serve` gets to them.")
    return changed
