"""Files or a frame in; the rows of a catalogue out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import polars as pl

from wayfold.core.places.catalogue import NO_CATALOGUE, Catalogue, Places
from wayfold.core.places.editing import with_rows
from wayfold.schemas.errors import Reason, WayfoldError
from wayfold.schemas.places import MAX_PERSONAL_PLACES, MAX_PLACES
from wayfold.stream_app.catalogue.features import json_chunks
from wayfold.stream_app.catalogue.rows import places_of_rows, refuse_private, screen_places
from wayfold.stream_app.catalogue.tables import chunks_of_frame, parquet_chunks, text_chunks
from wayfold.stream_app.files.finding import find_files
from wayfold.stream_app.files.opening import DAMAGE, MAX_LINE_LENGTH
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.problems import FileError, Problems
from wayfold.stream_app.files.reading import check_options
from wayfold.stream_app.files.source import Source

_MOST_ROWS = MAX_PLACES + MAX_PERSONAL_PLACES
_NOT_READ = {
    b"OSMHeader": "it is OpenStreetMap PBF; convert it with `osmium export -u type_id -o OUT.geojson`",
    b"<osm": "it is OpenStreetMap XML; export it as GeoJSON",
    b"<kml": "it is KML; export it as GeoJSON",
    b"PK\x03\x04": "it is a workbook or an archive; save it as CSV, or give the archive a .zip name",
}
_MAGIC_BYTES = 128


def read_places(
    given: Sequence[Path] | object, options: FileOptions, name: str = ""
) -> tuple[Places, Problems]:
    """Rows for `with_rows`, from paths or a frame. Messages call the input `name`, if that is given."""
    check_options(options)
    problems = Problems()
    tables: list[pl.DataFrame] = []
    with ExitStack() as resources:
        if isinstance(given, Sequence):
            for file in find_files(given, resources):
                source = Source(file._replace(name=name or file.name), "", options, problems)
                tables += _screened(source.file.name, _chunks(source), problems)
        else:
            tables += _screened(name or "the places", chunks_of_frame(given, options), problems)
    if not sum(map(len, tables)):
        raise WayfoldError(f"no usable places: {'; '.join(problems.summary()) or 'there is no row'}")
    return places_of_rows(_distinct(pl.concat(tables), problems)), problems


def read_catalogue(given: Sequence[Path] | object, options: FileOptions) -> tuple[Catalogue, Problems]:
    rows, problems = read_places(given, options)
    return with_rows(NO_CATALOGUE, rows), problems


def _screened(name: str, chunks: Iterable[pl.DataFrame], problems: Problems) -> Iterator[pl.DataFrame]:
    def report(reason: Reason, detail: str, lines: Sequence[int], example: str) -> None:
        problems.add(reason, detail, name, lines, example)

    count = 0
    try:
        for chunk in chunks:
            if (count := count + len(chunk)) > _MOST_ROWS:
                raise FileError(f"a catalogue holds up to {MAX_PLACES:,} places")
            yield screen_places(chunk, report).with_columns(file=pl.lit(name))
    except FileError as error:
        raise WayfoldError(f"{name}: {error}") from None
    except DAMAGE as error:
        raise WayfoldError(
            f"{name}: {getattr(error, 'strerror', None) or f'it is damaged: {error}'}"
        ) from None


def _chunks(source: Source) -> Iterator[pl.DataFrame]:
    with source.binary() as stream:
        magic = stream.read(_MAGIC_BYTES)
    for mark, advice in _NOT_READ.items():
        if mark in magic:
            raise FileError(advice)
    if magic.startswith(b"PAR1"):
        yield from parquet_chunks(source)
        return
    with source.text() as text:
        head = text.read(MAX_LINE_LENGTH + 1)
    if head.lstrip("\ufeff\x1e \t\n").startswith(("{", "[")):
        yield from json_chunks(source)
        return
    # A row that cannot be cut into cells does not show whether it is private.
    uncut = Problems()
    for chunk in text_chunks(source._replace(problems=uncut), head):
        for problem in uncut if "private" in chunk else ():
            refuse_private(problem.places[0][1], problem.detail)
        yield chunk
    source.problems.include(uncut)


def _distinct(rows: pl.DataFrame, problems: Problems) -> pl.DataFrame:
    """The first row of each id. A later one is reported, unless it is the same."""
    if not rows.select(pl.struct("user_id", "place_id").is_duplicated().any()).item():
        return rows
    rows = rows.unique(pl.exclude("line", "file"), keep="first", maintain_order=True)
    is_first = rows.select(pl.struct("user_id", "place_id").is_first_distinct()).to_series()
    detail = "an earlier row has this `place_id`"
    for name, line in rows.filter(~is_first, private=1).select("file", "line").iter_rows():
        raise WayfoldError(f"{name}: line {line} is a private place, and {detail}")
    for (name,), later in rows.filter(~is_first).group_by("file", maintain_order=True):
        problems.add(Reason.INVALID, detail, str(name), later["line"].to_list(), later["place_id"][0])
    return rows.filter(is_first)
