"""GPX track points and waypoints, streamed. Routes are plans, not places that anyone has been."""

from collections.abc import Iterator
from xml.parsers import expat

import polars as pl

from wayfold.schemas.errors import Reason
from wayfold.schemas.nesting import MAX_NESTING
from wayfold.stream_app.files.opening import MAX_LINE_LENGTH
from wayfold.stream_app.files.problems import FileError, NotEventsError
from wayfold.stream_app.files.source import Source
from wayfold.stream_app.files.times import MAX_TIME_LENGTH

_POINTS = ("trkpt", "wpt")
_SCHEMA = {"line": pl.Int64, "lat": pl.String, "lon": pl.String, "utc_time": pl.String}


class _Points:
    """Collects points as expat meets them."""

    def __init__(self) -> None:
        self.rows: list[tuple[int, str | None, str | None, str]] = []
        self.untimed = self.timed = 0
        self._open: list[str] = []
        self._point: tuple[int, str | None, str | None] = (0, None, None)
        self._time = ""
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_declaration
        self.parser.AttlistDeclHandler = self._refuse_declaration

    def take(self) -> Iterator[pl.DataFrame]:
        """The points so far, once any has had a time."""
        if self.timed and self.rows:
            yield pl.DataFrame(self.rows, _SCHEMA, orient="row").with_columns(
                pl.col(pl.String).str.strip_chars()
            )
            self.rows.clear()

    def _refuse_declaration(self, *_: object) -> None:
        raise FileError("it declares XML entities or attributes, which GPX has no use for")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if not self._open and name != "gpx":
            raise NotEventsError("it is XML, but not GPX")
        if len(self._open) >= MAX_NESTING:
            raise FileError(f"it is nested over {MAX_NESTING} deep")
        if name in _POINTS:
            self._point = self.parser.CurrentLineNumber, attributes.get("lat"), attributes.get("lon")
            self._time = ""
        elif name == "time" and self._open[-1] in _POINTS:
            self.parser.CharacterDataHandler = self._add_time
        self._open.append(name)

    def _add_time(self, text: str) -> None:
        self._time = (self._time + text).lstrip()[: 2 * MAX_TIME_LENGTH]

    def _end(self, _name: str) -> None:
        name = self._open.pop()
        if name == "time":
            self.parser.CharacterDataHandler = None
        elif name in _POINTS:
            self.timed += bool(self._time)
            self.untimed += not self._time
            # A waypoint without a time is a bookmark, and no fault.
            if self._time or name == "trkpt":
                self.rows.append((*self._point, self._time))


def read_gpx(source: Source) -> Iterator[pl.DataFrame]:
    points = _Points()
    fed_bytes = 0
    with source.bytes() as stream:
        while block := stream.read(MAX_LINE_LENGTH):
            try:
                points.parser.Parse(block if fed_bytes else block.lstrip())
            except (expat.ExpatError, LookupError, ValueError) as error:
                raise FileError(f"it is not well-formed XML: {error}") from None
            fed_bytes += len(block)
            # Expat scans an unfinished tag again with each block.
            if fed_bytes - points.parser.CurrentByteIndex > 2 * MAX_LINE_LENGTH:
                raise FileError(f"it has a tag or comment of over {MAX_LINE_LENGTH:,} bytes")
            yield from points.take()
    try:
        points.parser.Parse(b"", True)
    except expat.ExpatError as error:  # as a logger leaves its file when the battery dies
        source.reject(Reason.UNDECODABLE, "the XML breaks off", [error.lineno])
    yield from points.take()
    if points.untimed and not points.timed:
        raise NotEventsError("no point has a <time>, as in a planned route, and visits need times")
