"""JSON Lines, JSON documents and OwnTracks `.rec`, as chunks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import msgspec
import polars as pl

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.nesting import check_nesting
from wayfold.stream_app.files.columns import (
    FIELDS,
    ID_FIELDS,
    lacking,
    match_columns,
    missing_columns,
    parse_mapping,
)
from wayfold.stream_app.files.messages import MESSAGE_KEYS, Record, list_keys, translate
from wayfold.stream_app.files.opening import MAX_LINE_LENGTH, UNDECODABLE
from wayfold.stream_app.files.problems import FileError
from wayfold.stream_app.files.source import Source

MAX_DOCUMENT_LENGTH = 128 << 20
CHUNK_ROWS = 50_000

REC_LINE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:]+Z\t[^\t\n]*\t(?=\{)", re.MULTILINE)
JSON_LINE = re.compile(r"^\ufeff?\{.*\}[ \t]*\n", re.MULTILINE)
DOCUMENT_START = re.compile(r"\[\s*[\[\]{]|\{(.*[\[{,])?[ \t]*\n")  # a list, or an object left open
_RECORD = msgspec.json.Decoder(Record)


def read_json_lines(source: Source) -> Iterator[pl.DataFrame]:
    def texts() -> Iterator[tuple[int, str]]:
        for first, block in source.blocks():
            lines = (REC_LINE.sub("", block) if "\t" in block else block).split("\n")
            yield from ((number, line) for number, line in enumerate(lines, first) if line.strip())

    return _chunks(source, _records(source, texts()))


def read_json_document(source: Source) -> Iterator[pl.DataFrame]:
    """A record, a list of them, or an object that holds the list. Records count as lines."""
    with source.text() as text:
        document = text.read(MAX_DOCUMENT_LENGTH + 1).lstrip("\ufeff")
    if len(document) > MAX_DOCUMENT_LENGTH:
        raise FileError(f"a JSON document may have {MAX_DOCUMENT_LENGTH >> 20} MB; save it as JSON Lines")
    try:
        top = msgspec.json.decode(document, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
        if isinstance(top, dict):
            lists = [top[key] for key in list_keys(top) if memoryview(top[key])[0] == ord("[")]
            top = msgspec.json.decode(lists[0], type=list[msgspec.Raw]) if lists else [msgspec.Raw(document)]
    except (msgspec.DecodeError, ValueError) as error:
        raise FileError(f"it is neither one JSON document nor a JSON object on each line: {error}") from None
    except RecursionError:
        raise FileError("it is nested too deeply") from None
    return _chunks(source, _records(source, enumerate((str(record, "utf-8") for record in top), 1)))


def _records(source: Source, texts: Iterable[tuple[int, str]]) -> Iterator[tuple[int, Record]]:
    for line, text in texts:
        try:
            record = _decode(text)
        except RejectionError as error:
            source.reject(error.reason, error.detail, [line], text)
            continue
        if MESSAGE_KEYS.isdisjoint(record):
            yield line, record
        else:
            yield from ((line, plain) for plain in translate(source, line, record))


def _decode(text: str) -> Record:
    if len(text) > MAX_LINE_LENGTH:
        raise RejectionError(Reason.TOO_LARGE, f"the record is over {MAX_LINE_LENGTH:,} characters")
    if UNDECODABLE in text:
        raise RejectionError(Reason.UNDECODABLE, "the record is not UTF-8; name its encoding with --encoding")
    check_nesting(value := text.lstrip("\ufeff").encode())
    try:
        return _RECORD.decode(value)
    except (msgspec.DecodeError, ValueError):
        cause = ", as JSON has no NaN or Infinity" if "NaN" in text or "Infinity" in text else ""
        raise RejectionError(Reason.UNDECODABLE, f"the record is not a JSON object{cause}") from None


def _chunks(source: Source, records: Iterator[tuple[int, Record]]) -> Iterator[pl.DataFrame]:
    mapping = parse_mapping(source.options.columns)
    fields: set[str] = set()  # those that any record so far has had
    first_keys: list[str] = []

    @lru_cache(maxsize=1024)
    def keys_of_fields(keys: tuple[str, ...]) -> list[str | None]:
        positions = match_columns(keys, mapping)
        fields.update(positions)
        first_keys[:] = first_keys or keys
        return [keys[positions[field]] if field in positions else None for field in FIELDS]

    rows = ((line, *map(record.get, keys_of_fields(tuple(record)))) for line, record in records)  # type: ignore[arg-type]
    while batch := list(islice(rows, CHUNK_ROWS)):
        if lacking(fields, mapping):
            raise missing_columns(first_keys, mapping)
        lines, *columns = zip(*batch, strict=True)
        yield _frame(
            source, lines, {f: column for f, column in zip(FIELDS, columns, strict=True) if f in fields}
        )


def _frame(source: Source, lines: Sequence[int], columns: dict[str, Sequence[object]]) -> pl.DataFrame:
    frame = {"line": pl.Series(lines)}
    mistyped: set[int] = set()
    for field, values in columns.items():
        types = set(map(type, values)) - {type(None)}
        if types - {str, int, float}:
            rows = {row for row, value in enumerate(values) if isinstance(value, bool | list | dict)}
            bad_lines = [lines[row] for row in sorted(rows - mistyped)]
            source.reject(Reason.INVALID, f"`{field}` is neither text nor a number", bad_lines)
            mistyped |= rows
        if types == {float} and field not in ID_FIELDS:
            frame[field] = pl.Series(values, dtype=pl.Float64)
        else:
            frame[field] = pl.Series(
                values if types <= {str} else list(map(_as_text, values)), dtype=pl.String
            )
    return pl.DataFrame(frame).filter(~pl.int_range(pl.len()).is_in(list(mistyped)))


def _as_text(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return None if value is None else str(value)
