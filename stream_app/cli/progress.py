"""Notes as they come, and a bar for work that lasts, both on standard error."""

import sys
import time

import click
lazy from rich.console import Console
lazy from rich.progress import Progress

from wayfold.stream_app.cli.output import note, printable
from wayfold.stream_app.offline.summary import Summary

QUIET_S = 1


class PrintedSummary(Summary):
    def __init__(self, shows_progress: bool = True) -> None:
        super().__init__()
        self._shows_progress = shows_progress and sys.stderr.isatty()
        self._started_s = time.monotonic()
        self._bar: Progress | None = None

    def note(self, sentence: str) -> None:
        self.close()
        note(printable(sentence))

    def progress(self, stage: str, share: float) -> None:
        if share >= 1:
            self.close()
        elif self._shows_progress and time.monotonic() >= self._started_s + QUIET_S:
            if self._bar is None:
                self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                self._bar.add_task(stage, total=1, completed=share)  # type: ignore[arg-type]
                self._bar.start()
            self._bar.update(self._bar.task_ids[0], description=stage, completed=share)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def printed_summary(shows_progress: bool = True) -> PrintedSummary:
    """Its bar goes when the command ends, however that happens."""
    summary = PrintedSummary(shows_progress)
    click.get_current_context().call_on_close(summary.close)
    return summary
