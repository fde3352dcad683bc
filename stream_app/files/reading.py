"""Files and folders in; one table of screened events, in time order, out."""

import io
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl

from wayfold.core.localtime import check_zone, localise
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.times import WALL_CLOCK
from wayfold.stream_app.files.delimited import read_delimited
from wayfold.stream_app.files.finding import find_files, name_users
from wayfold.stream_app.files.gpx import read_gpx
from wayfold.stream_app.files.json_records import (
    DOCUMENT_START,
    JSON_LINE,
    REC_LINE,
    read_json_document,
    read_json_lines,
)
from wayfold.stream_app.files.opening import DAMAGE, MAX_LINE_LENGTH
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.parquet import read_parquet
from wayfold.stream_app.files.problems import FileError, NotEventsError, Problems, quoted
from wayfold.stream_app.files.rows import screen_rows
from wayfold.stream_app.files.source import Source
from wayfold.stream_app.files.table import COLUMNS, EventTable
from wayfold.stream_app.files.times import DateOrderNeededError, find_date_order

_TAR_MAGIC = slice(257, 262)
_NOT_READ = {
    b"PK\x03\x04": "it is a workbook or an archive; save it as CSV, or give the archive a .zip name",
    b"\xd0\xcf\x11\xe0": "it is a workbook; save it as CSV",
    b"SQLite format 3": "it is a database; export the table as CSV",
}


def read_events(paths: Sequence[Path], options: FileOptions, default_zone: str = "UTC") -> EventTable:
    """Read every usable row, or raise `WayfoldError` if a file is ambiguous or damaged, or no row is usable.

    Rows of the same second keep their order. `default_zone` places times with neither zone nor coordinates.
    """
    check_zone(default_zone)
    check_options(options)
    problems, now_s = Problems(), int(time.time())
    parts: dict[str, list[pl.Series]] = {name: [] for name in (*COLUMNS, "instant_s")}
    users_from_names: dict[str, None] = {}
    with ExitStack() as resources:
        files = find_files(paths, resources)
        for file, user_id in zip(files, name_users([file.path for file in files]), strict=True):
            source = Source(file, options.as_user or user_id, options, problems)
            for events, has_users in _file_events(source, now_s):
                for column in events.with_columns(instant_s=_instants(events, default_zone)):
                    parts[column.name].append(column)
                if not has_users and not options.as_user:
                    users_from_names[user_id] = None
    if not parts["instant_s"]:
        causes = problems.summary() or [f"{', '.join(map(str, paths[:3]))} has no row with a position"]
        raise WayfoldError(f"no usable events: {'; '.join(causes)}")
    # One column at a time, so that the table is never in memory twice.
    order = pl.Series(np.argsort(pl.concat(parts.pop("instant_s")).to_numpy(), stable=True), dtype=pl.UInt32)
    frame = pl.DataFrame([pl.concat(parts.pop(name), rechunk=True).gather(order) for name in COLUMNS])
    return EventTable(frame, problems, tuple(users_from_names))


def check_options(options: FileOptions) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except (LookupError, ValueError):
        raise WayfoldError(
            f"--encoding {quoted(options.encoding)} is unknown; try cp1252 or utf-16"
        ) from None
    if options.separator in ('"', "\n", "\r"):
        raise WayfoldError("--separator cannot be a quote or a line end")


def _file_events(source: Source, now_s: int) -> Iterator[tuple[pl.DataFrame, bool]]:
    """The good rows of each chunk that has any, and whether the file gave their users."""
    try:
        for chunk in _chunks(source):
            try:
                events = screen_rows(chunk, source, now_s)
            except DateOrderNeededError:
                order = find_date_order(_chunks(source._replace(problems=Problems())), now_s)
                source = source._replace(options=source.options._replace(date_order=order))  # type: ignore[arg-type]
                events = screen_rows(chunk, source, now_s)
            if len(events):
                yield events, "user_id" in chunk
    except NotEventsError as error:
        source.problems.skipped_files.append(f"{source.file.name}: {error}")
    except FileError as error:
        raise WayfoldError(f"{source.file.name}: {error}") from None
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged: {error}"
        raise WayfoldError(f"{source.file.name}: {cause}") from None


def _chunks(source: Source) -> Iterator[pl.DataFrame]:
    """The content, not the name, decides the format."""
    with source.bytes() as stream:
        magic = stream.read(_TAR_MAGIC.stop)
    if magic.startswith(b"PAR1"):
        return read_parquet(source)
    if magic[_TAR_MAGIC] == b"ustar":
        raise NotEventsError("it is a tar archive; unpack it first")
    for start, advice in _NOT_READ.items():
        if magic.startswith(start):
            raise NotEventsError(advice)
    with source.text() as text:
        head = text.read(MAX_LINE_LENGTH + 1)
    opening = head.lstrip("\ufeff \t\n")
    if opening.startswith(("<?xml", "<gpx", "<!", "<kml")):
        return read_gpx(source)
    if DOCUMENT_START.match(opening):
        return read_json_document(source)
    if JSON_LINE.search(head) or REC_LINE.search(head):
        return read_json_lines(source)
    return read_json_document(source) if opening.startswith("{") else read_delimited(source, head)


def _instants(events: pl.DataFrame, default_zone: str) -> pl.Series:
    instants = events["time_s"]
    if (events["offset_min"] == WALL_CLOCK).any():
        time_s, offset_min, lat, lon = (
            events[name].to_numpy() for name in ("time_s", "offset_min", "lat", "lon")
        )
        instants = pl.Series(localise(time_s, offset_min, lat, lon, default_zone).time_s)
    return instants.cast(pl.UInt32)
