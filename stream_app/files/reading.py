"""Files, folders or a frame in; one table of screened events, in time order, out."""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from wayfold.core.localtime import check_zone, localise
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.schemas.times import WALL_CLOCK
from wayfold.stream_app.files.chunks import read_chunks
from wayfold.stream_app.files.columns import parse_mapping, require_columns
from wayfold.stream_app.files.date_order import find_date_orders
from wayfold.stream_app.files.finding import find_files, name_users
from wayfold.stream_app.files.frames import frame_chunks
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.problems import LINES_A_FILE, FileError, Problems, quoted
from wayfold.stream_app.files.repairs import told_twice, with_repeated_hours, with_seconds, without_rollover
from wayfold.stream_app.files.rows import screen_rows
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.files.times import DateOrderNeededError

Thinning = Callable[[pl.DataFrame], pl.DataFrame]

FRAME_USER = "user"


def read_events(
    paths: Sequence[Path],
    options: FileOptions,
    default_zone: str = "UTC",
    thin: Thinning = lambda events: events,
    progress: Callable[[float], None] = lambda _: None,
) -> EventTable:
    """Read every usable row, or raise `WayfoldError` if a file is ambiguous or damaged, or no row is usable.

    Rows of the same second keep their order. `default_zone` places times with neither zone nor coordinates.
    `thin` sees the events a chunk at a time, so those that it drops are never held.
    """
    check_zone(default_zone)
    check_options(options)
    with ExitStack() as resources:
        files = find_files(paths, resources)
        user_ids = [options.as_user or name[-MAX_TEXT_LENGTH:] for name in name_users(files)]
        problems = Problems([file.name for file in files])
        chunks = partial(read_chunks, files, user_ids, options, progress=progress)
        parts = list(map(thin, _screened(chunks, user_ids, options, default_zone, problems)))
    return _table(parts, problems, default_zone, ", ".join(map(str, paths[:3])))


def read_frame(
    frame: Any, options: FileOptions, default_zone: str = "UTC", thin: Thinning = lambda events: events
) -> EventTable:
    """As `read_events`, for a frame of pandas or polars. Its rows count as lines, from 0."""
    check_zone(default_zone)
    check_options(options)
    columns_of = partial(require_columns, mapping=parse_mapping(options.columns))
    problems = Problems(["the frame"])
    try:
        chunks = [chunk.cast({"line": pl.Int64}) for chunk in frame_chunks(frame, columns_of)]
    except FileError as error:
        raise WayfoldError(f"the frame: {error}") from None
    parts = _screened(
        lambda _: iter(chunks), [options.as_user or FRAME_USER], options, default_zone, problems
    )
    return _table(list(map(thin, parts)), problems, default_zone, "the frame")


def check_options(options: FileOptions) -> None:
    try:
        io.TextIOWrapper(io.BytesIO(), options.encoding or "utf-8")
    except LookupError, ValueError:
        raise WayfoldError(
            f"--encoding {quoted(options.encoding)} is unknown; try cp1252 or utf-16"
        ) from None
    if options.separator in ('"', "\n", "\r"):
        raise WayfoldError("--separator cannot be a quote or a line end")


def _screened(
    chunks: Callable[[Problems], Iterator[pl.DataFrame]],
    user_ids: list[str],
    options: FileOptions,
    default_zone: str,
    problems: Problems,
) -> Iterator[pl.DataFrame]:
    now_s, file_users = int(time.time()), pl.Series(user_ids, dtype=pl.Categorical)
    screen = partial(screen_rows, file_users=file_users, zone=default_zone, problems=problems, now_s=now_s)
    orders: dict[int, str] | None = None
    is_noted = bool(options.as_user)
    for chunk in chunks(problems):
        try:
            parts = [screen(chunk, options.date_order)]
        except DateOrderNeededError:
            if orders is None:
                orders = find_date_orders(chunks(Problems(problems.names)), problems, now_s)
            order = (pl.col("line") // LINES_A_FILE).replace_strict(
                orders, default="dmy", return_dtype=pl.String
            )
            parts = [
                screen(part, str(name))
                for (name,), part in chunk.group_by(order.alias("order"), maintain_order=True)
            ]
        for events in filter(len, parts):
            if "user_id" not in chunk and not is_noted:
                is_noted = True
                problems.note(
                    f"No user column, so the user is named {quoted(events['user_id'][0])}"
                    f"{', and so on for each file' * (len(set(user_ids)) > 1)}. "
                    "To change that, give --columns user_id=NAME or --as-user NAME."
                )
            yield events


def _table(parts: list[pl.DataFrame], problems: Problems, default_zone: str, what: str) -> EventTable:
    if not parts:
        causes = problems.summary() or [f"{what} has no row with a position"]
        if any("Takeout" in cause for cause in problems.skipped):
            causes.append("Google now keeps the Timeline on the phone, so export it there")
        raise WayfoldError(f"no usable events: {'; '.join(causes)}")
    events = without_rollover(pl.concat(parts, rechunk=False), problems, int(time.time()))
    parts.clear()
    if (events["offset_min"] == WALL_CLOCK).any():
        problems.note(
            "Times with no zone were read as the local clock at their coordinates, "
            f"or else in {default_zone}. If they are UTC, give --columns utc_time=COLUMN."
        )
        events = with_repeated_hours(events, problems, default_zone)
    events = with_seconds(events, problems)
    instants_s = np.concatenate([_instants_s(part, default_zone) for part in events.iter_slices(1 << 18)])
    is_stay = (events["end_s"] > 0).to_numpy()
    order = pl.Series(np.argsort(2 * instants_s.astype(np.int64) - is_stay, stable=True), dtype=pl.UInt32)
    # One column at a time, so that the table is never in memory twice.
    events = pl.DataFrame([events.drop_in_place(name).rechunk().gather(order) for name in events.columns])
    if is_stay.any():
        events = events.filter(~told_twice(events, pl.Series(instants_s).gather(order), problems))
    return EventTable(events, problems)


def _instants_s(events: pl.DataFrame, default_zone: str) -> Any:
    time_s, offset_min, lat, lon = (
        events[name].to_numpy() for name in ("time_s", "offset_min", "lat", "lon")
    )
    if (offset_min == WALL_CLOCK).any():
        time_s = localise(time_s, offset_min, lat, lon, default_zone).time_s
    return time_s.astype(np.uint32)
