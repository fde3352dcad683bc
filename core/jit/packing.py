"""msgpack written from kernels. Each `put_` writes at a position and returns the next; callers leave room."""

from itertools import chain

import numpy as np

from wayfold.core.jit.intrinsics import BLOCK_BYTES, copy_bytes
from wayfold.core.jit.kernels import Array, int64, lean_kernel, uint64
from wayfold.core.localtime import DAY_S, HOUR_S

MAX_HEAD_BYTES = 5
NIL, FALSE, TRUE = 0xC0, 0xC2, 0xC3
_FIXED_TEXT, _TEXT_8, _TEXT_32 = 0xA0, 0xD9, 0xDB
_ARRAY_32 = 0xDD
_FLOAT_64, _INT_64 = 0xCB, 0xD3
_ZERO = ord("0")
_POSITIVE = 2**38 - 1  # a mask that shows the compiler a number to be so, which makes its divisions cheap
_PAIRS = np.frombuffer("".join(f"{number:02}" for number in range(100)).encode(), np.uint8)
_BLANK_TIME = np.frombuffer(bytes([_FIXED_TEXT | 20]) + b"0000-00-00T00:00:00Z", np.uint8)
_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def joined(parts: list[bytes]) -> tuple[Array, Array]:
    """The parts end to end, and where each starts; the last start is the end."""
    starts = np.fromiter(chain([0], map(len, parts)), np.int64, len(parts) + 1).cumsum()
    return np.frombuffer(bytearray().join(parts), np.uint8), starts


def joined_texts(*columns: list[str]) -> tuple[Array, Array]:
    """`joined`, for equally long columns of text as UTF-8. In ASCII a character is a byte."""
    wholes, count = list(map("".join, columns)), len(columns[0])
    lengths = np.zeros(1 + len(columns) * count, np.int64)
    for whole, texts, row in zip(wholes, columns, lengths[1:].reshape(len(columns), count), strict=True):
        if whole:
            row[:] = np.fromiter(
                map(len, texts if whole.isascii() else map(str.encode, texts)), np.int64, count
            )
    return np.frombuffer(bytearray("".join(wholes), "utf-8"), np.uint8), lengths.cumsum()


@lean_kernel
def put_byte(out: Array, at: int, byte: int) -> int:
    out[uint64(at)] = byte
    return at + 1


@lean_kernel
def put_bytes(out: Array, at: int, source: Array) -> int:
    copy_bytes(out, at, source, 0, len(source))
    return at + len(source)


@lean_kernel
def put_blocks(out: Array, at: int, source: Array, start: int, end: int) -> int:
    """Quicker than `put_bytes` for a few. Both arrays need `BLOCK_BYTES` to spare."""
    done = 0
    while True:
        copy_bytes(out, at + done, source, start + done, BLOCK_BYTES)
        done += BLOCK_BYTES
        if done >= end - start:
            return at + end - start


@lean_kernel
def _put_big_endian(out: Array, at: int, marker: int, value: int, size: int) -> int:
    put_byte(out, at, marker)
    for index in range(size):
        put_byte(out, at + size - index, (value >> (8 * index)) & 0xFF)
    return at + 1 + size


@lean_kernel
def put_text_head(out: Array, at: int, length: int) -> int:
    if length < 32:
        return put_byte(out, at, _FIXED_TEXT | length)
    short = length < 256
    return _put_big_endian(out, at, _TEXT_8 if short else _TEXT_32, length, 1 if short else 4)


@lean_kernel
def put_text(out: Array, at: int, text: Array) -> int:
    return put_bytes(out, put_text_head(out, at, len(text)), text)


@lean_kernel
def put_array_head(out: Array, at: int, length: int) -> int:
    """Always `MAX_HEAD_BYTES` long, so that it can be rewritten once the length is known."""
    return _put_big_endian(out, at, _ARRAY_32, length, 4)


@lean_kernel
def put_integer(out: Array, at: int, value: int) -> int:
    return put_byte(out, at, value) if 0 <= value < 128 else _put_big_endian(out, at, _INT_64, value, 8)


@lean_kernel
def put_float(out: Array, at: int, value: float) -> int:
    """NaN becomes nil."""
    if value != value:
        return put_byte(out, at, NIL)
    return _put_big_endian(out, at, _FLOAT_64, int64(np.float64(value).view(np.int64)), 8)


@lean_kernel
def _put_digits(out: Array, at: int, value: int, width: int) -> int:
    for index in range(width - 1, -1, -1):
        put_byte(out, at + index, _ZERO + value % 10)
        value //= 10
    return at + width


@lean_kernel
def put_decimal_text(out: Array, at: int, value: int) -> int:
    width, limit = 1, 10
    while value >= limit:
        width, limit = width + 1, 10 * limit
    return _put_digits(out, put_text_head(out, at, width), value & _POSITIVE, width)


@lean_kernel
def put_hex_digits(out: Array, at: int, value: int) -> int:
    """Sixteen digits, with no head."""
    for index in range(16):
        put_byte(out, at + index, _HEX_DIGITS[(value >> (60 - 4 * index)) & 0xF])
    return at + 16


@lean_kernel
def _calendar_date(day: int) -> tuple[int, int, int]:
    # Years that start in March put the leap day last; the calendar repeats every 400 of them.
    era, day_of_era = (day + 719_468) // 146_097, (day + 719_468) % 146_097
    year = (day_of_era - day_of_era // 1460 + day_of_era // 36_524 - day_of_era // 146_096) // 365
    day_of_year = (day_of_era - (365 * year + year // 4 - year // 100)) & 511
    months = (5 * day_of_year + 2) // 153
    return 400 * era + year + (months >= 10), (months + 2) % 12 + 1, day_of_year - (153 * months + 2) // 5 + 1


@lean_kernel
def put_time(out: Array, at: int, time_s: int) -> int:
    """As `2012-04-03T18:00:09Z`."""
    second = (time_s & _POSITIVE) % DAY_S
    year, month, day = _calendar_date((time_s & _POSITIVE) // DAY_S)
    end = put_bytes(out, at, _BLANK_TIME)
    copy_bytes(out, at + 1, _PAIRS, 2 * (year // 100 % 100), 2)
    for index, pair in enumerate((year % 100, month, day, second // HOUR_S, second // 60 % 60, second % 60)):
        copy_bytes(out, at + 3 + 3 * index, _PAIRS, 2 * pair, 2)
    return end
