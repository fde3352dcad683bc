"""Parquet files."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import partial
from tempfile import NamedTemporaryFile
from typing import IO

import polars as pl

from wayfold.stream_app.files.columns import parse_mapping, require_columns
from wayfold.stream_app.files.frames import ColumnsOf, frame_chunks
from wayfold.stream_app.files.problems import FileError, quoted
from wayfold.stream_app.files.source import Source

MAX_ROWS_PER_BYTE = 20
FREE_ROWS = 1_000_000
_SCHEMA_BYTES = 1 << 20
# The start of a column in the footer's Thrift: type 3, perhaps a length, a repetition, and the name's size.
_INT96_COLUMN = rb"\x15\x06(?:\x15[\x00-\xff]{1,2}\x15|\x25)[\x00\x02]\x18[\x80-\xff]?[\x00-\x7f]"


def read_parquet(source: Source, columns_of: ColumnsOf | None = None) -> Iterator[pl.DataFrame]:
    """Rows count as lines."""
    columns_of = columns_of or partial(require_columns, mapping=parse_mapping(source.options.columns))
    # Polars reads parts of a file only by name, and takes some names for patterns or addresses.
    with source.binary() as stream, NamedTemporaryFile(suffix=".parquet") as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        try:
            table = pl.scan_parquet(copy.name, glob=False)
            if table.select(pl.len()).collect().item() > max(
                FREE_ROWS, MAX_ROWS_PER_BYTE * source.file.stored_bytes
            ):
                raise FileError(
                    f"it unpacks to over {MAX_ROWS_PER_BYTE} rows a byte, which real events never do"
                )
            yield from frame_chunks(_with_int96_as_utc(table, copy), columns_of, first_line=1)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise FileError(f"it is damaged Parquet: {quoted(str(error))}") from None


def _with_int96_as_utc(table: pl.LazyFrame, file: IO[bytes]) -> pl.LazyFrame:
    """Spark and Hive write UTC instants as INT96. Polars hides the type, and gives them no zone."""
    file.seek(-8, os.SEEK_END)
    file.seek(-8 - int.from_bytes(file.read(4), "little"), os.SEEK_END)
    footer = file.read(_SCHEMA_BYTES)
    return table.with_columns(
        pl.nth(at).dt.replace_time_zone("UTC")
        for at, (name, kind) in enumerate(table.collect_schema().items())
        if isinstance(kind, pl.Datetime)
        and kind.time_zone is None
        and re.search(_INT96_COLUMN + re.escape(name.encode()), footer)
    )
