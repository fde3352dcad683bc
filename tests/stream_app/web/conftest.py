import pytest

from tests.served import served
from wayfold.stream_app.settings import Connection


@pytest.fixture
def folder(tmp_path):
    return Connection(data_dir=str(tmp_path / "data"))


@pytest.fixture
async def server(folder):
    async with served(folder) as running:
        yield running
