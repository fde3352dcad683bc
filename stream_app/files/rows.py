"""A reader's chunk as screened events."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wayfold.core.screening import FAULTS, screen
from wayfold.schemas.errors import Reason
from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.stream_app.files.cells import has_decimal_comma, read_ids, read_numbers
from wayfold.stream_app.files.columns import ID_FIELDS
from wayfold.stream_app.files.opening import UNDECODABLE
from wayfold.stream_app.files.problems import FileError, quoted
from wayfold.stream_app.files.source import Source
from wayfold.stream_app.files.times import read_times, spelled_times

_BAD_TIME = "`time` is neither a date with a time of day nor a whole epoch"
# Seconds since the start of a recording look the same, so these are not taken for dates.
_SPREADSHEET_DAYS = 32_874, 73_051  # 1990 to 2100
_DAY_NUMBER = "`time` looks like a spreadsheet's day number; format the column as a date and time"


def screen_rows(chunk: pl.DataFrame, source: Source, now_s: int) -> pl.DataFrame:
    """The good rows, with the columns of `EventTable.frame`. Each bad one is reported for its first fault."""
    absent = pl.repeat(None, len(chunk), dtype=pl.String, eager=True)
    is_good = np.ones(len(chunk), np.bool_)

    def cells(field: str) -> pl.Series:
        return chunk.get_column(field, default=absent)

    def reject(is_bad: NDArray[np.bool_], reason: Reason, detail: str, *shown: pl.Series) -> None:
        rows = np.flatnonzero(is_bad & is_good)
        if len(rows):
            values = [column.slice(rows[0], 1).cast(pl.String).item() for column in shown]
            source.reject(
                reason, detail, chunk["line"].gather(rows).to_list(), ", ".join(filter(None, values))
            )
            is_good[rows] = False

    if "user_id" not in chunk:
        chunk = chunk.with_columns(user_id=pl.lit(source.user_id))
    ids = {field: read_ids(cells(field)) for field in ID_FIELDS}
    times = read_times(chunk, source.options.date_order)
    decimal_comma = has_decimal_comma(cells("lat"))
    lat = read_numbers(cells("lat"), decimal_comma, "ns")
    lon = read_numbers(cells("lon"), decimal_comma, "ew")
    accuracy_m = read_numbers(cells("accuracy_m"), decimal_comma)

    spelled, _ = spelled_times(chunk)
    if times["time_s"].has_nulls():
        reject((read_ids(spelled) == "").to_numpy(), Reason.BAD_TIME, "`time` is missing")
        reject(times["time_s"].is_null().to_numpy(), Reason.BAD_TIME, _BAD_TIME, spelled)
    is_day_number = times["time_s"].is_between(*_SPREADSHEET_DAYS).fill_null(False).to_numpy()
    reject(is_day_number, Reason.BAD_TIME, _DAY_NUMBER, spelled)
    reject((ids["user_id"] == "").to_numpy(), Reason.INVALID, "`user_id` is missing")
    given = [field for field in ID_FIELDS if field in chunk]
    for field in given:
        too_long = (ids[field].str.len_chars() > MAX_TEXT_LENGTH).to_numpy()
        reject(too_long, Reason.INVALID, f"`{field}` is over {MAX_TEXT_LENGTH} characters")
    is_check_in = (ids["place_id"] != "").to_numpy()
    time_s, offset_min = (column.fill_null(0).to_numpy() for column in times)
    faults = screen(time_s, offset_min, lat, lon, accuracy_m, is_check_in, now_s, np.zeros_like(time_s))
    shown = {Reason.BAD_COORDINATES: [cells("lat"), cells("lon")], Reason.BAD_ACCURACY: [cells("accuracy_m")]}
    for index, fault in enumerate(FAULTS):
        if fault:
            reject(faults == index, *fault, *shown.get(fault[0], [spelled]))
    for field in given:
        _check_encoding(ids[field], chunk["line"], is_good)

    events = times.with_columns(lat=lat, lon=lon, accuracy_m=accuracy_m, **ids).filter(is_good)
    return events.with_columns(pl.col(ID_FIELDS).cast(pl.Categorical))


def _check_encoding(ids: pl.Series, lines: pl.Series, is_good: NDArray[np.bool_]) -> None:
    """Unreadable text in an otherwise good row means another encoding, which only the user knows."""
    rows = np.flatnonzero(ids.str.contains(UNDECODABLE, literal=True).to_numpy() & is_good).tolist()
    if rows:
        raise FileError(
            f"line {lines[rows[0]]} has {quoted(ids[rows[0]].replace(UNDECODABLE, '?'))} in another "
            "encoding; name it with --encoding, such as cp1252 for Western European text from Windows"
        )
