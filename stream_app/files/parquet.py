"""Parquet, a slice at a time."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from tempfile import NamedTemporaryFile

import polars as pl

from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.stream_app.files.columns import parse_mapping, require_columns
from wayfold.stream_app.files.problems import FileError, quoted
from wayfold.stream_app.files.source import Source

MAX_ROWS_PER_BYTE = 20
FREE_ROWS = 1_000_000
_SLICE_ROWS = 500_000


Choice = Callable[[Sequence[str]], dict[str, int]]


def read_parquet(source: Source, choose: Choice | None = None) -> Iterator[pl.DataFrame]:
    """Rows count as lines. `choose` finds the fields among the names, if they are not those of events."""
    # Polars reads parts of a file only by name, and takes some names for patterns or addresses.
    with source.bytes() as stream, NamedTemporaryFile(suffix=".parquet") as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        try:
            yield from _slices(pl.scan_parquet(copy.name, glob=False), source, choose)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise FileError(f"it is damaged Parquet: {quoted(str(error))}") from None


def _slices(table: pl.LazyFrame, source: Source, choose: Choice | None) -> Iterator[pl.DataFrame]:
    schema = table.collect_schema()
    names = schema.names()
    positions = choose(names) if choose else require_columns(names, parse_mapping(source.options.columns))
    for field, position in positions.items():
        kind = schema[names[position]]
        if kind.is_nested() or kind == pl.Duration or (kind == pl.Boolean and field != "private"):
            raise FileError(f"the column {quoted(names[position])} holds neither text, numbers nor times")
    rows = table.select(pl.len()).collect().item()
    if rows > max(FREE_ROWS, MAX_ROWS_PER_BYTE * source.file.stored_bytes):
        raise FileError(f"it unpacks to over {MAX_ROWS_PER_BYTE} rows a byte, which real events never do")
    table = table.select(**{field: pl.nth(position) for field, position in positions.items()})
    table = table.with_columns(pl.col(pl.Binary, pl.Categorical).cast(pl.String))
    # One huge text can stand in every row at no cost to the file; cut short, it is still too long to pass.
    table = table.with_columns(pl.col(pl.String).str.head(MAX_TEXT_LENGTH + 1))
    for start in range(0, rows, _SLICE_ROWS):
        yield table.slice(start, _SLICE_ROWS).collect().with_row_index("line", start + 1)
