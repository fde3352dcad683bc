"""A chunk's time columns as `time_s` and `offset_min`. What `schemas.times` reads, this reads alike."""

from collections.abc import Iterable

import polars as pl

from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.schemas.times import FIRST_EPOCH_MS, NO_OFFSET, WALL_CLOCK
from wayfold.stream_app.files.dates import ORDERS, Day, read_day
from wayfold.stream_app.files.problems import FileError, quoted

MAX_TIME_LENGTH = 80
MAX_OFFSET_MIN = 14 * 60
_MAX_OFFSET_HOURS = 14

_CLOCK = r"(?-u)\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_COMPACT = r"^((?:19|20)\d{6})[T_ -]?(\d\d)(\d\d)(\d\d)(\D.*)?$"
_DOTTED_CLOCK = r"^([^:]+\s\d\d?)\.(\d\d)\.(\d\d)$"
_ROUNDED_EPOCH = r"^\d(?:[.,]\d{0,6})?[eE]"  # as a spreadsheet saves a number too wide for its column
_SCHEMA = {"time_s": pl.Int64, "offset_min": pl.Int16}


class DateOrderNeededError(Exception):
    """The chunk has dates such as 03/04/2024, and only the whole file can tell how to read them."""


def spelled_times(chunk: pl.DataFrame) -> tuple[pl.Series, bool]:
    """The chunk's times as one column, and whether those without a zone are in UTC."""
    # Beside a column of offsets, the UTC time says all; otherwise the local one says more.
    fields = ("utc_time", "time", "date") if "offset_min" in chunk else ("time", "utc_time", "date")
    field = next((field for field in fields if field in chunk), None)
    if field is None:
        return pl.repeat(None, len(chunk), dtype=pl.String, eager=True), False
    times = chunk[field]
    if field != "date" and "date" in chunk and times.dtype in (pl.String, pl.Time):
        times = times.cast(pl.String)
        dates = chunk["date"].cast(pl.String).str.replace(r"[T ]00:00:00(\.0+)?$", "")
        is_clock = times.str.contains(r"^\d\d?[:.]\d\d(?:[:.]\d\d)?(?:\D|$)") & ~times.str.contains(
            r"\s\d\d?:"
        )
        times = (dates + " " + times).zip_with(is_clock.fill_null(False), times)
    return times, field == "utc_time"


def read_times(chunk: pl.DataFrame, date_order: str) -> pl.DataFrame:
    """`time_s` is null where the time cannot be read."""
    column, is_utc = spelled_times(chunk)
    times = _from_datetimes(column) if column.dtype == pl.Datetime else _from_text(column, date_order)
    offset = pl.col("offset_min")
    if is_utc:
        times = times.with_columns(offset.replace({WALL_CLOCK: NO_OFFSET, 0: NO_OFFSET}))
    if "offset_min" in chunk:
        given = pl.lit(_offsets(chunk["offset_min"]))
        times = times.select(
            time_s=pl.col("time_s") - pl.when(offset == WALL_CLOCK).then(given * 60).fill_null(0),
            offset_min=pl.when(offset.is_in([WALL_CLOCK, NO_OFFSET, 0])).then(given).fill_null(offset),
        )
    return times.cast(pl.Schema(_SCHEMA))


def _offsets(column: pl.Series) -> pl.Series:
    """Minutes east of UTC. The sizes of hours, minutes and seconds do not overlap, so any of them will do."""
    text = pl.lit(column.cast(pl.String)).str.replace("−", "-", literal=True)
    parts = text.str.extract_groups(r"^(?:UTC|GMT)?([-+])(\d\d?):(\d\d)$|^([-+])(0\d)(\d\d)$").struct
    sign, hours, minutes = (pl.coalesce(parts[index], parts[index + 3]) for index in range(3))
    spelled = (sign + "1").cast(pl.Int64) * (
        hours.cast(pl.Int64, strict=False) * 60 + minutes.cast(pl.Int64, strict=False)
    )
    number = text.cast(pl.Float64, strict=False)
    scaled = (
        pl.when(number.abs() <= _MAX_OFFSET_HOURS)
        .then(number * 60)
        .when(number.abs() <= MAX_OFFSET_MIN)
        .then(number)
        .otherwise(number / 60)
    )
    offset = pl.coalesce(spelled, scaled)
    return (
        pl.select(pl.when((offset.abs() <= MAX_OFFSET_MIN) & (offset % 15 == 0)).then(offset))
        .to_series()
        .cast(pl.Int64)
    )


def _from_datetimes(column: pl.Series) -> pl.DataFrame:
    zone = column.dtype.time_zone  # type: ignore[attr-defined]
    offset = pl.lit(WALL_CLOCK if zone is None else NO_OFFSET)
    if zone not in (None, "UTC", "Etc/UTC"):
        offset = pl.lit((column.dt.base_utc_offset() + column.dt.dst_offset()).dt.total_minutes())
    return pl.DataFrame({"time_s": column.dt.epoch("ms") // 1000}).with_columns(offset_min=offset)


def _from_text(column: pl.Series, date_order: str) -> pl.DataFrame:
    epochs = _epochs(column)
    times = pl.DataFrame({"time_s": epochs}).with_columns(offset_min=pl.lit(NO_OFFSET, pl.Int16))
    if not epochs.has_nulls():
        return times
    clocks = _clocks(column)
    days = _days(clocks)
    if date_order == "auto" and any(day.needs_order for day in days.values()):
        raise DateOrderNeededError
    order = ORDERS[0] if date_order == "auto" else date_order
    known = pl.DataFrame(
        [(around, day.by_order.get(order), day.half, day.offset_min) for around, day in days.items()],
        {"around": pl.String, "day": pl.Int64, "half": pl.String, "offset_min": pl.Int64},
        orient="row",
    )
    hour, minute, second, half, offset = map(pl.col, ("hour", "minute", "second", "half", "offset_min"))
    is_valid = (hour <= pl.when(half == "").then(23).otherwise(12)) & (minute < 60) & (second < 60)
    hour = pl.when(half == "").then(hour).otherwise(hour % 12 + (half == "p").cast(pl.Int64) * 12)
    offset_s = pl.when(offset < WALL_CLOCK).then(offset * 60).otherwise(0)
    time_s = pl.when(is_valid).then(pl.col("day") * DAY_S + hour * HOUR_S + minute * 60 + second - offset_s)
    return clocks.join(known, "around", "left", maintain_order="left").select(
        time_s=time_s.fill_null(epochs), offset_min=offset.fill_null(NO_OFFSET)
    )


def _epochs(column: pl.Series) -> pl.Series:
    """Seconds from epochs in seconds, milliseconds, microseconds or nanoseconds, whose sizes never meet."""
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64)
    else:
        text = column.cast(pl.String)
        column = text.cast(pl.Float64, strict=False)
        if column.has_nulls():
            grouped = text.str.replace_all(r"[,.' \xa0\u202f](\d{3})", "$1")
            is_grouped = text.str.contains(r"^\d{1,3}(?:[,.' \xa0\u202f]\d{3}){3,4}$")
            if is_grouped.any() or text.str.contains(r"^\d+,\d+$").any():
                column = grouped.zip_with(is_grouped, text.str.replace(",", ".")).cast(
                    pl.Float64, strict=False
                )
        column = column.set(
            text.str.contains(f"{_ROUNDED_EPOCH}|^(?:19|20)\\d{{12}}$").fill_null(False), None
        )
    epoch = pl.lit(column)
    divisor = pl.lit(1.0)
    for power in range(3):
        divisor = (
            pl.when(epoch >= FIRST_EPOCH_MS * 1000.0**power).then(1000.0 ** (power + 1)).otherwise(divisor)
        )
    seconds = (epoch / divisor).floor()
    return pl.select(pl.when(seconds.abs() < FIRST_EPOCH_MS).then(seconds)).to_series().cast(pl.Int64)


def _clocks(column: pl.Series) -> pl.DataFrame:
    """Each time of day, and the text around it with a line break in its place."""
    text = column.cast(pl.String)
    text = text.set((text.str.len_bytes() > MAX_TIME_LENGTH).fill_null(False), None)
    if not text.str.contains(":", literal=True).all():
        text = text.str.replace(_COMPACT, "$1 $2:$3:$4$5").str.replace(_DOTTED_CLOCK, "$1:$2:$3")
    parts = text.str.extract(_CLOCK, 0).str.split_exact(":", 2).struct.unnest()
    hour, minute, second = (part.str.head(2).cast(pl.Int64) for part in parts)
    around = text.str.replace(_CLOCK, "\n").set(hour.is_null(), None)
    return pl.DataFrame({"around": around, "hour": hour, "minute": minute, "second": second.fill_null(0)})


def _days(clocks: pl.DataFrame) -> dict[str, Day]:
    distinct = clocks["around"].drop_nulls().unique(maintain_order=True)
    return {around: day for around in distinct if (day := read_day(*around.split("\n", 1)))}


def find_date_order(chunks: Iterable[pl.DataFrame], now_s: int) -> str:
    """The one order under which all the dates of a file are dates, and none is in the future."""
    possible, unsure, differs = set(ORDERS), "", False
    for chunk in chunks:
        column, _ = spelled_times(chunk)
        clocks = _clocks(column)
        for around, day in _days(clocks).items():
            if not day.needs_order:
                continue
            # The future rules out reading 31/12/24 as 2031, but is no evidence between day and month.
            fitting = {
                order for order, days in day.by_order.items() if order != "ymd" or days <= now_s // DAY_S + 1
            }
            possible &= fitting or possible
            is_ambiguous = len({day.by_order[order] for order in possible}) > 1 if fitting else False
            if not possible or (is_ambiguous and not differs):
                row = clocks["around"].index_of(around)
                assert row is not None
                unsure, differs = f"line {chunk['line'][row]} has the date {quoted(column[row])}", True
            if not possible:
                raise FileError(f"{unsure}, in another order than earlier dates; choose with --date-order")
    if differs and len(possible) > 1:
        flags = " or ".join(f"--date-order {order}" for order in sorted(possible))
        raise FileError(f"{unsure}, and no date in the file shows which number is the day; give {flags}")
    return min(possible)
