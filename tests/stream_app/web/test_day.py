import asyncio
import json

from click.testing import CliRunner

from benchmarks.clockwork import MONDAY_S, fixes, timetable
from tests.served import served, user_path
from wayfold.core.localtime import DAY_S
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection


async def test_a_tracked_users_tuesday_over_http_and_on_the_command_line(tmp_path):
    def user(*flags):
        return asyncio.to_thread(CliRunner().invoke, main, ["user", "u", "--data-dir", str(tmp_path), *flags])

    events = fixes(
        [each for each in timetable(0, 6, has_pump=False) if each.time_s < MONDAY_S + 36.5 * DAY_S]
    )
    async with served(Connection(str(tmp_path))) as server:
        for start in range(0, len(events), 5000):
            await server.post(events[start : start + 5000])
        await server.settle()
        day = await server.read(user_path("u", "/day"))
        assert day["date"] == "2024-02-06"
        assert [
            (visit["role"], visit["has_happened"]) for visit in day["visits"] if visit["probability"] > 0.5
        ] == [
            ("work", True),
            (None, False),
            ("home", False),
        ]
        assert json.loads((await user("--day", "2024-02-06", "--json")).stdout) == day
        assert "happened" in (await user("--day")).stdout

        soon, later = [
            await server.read(user_path("u", "/prediction") + f"?within={span}") for span in ("30m", "12h")
        ]
        assert soon["next"][0]["probability"] < 0.1
        assert {place["role"] for place in later["next"] if place["probability"] > 0.7} == {"home", None}
        assert "Reached within 12h" in (await user("--within", "12h")).stdout
        assert "not both" in (await user("--within", "12h", "--at", "now")).output
