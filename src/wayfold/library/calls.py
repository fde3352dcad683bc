"""What every call of the library does with its arguments and its errors."""

import os
import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_type_hints

import msgspec
import numpy as np
import polars as pl

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.files.frames import is_pandas
from wayfold.stream_app.offline.summary import Summary

_FLAG = re.compile(r"(?<![\w/'-])--([a-z][a-z-]+)(?: (\w+=[\w=,]*\w|[A-Z]{2,}|dmy|mdy|ymd|place)\b)?")


class LeftOutWarning(UserWarning):
    """Some rows or files could not be used, and the call was given no `summary` to say so in."""


def settings_of(given: Mapping[str, Any], *groups: Any) -> list[Any]:
    """One validated `NamedTuple` of each group, from keyword arguments named like its flags."""
    known: list[str] = []

    def build(group: Any) -> Any:
        values = {}
        for name, annotation in get_type_hints(group, include_extras=True).items():
            if hasattr(annotation, "_field_defaults"):
                values[name] = build(annotation)
                continue
            known.append(name)
            if name == "places":  # unlike its flag, it may be a frame
                values[name] = "" if given.get(name) is None else input_of(given[name])
            elif name in given:
                try:
                    value = _plain(given[name], isinstance(group._field_defaults[name], tuple))
                    values[name] = msgspec.convert(value, annotation, strict=False)
                except msgspec.ValidationError as error:
                    raise WayfoldError(f"{name}={given[name]!r}: {error}") from None
        return group(**values)

    built = list(map(build, groups))
    for name in given.keys() - known:
        hint = "".join(f"; did you mean {close}?" for close in get_close_matches(name, known, 1))
        raise WayfoldError(f"{name} is not a setting here{hint}")
    return built


def _plain(value: Any, is_list: bool) -> Any:
    if isinstance(value, Mapping):
        return [f"{key}={'' if item is None else item}" for key, item in value.items()]
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return value.split(",") if is_list and isinstance(value, str) else value


def input_of(data: Any) -> Any:
    """A frame as it is, or a list of paths."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame) or is_pandas(data):
        return data
    try:
        paths = [
            Path(each).expanduser() for each in ([data] if isinstance(data, str | os.PathLike) else data)
        ]
    except TypeError:
        raise WayfoldError(f"give a path, some paths, or a DataFrame, not {type(data).__name__}") from None
    if not paths:
        raise WayfoldError("no path was given")
    return paths


@contextmanager
def reporting(summary: Summary | None) -> Iterator[Summary]:
    """Messages name keyword arguments in place of flags, and no row is left out unnoticed."""
    kept = Summary() if summary is None else summary
    try:
        yield kept
    except WayfoldError as error:
        raise WayfoldError(_as_keywords(str(error))) from None
    finally:
        kept.notes[:] = map(_as_keywords, kept.notes)
    if summary is None and (kept.bad_rows or kept.skipped_files or kept.counts.get("visits") == 0):
        warnings.warn(
            " ".join(each.removesuffix(".") + "." for each in kept.notes), LeftOutWarning, stacklevel=4
        )


def _as_keywords(message: str) -> str:
    return _FLAG.sub(lambda flag: flag[1].replace("-", "_") + (f'="{flag[2]}"' if flag[2] else "="), message)
