"""A file's bytes and lines, unpacked, within the limits on expansion and line length."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import contextmanager
from typing import IO, Any

from wayfold.stream_app.files.problems import FileError

MAX_EXPANSION = 300
FREE_EXPANSION_BYTES = 16 << 20
MAX_LINE_LENGTH = 1 << 20
UNDECODABLE = "\uffff"  # stands for bytes that the encoding lacks; Unicode reserves it for such private use

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}
_MAGIC_BYTES = 8

codecs.register_error("wayfold.mark", lambda error: (UNDECODABLE, error.end))


def check_expansion(unpacked_bytes: int, packed_bytes: int) -> None:
    if unpacked_bytes > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * packed_bytes):
        raise FileError(
            f"it unpacks to over {MAX_EXPANSION} times its size; if you trust it, unpack it first"
        )


class _Unpacked(io.RawIOBase):
    def __init__(self, unpacked: IO[bytes], packed: IO[bytes], stored_bytes: int) -> None:
        self._unpacked, self._packed, self._stored_bytes = unpacked, packed, stored_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unpacked.read(min(len(buffer), MAX_LINE_LENGTH))
        check_expansion(self._unpacked.tell(), min(self._packed.tell(), self._stored_bytes))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def unpack(packed: IO[bytes], stored_bytes: int) -> Iterator[IO[bytes]]:
    """The content of a file, whose first bytes, not its name, say whether it is compressed.

    `stored_bytes` is its size on disk, which for a member of an archive is less than its length.
    """
    with packed:
        magic = packed.read(_MAGIC_BYTES)
        packed.seek(0)
        unpacker = next((opener for start, opener in _UNPACKERS.items() if magic.startswith(start)), None)
        if unpacker is None:
            yield packed
        else:
            with unpacker(packed) as unpacked:
                yield io.BufferedReader(_Unpacked(unpacked, packed, stored_bytes), 1 << 16)


def as_text(stream: IO[bytes], encoding: str) -> IO[str]:
    """Text with `\\n` for every kind of line end. A byte-order mark decides among the Unicode encodings."""
    encoding = encoding or json.detect_encoding(stream.peek(4)[:4])  # type: ignore[attr-defined]
    return io.TextIOWrapper(stream, encoding, "wayfold.mark")


def line_blocks(text: IO[str], too_long: Callable[[int], None]) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines, each with the number of its first. Overlong lines are reported and emptied."""
    number = 1
    while block := text.read(MAX_LINE_LENGTH):
        last_start = block.rfind("\n") + 1
        block += text.readline(MAX_LINE_LENGTH + 1)
        if len(block) - last_start - block.endswith("\n") > MAX_LINE_LENGTH:
            rest = block
            while rest and not rest.endswith("\n"):
                rest = text.readline(MAX_LINE_LENGTH)
            block = block[:last_start] + "\n"
            too_long(number + block.count("\n") - 1)
        yield number, block
        number += block.count("\n")
