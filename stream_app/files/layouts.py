"""Where a text table starts, what separates its cells and which column is which."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from stream_app.files.columns import lacking, match_columns, parse_mapping, require_columns
from stream_app.files.options import FileOptions
from stream_app.files.problems import NotEventsError

MAX_TITLE_LINES = 100
MAX_COLUMNS = 2000
_SEPARATORS = ",\t;| "


class Layout(NamedTuple):
    first_line: int
    separator: str
    width: int
    positions: Mapping[str, int]
    header: str = ""


class _Headerless(NamedTuple):
    fields: str  # a dash for a column that is not used
    row: str  # a pattern for a row, with tabs between its cells


_DEGREES = r"-?\d+([.,]\d+)?"
_ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:[^\t]+"
_SNAP = _Headerless("user_id time lat lon place_id", rf"[^\t]+\t{_ISO_TIME}\t{_DEGREES}\t{_DEGREES}\t[^\t]+")
_FOURSQUARE = _Headerless(
    "user_id place_id - category lat lon offset_min utc_time",
    rf"[^\t]+\t[^\t]+\t[^\t]*\t[^\t]*\t{_DEGREES}\t{_DEGREES}\t-?\d+\t\w{{3}} \w{{3}} \d\d \d\d:[^\t]+",
)
_GEOLIFE = _Headerless(
    "lat lon - - - date utc_time",
    rf"{_DEGREES}\t{_DEGREES}\t\d\t[^\t]+\t{_DEGREES}\t\d{{4}}-\d\d-\d\d\t\d\d:\d\d:\d\d",
)
_GEOLIFE_TITLE, _GEOLIFE_TITLE_LINES = "Geolife trajectory", 6


def find_layout(head: str, options: FileOptions) -> Layout:
    """The layout that the start of a file shows: a header, a known dataset's, or columns given by number."""
    mapping = parse_mapping(options.columns)
    rows = list(_splits(head, options.separator or _SEPARATORS))
    if not rows:
        raise NotEventsError("it is empty" if not head.strip() else "it is not a table of events")
    is_numbered = not lacking([field for field, column in mapping.items() if column.isdecimal()], mapping)
    for number, line, separator, cells in rows:
        if not lacking(positions := match_columns(cells, mapping), mapping):
            # Numbers fit any row, but a header has no digit where the time belongs.
            when = "".join(cells[positions[field]] for field in ("time", "utc_time") if field in positions)
            if is_numbered and re.search(r"\d", when):
                return Layout(number, separator, len(cells), positions)
            return Layout(number + 1, separator, len(cells), require_columns(cells, mapping), line)
    for number, _, separator, cells in rows:
        # Other tables look like SNAP's, with other meanings: only tabs and no header make it SNAP's.
        for known in (_SNAP, _FOURSQUARE, _GEOLIFE):
            if re.fullmatch(known.row, "\t".join(cells).rstrip("\t")) and not _has_header(rows, number):
                fields = known.fields.split()
                title_lines = _GEOLIFE_TITLE_LINES if head.startswith(_GEOLIFE_TITLE) else 0
                if (known is not _SNAP or separator == "\t") and not mapping:
                    return Layout(title_lines + 1, separator, len(fields), require_columns(fields, {}))
    *_, likeliest = max(rows, key=lambda row: (len(match_columns(row[3], mapping)), row[2] != " "))
    require_columns(likeliest, mapping)
    raise AssertionError("a header with every column was not recognised")


def _has_header(rows: list[tuple[int, str, str, list[str]]], before: int) -> bool:
    """Whether a row of names comes first, which may not be the names that a known layout would assume."""
    return any(
        number < before and len(cells) >= len(_SNAP.fields.split()) and not re.search(r"\d\d", line)
        for number, line, separator, cells in rows
        if separator != " "
    )


def _splits(head: str, separators: str) -> Iterator[tuple[int, str, str, list[str]]]:
    """Each of the first lines, cut at each separator that it has."""
    for number, line in enumerate(head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for separator in separators:
            is_prose = separator == " " and len(separators) > 1 and re.search(r"[,;|\t]", line)
            if 0 < line.count(separator) < MAX_COLUMNS and line.strip() and not is_prose:
                with suppress(csv.Error):
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    yield number, line, separator, [cell.strip() for cell in cells]
