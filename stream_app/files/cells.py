"""Numbers and ids from cells of any type."""

from math import inf, nan

import numpy as np
import polars as pl
from numpy.typing import NDArray

_MISSING = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"]
_EXACT_FLOAT = 2**53


def read_numbers(column: pl.Series, decimal_comma: bool, hemispheres: str = "") -> NDArray[np.float64]:
    """As `core.screening` takes them: NaN where a value is left out, and infinite where it is not a number.

    `hemispheres` are the letters of a coordinate's positive and negative side.
    """
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_null(nan).to_numpy()
    text = column.cast(pl.String).fill_null("")
    numbers = text.cast(pl.Float64, strict=False)
    if decimal_comma or (numbers.is_null() & (text != "")).any():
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
