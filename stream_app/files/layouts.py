"""Where a text table starts, what separates its cells and which column is which."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from wayfold.stream_app.files.columns import (
    lacking,
    match_columns,
    missing_columns,
    parse_mapping,
    require_columns,
)
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.problems import NotEventsError

MAX_TITLE_LINES = 100
MAX_COLUMNS = 2000
SEPARATORS = ",\t;| "


class Layout(NamedTuple):
    first_line: int
    separator: str
    width: int
    positions: Mapping[str, int]
    header: str = ""


class _Row(NamedTuple):
    number: int
    text: str
    separator: str
    cells: list[str]


class _Headerless(NamedTuple):
    fields: str  # a dash for a column that is not used
    row: str  # a pattern for a row, with tabs between its cells


_DEGREES = r"[-−]?\d+([.,]\d+)?([eE][-+]?\d+)?"
_ISO_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:[^\t]+"
_SNAP = _Headerless("user_id time lat lon place_id", rf"[^\t]+\t{_ISO_TIME}\t{_DEGREES}\t{_DEGREES}\t[^\t]+")
_FOURSQUARE = _Headerless(
    "user_id place_id - category lat lon offset_min utc_time",
    rf"[^\t]+\t[^\t]+\t[^\t]*\t[^\t]*\t{_DEGREES}\t{_DEGREES}\t{_DEGREES}\t\w{{3}} \w{{3}} \d\d \d\d:[^\t]+",
)
_GEOLIFE = _Headerless(
    "lat lon - - - date utc_time",
    rf"{_DEGREES}\t{_DEGREES}\t\d\t[^\t]+\t{_DEGREES}\t\d{{4}}-\d\d-\d\d\t\d\d:\d\d:\d\d",
)
_GEOLIFE_TITLE, _GEOLIFE_TITLE_LINES = "Geolife trajectory", 6
_GEOLIFE_LAYOUT = Layout(_GEOLIFE_TITLE_LINES + 1, ",", 7, match_columns(_GEOLIFE.fields.split(), {}))


def find_layout(head: str, options: FileOptions) -> Layout:
    """The layout that the start of a file shows: a header, a known dataset's, or columns given by number."""
    mapping = parse_mapping(options.columns)
    if not mapping and head.startswith(_GEOLIFE_TITLE + "\n"):
        return _GEOLIFE_LAYOUT
    rows: list[_Row] = []
    is_numbered = not lacking([field for field, column in mapping.items() if column.isdecimal()], mapping)
    for row in splits(head, options.separator or SEPARATORS):
        number, line, separator, cells = row
        rows.append(row)
        if number == 1 and not mapping and (layout := _known_layout([row])):
            return layout
        if not lacking(positions := match_columns(cells, mapping), mapping):
            # Numbers fit any row, but a header has no digit where the time belongs.
            when = "".join(cells[positions[field]] for field in ("time", "utc_time") if field in positions)
            if is_numbered and re.search(r"\d", when):
                return Layout(number, separator, len(cells), positions)
            return Layout(number + 1, separator, len(cells), require_columns(cells, mapping), line)
    if not rows:
        raise NotEventsError("it is empty" if not head.strip() else "it is not a table of events")
    if not mapping and (layout := _known_layout(rows)):
        return (
            layout._replace(first_line=_GEOLIFE_LAYOUT.first_line)
            if head.startswith(_GEOLIFE_TITLE)
            else layout
        )
    likeliest = max(rows, key=lambda row: (len(match_columns(row.cells, mapping)), _width(row)))
    raise missing_columns(likeliest.cells, mapping)


def _known_layout(rows: list[_Row]) -> Layout | None:
    for row in rows:
        for known in (_SNAP, _FOURSQUARE, _GEOLIFE):
            # Many tables have SNAP's shape with other meanings, but few of those have tabs.
            if re.fullmatch(known.row, "\t".join(row.cells).rstrip("\t")) and (
                known is not _SNAP or row.separator == "\t"
            ):
                fields = known.fields.split()
                return Layout(1, row.separator, len(fields), match_columns(fields, {}))
        if _width(row) >= len(_SNAP.fields.split()) and not re.search(r"\d\d", row.text):
            break  # a header, whose names may not mean what a known layout would assume
    return None


def _width(row: _Row) -> int:
    return 0 if row.separator == " " else sum(map(bool, row.cells))


def splits(head: str, separators: str) -> Iterator[_Row]:
    """Each of the first lines, cut at each separator that it has."""
    for number, line in enumerate(head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
        for separator in separators:
            is_prose = separator == " " and len(separators) > 1 and re.search(r"[,;|\t]", line)
            if 0 < line.count(separator) < MAX_COLUMNS and line.strip() and not is_prose:
                with suppress(csv.Error):
                    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                    yield _Row(number, line, separator, [cell.strip() for cell in cells])
