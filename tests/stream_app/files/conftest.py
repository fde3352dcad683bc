import pytest

from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    def read(content, name="ann.csv", zone="UTC", **options):
        return read_events([write(name, content)], FileOptions(**options), zone)

    return read
