"""JSON Lines, JSON documents and OwnTracks `.rec`, as frames."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice, repeat
from typing import Any

import msgspec
import polars as pl

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.nesting import check_nesting
from wayfold.stream_app.files.columns import ID_FIELDS, lacking, match_columns, missing_columns, parse_mapping
from wayfold.stream_app.files.json_document import document_records
from wayfold.stream_app.files.messages import MESSAGE_KEYS, Record, translate
from wayfold.stream_app.files.opening import UNDECODABLE
from wayfold.stream_app.files.source import Source

CHUNK_ROWS = 5000

REC_LINE = re.compile(r"^\d{4}-\d\d-\d\dT[\d:]+Z[\t ][^{\n]*(?=\{)", re.MULTILINE)
JSON_LINE = re.compile(r"^\ufeff?\{.*\}[ \t]*\n", re.MULTILINE)
DOCUMENT_START = re.compile(r"\[\s*[\[\]{]|\{(.*[\[{,])?[ \t]*\n")  # a list, or an object left open
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_RECORD = msgspec.json.Decoder(Record)


def read_json_lines(source: Source) -> Iterator[pl.DataFrame]:
    def records() -> Iterator[tuple[int, Any]]:
        for first, block in source.blocks():
            for line, text in enumerate(block.split("\n"), first):
                if text.strip():
                    try:
                        yield (
                            line,
                            _decode(text if text[0] == "{" else REC_LINE.sub("", text.lstrip("\ufeff"))),
                        )
                    except RejectionError as error:
                        source.reject(error.reason, error.detail, [line], text)

    return _frames(source, records())


def read_json_document(source: Source) -> Iterator[pl.DataFrame]:
    """Records count as lines."""
    with source.text() as text:
        yield from _frames(source, enumerate(document_records(text), 1))


def _decode(text: str) -> Any:
    check_nesting(value := text.encode())
    try:
        try:
            return _RECORD.decode(value)
        except msgspec.DecodeError:
            return json.loads(text, strict=False)  # slower, but it takes the NaN that Python writes
    except ValueError:
        raise RejectionError(Reason.UNDECODABLE, "the record is not a JSON object") from None


def _plain_records(source: Source, records: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Record]]:
    for line, record in records:
        if isinstance(record, dict) and MESSAGE_KEYS.isdisjoint(record):
            yield line, record
        else:
            for plain in translate(source, line, record):
                yield line, plain


def _frames(source: Source, records: Iterable[tuple[int, Any]]) -> Iterator[pl.DataFrame]:
    mapping = parse_mapping(source.options.columns)
    fields: dict[str, None] = {}  # those that any record so far has had
    first_keys: list[str] = []

    @lru_cache(maxsize=1024)
    def keys_by_field(keys: tuple[str, ...]) -> dict[str, str]:
        positions = match_columns(keys, mapping)
        fields.update(dict.fromkeys(positions))
        first_keys[:] = first_keys or keys
        return {field: keys[position] for field, position in positions.items()}

    rows = _plain_records(source, records)
    while batch := list(islice(rows, CHUNK_ROWS)):
        lines, plain = zip(*batch, strict=True)
        keys = list(map(keys_by_field, map(tuple, plain)))
        if lacking(fields, mapping):
            raise missing_columns(first_keys, mapping)
        columns = {
            field: list(map(dict.get, plain, map(dict.get, keys, repeat(field)), strict=True))
            for field in sorted(fields)
        }
        yield _frame(source, lines, columns)


def _frame(source: Source, lines: Sequence[int], columns: dict[str, list[Any]]) -> pl.DataFrame:
    frame = {"line": pl.Series(lines)}
    bad_rows: set[int] = set()

    def reject(rows: Iterable[int], reason: Reason, detail: str) -> None:
        new = sorted(set(rows) - bad_rows)
        source.reject(reason, detail, [lines[row] for row in new])
        bad_rows.update(new)

    for field, values in columns.items():
        types = set(map(type, values)) - {type(None)}
        if types - {str, int, float} and field not in ("stale", "segment"):
            mistyped = (row for row, value in enumerate(values) if isinstance(value, bool | list | dict))
            reject(mistyped, Reason.INVALID, f"`{field}` is neither text nor a number")
        if types and types <= {int, float} and field not in (*ID_FIELDS, "stale"):
            frame[field] = pl.Series(values, dtype=pl.Float64, strict=False)
            continue
        texts = values if types <= {str} else list(map(_as_text, values))
        if not "".join(filter(None, texts)).isascii():
            texts = [text and _HALF_CHARACTER.sub(UNDECODABLE, text) for text in texts]
        frame[field] = pl.Series(texts, dtype=pl.String)
        if field in ID_FIELDS:
            unreadable = frame[field].str.contains(UNDECODABLE, literal=True).arg_true()
            reject(
                unreadable, Reason.UNDECODABLE, f"`{field}` is not UTF-8; name its encoding with --encoding"
            )
    return pl.DataFrame(frame).filter(~pl.int_range(pl.len()).is_in(list(bad_rows)))


def _as_text(value: object) -> str | None:
    if isinstance(value, float):
        return None if value != value else str(int(value) if value.is_integer() else value)
    return None if value is None or isinstance(value, list | dict) else str(value)
