"""The rows of many files in a few large chunks. Much of a chunk's cost is the same whatever its size."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import IO, Any

import polars as pl

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.files.delimited import Lines, split_cells
from wayfold.stream_app.files.finding import Found
from wayfold.stream_app.files.formats import Piece, read_file
from wayfold.stream_app.files.opening import DAMAGE
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.problems import LINES_A_FILE, FileError, NotEventsError, Problems
from wayfold.stream_app.files.source import Source

CHUNK_BYTES = 16 << 20


class _Watched:
    def __init__(self, file: Found) -> None:
        self._file = file

    def open(self) -> IO[bytes]:
        self._stream = self._file.open()
        return self._stream

    def bytes_read(self) -> int:
        return self._file.length if self._stream.closed else self._stream.tell()


def read_chunks(
    files: Sequence[Found],
    user_ids: Sequence[str],
    options: FileOptions,
    problems: Problems,
    progress: Callable[[float], None],
) -> Iterator[pl.DataFrame]:
    """Frames of `line` and any of `columns.FIELDS`, as text or typed. `line` also tells the file."""
    waiting: dict[Hashable, list[Any]] = defaultdict(list)
    waiting_bytes = done_bytes = 0
    total_bytes = sum(file.length for file in files) or 1

    def release() -> Iterator[pl.DataFrame]:
        for pieces in waiting.values():
            chunk = (
                split_cells(pieces, problems.reject) if isinstance(pieces[0], Lines) else pl.concat(pieces)
            )
            if len(chunk):
                yield chunk
        waiting.clear()

    for index, (file, user_id) in enumerate(zip(files, user_ids, strict=True)):
        watched, origin = _Watched(file), index * LINES_A_FILE
        for piece in _pieces(Source(file._replace(open=watched.open), user_id, options, problems)):
            if isinstance(piece, Lines):
                layout = piece.layout
                likeness = piece.separator, layout.width, layout.header, *layout.positions.items()
                waiting[likeness].append(piece._replace(numbers=piece.numbers + origin))
                waiting_bytes += len(piece.text)
            else:
                lines = piece["line"].cast(pl.Int64) + origin
                waiting[tuple(piece.schema.items())].append(piece.with_columns(lines))
                waiting_bytes += int(piece.estimated_size())
            if waiting_bytes >= CHUNK_BYTES:
                progress((done_bytes + watched.bytes_read()) / total_bytes)
                yield from release()
                waiting_bytes = 0
        done_bytes += file.length
    yield from release()
    progress(1)


def _pieces(source: Source) -> Iterator[Piece]:
    try:
        yield from read_file(source)
    except NotEventsError as error:
        source.problems.skipped_files.append(f"{source.file.name}: {error}")
    except FileError as error:
        raise WayfoldError(f"{source.file.name}: {error}") from None
    except DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"it is damaged: {error}"
        raise WayfoldError(f"{source.file.name}: {cause}") from None
