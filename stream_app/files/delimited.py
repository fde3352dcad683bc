"""CSV and its kin. Lines are cut one by one, so that a damaged row costs no other and keeps its number."""

import csv
import unicodedata
from collections.abc import Iterator

import polars as pl

from wayfold.schemas.errors import Reason
from wayfold.stream_app.files.layouts import Layout, find_layout
from wayfold.stream_app.files.source import Source

MAX_ROW_LINES = 50
_CELL_END = "\x1f"  # ASCII's unit separator: it joins the cells of a row once their quotes are gone


def read_delimited(source: Source, head: str) -> Iterator[pl.DataFrame]:
    return delimited_rows(source, find_layout(head, source.options))


def delimited_rows(source: Source, layout: Layout) -> Iterator[pl.DataFrame]:
    waiting: list[str] = []  # the lines of a row whose quotes may close in the next block
    end = 0
    for start, block in source.blocks():
        lines = unicodedata.normalize("NFC", block).removesuffix("\n").split("\n")
        end = start + len(lines)
        lines = waiting + lines[max(layout.first_line - start, 0) :]
        first = end - len(lines)
        is_cut_short = not block.endswith("\n")
        if waiting or '"' in block or layout.separator == " ":
            rows, waiting = _unquote(source, layout, first, lines, is_last=is_cut_short)
            yield _cells(source, layout, rows, _CELL_END, is_cut_short)
        else:
            rows = pl.DataFrame({"text": lines}, {"text": pl.String}).with_row_index("line", first)
            yield _cells(source, layout, rows, layout.separator, is_cut_short)
    if waiting:
        rows, _ = _unquote(source, layout, end - len(waiting), waiting, is_last=True)
        yield _cells(source, layout, rows, _CELL_END, False)


def _unquote(
    source: Source, layout: Layout, first: int, lines: list[str], is_last: bool
) -> tuple[pl.DataFrame, list[str]]:
    """The rows with `_CELL_END` between their cells, and the lines left for the next block."""
    numbers, texts = [], []
    at = 0

    def feed() -> Iterator[str]:
        for index in range(at, len(lines)):
            if index - at == MAX_ROW_LINES:
                return
            yield lines[index] + "\n"

    while at < len(lines):
        reader = csv.reader(feed(), delimiter=layout.separator, skipinitialspace=True, strict=True)
        restart = at
        try:
            for cells in reader:
                end = restart + reader.line_num
                # Whole rows between two stray quotes are not one cell.
                if end - at > 1 and all(_is_whole_row(line, layout) for line in lines[at:end]):
                    raise csv.Error
                numbers.append(first + at)
                texts.append(_CELL_END.join(cells))
                at = end
        except csv.Error:
            if not is_last and restart + reader.line_num == len(lines) <= at + MAX_ROW_LINES:
                break
            # Quotes that are only part of a cell, as in `"Joe" Pizza`, are text.
            cells = lines[at].split(layout.separator)
            if any(cell.count('"') % 2 for cell in cells):
                source.reject(Reason.UNDECODABLE, "a quote is not closed", [first + at])
            else:
                numbers.append(first + at)
                texts.append(_CELL_END.join(map(_without_quotes, cells)))
            at += 1
    return pl.DataFrame([numbers, texts], {"line": pl.UInt32, "text": pl.String}, orient="col"), lines[at:]


def _is_whole_row(line: str, layout: Layout) -> bool:
    return line.count(layout.separator) >= layout.width - 1


def _without_quotes(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell


def _cells(
    source: Source, layout: Layout, rows: pl.DataFrame, separator: str, is_cut_short: bool
) -> pl.DataFrame:
    blank = f" \t\xa0\ufeff\x00\x1a{separator}"
    text = pl.col("text")
    header = layout.header.replace('"', "").replace(layout.separator, separator).strip(blank)
    rows = rows.filter(~text.str.strip_chars(blank).is_in(["", header]))  # joined files repeat their header
    widths = rows["text"].str.strip_chars_end(blank).str.count_matches(separator, literal=True) + 1
    too_wide = widths > layout.width
    detail = f"the row has more cells than the table's {layout.width}; a cell with a separator needs quotes"
    source.reject(Reason.INVALID, detail, rows["line"].filter(too_wide).to_list())
    rows = rows.filter(~too_wide)
    if is_cut_short and len(rows) > 1:
        separators = rows["text"].str.count_matches(separator, literal=True).to_numpy()
        if separators[-1] < min(separators[:-1].min(), layout.width - 1):
            source.reject(Reason.INVALID, "the file ends in the middle of a row", [rows["line"][-1]])
            rows = rows.head(-1)
    cells = rows["text"].str.split(separator)
    return rows.select(
        "line",
        **{
            field: cells.list.get(position, null_on_oob=True).str.strip_chars().str.strip_chars("\x00\ufeff")
            for field, position in layout.positions.items()
        },
    )
