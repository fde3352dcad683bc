"""The operator's places as plain arrays, in two parts, so that one user's change never rewrites a million."""

from collections.abc import Sequence
from hashlib import sha256
from typing import NamedTuple

import numpy as np

from wayfold.core.jit.kernels import Array
from wayfold.core.layout.rows import PLACE

SHAPE = np.dtype(
    [
        ("owner_key", "<i8"),  # of the one user whose place it is, or `NO_KEY`
        ("cell", "<i8"),
        ("radius_m", "<f4"),  # of an area, what holds it whole
        ("corner_start", "<u4"),
        ("corner_count", "<u4"),  # 0 for a circle
        ("by_key", "<u4"),  # the row that would stand here if rows were in order of owner and key
        ("user_bytes", "<u2"),  # the owner's id follows the place's text
        ("is_private", "u1"),
        ("has_beds", "u1"),  # people who do not live there spend nights there
    ],
    align=True,
)

# Metres from the place's point. Each ring ends where it began, and a NaN follows it.
CORNER = np.dtype([("east_m", "<f4"), ("north_m", "<f4")])


class Places(NamedTuple):
    """`places` and `shapes` are parallel, in order of owner and cell. `text` is laid out as a user's is."""

    places: Array
    shapes: Array
    corners: Array
    text: Array


class Catalogue(NamedTuple):
    shared: Places
    personal: Places  # private, or of one user


NO_PLACES = Places(np.zeros(0, PLACE), np.zeros(0, SHAPE), np.zeros(0, CORNER), np.zeros(0, np.uint8))
NO_CATALOGUE = Catalogue(NO_PLACES, NO_PLACES)
NO_VERSION = "none"


class Edition(NamedTuple):
    """A catalogue and its version, which is the digests of its parts."""

    version: str = NO_VERSION
    catalogue: Catalogue = NO_CATALOGUE

    @staticmethod
    def of(digests: Sequence[str], catalogue: Catalogue) -> Edition:
        return Edition(".".join(digests).rstrip(".") or NO_VERSION, catalogue)

    @property
    def digests(self) -> tuple[str, str]:
        shared, _, personal = self.version.removeprefix(NO_VERSION).partition(".")
        return shared, personal


NO_EDITION = Edition()

_LENGTHS_BYTES = 8 * len(Places._fields)


def to_bytes(part: Places) -> bytes:
    """Nothing for no places."""
    if len(part.places) == 0:
        return b""
    return b"".join(
        [np.array(list(map(len, part)), "<i8").data, *(array.view(np.uint8).data for array in part)]
    )


def from_bytes(data: bytearray) -> Places:
    """Views into `data`, which must match its digest: kernels check no index."""
    if not data:
        return NO_PLACES
    arrays, start = [], _LENGTHS_BYTES
    for pattern, length in zip(NO_PLACES, np.frombuffer(data, "<i8", len(NO_PLACES)).tolist(), strict=True):
        arrays.append(np.frombuffer(data, pattern.dtype, length, start))
        start += arrays[-1].nbytes
    return Places(*arrays)


def digest_of(data: bytes | bytearray) -> str:
    return sha256(data).hexdigest()[:12] if data else ""


def texts_of(part: Places, row: int) -> list[str]:
    """The id, category, name and owner of a place. Those that it lacks are empty."""
    place, texts = part.places[row], []
    start = int(place["text_start"])
    for length in (
        place["id_bytes"],
        place["category_bytes"],
        place["name_bytes"],
        part.shapes[row]["user_bytes"],
    ):
        texts.append(part.text[start : start + int(length)].tobytes().decode())
        start += int(length)
    return texts
