"""The limit on nesting. The decoders' own depends on how deep the caller's stack happens to be."""

import re
from array import array
from itertools import accumulate

lazy import msgpack

from wayfold.schemas.errors import Reason, RejectionError

# A level takes at least a byte, so an ordinary record is too short to need checking.
MAX_NESTING = 256

_JSON_OPENERS = b"[{"
_MSGPACK_OPENERS = bytes([*range(0x81, 0x90), *range(0x91, 0xA0), *range(0xDC, 0xE0)])
_JSON_TEXT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[{]}"))


def check_nesting(value: bytes, is_msgpack: bool = False) -> None:
    """Raise `RejectionError` past `MAX_NESTING` levels. No text is decoded, so a bad byte costs nothing."""
    if len(value) <= MAX_NESTING:
        return
    openers = len(value) - len(value.translate(None, _MSGPACK_OPENERS if is_msgpack else _JSON_OPENERS))
    if openers >= MAX_NESTING and (_is_deep_msgpack if is_msgpack else _is_deep_json)(value):
        raise RejectionError(Reason.TOO_DEEP, f"the record is nested over {MAX_NESTING} deep")


def _is_deep_json(value: bytes) -> bool:
    steps = array("b", _JSON_TEXT.sub(b"", value).translate(_DEPTH_STEPS, _NOT_BRACKETS))
    return max(accumulate(steps), default=0) > MAX_NESTING


def _is_deep_msgpack(value: bytes) -> bool:
    try:
        level = [msgpack.unpackb(value, raw=True, strict_map_key=False)]
    except msgpack.StackError:
        return True
    except ValueError, TypeError, OverflowError:
        raise RejectionError(Reason.UNDECODABLE, "the record is malformed") from None
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = [
            inner for item in containers for inner in (item.values() if isinstance(item, dict) else item)
        ]
    return True
