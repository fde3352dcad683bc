"""One file as the readers of each format see it."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import IO, NamedTuple

from wayfold.schemas.errors import Reason
from wayfold.stream_app.files.finding import Found
from wayfold.stream_app.files.opening import MAX_LINE_LENGTH, as_text, line_blocks, unpack
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.problems import Problems


class Source(NamedTuple):
    """A reader turns it into chunks: frames of `line` and any of `columns.FIELDS`, as text or typed."""

    file: Found
    user_id: str  # for a file that names no users
    options: FileOptions
    problems: Problems

    def binary(self) -> AbstractContextManager[IO[bytes]]:
        return unpack(self.file.open(), self.file.stored_bytes)

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self.binary() as stream, as_text(stream, self.options.encoding) as text:
            yield text

    def blocks(self) -> Iterator[tuple[int, str]]:
        def too_long(line: int) -> None:
            self.reject(Reason.TOO_LARGE, f"the line is over {MAX_LINE_LENGTH:,} characters", [line])

        with self.text() as text:
            yield from line_blocks(text, too_long)

    def reject(self, reason: Reason, detail: str, lines: Sequence[int], example: str = "") -> None:
        self.problems.add(reason, detail, self.file.name, lines, example)

    def skip(self, what: str, count: int = 1) -> None:
        self.problems.skip(what, count)
