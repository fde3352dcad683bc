"""Numbers, ids and offsets from cells of any type."""

from math import inf, nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n", "nat", "–"]
_EXACT_FLOAT = 2**53
MAX_OFFSET_MIN = 14 * 60
_MAX_OFFSET_HOURS = 14


def read_numbers(column: pl.Series, decimal_comma: bool, hemispheres: str = "") -> NDArray[np.float64]:
    """As `core.screening` takes them: NaN where a value is left out, and infinite where it is not a number.

    `hemispheres` are the letters of a coordinate's positive and negative side.
    """
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_null(nan).to_numpy()
    text = column.cast(pl.String).fill_null("")
    numbers = text.cast(pl.Float64, strict=False)
    if decimal_comma or (numbers.has_nulls() and (numbers.is_null() & (text != "")).any()):
        text = text.str.normalize("NFKC").str.strip_chars(" '").str.to_lowercase().str.replace("^[−–]", "-")
        numbers = (_degrees(text, hemispheres) if hemispheres else _metres(text, decimal_comma)).cast(
            pl.Float64, strict=False
        )
        return numbers.fill_null(inf).set(text.is_in(_MISSING), nan).to_numpy()
    return numbers.fill_null(nan).to_numpy()


def _degrees(text: pl.Series, hemispheres: str) -> pl.Series:
    """No coordinate has thousands, so a comma is a decimal comma."""
    text = text.str.replace(",", ".", literal=True).str.replace(r"\s*°", "")
    for letter, sign in zip(hemispheres, ("", "-"), strict=True):
        text = text.str.replace(rf"^(?:{letter}\s*([\d.]+)|([\d.]+)\s*{letter})$", f"{sign}$1$2")
    return text


def _metres(text: pl.Series, decimal_comma: bool) -> pl.Series:
    thousands = r"[. ']" if decimal_comma else r"[, ']"
    text = text.str.replace(r"\s*m$", "")
    is_grouped = text.str.contains(rf"^[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+(?:[.,]\d+)?$")
    return text.str.replace_all(thousands, "").zip_with(is_grouped, text).str.replace(",", ".", literal=True)


def has_decimal_comma(latitudes: pl.Series) -> bool:
    """Whether 1,250 is a little over one. Latitudes tell, since they have decimals and no thousands."""
    return latitudes.dtype == pl.String and latitudes.str.contains(",", literal=True).any() > (
        latitudes.str.contains(".", literal=True).any()
    )


def read_ids(column: pl.Series) -> pl.Series:
    """Text, empty where left out. A column of whole numbers with gaps is often saved as floats."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if ((column == column.floor()) & (column.abs() <= _EXACT_FLOAT)).all():
            column = column.cast(pl.Int64)
    return column.cast(pl.String).fill_null("")


def is_among(column: pl.Series, words: list[str]) -> NDArray[np.bool_]:
    return column.cast(pl.String).fill_null("").str.to_lowercase().is_in(words).to_numpy()


def is_left_out(column: pl.Series) -> pl.Series:
    return pl.Series(is_among(column, [*_MISSING, "0", "0.0"]))


def read_offsets(column: pl.Series) -> pl.Series:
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
