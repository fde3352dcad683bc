"""A reader's chunks as screened places."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from wayfold.core.jit.kernels import Array
from wayfold.core.places.catalogue import CORNER, Places
from wayfold.core.places.editing import UNSTATED, NewPlaces, rows_of
from wayfold.schemas.errors import Reason
from wayfold.schemas.events import MAX_TEXT_LENGTH
from wayfold.schemas.places import DEFAULT_RADIUS_M, MAX_RADIUS_M, PRIVATE_RADIUS_M
from wayfold.stream_app.files.cells import has_decimal_comma, read_ids, read_numbers
from wayfold.stream_app.files.opening import UNDECODABLE
from wayfold.stream_app.files.problems import FileError, quoted

MAX_CORNERS = 20_000
PRIVATE_WORDS = (
    {"": UNSTATED}
    | dict.fromkeys(["true", "yes", "y", "t", "1", "1.0", "x", "private"], 1)
    | dict.fromkeys(["false", "no", "n", "f", "0", "0.0", "public"], 0)
)
_TEXTS = ("place_id", "category", "name", "user_id")
_WITH_BEDS = (
    r"(?i)\b(h[oô]s?tel|motel|inn|resort|guest.?house|bed.and.breakfast|chalet|alpine.hut|camp\w*|caravan.site"
    r"|hospital|nursing.home|airport|aerodrome|terminal|fire.station|factory|warehouse|depot"
    r"|home$|house$|apartments?|dorm\w*|residen\w+)\b"
)

Reject = Callable[[Reason, str, Sequence[int], str], None]


def refuse_private(line: int, detail: str) -> NoReturn:
    """To leave such a row out would leave its place unprotected."""
    raise FileError(f"line {line} may be a private place, and cannot be left out: {detail}")


def screen_places(chunk: pl.DataFrame, report: Reject) -> pl.DataFrame:
    """The good rows. Each bad one is reported for its first fault."""
    absent = pl.repeat(None, len(chunk), dtype=pl.String, eager=True)
    is_good = np.ones(len(chunk), np.bool_)

    def cells(field: str) -> pl.Series:
        return chunk.get_column(field, default=absent)

    def reject(is_bad: Array, reason: Reason, detail: str, *shown: str) -> None:
        if len(rows := np.flatnonzero(is_bad & is_good)):
            for row in rows[np.isin(private[rows], (0, UNSTATED), invert=True)].tolist():
                refuse_private(chunk["line"][row], detail)
            values = [cells(field).slice(rows[0], 1).cast(pl.String).item() for field in shown]
            report(reason, detail, chunk["line"].gather(rows).to_list(), ", ".join(filter(None, values)))
            is_good[rows] = False

    texts = {field: read_ids(cells(field)).str.strip_chars() for field in _TEXTS}
    stated = read_ids(cells("private")).str.strip_chars().str.to_lowercase()
    private = stated.replace_strict(PRIVATE_WORDS, default=-1, return_dtype=pl.Int8).to_numpy()
    decimal_comma = has_decimal_comma(cells("lat"))
    lat, lon = (
        read_numbers(cells("lat"), decimal_comma, "ns"),
        read_numbers(cells("lon"), decimal_comma, "ew"),
    )
    radius_m = read_numbers(cells("radius_m"), decimal_comma)
    radius_m = np.where(
        np.isnan(radius_m), np.where(private == 1, PRIVATE_RADIUS_M, DEFAULT_RADIUS_M), radius_m
    )
    corners = cells("corners").cast(pl.Binary)
    corner_counts = (corners.bin.size() // CORNER.itemsize).fill_null(-1).to_numpy()

    reject(private < 0, Reason.INVALID, "`private` is neither true nor false")
    reject((texts["place_id"] == "").to_numpy(), Reason.INVALID, "`place_id` is missing")
    for field, text in texts.items():
        too_long = (text.str.len_chars() > MAX_TEXT_LENGTH).to_numpy()
        reject(too_long, Reason.INVALID, f"`{field}` is over {MAX_TEXT_LENGTH} characters")
    reject(corner_counts == 0, Reason.INVALID, "the polygon is damaged, or encloses nothing")
    reject(corner_counts > MAX_CORNERS, Reason.TOO_LARGE, f"the polygon has over {MAX_CORNERS:,} corners")
    is_located = (np.abs(lat) <= 90) & (np.abs(lon) <= 180) & ((lat != 0) | (lon != 0))
    reject(~is_located, Reason.BAD_COORDINATES, "`lat` and `lon` are not degrees of a position", "lat", "lon")
    has_size = (radius_m > 0) & (radius_m <= MAX_RADIUS_M)
    reject(~has_size, Reason.INVALID, f"the radius is not above 0 and up to {MAX_RADIUS_M:,} m", "radius_m")
    for text in texts.values():
        for row in np.flatnonzero(text.str.contains(UNDECODABLE, literal=True).to_numpy() & is_good).tolist():
            raise FileError(
                f"line {chunk['line'][row]} has {quoted(text[row].replace(UNDECODABLE, '?'))} in another"
                " encoding; save it as UTF-8, or load it with --encoding, such as cp1252"
            )
    numbers = {"lat": lat, "lon": lon, "radius_m": radius_m, "private": private}
    lines = chunk["line"].cast(pl.UInt32)
    return pl.DataFrame({"line": lines, **texts, **numbers, "corners": corners.fill_null(b"")}).filter(
        is_good
    )


def places_of_rows(rows: pl.DataFrame) -> Places:
    text = rows.select(pl.concat_str(_TEXTS).str.join("")).item()
    return rows_of(
        NewPlaces(
            lat=rows["lat"].to_numpy(),
            lon=rows["lon"].to_numpy(),
            radius_m=rows["radius_m"].to_numpy(),
            is_private=rows["private"].to_numpy(),
            has_beds=rows["category"].str.contains(_WITH_BEDS).to_numpy(),
            text=np.frombuffer(bytearray(text, "utf-8"), np.uint8),
            lengths=rows.select(pl.col(_TEXTS).str.len_bytes()).to_numpy(),
            corners=np.frombuffer(bytearray().join(rows["corners"].to_list()), CORNER),
            corner_counts=(rows["corners"].bin.size() // CORNER.itemsize).to_numpy(),
        )
    )
