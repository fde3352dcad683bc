import asyncio

import pytest
from click.testing import CliRunner

from tests.live import running
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection

START_S = 1_500_000_000


@pytest.fixture
async def send(tmp_path):
    folder = str(tmp_path / "data")

    async def send(header, rows):
        (tmp_path / "ann.csv").write_text("\n".join([header, *rows]))
        arguments = ["send", str(tmp_path / "ann.csv"), "--wait", "--data-dir", folder]
        return await asyncio.to_thread(CliRunner().invoke, main, arguments)

    async with running(Connection(data_dir=folder), rules={"max_visits": 16}):
        yield send


def check_ins(hours):
    return "time,place", [f"{START_S + 3600 * hour},cafe" for hour in hours]


async def test_it_says_what_became_visits_and_what_the_limit_left_out(send):
    result = await send(*check_ins(range(100, 120)))
    assert result.exit_code == 0
    assert "now have 16 visits, 16 more" in result.stderr
    assert "4 are older than the newest visits that --max-visits 16 keeps" in result.stderr
    again = await send(*check_ins(range(110, 120)))
    assert (again.exit_code, "now have 16 visits, 0 more" in again.stderr) == (0, True)
    too_old = await send(*check_ins(range(5)))
    assert (too_old.exit_code, "5 are older" in too_old.stderr) == (1, True)


async def test_fixes_that_are_all_too_coarse_name_the_flag_and_fail(send):
    result = await send("time,lat,lon,accuracy", [f"{START_S + 60 * n},48.8,2.3,900" for n in range(9)])
    assert (result.exit_code, "9 were less accurate than --max-accuracy-m" in result.stderr) == (1, True)
