"""Tables of places: text, Parquet or a frame, as chunks of `line` and any of `FIELDS`."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from wayfold.stream_app.files import columns
from wayfold.stream_app.files.delimited import delimited_rows
from wayfold.stream_app.files.frames import frame_chunks
from wayfold.stream_app.files.layouts import SEPARATORS, Layout, splits
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.parquet import read_parquet
from wayfold.stream_app.files.problems import FileError, quoted
from wayfold.stream_app.files.source import Source

FIELDS = {
    "place_id": ["placeid", "venueid", "poiid", "storeid", "siteid", "locationid", "id", "osmid"],
    "lat": columns.FIELDS["lat"],
    "lon": columns.FIELDS["lon"],
    "name": ["name", "placename", "venuename", "storename", "title"],
    "category": [*columns.FIELDS["category"], "amenity"],
    "radius_m": ["radiusm", "radius"],
    "private": ["private", "isprivate"],
    "user_id": ["userid", "user"],
}
_NEEDED = ("place_id", "lat", "lon")
_NAMES_SHOWN = 12


def text_chunks(source: Source, head: str) -> Iterator[pl.DataFrame]:
    rows = list(splits(head, source.options.separator or SEPARATORS))
    if not rows:
        raise FileError("it is empty" if not head.strip() else "it is neither a table nor GeoJSON")
    header = max(rows, key=lambda row: len(_matched(row.cells, source.options)))
    positions = _positions(header.cells, source.options)
    return delimited_rows(
        source, Layout(header.number + 1, header.separator, len(header.cells), positions, header.text)
    )


def parquet_chunks(source: Source) -> Iterator[pl.DataFrame]:
    return read_parquet(source, partial(_positions, options=source.options))


def chunks_of_frame(frame: object, options: FileOptions) -> Iterator[pl.DataFrame]:
    return frame_chunks(frame, partial(_positions, options=options), 1)


def _matched(header: Sequence[str], options: FileOptions) -> dict[str, int]:
    return columns.match_columns(header, columns.parse_mapping(options.columns, FIELDS), FIELDS)


def _positions(header: Sequence[str], options: FileOptions) -> dict[str, int]:
    positions, mapping = _matched(header, options), columns.parse_mapping(options.columns, FIELDS)
    wanted = dict.fromkeys([*_NEEDED, *filter(mapping.get, mapping)])
    if missing := [field for field in wanted if field not in positions]:
        names = ", ".join(map(quoted, header[:_NAMES_SHOWN])) + (", ..." if header[_NAMES_SHOWN:] else "")
        raise FileError(
            f"found no column for {' or '.join(missing)} among {names}; rename it, or load the file with"
            f" --columns {','.join(f'{field}=COLUMN' for field in missing)}"
        )
    for field, position in positions.items():
        if field not in mapping and header.count(header[position]) > 1:
            raise FileError(f"two columns are named {quoted(header[position])}")
    return positions
