"""Files in, as `wayfold send` takes them. They are read in a child process, and deleted at once."""

import asyncio
from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory
from typing import Annotated

from aiohttp import BodyPartReader, web
from msgspec import Meta, Struct

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Control, Text
from wayfold.schemas.times import format_time
from wayfold.stream_app.children import run_in_child
from wayfold.stream_app.files.options import DateOrder, FileOptions
from wayfold.stream_app.web.ingest import PostQuery, submit_events
from wayfold.stream_app.web.replies import HttpError
from wayfold.stream_app.web.site import Site
lazy from wayfold.stream_app.delivery import fate_of, histories
lazy from wayfold.stream_app.files.reading import read_events
lazy from wayfold.stream_app.files.table import EventTable

MAX_UPLOAD_BYTES = 256 << 20
MAX_UPLOAD_FILES = 5000
_MAX_NAME_BYTES = 255
_CHUNK_BYTES = 1 << 18
_NAMED_USERS = 3
_WAIT_S = 30


class FilesQuery(Struct):
    backfill: Annotated[bool, Meta(description="Build state, and publish nothing.")] = False
    as_user: Annotated[Text, Meta(description="The user of files that name none.")] = ""
    date_order: Annotated[DateOrder, Meta(description="How to read dates such as 03/04/2024.")] = "auto"


class FilesRead(Struct):
    """The events are durable. `notes` say what was assumed or left out of the files.

    `outcome` says what the engine made of the events, and is null if it has not got through them yet.
    """

    events: int
    users: int
    some_users: list[str]
    first_time: str
    last_time: str
    notes: list[str]
    outcome: list[str] | None


async def post_files(site: Site, request: web.Request, query: FilesQuery) -> FilesRead:
    """Add the events of the files in a form, in any format that wayfold reads. One upload at a time."""
    if site.uploading.locked():
        raise HttpError(429, "other files are being read: send these when they are done")
    async with site.uploading:
        with TemporaryDirectory(prefix="wayfold-upload-") as folder:
            paths = await _save(request, Path(folder))
            options = FileOptions(as_user=query.as_user, date_order=query.date_order)
            try:
                table, notes = await run_in_child(partial(_read, paths, options, site.node.rules.timezone))
            except WayfoldError as error:
                raise HttpError(400, _for_an_upload(str(error), folder)) from None
        outcome = await _send(site, request, table, query.backfill)
    users, times = table.frame["user_id"].unique(maintain_order=True), table.frame["time_s"]
    return FilesRead(
        events=len(table),
        users=len(users),
        some_users=users.head(_NAMED_USERS).to_list(),
        first_time=format_time(times[0]),
        last_time=format_time(times[-1]),
        notes=[_for_an_upload(line, folder) for line in notes],
        outcome=outcome,
    )


def _for_an_upload(message: str, folder: str) -> str:
    """The readers speak of paths and of flags."""
    return message.replace(f"{folder}/", "") + " (`wayfold send` takes these flags)" * (" --" in message)


async def _send(site: Site, request: web.Request, table: EventTable, backfill: bool) -> list[str] | None:
    async def log_ends() -> dict[int, int]:
        return {
            number: held.stop for number, held in enumerate(await client.log.bounds(client.layout.partitions))
        }

    client = site.client
    before, starts = await histories(client, table), await log_ends()
    await submit_events(site, request, table.records(), PostQuery(backfill, wait=False))
    tracked = table.frame.filter(place_id="")["user_id"].unique()
    await client.submit((Control("flush", user) for user in tracked), backfill)
    if not await client.applied(ends := await log_ends(), _WAIT_S):
        return None
    return (await fate_of(client, table, before, starts, ends)).sentences


async def _save(request: web.Request, folder: Path) -> list[Path]:
    if request.content_type != "multipart/form-data":
        raise HttpError(400, "send the files as a form, as `curl -F file=@NAME` does")
    limits = f"{MAX_UPLOAD_BYTES >> 20} MiB in {MAX_UPLOAD_FILES:,} files"
    too_large = HttpError(413, f"an upload takes up to {limits}: use `wayfold send`")
    if (request.content_length or 0) > MAX_UPLOAD_BYTES:
        raise too_large
    paths: list[Path] = []
    size = 0
    try:
        async for part in await request.multipart():
            if not isinstance(part, BodyPartReader) or not part.filename:
                raise HttpError(400, "each part of the form must be a file with a name")
            if len(paths) == MAX_UPLOAD_FILES:
                raise too_large
            paths.append(folder / _own_name(part.filename))
            with paths[-1].open("xb") as file:
                while chunk := await part.read_chunk(_CHUNK_BYTES):
                    if (size := size + len(chunk)) > MAX_UPLOAD_BYTES:
                        raise too_large
                    await asyncio.to_thread(file.write, chunk)
    except FileExistsError:
        raise HttpError(400, "two files have the same name") from None
    except ValueError:
        raise HttpError(400, "the form is cut short or wrongly encoded") from None
    if not paths:
        raise HttpError(400, "the form holds no file")
    return paths


def _own_name(sent: str) -> str:
    """Without any folder. It is kept, because it names the user of a file that has no column for that."""
    name = PureWindowsPath(sent).name
    if name in ("", "..") or not name.isprintable() or len(name.encode()) > _MAX_NAME_BYTES:
        raise HttpError(400, "a file's name is empty, too long or not printable")
    return name


def _read(paths: list[Path], options: FileOptions, zone: str) -> tuple[EventTable, list[str]]:
    table = read_events(paths, options, zone)
    return table, [*table.problems.notes, *(f"Left out {line}" for line in table.problems.summary())]
