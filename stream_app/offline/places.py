"""`--places` for files and frames."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from wayfold.core.places.catalogue import Edition
from wayfold.core.places.privacy import has_private, private_events
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.catalogue.reading import read_catalogue
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.summary import Summary

_BATCH_EVENTS = 100_000


def read_edition(given: Any, encoding: str, summary: Summary) -> Edition:
    """`given` is a path, a list of them, or a frame."""
    paths = [Path(given)] if isinstance(given, str) else given
    catalogue, problems = read_catalogue(paths, FileOptions(encoding=encoding))
    summary.bad_rows += problems
    for line in problems.summary():
        summary.note(f"Left out of the places: {line}")
    return Edition("files", catalogue)


def with_places(table: EventTable, edition: Edition, summary: Summary) -> EventTable:
    """Private events go at once, so that no command can show or send them."""
    frame, personal = table.frame, edition.catalogue.personal
    if has_private(personal):
        is_private = np.concatenate(
            [private_events(batch, personal) for batch in table.batches(_BATCH_EVENTS)]
        )
        if is_private.all():
            raise WayfoldError("every event lies in a private place")
        if is_private.any():
            summary.note(f"Left out {is_private.sum():,} events in private places.")
            frame = frame.filter(~is_private)
    return replace(table, frame=frame, edition=edition)
