"""The records of a JSON document, one at a time, since Google's reach gigabytes."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from wayfold.stream_app.files.messages import LIST_KEYS, has_own_fields
from wayfold.stream_app.files.problems import FileError

MAX_VALUE_LENGTH = 16 << 20
_READ_LENGTH = 1 << 20
_AHEAD_LENGTH = 1 << 14  # always in hand, so that no number is cut in two
_SPACE = re.compile(r"[ \t\n\ufeff]*")
_decode_at = json.JSONDecoder(strict=False).raw_decode


class _Cursor:
    def __init__(self, text: IO[str]) -> None:
        self._text, self._buffer, self._at, self._line = text, "", 0, 1
        self._has_ended = False

    def _read(self, length: int) -> None:
        more = self._text.read(length)
        self._line += self._buffer.count("\n", 0, self._at)
        self._buffer, self._at, self._has_ended = self._buffer[self._at :] + more, 0, not more

    def peek(self) -> str:
        """The next character that is not a space; none at the end."""
        while True:
            self._at = _SPACE.match(self._buffer, self._at).end()  # type: ignore[union-attr]
            if self._has_ended or len(self._buffer) - self._at >= _AHEAD_LENGTH:
                return self._buffer[self._at : self._at + 1]
            self._read(_READ_LENGTH)

    def take(self, characters: str) -> str:
        if not (found := self.peek()) or found not in characters:
            raise self.fault(f"expecting {' or '.join(characters)}", self._at)
        self._at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._at = _decode_at(self._buffer, self._at)
                return value
            except RecursionError:
                raise FileError("it is nested too deeply") from None
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._buffer) - _AHEAD_LENGTH or "Unterminated" in error.msg
                if self._has_ended and error.pos >= len(self._buffer.rstrip()):
                    raise self.fault("it breaks off", error.pos) from None
                if self._has_ended or not is_cut:
                    raise self.fault(error.msg.lower(), error.pos) from None
            except ValueError:
                raise self.fault("a number is too long", self._at) from None
            if (length := len(self._buffer) - self._at) > MAX_VALUE_LENGTH:
                raise FileError(
                    f"it has a value of over {MAX_VALUE_LENGTH >> 20} MB that is not a list of events under "
                    "`data`, `events`, `features` or `locations`"
                )
            self._read(max(length, _READ_LENGTH))

    def members(self, opener: str, closer: str) -> Iterator[None]:
        """Stop at each member of a list or an object, for the caller to read."""
        self.take(opener)
        if self.peek() == closer:
            self.take(closer)
            return
        yield
        while self.take("," + closer) == ",":
            yield

    def fault(self, cause: str, at: int | None = None) -> FileError:
        line = self._line + self._buffer.count("\n", 0, self._at if at is None else at)
        return FileError(
            f"it is neither one JSON document nor a JSON object on each line: {cause} on line {line}"
        )


def document_records(text: IO[str]) -> Iterator[Any]:
    """The items of a list, or of the lists that an object holds, or else that object itself."""
    cursor = _Cursor(text)
    if cursor.peek() == "[":
        yield from (cursor.value() for _ in cursor.members("[", "]"))
    else:
        yield from _held_records(cursor)
    if cursor.peek():
        raise cursor.fault("more text follows the document")


def _held_records(cursor: _Cursor) -> Iterator[Any]:
    others: dict[str, Any] = {}
    has_list = False
    for _ in cursor.members("{", "}"):
        key = str(cursor.value())
        cursor.take(":")
        if key in LIST_KEYS and cursor.peek() == "[" and (has_list or not has_own_fields(tuple(others))):
            has_list = True
            yield from (cursor.value() for _ in cursor.members("[", "]"))
        else:
            others[key] = cursor.value()
    if not has_list:
        yield others
    elif has_own_fields(tuple(others)):
        raise FileError("it names a user or a place beside its list of events; put that in each event")
