"""JSON as Python and JavaScript write it, so that a field that wayfold does not use costs nothing."""

import re

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|-?Infinity|NaN', re.DOTALL)
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..|[\x00-\x1f])", re.IGNORECASE)


def mended(value: bytes) -> bytes:
    """NaN becomes null. Half an emoji or a bare control character becomes a byte that is not UTF-8.

    The decoder minds such a byte only in a field that it keeps.
    """
    return _TOKEN.sub(_mended_token, value)


def _mended_token(token: re.Match[bytes]) -> bytes:
    if not token[0].startswith(b'"'):
        return b"null"
    return _ESCAPE.sub(lambda escape: b"\xff" if escape[1] else escape[0], token[0])
