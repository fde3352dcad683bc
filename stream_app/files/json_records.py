"""JSON Lines, JSON documents and OwnTracks `.rec`: plain records, or what tracking apps send."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from schemas.errors import Reason, RejectionError
from schemas.events import Event
from schemas.nesting import check_nesting
from schemas.sources import from_overland_location, from_owntracks, from_traccar
from stream_app.files.columns import ID_FIELDS, match_columns, parse_mapping, require_columns
from stream_app.files.opening import UNDECODABLE
from stream_app.files.problems import FileError
from stream_app.files.source import CHUNK_ROWS, Source

MAX_DOCUMENT_LENGTH = 256 << 20

REC_LINE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:]+Z\t[^\t\n]*\t(?=\{)", re.MULTILINE)
JSON_LINE = re.compile(r"^\ufeff?\{.*\}[ \t]*\n", re.MULTILINE)
_LIST_KEYS = ("locations", "features", "events", "data")
_APP_KEYS = frozenset(["_type", "position", "device", "geometry", "properties", *_LIST_KEYS])
_CELL_TYPES = {str: pl.String, float: pl.Float64}
_MAX_SHAPES = 1000

Record = dict[str, Any]


def read_json_lines(source: Source) -> Iterator[pl.DataFrame]:
    def texts() -> Iterator[tuple[int, str]]:
        for first, block in source.blocks():
            lines = REC_LINE.sub("", block).split("\n") if "\t" in block else block.split("\n")
            yield from (
                (number, line.lstrip("\ufeff")) for number, line in enumerate(lines, first) if line.strip()
            )

    return _chunks(source, texts())


def read_json_document(source: Source) -> Iterator[pl.DataFrame]:
    """A record, a list of them, or an object that holds the list. Records count as lines."""
    with source.text() as text:
        document = text.read(MAX_DOCUMENT_LENGTH + 1)
    if len(document) > MAX_DOCUMENT_LENGTH:
        raise FileError(f"a JSON document may have {MAX_DOCUMENT_LENGTH >> 20} MB; save it as JSON Lines")
    try:
        top = msgspec.json.decode(document, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        if isinstance(top, dict):
            lists = [top[key] for key in _LIST_KEYS if key in top and memoryview(top[key])[0] == ord("[")]
            top = msgspec.json.decode(lists[0], type=list[msgspec.Raw]) if lists else [msgspec.Raw(document)]
    except msgspec.DecodeError as error:
        raise FileError(f"it is neither one JSON document nor a JSON object on each line: {error}") from None
    except RecursionError:
        raise FileError("it is nested too deeply") from None
    return _chunks(source, enumerate((str(record, "utf-8") for record in top), 1))


def _chunks(source: Source, texts: Iterable[tuple[int, str]]) -> Iterator[pl.DataFrame]:
    mapping = parse_mapping(source.options.columns)
    records = _records(source, texts)
    names: list[str] = []
    while batch := list(islice(records, CHUNK_ROWS)):
        # Records may leave keys out, or spell them differently from their neighbours.
        keys: dict[str, dict[str, None]] = {}
        shapes = list(islice(dict.fromkeys(tuple(record) for _, record in batch), _MAX_SHAPES))
        for shape in [names, *shapes]:
            for field, position in match_columns(shape, mapping).items():
                keys.setdefault(field, {})[shape[position]] = None
        if not names:
            require_columns([next(iter(found)) for found in keys.values()] if keys else shapes[0], mapping)
        names = [next(iter(found)) for found in keys.values()]
        yield _frame(source, batch, keys)


def _frame(source: Source, batch: list[tuple[int, Record]], keys: dict[str, dict[str, None]]) -> pl.DataFrame:
    columns = {"line": pl.Series([line for line, _ in batch])}
    mistyped: set[int] = set()
    for field, (key, *others) in keys.items():
        values = [record.get(key) for _, record in batch]
        for other in others:
            values = [r.get(other) if v is None else v for v, (_, r) in zip(values, batch, strict=True)]
        types = set(map(type, values)) - {type(None)}
        if types - {str, int, float}:
            rows = [
                row
                for row, v in enumerate(values)
                if isinstance(v, bool | list | dict) and row not in mistyped
            ]
            source.reject(
                Reason.INVALID, f"`{field}` is neither text nor a number", [batch[row][0] for row in rows]
            )
            mistyped.update(rows)
        if types == {str} or (types == {float} and field not in ID_FIELDS):
            columns[field] = pl.Series(values, dtype=_CELL_TYPES[types.pop()])
        else:
            columns[field] = pl.Series([_as_text(value) for value in values], dtype=pl.String)
    return pl.DataFrame(columns).filter(~pl.int_range(pl.len()).is_in(list(mistyped)))


def _as_text(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)


def _records(source: Source, texts: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Record]]:
    for line, text in texts:
        try:
            record = _decode(text)
            if _APP_KEYS.isdisjoint(record):
                yield line, record
                continue
            listed = next((record[key] for key in _LIST_KEYS if isinstance(record.get(key), list)), [record])
            for message in listed:
                try:
                    yield from ((line, plain) for plain in _translate(source, message))
                except RejectionError as error:
                    source.reject(error.reason, error.detail, [line])
        except RejectionError as error:
            source.reject(error.reason, error.detail, [line])


def _decode(text: str) -> Record:
    if UNDECODABLE in text:
        raise RejectionError(Reason.UNDECODABLE, "the record is not UTF-8; name its encoding with --encoding")
    check_nesting(value := text.encode())
    try:
        return _RECORD.decode(value)
    except (msgspec.DecodeError, ValueError):
        raise RejectionError(Reason.UNDECODABLE, "the record is not a JSON object") from None


_RECORD = msgspec.json.Decoder(Record)


def _translate(source: Source, message: Any) -> list[Record]:
    """A tracking app's message as plain records, read just as the live input reads it."""
    if not isinstance(message, dict):
        raise RejectionError(Reason.UNDECODABLE, "the record is not a JSON object")
    properties = message.get("properties")
    events: list[Event]
    if "_type" in message:
        topic = str(message.get("topic", "")).split("/")  # owntracks/USER/DEVICE
        user_id, device_id = topic[1:3] if len(topic) >= 3 else (source.user_id, _recorder_device(source))
        events = from_owntracks(msgspec.json.encode(message), source.options.as_user or user_id, device_id)
    elif isinstance(message.get("device"), dict) and ("position" in message or "event" in message):
        events = from_traccar(msgspec.json.encode(message))
    elif (
        isinstance(properties, dict)
        and properties.keys() & {"battery_state", "horizontal_accuracy"}
        and "user_id" not in properties
    ):
        events = from_overland_location(msgspec.json.encode(message), source.user_id)
    elif isinstance(properties, dict):
        match message.get("geometry"):
            case {"type": "Point", "coordinates": [lon, lat, *_]}:
                return [{**properties, "lat": lat, "lon": lon}]
        return [properties]
    else:
        return [message]
    return [msgspec.to_builtins(event) for event in events]


def _recorder_device(source: Source) -> str:
    path = source.file.path
    return path.parent.name if path.parts[-4:-3] == ("rec",) else ""
