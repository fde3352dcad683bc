"""What was left out of the files, summarised by reason."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from wayfold.schemas.errors import Reason, WayfoldError

PLACES_SHOWN = 5
LINES_A_FILE = (
    1 << 36
)  # where rows of several files mix, a row's number is its file's times this, plus its line
_QUOTED_LENGTH = 60
_EXAMPLE_LENGTH = 200


class FileError(WayfoldError):
    """A file cannot be read as it is. The message does not name the file."""


class NotEventsError(FileError):
    """A file holds something other than events, as a README in a folder of tracks does."""


@dataclass
class Problem:
    """The rows that were left out for one cause. `places` are the first few, as files and lines."""

    reason: Reason
    detail: str
    example: str
    count: int = 0
    places: list[tuple[str, int]] = field(default_factory=list)

    def __str__(self) -> str:
        example = f", such as {quoted(self.example)}" if self.example else ""
        more = ", ..." if self.count > len(self.places) else ""
        rows = "1 row" if self.count == 1 else f"{self.count:,} rows"
        where = "; ".join(
            f"{file}, line {', '.join(str(line) for _, line in places)}"
            for file, places in groupby(self.places, key=lambda place: place[0])
        )
        return f"{rows}, {self.reason}: {self.detail}{example} ({where}{more})"


class Problems:
    """Iterates over the causes of bad rows, commonest first. Its size does not grow with their number."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.names = names  # of the files
        self.skipped: Counter[str] = Counter()  # what is no fault, and no event either
        self.notes: list[str] = []  # what was assumed or repaired
        self._by_cause: dict[tuple[Reason, str], Problem] = {}
        self.skipped_files: list[str] = []  # each with its cause

    def add(self, reason: Reason, detail: str, file: str, lines: Sequence[int], example: str = "") -> None:
        if lines:
            problem = self._by_cause.setdefault(
                (reason, detail), Problem(reason, detail, example[:_EXAMPLE_LENGTH])
            )
            problem.count += len(lines)
            problem.places += [(file, line) for line in lines[: PLACES_SHOWN - len(problem.places)]]

    def reject(self, reason: Reason, detail: str, numbers: Sequence[int], example: str = "") -> None:
        for file, group in groupby(numbers, key=lambda number: number // LINES_A_FILE):
            self.add(reason, detail, self.names[file], [number % LINES_A_FILE for number in group], example)

    def where(self, number: int) -> str:
        return f"{self.names[number // LINES_A_FILE]}: line {number % LINES_A_FILE}"

    def skip(self, what: str, count: int = 1) -> None:
        if count:
            self.skipped[what] += count

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def include(self, others: Problems) -> None:
        for cause, other in others._by_cause.items():
            problem = self._by_cause.setdefault(cause, Problem(*cause, other.example))
            problem.count += other.count
            problem.places = (problem.places + other.places)[:PLACES_SHOWN]

    def __iter__(self) -> Iterator[Problem]:
        return iter(sorted(self._by_cause.values(), key=lambda problem: -problem.count))

    def __bool__(self) -> bool:
        return bool(self._by_cause or self.skipped_files)

    @property
    def bad_rows(self) -> int:
        return sum(problem.count for problem in self._by_cause.values())

    def summary(self) -> list[str]:
        skipped = self.skipped_files[:PLACES_SHOWN]
        if more := len(self.skipped_files) - len(skipped):
            skipped.append(f"{more:,} more files")
        return [*map(str, self), *skipped, *(f"{what}: {count:,}" for what, count in self.skipped.items())]


def quoted(text: str) -> str:
    """Users' text, short and on one line, for a message."""
    return repr(text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "...")
