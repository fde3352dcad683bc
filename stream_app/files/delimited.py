"""CSV and its kin. Polars splits the rows, those of many like files at once."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wayfold.schemas.errors import Reason
from wayfold.stream_app.files.layouts import Layout
from wayfold.stream_app.files.quotes import CELL_END, LINE_BREAK, is_well_quoted, unquoted
from wayfold.stream_app.files.source import Source

_BLANK = " \t\xa0\ufeff\x00\x1a"
_SPARE_CELLS = 2  # read beyond the table's width, to see which rows are too wide


class Lines(NamedTuple):
    """Text with one row on each line, and nothing in it that could carry damage over to another row."""

    layout: Layout
    separator: str
    text: str
    numbers: NDArray[np.int64]


def delimited_lines(source: Source, layout: Layout, whole: str = "") -> Iterator[Lines]:
    """`whole` is the file's text, if that has been read already."""
    waiting: list[str] = []  # the lines of a row whose quotes may close in the next block
    end = 0
    for start, block in [(1, whole)] if whole else source.blocks():
        is_cut_short = not block.endswith("\n")
        block = unicodedata.normalize("NFC", block + "\n" * is_cut_short)
        end = start + block.count("\n")
        if (titles := min(layout.first_line, end) - start) > 0:
            start, block = start + titles, block.split("\n", titles)[-1]
        if waiting or not is_well_quoted(block, layout.separator):
            lines = waiting + block.split("\n")[:-1]
            numbers, text, waiting = unquoted(source, layout, end - len(lines), lines, is_last=is_cut_short)
            rows = Lines(layout, CELL_END, text, np.array(numbers, np.int64))
        else:
            rows = Lines(layout, layout.separator, block, np.arange(start, end))
        yield _without_cut_row(source, rows) if is_cut_short else rows
    if waiting:
        numbers, text, _ = unquoted(source, layout, end - len(waiting), waiting, is_last=True)
        yield Lines(layout, CELL_END, text, np.array(numbers, np.int64))


def _without_cut_row(source: Source, rows: Lines) -> Lines:
    earlier, newline, last = rows.text[:-1].rpartition("\n")
    separators = last.count(rows.separator)
    if separators >= rows.layout.width - 1 or not last.strip(_BLANK + rows.separator):
        return rows
    others = (line.count(rows.separator) for line in earlier.split("\n") if line.strip(_BLANK))
    if min(others, default=0) <= separators:
        return rows
    source.reject(Reason.INVALID, "the file ends in the middle of a row", rows.numbers[-1:].tolist())
    return rows._replace(text=earlier + newline, numbers=rows.numbers[:-1])


def delimited_rows(source: Source, layout: Layout) -> Iterator[pl.DataFrame]:
    return (split_cells([rows], source.reject) for rows in delimited_lines(source, layout))


def split_cells(blocks: Sequence[Lines], reject: Callable[[Reason, str, list[int]], None]) -> pl.DataFrame:
    """`line` and the layout's fields, from blocks that share their layout and separator."""
    layout, separator = blocks[0].layout, blocks[0].separator
    names = list(map(str, range(layout.width + _SPARE_CELLS)))
    text = "".join([separator.join(names), "\n", *(block.text for block in blocks)])
    cells = pl.read_csv(
        text.encode(),
        separator=separator,
        quote_char=None if separator == CELL_END else '"',
        columns=sorted({*layout.positions.values(), *range(layout.width, len(names))}),
        infer_schema=False,
        truncate_ragged_lines=True,
    )
    if any(blank in text for blank in _BLANK if blank != separator) or not text.isascii():
        cells = cells.select(pl.all().str.strip_chars().str.strip_chars(_BLANK))
    if separator == CELL_END:
        cells = cells.select(pl.all().str.replace_all(LINE_BREAK, "\n", literal=True))
    rows = cells.select(
        line=pl.Series(np.concatenate([block.numbers for block in blocks])),
        is_too_wide=pl.any_horizontal(pl.col(names[layout.width :]).fill_null("") != ""),
        **{field: pl.col(str(position)) for field, position in layout.positions.items()},
    )
    detail = f"the row has more cells than the table's {layout.width}; a cell with a separator needs quotes"
    reject(Reason.INVALID, detail, rows["line"].filter(rows["is_too_wide"]).to_list())
    is_dropped = rows["is_too_wide"].scatter(_empty_rows(cells, text, layout, separator), True)
    return rows.drop("is_too_wide").filter(~is_dropped)


def _empty_rows(cells: pl.DataFrame, text: str, layout: Layout, separator: str) -> list[int]:
    """Those with nothing in any cell, and the header's repeats in joined files."""

    def plain(line: str, separator: str) -> list[str]:
        return [
            cell.strip(_BLANK) for cell in line.replace('"', "").rstrip(_BLANK + separator).split(separator)
        ]

    header = plain(layout.header, layout.separator)
    suspects = cells.select(
        pl.all_horizontal(
            pl.col(str(at)).fill_null("").is_in(["", *header[at : at + 1]])
            for at in layout.positions.values()
        ).arg_true()
    ).to_series()
    lines = text.split("\n") if len(suspects) else []
    return [row for row in suspects if plain(lines[row + 1], separator) in ([""], header)]
