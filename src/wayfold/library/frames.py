"""Results as frames of the kind that the caller gave."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
from msgspec import inspect
lazy import pandas as pd  # type: ignore[import-untyped]

from wayfold.stream_app.files.frames import is_pandas

_SCALARS = {inspect.BoolType: pl.Boolean(), inspect.IntType: pl.Int64(), inspect.FloatType: pl.Float64()}
_TIME = pl.Datetime("us", "UTC")


def frame_of(records: Iterable[Any], kind: type[msgspec.Struct]) -> pl.DataFrame:
    """The Struct gives the columns, so an empty frame has them too. A field of free form is JSON text."""
    fields = inspect.type_info(kind).fields  # type: ignore[attr-defined]
    free = [field.encode_name for field in fields if _is_free(field.type)]
    schema = {field.encode_name: _dtype(field.type) for field in fields}
    if free:
        rows = map(msgspec.to_builtins, records)
        records = (row | {name: msgspec.json.encode(row[name]).decode() for name in free} for row in rows)
    lines = msgspec.json.Encoder().encode_lines(records)
    if not lines:
        return pl.DataFrame(schema={name: dtype or pl.Null() for name, dtype in schema.items()})
    known = {name: dtype for name, dtype in schema.items() if dtype is not None}
    if known == schema:
        return pl.read_ndjson(lines, schema=known)
    return pl.read_ndjson(lines, schema_overrides=known, infer_schema_length=None)


def _is_free(kind: inspect.Type) -> bool:
    return isinstance(kind, inspect.DictType) and isinstance(kind.value_type, inspect.AnyType)


def _dtype(kind: inspect.Type) -> Any:
    """None for a dict, whose keys only its values show."""
    match kind:
        case inspect.Metadata():
            return _TIME if (kind.extra or {}).get("is") == "time" else _dtype(kind.type)
        case inspect.UnionType():
            return _dtype(next(each for each in kind.types if not isinstance(each, inspect.NoneType)))
        case inspect.StructType():
            return pl.Struct({field.encode_name: _dtype(field.type) for field in kind.fields})
        case inspect.CollectionType():
            return pl.List(_dtype(kind.item_type))
        case inspect.TupleType():
            return pl.List(_dtype(kind.item_types[0]))
        case inspect.DictType() if not _is_free(kind):
            return None
    return _SCALARS.get(type(kind), pl.String())


def like(given: Any, frame: pl.DataFrame) -> Any:
    """By way of numpy, since polars' own conversion needs pyarrow."""
    if not is_pandas(given):
        return frame

    def converted(column: pl.Series) -> Any:
        if column.dtype.is_nested():
            return pd.Series(column.to_list(), dtype=object)
        if getattr(column.dtype, "time_zone", None):
            return pd.Series(column.dt.replace_time_zone(None).to_numpy()).dt.tz_localize("UTC")
        return pd.Series(column.to_numpy(), copy=True)

    return pd.DataFrame({column.name: converted(column) for column in frame})
