"""Places that came as the body of a request."""

from pathlib import Path
from tempfile import TemporaryDirectory

from wayfold.core.places.catalogue import Places
from wayfold.stream_app.files.options import FileOptions
lazy from wayfold.stream_app.catalogue.reading import read_places  # a worker has no other need of polars


def read_posted(body: bytes) -> tuple[Places, list[str]]:
    """The rows, and the causes of those that were left out."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "body")).write_bytes(body)
        rows, problems = read_places([path], FileOptions(), "the body")
    return rows, problems.summary()
