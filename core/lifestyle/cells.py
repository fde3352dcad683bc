"""The paper's cells, and small tables of their weights: an hour's template, or the time spent in an hour."""

from wayfold.core.jit.kernels import Array, lean_kernel
from wayfold.core.localtime import HOUR_S

NO_CELL = 0
_CELLS_PER_DEGREE = 100
_CELLS_PER_ROW = 360 * _CELLS_PER_DEGREE


@lean_kernel
def cell_of(lat: float, lon: float) -> int:
    """A number for the coordinates rounded to two decimals."""
    row = round(lat * _CELLS_PER_DEGREE) + 90 * _CELLS_PER_DEGREE
    return 1 + row * _CELLS_PER_ROW + round(lon * _CELLS_PER_DEGREE) % _CELLS_PER_ROW


def coordinates_of_cell(cell: int) -> tuple[float, float]:
    row, column = divmod(cell - 1, _CELLS_PER_ROW)
    return row / _CELLS_PER_DEGREE - 90, (column / _CELLS_PER_DEGREE + 180) % 360 - 180


@lean_kernel
def held_s(local_time_s: int, next_local_time_s: int) -> int:
    """How long a fix speaks for: until the next, or the end of its hour."""
    return max(1, min(next_local_time_s - local_time_s, HOUR_S - local_time_s % HOUR_S))


@lean_kernel
def add_weight(table: Array, cell: int, weight: float) -> None:
    """In a full table, a new cell takes the place of the lightest."""
    lightest = 0
    for index in range(len(table)):
        if table[index]["cell"] == cell or table[index]["cell"] == NO_CELL:
            table[index]["cell"] = cell
            table[index]["weight"] += weight
            return
        if table[index]["weight"] < table[lightest]["weight"]:
            lightest = index
    table[lightest]["cell"] = cell
    table[lightest]["weight"] = weight


@lean_kernel
def weight_of(table: Array, cell: int) -> float:
    for index in range(len(table)):
        if table[index]["cell"] == cell:
            return float(table[index]["weight"])
    return 0.0


@lean_kernel
def representative(dwell: Array) -> int:
    """The cell where the user stayed longest; in a tie, the one they were in first."""
    longest = 0
    for index in range(len(dwell)):
        if dwell[index]["weight"] > dwell[longest]["weight"]:
            longest = index
    return int(dwell[longest]["cell"])


@lean_kernel
def clear(table: Array) -> None:
    for index in range(len(table)):
        table[index]["cell"] = NO_CELL
        table[index]["weight"] = 0
