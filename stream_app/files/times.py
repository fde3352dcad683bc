"""A chunk's time columns as seconds and offsets.

`schemas.times` is the grammar. It reads each distinct hour once, and polars adds the minutes and seconds.
"""

import polars as pl

from wayfold.core.localtime import DAY_S
from wayfold.core.screening import UNREADABLE
from wayfold.schemas.dates import ANY_ORDER
from wayfold.schemas.times import (
    EPOCH_UNITS,
    FIRST_EPOCH_MS,
    MAX_TIME_LENGTH,
    NO_OFFSET,
    WALL_CLOCK,
    time_readings,
)
from wayfold.stream_app.files.cells import is_left_out, read_offsets

_ENDS_IN_HOUR = r"(?:^|[^\d+−-])\d\d?$"  # and not in the hours of a UTC offset
_COMPACT_DATES = 1.9e13, 2.1e13  # 20240315174510 is no epoch
_CLOCK_LENGTH = len("17:45:10")
_SCHEMA = pl.Schema({"time_s": pl.Int64, "offset_min": pl.Int16})


class DateOrderNeededError(Exception):
    """The chunk has dates such as 03/04/2024, and only the whole file can tell how to read them."""


def spelled_times(chunk: pl.DataFrame) -> tuple[pl.Series, bool]:
    """The chunk's times as one column, and whether those without a zone are in UTC."""
    # Beside a column of offsets, the UTC time says all; otherwise the local one says more.
    fields = ("utc_time", "time", "date") if "offset_min" in chunk else ("time", "utc_time", "date")
    field = next((field for field in fields if field in chunk), None)
    if field is None:
        return pl.repeat(None, len(chunk), dtype=pl.String, eager=True), False
    return chunk[field] if field == "date" else _dated(chunk, field)[0], field == "utc_time"


def _dated(chunk: pl.DataFrame, field: str) -> tuple[pl.Series, bool]:
    """The column with the row's date before each time of day, and whether it had any."""
    times = chunk[field]
    if "date" not in chunk or times.dtype not in (pl.String, pl.Time):
        return times, False
    times, dates = times.cast(pl.String), chunk["date"].cast(pl.String)
    if (dates.str.len_bytes() > len("2024-03-15")).any():
        dates = dates.str.replace(r"[T ]00:00:00(\.0+)?$", "")
    if times.str.len_bytes().is_between(1, _CLOCK_LENGTH).all():
        return dates + " " + times, True
    is_clock = times.str.contains(r"^\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\D|$)") & ~times.str.contains(r"\s\d\d?:")
    return (dates + " " + times).zip_with(is_clock.fill_null(False), times), is_clock.any()


def read_times(chunk: pl.DataFrame, date_order: str) -> pl.DataFrame:
    """`time_s`, which is null where it cannot be read, `offset_min`, `end_s` and `reported_s`."""
    column, is_utc = spelled_times(chunk)
    given = read_offsets(chunk["offset_min"]) if "offset_min" in chunk else None
    times = _read(column, date_order, is_utc, given)

    def later(field: str) -> pl.Expr:
        if field not in chunk:
            return pl.lit(0, pl.Int64)
        column, had_no_date = _dated(chunk, field)
        time_s, offset_min = _read(column, date_order, is_utc, given)
        if had_no_date:  # from 22:00 to 06:00
            time_s += (time_s < times["time_s"]).cast(pl.Int64) * DAY_S
        is_like_start = (offset_min == WALL_CLOCK) == (times["offset_min"] == WALL_CLOCK)
        readable = pl.when(is_like_start & (time_s > 0)).then(time_s).otherwise(UNREADABLE)
        return pl.when(is_left_out(chunk[field])).then(0).otherwise(readable)

    return times.with_columns(end_s=later("end_time"), reported_s=later("reported_time"))


def _read(column: pl.Series, date_order: str, is_utc: bool, given: pl.Series | None) -> pl.DataFrame:
    times = _from_datetimes(column) if column.dtype == pl.Datetime else _from_text(column, date_order)
    offset = pl.col("offset_min")
    if is_utc:
        times = times.with_columns(offset_min=pl.when(offset == WALL_CLOCK).then(NO_OFFSET).otherwise(offset))
    if given is not None:
        times = times.select(
            time_s=pl.col("time_s") - pl.when(offset == WALL_CLOCK).then(given * 60).fill_null(0),
            offset_min=pl.when(offset >= WALL_CLOCK).then(given).fill_null(offset),
        )
    return times.cast(_SCHEMA)


def _from_datetimes(column: pl.Series) -> pl.DataFrame:
    zone = column.dtype.time_zone  # type: ignore[attr-defined]
    offset = pl.lit(WALL_CLOCK if zone is None else NO_OFFSET)
    if zone is not None:
        minutes = (column.dt.base_utc_offset() + column.dt.dst_offset()).dt.total_minutes()
        offset = pl.when(minutes != 0).then(minutes).otherwise(offset)
    return pl.DataFrame({"time_s": column.dt.epoch("ms") // 1000}).with_columns(offset_min=offset)


def _from_text(column: pl.Series, date_order: str) -> pl.DataFrame:
    if column.dtype.is_numeric() or ":" not in str(column.first()):
        epochs = _plain_epochs(column)
        if epochs.null_count() == column.null_count():
            return pl.DataFrame({"time_s": epochs}).with_columns(offset_min=pl.lit(NO_OFFSET))
    hours = by_hour(column)
    known = []
    for text in hours["text"].drop_nulls().unique():
        if readings := time_readings(text):
            if ANY_ORDER not in readings and date_order == "auto":
                raise DateOrderNeededError
            if reading := readings.get(ANY_ORDER) or readings.get(date_order):
                known.append((text, *reading))
    table = pl.DataFrame(known, {"text": pl.String, **_SCHEMA}, orient="row")
    return hours.join(table, "text", "left", maintain_order="left").select(
        pl.col("time_s") + pl.col("past_s"), pl.col("offset_min").fill_null(NO_OFFSET)
    )


def _plain_epochs(column: pl.Series) -> pl.Series:
    """Seconds, or null where the grammar has to decide."""
    epoch = pl.lit(column.cast(pl.Float64, strict=False))
    seconds = pl.coalesce(
        pl.when(epoch.abs() < FIRST_EPOCH_MS * float(unit)).then(epoch // unit) for unit in EPOCH_UNITS
    )
    is_plain = ~epoch.is_between(*_COMPACT_DATES)
    if column.dtype == pl.String:
        is_plain &= ~pl.lit(column).str.contains_any(["e", "E"])
    return pl.select(pl.when(is_plain).then(seconds).cast(pl.Int64)).to_series()


def by_hour(column: pl.Series) -> pl.DataFrame:
    """`text` is the time at its whole hour, or as it stands, and `past_s` the seconds to add."""
    text, start, rest, tail = map(pl.col, ("text", "field_0", "field_1", "tail"))
    has_seconds = rest.str.slice(2, 1) == ":"
    parts = (
        pl.DataFrame({"text": column.cast(pl.String)})
        .select(pl.when(text.str.len_bytes() <= MAX_TIME_LENGTH).then(text))
        .with_columns(text.str.splitn(":", 2).struct.unnest())
        .with_columns(
            minute=_sixtieths(rest.str.head(2)),
            second=pl.when(has_seconds).then(_sixtieths(rest.str.slice(3, 2))).otherwise(0),
            tail=rest.str.slice(pl.when(has_seconds).then(5).otherwise(2)),
        )
    )
    if parts["tail"].str.contains_any([".", ","]).any():
        parts = parts.with_columns(tail.str.replace(r"^[.,][0-9]+", ""))
    starts = parts["field_0"].filter(parts["field_1"].is_not_null()).unique()
    past_s = pl.col("minute") * 60 + pl.col("second")
    if len(odd := starts.filter(~starts.str.contains(_ENDS_IN_HOUR))):
        past_s = pl.when(~start.is_in(odd.to_list())).then(past_s)
    return parts.with_columns(past_s=past_s).select(
        text=pl.when(pl.col("past_s").is_null())
        .then(text)
        .otherwise(pl.concat_str(start, pl.lit(":00:00"), tail)),
        past_s=pl.col("past_s").fill_null(0),
    )


def _sixtieths(digits: pl.Expr) -> pl.Expr:
    number = digits.cast(pl.UInt8, strict=False).cast(pl.Int32)
    return pl.when((number < 60) & (digits.str.len_bytes() == 2)).then(number)
