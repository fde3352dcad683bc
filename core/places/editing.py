"""Building a catalogue, and adding to it or taking from it. Each change makes new arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY, text_key
from wayfold.core.jit.packing import joined, put_bytes
from wayfold.core.layout.rows import LISTED, LISTED_FOR_USER, PLACE, UNITS_PER_DEGREE
from wayfold.core.places.catalogue import (
    NO_PLACES,
    SHAPE,
    Catalogue,
    Places,
)
from wayfold.core.places.lookup import cells_of, find_listed
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.places import MAX_PERSONAL_PLACES, MAX_PLACES

UNSTATED = 2  # as `is_private` of a new row: the place stays as private as it was
_MAX_PART_BYTES = 2**31


class NewPlaces(NamedTuple):
    """Columns. `text` has each row's id, category, name and owner, and `lengths` [row, 4] their bytes."""

    lat: Array
    lon: Array
    radius_m: Array
    is_private: Array
    has_beds: Array
    text: Array
    lengths: Array
    corners: Array
    corner_counts: Array


def rows_of(new: NewPlaces) -> Places:
    """In the order given, so not yet fit for lookups."""
    places, shapes = np.zeros(len(new.lat), PLACE), np.zeros(len(new.lat), SHAPE)
    lengths = new.lengths.astype(np.int64).ravel()
    starts = np.cumsum(lengths) - lengths
    keys = _keys(new.text, starts, lengths).reshape(-1, 4)
    places["key"], places["category_key"], _, shapes["owner_key"] = keys.T
    places["id_bytes"], places["category_bytes"], places["name_bytes"], shapes["user_bytes"] = new.lengths.T
    places["text_start"] = starts[::4]
    places["lat_units"], places["lon_units"] = (
        np.round(each * UNITS_PER_DEGREE) for each in (new.lat, new.lon)
    )
    places["origin"] = np.where(shapes["owner_key"] == NO_KEY, LISTED, LISTED_FOR_USER)
    shapes["radius_m"], shapes["is_private"], shapes["has_beds"] = new.radius_m, new.is_private, new.has_beds
    shapes["corner_count"] = new.corner_counts
    shapes["corner_start"] = np.cumsum(new.corner_counts) - new.corner_counts
    shapes["cell"] = cells_of(places["lat_units"], places["lon_units"], new.radius_m)
    return Places(places, shapes, new.corners, new.text)


def with_rows(catalogue: Catalogue, new: Places, replaces_shared: bool = False) -> Catalogue:
    """Add rows whose owner and id are distinct. Each replaces the place that has both."""
    shared, personal = NO_PLACES if replaces_shared else catalogue.shared, catalogue.personal
    in_shared, in_personal = (
        find_all(part, new.shapes["owner_key"], new.places["key"]) for part in (shared, personal)
    )
    was_private = np.append(personal.shapes["is_private"], 0)[in_personal]
    shapes = new.shapes.copy()
    shapes["is_private"] = np.where(shapes["is_private"] == UNSTATED, was_private, shapes["is_private"])
    is_personal = (shapes["is_private"] == 1) | (shapes["owner_key"] != NO_KEY)
    new = new._replace(shapes=shapes)
    return Catalogue(
        _changed(shared, in_shared, _taken(new, np.flatnonzero(~is_personal)), MAX_PLACES),
        _changed(personal, in_personal, _taken(new, np.flatnonzero(is_personal)), MAX_PERSONAL_PLACES),
    )


def without_rows(part: Places, rows: Array) -> Places:
    return _changed(part, rows, NO_PLACES, MAX_PLACES)


def keys_of(texts: Sequence[str]) -> Array:
    text, starts = joined([each.encode() for each in texts])
    return _keys(text, starts[:-1].copy(), np.diff(starts))


def find_all(part: Places, owner_keys: Array | int, keys: Array) -> Array:
    """The row of each place, or `ABSENT`."""
    return _find_all(part, np.array(np.broadcast_to(owner_keys, keys.shape), np.int64), np.array(keys))


def _changed(part: Places, gone: Array, added: Places, limit: int) -> Places:
    """The very same part, if nothing changes."""
    kept = np.delete(np.arange(len(part.places)), gone[gone != ABSENT])
    if len(kept) == len(part.places) and len(added.places) == 0:
        return part
    both = Places(*(np.concatenate(pair, dtype=pair[0].dtype) for pair in zip(part, added, strict=True)))
    if len(kept) + len(added.places) > limit or both.text.nbytes + both.corners.nbytes > _MAX_PART_BYTES:
        raise WayfoldError(
            f"a catalogue holds up to {MAX_PLACES:,} places and 2 GB of their text and outlines,"
            f" and {MAX_PERSONAL_PLACES:,} more that are private or of one user"
        )
    both.places["text_start"][len(part.places) :] += len(part.text)
    both.shapes["corner_start"][len(part.places) :] += len(part.corners)
    rows = np.concatenate([kept, np.arange(len(part.places), len(both.places))])
    order = np.lexsort((both.places["key"][rows], both.shapes["cell"][rows], both.shapes["owner_key"][rows]))
    changed = _taken(both, rows[order])
    changed.shapes["by_key"] = np.lexsort((changed.places["key"], changed.shapes["owner_key"]))
    return changed


def _taken(part: Places, rows: Array) -> Places:
    places, shapes = _clean(part.places, rows), _clean(part.shapes, rows)
    text_bytes = shapes["user_bytes"].astype(np.int64) + places["id_bytes"]
    text_bytes += places["category_bytes"].astype(np.int64) + places["name_bytes"]
    text, places["text_start"] = _gathered(part.text, places["text_start"], text_bytes)
    corners, shapes["corner_start"] = _gathered(part.corners, shapes["corner_start"], shapes["corner_count"])
    return Places(places, shapes, corners, text)


def _clean(table: Array, rows: Array) -> Array:
    """These rows with zeros between their fields, so that equal catalogues have equal bytes."""
    taken = np.zeros(len(rows), table.dtype)
    for field in table.dtype.names or ():
        taken[field] = table[field][rows]
    return taken


def _gathered(items: Array, starts: Array, counts: Array) -> tuple[Array, Array]:
    """These runs of items end to end, and where each now starts."""
    starts, counts, size = starts.astype(np.int64), counts.astype(np.int64), items.itemsize
    runs = _runs(items.view(np.uint8), starts * size, counts * size)
    return runs.view(items.dtype), np.cumsum(counts) - counts


@kernel
def _runs(data: Array, starts: Array, lengths: Array) -> Array:
    out, at = np.empty(lengths.sum(), np.uint8), 0
    for index, start in enumerate(starts):
        at = put_bytes(out, at, data[start : start + lengths[index]])
    return out


@kernel
def _keys(text: Array, starts: Array, lengths: Array) -> Array:
    keys = np.empty(len(starts), np.int64)
    for index, start in enumerate(starts):
        keys[index] = text_key(text[start : start + lengths[index]])
    return keys


@kernel
def _find_all(part: Places, owner_keys: Array, keys: Array) -> Array:
    rows = np.empty(len(keys), np.int64)
    for index, key in enumerate(keys):
        rows[index] = find_listed(part, owner_keys[index], key)
    return rows
