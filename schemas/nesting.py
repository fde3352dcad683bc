"""The limit on nesting. The decoders' own depends on how deep the caller's stack happens to be."""

from collections.abc import Callable
from typing import Any

import msgspec

from wayfold.schemas.errors import Reason, RejectionError

# A level takes at least a byte, so an ordinary record is too short to need checking.
MAX_NESTING = 256

_JSON_OPENERS = b"[{"
_MSGPACK_OPENERS = bytes([*range(0x81, 0x90), *range(0x91, 0xA0), *range(0xDC, 0xE0)])


def check_nesting(value: bytes, is_msgpack: bool = False) -> None:
    """Raise `RejectionError` past `MAX_NESTING` levels. Other faults are left to the decoder."""
    if len(value) <= MAX_NESTING:
        return
    openers = len(value) - len(value.translate(None, _MSGPACK_OPENERS if is_msgpack else _JSON_OPENERS))
    if openers >= MAX_NESTING and _is_too_deep(
        msgspec.msgpack.decode if is_msgpack else msgspec.json.decode, value
    ):
        raise RejectionError(Reason.TOO_DEEP, f"the record is nested over {MAX_NESTING} deep")


def _is_too_deep(decode: Callable[[bytes], Any], value: bytes) -> bool:
    try:
        level = [decode(value)]
    except RecursionError:
        return True
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError):
        raise RejectionError(Reason.UNDECODABLE, "the record is malformed") from None
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
    return True
