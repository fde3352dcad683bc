"""What became of the input."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from wayfold.stream_app.files.problems import Problem, Problems

_NOUNS = ("check_ins", "check-in", "check-ins"), ("fixes", "fix", "fixes"), ("visits", "visit", "visits")


@dataclass
class Summary:
    """Give one to a function of the library as `summary=`, and it is filled in."""

    bad_rows: list[Problem] = field(default_factory=list)  # by cause, the commonest first
    skipped_files: list[str] = field(default_factory=list)  # each with its cause
    counts: Counter[str] = field(default_factory=Counter)  # of events by their fate
    notes: list[str] = field(default_factory=list)  # all of it in words, and what was assumed or repaired

    def note(self, sentence: str) -> None:
        self.notes.append(sentence)

    def progress(self, stage: str, share: float) -> None:
        """Called now and then during long work. A subclass may show it."""

    def take(self, problems: Problems) -> None:
        self.bad_rows += problems
        self.skipped_files += problems.skipped_files
        self.counts.update({f"skipped:{what}": count for what, count in problems.skipped.items()})
        for sentence in problems.notes:
            self.note(sentence)
        for cause in problems.summary():
            self.note(f"Left out {cause}")


def account(tally: Mapping[str, int]) -> list[str]:
    """Sentences that account for every event that the engine was given."""
    counts = Counter(tally)
    left_out = [
        f"{count:,} {name.replace(':', ' as ').replace('_', ' ')}"
        for name, count in sorted(counts.items())
        if count and name.startswith(("duplicates", "dropped:", "rejected:"))
    ]
    events = "{} and {} gave {}".format(
        *(f"{counts[name]:,} {one if counts[name] == 1 else many}" for name, one, many in _NOUNS)
    )
    sentences = ["; ".join([events, *left_out]) + "."]
    if 2 * counts["dropped:bad_accuracy"] > counts["fixes"]:
        share = "Every fix is" if counts["dropped:bad_accuracy"] == counts["fixes"] else "Most fixes are"
        sentences.append(f"{share} less accurate than --max-accuracy-m allows; raise it to use them.")
    return sentences
