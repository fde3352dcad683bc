"""GPX track points, streamed. Routes are plans, and waypoints beside a track are bookmarks."""

from collections.abc import Iterator
from xml.parsers import expat

import polars as pl

from wayfold.schemas.errors import Reason
from wayfold.schemas.nesting import MAX_NESTING
from wayfold.schemas.times import MAX_TIME_LENGTH
from wayfold.stream_app.files.opening import MAX_LINE_LENGTH, UNDECODABLE
from wayfold.stream_app.files.problems import FileError, NotEventsError
from wayfold.stream_app.files.source import Source

CONVERT_TO_GPX = "which wayfold does not read; convert it to GPX, with GPSBabel for one"
NETWORK_ACCURACY_M = "500"  # of a position from cell towers or Wi-Fi that states none

_OTHER_FORMATS = {"kml": "KML", "TrainingCenterDatabase": "TCX"}
_POINTS = ("trkpt", "wpt")
_CHILDREN = ("time", "hdop", "src", "fix")
_NETWORK_SOURCES = ("network", "cell", "gsm", "wifi", "wlan")
_SCHEMA = {"line": pl.Int64} | dict.fromkeys(("lat", "lon", "accuracy", *_CHILDREN), pl.String)

_Row = tuple[int | str | None, ...]


class _Points:
    """Collects points as expat meets them."""

    def __init__(self) -> None:
        self.track: list[_Row] = []
        self.waypoints: list[_Row] = []
        self.untimed = self.timed = self.bookmarks = 0
        self._open: list[str] = []
        self._point: _Row = ()
        self._texts: dict[str, str] = {}
        self._hdop_is_metres = self._has_satellites = False
        self.parser = expat.ParserCreate()
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_declaration
        self.parser.AttlistDeclHandler = self._refuse_declaration

    def take(self, rows: list[_Row]) -> pl.DataFrame:
        points = pl.DataFrame(rows, _SCHEMA, orient="row").with_columns(pl.col(pl.String).str.strip_chars())
        rows.clear()
        from_network = points["src"].str.to_lowercase().is_in(_NETWORK_SOURCES).fill_null(False)
        self._has_satellites |= not from_network.all()
        hdop = pl.col("hdop")
        # A log that has nothing better than the network's positions is taken at its word.
        assumed = pl.when(from_network & self._has_satellites).then(pl.lit(NETWORK_ACCURACY_M))
        return points.select(
            "line",
            "lat",
            "lon",
            "hdop",
            utc_time="time",
            accuracy_m=pl.coalesce("accuracy", hdop if self._hdop_is_metres else None, assumed),
            stale=pl.col("fix") == "none",
        )

    def _refuse_declaration(self, *_: object) -> None:
        raise FileError("it declares XML entities or attributes, which GPX has no use for")

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        name = name.rpartition(":")[2]
        if not self._open:
            if name in _OTHER_FORMATS:
                raise NotEventsError(f"it is {_OTHER_FORMATS[name]}, {CONVERT_TO_GPX}")
            if name != "gpx":
                raise NotEventsError("it is XML, but not GPX")
            self._hdop_is_metres = "osmand" in attributes.get("creator", "").lower()
        elif len(self._open) >= MAX_NESTING:
            raise FileError(f"it is nested over {MAX_NESTING} deep")
        elif name in _POINTS:
            self._point = self.parser.CurrentLineNumber, attributes.get("lat"), attributes.get("lon")
            self._texts = {}
        elif name == "accuracy" or (name in _CHILDREN and self._open[-1] in _POINTS):
            self.parser.CharacterDataHandler = self._add_text
        self._open.append(name)

    def _add_text(self, text: str) -> None:
        name = self._open[-1]
        self._texts[name] = (self._texts.get(name, "") + text).lstrip()[: 2 * MAX_TIME_LENGTH]

    def _end(self, _name: str) -> None:
        name = self._open.pop()
        self.parser.CharacterDataHandler = None
        if name in _POINTS:
            row = *self._point, *map(self._texts.get, ("accuracy", *_CHILDREN))
            is_timed = bool(self._texts.get("time"))
            self.untimed += not is_timed
            if name == "trkpt":
                self.timed += is_timed
                self.track.append(row)
            elif is_timed:
                self.waypoints.append(row)
            else:
                self.bookmarks += 1


def read_gpx(source: Source) -> Iterator[pl.DataFrame]:
    """Only numbers and times are read, so whatever encoding the names are in costs nothing."""
    points = _Points()
    fed_bytes = 0
    with source.text() as text:
        while block := text.read(MAX_LINE_LENGTH).replace(UNDECODABLE, "?"):
            try:
                points.parser.Parse(block if fed_bytes else block.lstrip("\ufeff \t\n"))
            except expat.ExpatError as error:
                raise FileError(f"it is not well-formed XML: {error}") from None
            fed_bytes += len(block.encode())
            # Expat scans an unfinished tag again with each block.
            if fed_bytes - points.parser.CurrentByteIndex > 2 * MAX_LINE_LENGTH:
                raise FileError(f"it has a tag or comment of over {MAX_LINE_LENGTH:,} bytes")
            if points.timed and points.track:
                yield points.take(points.track)
    try:
        points.parser.Parse("", True)
    except expat.ExpatError as error:  # as a logger leaves its file when the battery dies
        source.reject(Reason.UNDECODABLE, "the XML breaks off", [error.lineno])
    rows = points.track if points.timed else points.waypoints + points.track
    if not points.timed and not points.waypoints and points.untimed:
        raise NotEventsError("no point has a <time>, as in a planned route, and visits need times")
    source.skip("saved waypoints", points.bookmarks + len(points.waypoints) * bool(points.timed))
    if rows:
        yield points.take(rows)
