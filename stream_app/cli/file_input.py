"""The `FILE...` argument of the commands that read files, with the flags that settle how."""

import atexit
import gc
from functools import partial, wraps
from pathlib import Path
from typing import Any, NamedTuple

import click

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.options import Command, settings
from wayfold.stream_app.cli.output import printable
from wayfold.stream_app.cli.progress import printed_summary
from wayfold.stream_app.files.options import FileOptions
lazy from wayfold.stream_app.files.table import EventTable
lazy from wayfold.stream_app.offline.job import Job, read_input

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


class Files(NamedTuple):
    paths: tuple[Path, ...]
    options: FileOptions

    def __bool__(self) -> bool:
        return bool(self.paths)

    def read(self, default_zone: str = "UTC") -> EventTable:
        """Read the files, and say on standard error what was left out or assumed."""
        return read_input(self.paths, self.options, default_zone, printed_summary())

    def job(self, rules: Rules, shows_progress: bool = True) -> Job:
        return Job(self.paths, self.options, rules, printed_summary(shows_progress))


def _with_files(command: Command, required: bool) -> Command:
    @wraps(command)
    def with_files(paths: tuple[Path, ...], file_options: FileOptions, **values: Any) -> Any:
        # The collector's passes over what numba and polars import took a third of a short command's time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
        try:
            return command(files=Files(paths, file_options), **values)
        except WayfoldError as error:
            raise WayfoldError(printable(str(error))) from None  # it may name a member of an archive

    return click.argument(
        "paths",
        metavar="FILE..." if required else "[FILE...]",
        nargs=-1,
        required=required,
        type=click.Path(exists=True, allow_dash=True, path_type=Path),
    )(settings("file_options", FileOptions)(with_files))


file_arguments = partial(_with_files, required=True)
optional_file_arguments = partial(_with_files, required=False)
