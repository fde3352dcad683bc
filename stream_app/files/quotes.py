"""Rows whose quotes polars would misread. One that is never closed must not swallow the rows after it."""

import csv
import re
from collections.abc import Iterator

from wayfold.schemas.errors import Reason
from wayfold.stream_app.files.layouts import Layout
from wayfold.stream_app.files.source import Source

MAX_ROW_LINES = 50
# ASCII's own separators stand for these once the quotes are gone.
CELL_END, LINE_BREAK = "\x1f", "\x1e"


def is_well_quoted(block: str, separator: str) -> bool:
    """Whether each quote encloses a whole cell on one line, and one byte separates the cells."""
    if separator == " " or not separator.isascii():
        return False
    ends = re.escape(separator) + r"\n"
    cells = rf'(?:(?:"(?:[^"\n]++|"")*+"|[^"{ends}]*+)[{ends}])*+'
    return '"' not in block or bool(re.fullmatch(cells, block))


def unquoted(
    source: Source, layout: Layout, first: int, lines: list[str], is_last: bool
) -> tuple[list[int], str, list[str]]:
    """The rows' line numbers, their text with `CELL_END` between cells, and the lines left for later."""
    numbers, rows = [], []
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
                rows.append(CELL_END.join(cells).replace("\n", LINE_BREAK) + "\n")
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
                rows.append(CELL_END.join(map(_without_quotes, cells)) + "\n")
            at += 1
    return numbers, "".join(rows), lines[at:]


def _is_whole_row(line: str, layout: Layout) -> bool:
    return line.count(layout.separator) >= layout.width - 1


def _without_quotes(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell
