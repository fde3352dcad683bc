"""A chunk's cells as screened events."""

from math import nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wayfold.core.screening import FAULTS, screen, with_reports
from wayfold.schemas.errors import Reason, WayfoldError
from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.schemas.times import WALL_CLOCK
from wayfold.stream_app.files.cells import has_decimal_comma, is_among, read_ids, read_numbers
from wayfold.stream_app.files.columns import ID_FIELDS
from wayfold.stream_app.files.opening import UNDECODABLE
from wayfold.stream_app.files.problems import LINES_A_FILE, Problems, quoted
from wayfold.stream_app.files.table import SCHEMA
from wayfold.stream_app.files.times import read_times, spelled_times

METRES_PER_HDOP = 5  # a receiver's usual error with a clear sky

_BAD_TIME = "`time` is neither a date with a time of day nor a whole epoch"
# Seconds since the start of a recording look the same, so these are not taken for dates.
_SPREADSHEET_DAYS = 32_874, 73_051  # 1990 to 2100
_DAY_NUMBER = "`time` looks like a spreadsheet's day number; format the column as a date and time"
_TRIPS = ["activity", "activitysegment", "trip", "tripleg", "travel", "move", "movement", "transport"]


def screen_rows(
    chunk: pl.DataFrame, date_order: str, file_users: pl.Series, zone: str, problems: Problems, now_s: int
) -> pl.DataFrame:
    """The good rows, as in `EventTable.frame`. Each bad one is reported for its first fault."""
    times = read_times(chunk, date_order)
    is_good = np.ones(len(chunk), np.bool_)

    def reject(is_bad: NDArray[np.bool_], reason: Reason, detail: str, *shown: str) -> None:
        rows = np.flatnonzero(is_bad & is_good)
        if len(rows):
            first = chunk.slice(rows[0], 1)
            first = first.with_columns(time=spelled_times(first)[0])
            values = [first[field].cast(pl.String).item() for field in shown if field in first]
            problems.reject(
                reason, detail, chunk["line"].gather(rows).to_list(), ", ".join(filter(None, values))
            )
            is_good[rows] = False

    if "segment" in chunk and "end_time" in chunk:
        is_good &= ~is_among(chunk["segment"], _TRIPS)
        problems.skip("rows that are trips", int((~is_good).sum()))
    if times["time_s"].has_nulls():
        reject((read_ids(spelled_times(chunk)[0]) == "").to_numpy(), Reason.BAD_TIME, "`time` is missing")
        reject(times["time_s"].is_null().to_numpy(), Reason.BAD_TIME, _BAD_TIME, "time")
    time_s, offset_min, end_s, reported_s = (column.fill_null(0).to_numpy() for column in times)
    reject(
        (time_s >= _SPREADSHEET_DAYS[0]) & (time_s <= _SPREADSHEET_DAYS[1]),
        Reason.BAD_TIME,
        _DAY_NUMBER,
        "time",
    )
    if reported_s.any():
        time_s, reported_s = with_reports(time_s, reported_s * (offset_min != WALL_CLOCK), now_s)

    ids = {field: read_ids(chunk[field]) for field in ID_FIELDS if field in chunk}
    if "user_id" in ids:
        reject((ids["user_id"] == "").to_numpy(), Reason.INVALID, "`user_id` is missing")
    for field, column in ids.items():
        too_long = (column.str.len_chars() > MAX_TEXT_LENGTH).to_numpy()
        reject(too_long, Reason.INVALID, f"`{field}` is over {MAX_TEXT_LENGTH} characters")

    lat, lon = _degrees(chunk, "lat", "ns", 90), _degrees(chunk, "lon", "ew", 180)
    accuracy_m = _accuracy_m(chunk)
    is_check_in = (ids["place_id"] != "").to_numpy() if "place_id" in ids else np.zeros(len(chunk), np.bool_)
    faults = screen(time_s, offset_min, lat, lon, accuracy_m, is_check_in, now_s, end_s, zone)
    shown = {Reason.BAD_COORDINATES: ("lat", "lon", "lat_e7", "lon_e7"), Reason.BAD_ACCURACY: ("accuracy_m",)}
    for index, fault in enumerate(FAULTS if faults.any() else ()):
        if fault:
            reject(faults == index, *fault, *shown.get(fault[0], ("time", "end_time")))
    for column in ids.values():
        _check_encoding(column, chunk["line"], is_good, problems)

    if "user_id" not in ids:
        ids["user_id"] = file_users.gather(chunk["line"] // LINES_A_FILE)
    numbers = {"time_s": time_s, "offset_min": offset_min, "end_s": end_s, "reported_s": reported_s}
    events = pl.DataFrame({**numbers, "lat": lat, "lon": lon, "accuracy_m": accuracy_m, **ids}).with_columns(
        stale=pl.Series(is_among(chunk["stale"], ["true", "1", "yes"])) if "stale" in chunk else False,
        **{field: pl.lit("", pl.Categorical) for field in ID_FIELDS if field not in ids},
    )
    return events.filter(is_good).select(SCHEMA.names()).cast(SCHEMA)


def _degrees(chunk: pl.DataFrame, axis: str, hemispheres: str, limit: int) -> NDArray[np.float64]:
    degrees = read_numbers(chunk[axis], False, hemispheres) if axis in chunk else np.full(len(chunk), nan)
    if (column := chunk.get_column(f"{axis}_e7", default=None)) is not None:
        units = read_numbers(column, column.dtype == pl.String and column.str.contains(r"\..*\.").any())
        # Some of Google's exports have negative numbers as unsigned ones.
        units = np.where(units > max(limit * 1e7, 2**31), units - 2**32, units)
        degrees = np.where(np.isnan(degrees), units / 1e7, degrees)
    if f"{axis}_side" in chunk:
        degrees = np.where(is_among(chunk[f"{axis}_side"], [hemispheres[1]]), -np.abs(degrees), degrees)
    return degrees


def _accuracy_m(chunk: pl.DataFrame) -> NDArray[np.float64]:
    accuracy_m = np.full(len(chunk), nan)
    if "accuracy_m" in chunk:
        accuracy_m = read_numbers(chunk["accuracy_m"], "lat" in chunk and has_decimal_comma(chunk["lat"]))
        accuracy_m = np.where(accuracy_m == -1, nan, accuracy_m)  # how iOS says that it does not know
    if "hdop" in chunk:
        hdop = read_numbers(chunk["hdop"], False)
        is_used = np.isnan(accuracy_m) & np.isfinite(hdop) & (hdop > 0) & (hdop < 1e6)
        accuracy_m = np.where(is_used, np.where(is_used, hdop, 0) * METRES_PER_HDOP, accuracy_m)
    return accuracy_m


def _check_encoding(ids: pl.Series, lines: pl.Series, is_good: NDArray[np.bool_], problems: Problems) -> None:
    """Unreadable text in an otherwise good row means another encoding, which only the user knows."""
    rows = np.flatnonzero(ids.str.contains(UNDECODABLE, literal=True).to_numpy() & is_good).tolist()
    if rows:
        raise WayfoldError(
            f"{problems.where(lines[rows[0]])} has {quoted(ids[rows[0]].replace(UNDECODABLE, '?'))} "
            "in another encoding; name it with --encoding, such as cp1252 for Western text from Windows"
        )
