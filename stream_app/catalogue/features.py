"""Places in JSON, as chunks: GeoJSON features, Overpass elements or plain objects. Each counts as a line."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import islice
from typing import Any

import msgspec
import polars as pl
from msgspec import Raw, Struct

from wayfold.schemas.errors import Reason
from wayfold.stream_app.catalogue import osm
from wayfold.stream_app.catalogue.areas import areas_of
from wayfold.stream_app.catalogue.rows import PRIVATE_WORDS, refuse_private
from wayfold.stream_app.catalogue.tables import FIELDS
from wayfold.stream_app.files.problems import FileError
from wayfold.stream_app.files.source import Source

MAX_DOCUMENT_LENGTH = 1 << 30
_CHUNK_ROWS = 50_000
_NOTHING = Raw(b"null")
_UNREADABLE = (msgspec.DecodeError, ValueError, RecursionError)
_NOT_A_VENUE = "OpenStreetMap's tags show no place where people stay, as for a road, a house or a bench"


class _Document(Struct):
    features: list[Raw] | None = None
    elements: list[Raw] | None = None
    places: list[Raw] | None = None


class _Feature(Struct, gc=False):
    type: Any = None
    id: Any = None
    properties: dict[str, Any] | None = None
    geometry: Raw = _NOTHING


class _Geometry(Struct, gc=False):
    type: str
    coordinates: Raw = _NOTHING


_FEATURE, _GEOMETRY = msgspec.json.Decoder(_Feature), msgspec.json.Decoder(_Geometry | None)
_OBJECT, _POINT = msgspec.json.Decoder(dict[str, Any]), msgspec.json.Decoder(list[float])


class _LeftOutError(Exception):
    pass


def json_chunks(source: Source) -> Iterator[pl.DataFrame]:
    records = enumerate(_records(source), 1)
    while batch := list(islice(records, _CHUNK_ROWS)):
        points: list[tuple[object, ...]] = []
        areas: list[tuple[object, ...]] = []
        outlines: list[bytes] = []
        for line, record in batch:
            values: dict[str, Any] = {}
            try:
                outline = _read(record, values)
            except (_LeftOutError, *_UNREADABLE) as error:
                detail = str(error) if isinstance(error, _LeftOutError) else "it is not a valid feature"
                if values.get("private") or (not values and b'"private"' in bytes(record)):
                    refuse_private(line, detail)
                source.reject(Reason.INVALID, detail, [line])
                continue
            (areas if outline else points).append((line, *map(_as_text, map(values.get, FIELDS))))
            outlines += [outline] if outline else []
        schema = {"line": pl.UInt32} | dict.fromkeys(FIELDS, pl.String)
        yield pl.DataFrame(points, schema, orient="row")
        if areas:
            yield pl.DataFrame(areas, schema, orient="row").with_columns(areas_of(outlines))


def _records(source: Source) -> list[Any]:
    with source.text() as text:
        document = text.read(MAX_DOCUMENT_LENGTH + 1).lstrip("\ufeff").replace("\x1e", "").encode()
    if len(document) > MAX_DOCUMENT_LENGTH:
        raise FileError(f"JSON may have {MAX_DOCUMENT_LENGTH >> 30} GB; split it")
    try:
        top = msgspec.json.decode(document, type=list[Raw] | _Document)
    except _UNREADABLE as error:
        if "trailing characters" in str(error):  # one object on each line
            return [line for line in document.splitlines() if line.strip()]
        raise FileError(f"it is not valid JSON: {error}") from None
    if isinstance(top, list):
        return top
    return next((each for each in (top.features, top.elements, top.places) if each is not None), [document])


def _read(record: Raw, values: dict[str, Any]) -> bytes | None:
    """Fill in the place's `values`, and return its geometry if that is an area."""
    feature = _FEATURE.decode(record)
    is_feature = feature.type == "Feature"
    tags = osm.flat_tags((feature.properties or {}) if is_feature else _OBJECT.decode(record))
    values.update({field: tags.get(field) for field in FIELDS})
    if feature.type in ("node", "way", "relation"):
        feature.id = f"{feature.type}/{feature.id}"
        if isinstance(centre := tags.get("center"), dict):
            values.update(lat=centre.get("lat"), lon=centre.get("lon"))
    values["category"] = values["category"] or osm.category_of(tags)
    if osm.is_osm(feature.id, tags):
        if str(values["private"]).lower() not in PRIVATE_WORDS:
            values["private"] = None  # as a tag, it says who may enter
        if not values["category"] and not values["private"]:
            raise _LeftOutError(_NOT_A_VENUE)
    if any(isinstance(value, list | dict) for value in values.values()):
        raise _LeftOutError("a property is a list or an object, not text or a number")
    ids = (values["place_id"], osm.osm_id(tags), feature.id, tags.get("id"))
    values["place_id"] = next((each for each in ids if each not in (None, "")), None)
    if not is_feature:
        return None
    if values["place_id"] is None:  # the same at every load, while the outline is
        outline = msgspec.json.format(feature.geometry, indent=-1)
        values["place_id"] = (
            f"place-{blake2b(outline + str(values['name']).encode(), digest_size=6).hexdigest()}"
        )
    geometry = _GEOMETRY.decode(feature.geometry)
    if geometry and geometry.type in ("Polygon", "MultiPolygon"):
        return bytes(feature.geometry)
    if not geometry or geometry.type != "Point":
        raise _LeftOutError("the geometry is neither a point nor a polygon")
    values["lon"], values["lat"], *_ = _POINT.decode(geometry.coordinates)
    return None


def _as_text(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)
