"""Records of released formats, brought to today's. A user is migrated whenever they are loaded."""

from collections.abc import Callable
from typing import Any

import numpy as np

from wayfold.core.habits.migration import watches_from_format_1
from wayfold.core.jit.kernels import Array
from wayfold.core.layout import format_1
from wayfold.core.layout.sections import HEADER, SECTIONS
from wayfold.core.state.tracker_from_1 import tracker_sections
from wayfold.core.state.user import assemble, split_record


def converted(old: Array, dtype: np.dtype[Any]) -> Array:
    """Rows of another dtype, with the fields that have kept their name and shape. The others are zero."""
    new = np.zeros(old.shape, dtype)
    _copy_fields(old, new)
    return new


def _copy_fields(old: Array, new: Array) -> None:
    if old.dtype.names and new.dtype.names and old.dtype != new.dtype:
        for name in set(old.dtype.names) & set(new.dtype.names):
            if old[name].shape == new[name].shape:
                _copy_fields(old[name], new[name])
    else:
        new[...] = old


def _from_format_1(record: Array) -> Array:
    header = np.frombuffer(record, format_1.HEADER, 1)
    old = split_record(record, format_1.SECTIONS, format_1.section_rows(header[0]), format_1.HEADER.itemsize)
    sections = {name: converted(rows, SECTIONS[name]) for name, rows in old.items()}
    visits = sections["visits"][header[0]["first_visit"] : header[0]["end_visit"]]
    sections["watches"] = watches_from_format_1(old["watches"], visits, sections["places"])
    if len(old["tracker"]):
        sections |= tracker_sections(old["tracker"], sections["lifestyle"])
    return assemble({"header": converted(header, HEADER), **sections})


# Each raises `ValueError` for a record that is shorter than its header says.
MIGRATIONS: dict[int, Callable[[Array], Array]] = {1: _from_format_1}
