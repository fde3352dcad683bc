"""Which reader takes a file. Its content decides, not its name."""

import re
from collections.abc import Iterator

import polars as pl

from wayfold.stream_app.files.delimited import Lines, delimited_lines
from wayfold.stream_app.files.google import GOOGLE_START
from wayfold.stream_app.files.gpx import CONVERT_TO_GPX, read_gpx
from wayfold.stream_app.files.json_records import (
    DOCUMENT_START,
    JSON_LINE,
    REC_LINE,
    read_json_document,
    read_json_lines,
)
from wayfold.stream_app.files.layouts import find_layout
from wayfold.stream_app.files.opening import MAX_LINE_LENGTH, as_text
from wayfold.stream_app.files.parquet import read_parquet
from wayfold.stream_app.files.problems import NotEventsError
from wayfold.stream_app.files.source import Source

Piece = pl.DataFrame | Lines

_MAGIC_BYTES = 262
_NOT_READ = {
    rb".{257}ustar": "it is a tar archive; unpack it first",
    rb".{8}\.FIT": f"it is FIT, {CONVERT_TO_GPX}",
    rb"PK\x03\x04.{26}[\w/ -]+\.kml": f"it is zipped KML, {CONVERT_TO_GPX}",
    rb"PK\x03\x04": "it is a workbook or an archive; save it as CSV, or give the archive a .zip name",
    rb"\xd0\xcf\x11\xe0": "it is a workbook; save it as CSV",
    rb"SQLite format 3": "it is a database; export the table as CSV",
}
_XML_START = ("<?xml", "<gpx", "<!", "<kml", "<TrainingCenterDatabase")
_JSON_AFTER_TEXT = re.compile(r"(?:(?://|/\*|#|```).*\n\s*){1,9}[\[{]\s*[{\"]")
_NOT_HISTORY = "files of a Takeout that are not location history"


def read_file(source: Source) -> Iterator[Piece]:
    with source.binary() as stream:
        magic = stream.peek(_MAGIC_BYTES)[:_MAGIC_BYTES]  # type: ignore[attr-defined]
        if magic.startswith(b"PAR1"):
            return read_parquet(source)
        advice = next((text for start, text in _NOT_READ.items() if re.match(start, magic, re.DOTALL)), None)
        head = "" if advice else as_text(stream, source.options.encoding).read(MAX_LINE_LENGTH + 1)
    opening = head.lstrip("\ufeff \t\n")
    if source.file.is_in_takeout and not GOOGLE_START.match(opening):
        source.skip(_NOT_HISTORY)
        return iter(())
    if advice:
        raise NotEventsError(advice)
    if opening.startswith(_XML_START):
        return read_gpx(source)
    if DOCUMENT_START.match(opening):
        return read_json_document(source)
    if "{" in head and (JSON_LINE.search(head) or REC_LINE.search(head)):
        return read_json_lines(source)
    if opening.startswith("{"):
        return read_json_document(source)
    if _JSON_AFTER_TEXT.match(opening):
        raise NotEventsError("it has a comment or a code fence before its JSON; remove that")
    whole = head if len(head) <= MAX_LINE_LENGTH else ""
    return delimited_lines(source, find_layout(head, source.options), whole)
