"""Typed tables, a slice at a time: Parquet, and the frames of polars and pandas."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.schemas.times import format_time
from wayfold.stream_app.files.problems import FileError, quoted

ColumnsOf = Callable[[Sequence[str]], Mapping[str, int]]  # the position of each field among some names

_SLICE_ROWS = 500_000
_NOT_FLAGS = ("time", "utc_time", "date", "end_time", "lat", "lon", "user_id", "place_id")


def is_pandas(value: object) -> bool:
    return any(
        kind.__module__.startswith("pandas") and kind.__name__ == "DataFrame" for kind in type(value).__mro__
    )


def frame_chunks(frame: Any, columns_of: ColumnsOf, first_line: int = 0) -> Iterator[pl.DataFrame]:
    """`line`, which counts the rows, and the fields that `columns_of` finds."""
    if is_pandas(frame):
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index(allow_duplicates=True)
        positions = columns_of(list(map(str, frame.columns)))
        table = pl.LazyFrame({field: _from_pandas(frame.iloc[:, at]) for field, at in positions.items()})
    else:
        positions = columns_of(frame.collect_schema().names())
        table = frame.lazy().select(**{field: pl.nth(at) for field, at in positions.items()})
    for field, kind in table.collect_schema().items():
        if (
            kind.is_nested()
            or kind in (pl.Duration, pl.Object)
            or (kind == pl.Boolean and field in _NOT_FLAGS)
        ):
            raise FileError(f"the column for {quoted(field)} holds neither text, numbers nor times")
    table = table.with_columns(pl.col(pl.Binary, pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
    # One huge text can stand in every row at no cost to a file; cut short, it is still too long to pass.
    table = table.with_columns(pl.col(pl.String).str.head(MAX_TEXT_LENGTH + 1))
    for start in range(0, table.select(pl.len()).collect().item(), _SLICE_ROWS):
        yield table.slice(start, _SLICE_ROWS).collect().with_row_index("line", first_line + start)


def _from_pandas(column: Any) -> pl.Series:
    """By way of numpy, since polars' own conversion needs pyarrow."""
    if getattr(column.dtype, "tz", None) is not None:
        return _from_zoned(column)
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind == "f":
        return pl.Series(column.to_numpy(float, na_value=float("nan")))
    if column.dtype.kind in "iub" and not column.hasnans:
        return pl.Series(column.to_numpy())
    values = zip(column.astype(object).tolist(), column.isna().tolist(), strict=True)
    return pl.Series([None if is_missing else str(value) for value, is_missing in values], dtype=pl.String)


def _from_zoned(column: Any) -> pl.Series:
    instants, clocks = _from_pandas(column.dt.tz_convert(None)), _from_pandas(column.dt.tz_localize(None))
    offset_min = (clocks - instants).dt.total_minutes()
    if not (offset_min != 0).any():
        return instants.dt.replace_time_zone("UTC")
    # As text, since polars has no name for an offset such as +05:30.
    zones = {each: format_time(0, each)[-len("+05:30") :] for each in offset_min.drop_nulls().unique()}
    return clocks.dt.strftime("%FT%T") + offset_min.replace_strict(
        zones, default=None, return_dtype=pl.String
    )
