import asyncio
import json

import msgspec
import pytest
from click.testing import CliRunner

from wayfold.core.engine.engine import Engine
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.city import City
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli import main
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.stores import open_store
from wayfold.stream_app.stores.heads import Lease
from wayfold.stream_app.stores.layout import Layout, write_layout

START_S = 1_704_092_400
SPAN = START_S, START_S + 28 * DAY_S
CITY = City(24, 3, START_S, gps_share=0)


def wayfold(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def listed(*arguments):
    return [json.loads(line) for line in wayfold("intents", "--json", *arguments).stdout.splitlines()]


def written(path, events):
    path.write_bytes(msgspec.json.Encoder().encode_lines(events))
    return path


@pytest.fixture
def store_flags(tmp_path):
    async def fill():
        async with open_store(Connection(data_dir=str(tmp_path)), create=True) as store:
            await write_layout(store, Layout(log_id="test", partitions=1))
            lease = await Lease.claim(store, 0, "test")
            await lease.commit(Engine(Rules()).process_in_memory(CITY.columns(*SPAN)).changes)

    asyncio.run(fill())
    return "--data-dir", tmp_path


def test_files_give_the_intents_that_habits_speaks_of(tmp_path):
    path = written(tmp_path / "city.jsonl", list(CITY.events(*SPAN)))
    profiles = listed(path)
    assert sum(profile["share"] for profile in profiles) == pytest.approx(1, abs=0.001)
    assert {(len(profile["hours"]), len(profile["weekdays"])) for profile in profiles} == {(24, 7)}
    habits = map(json.loads, wayfold("habits", "--json", path).stdout.splitlines())
    assert {"Home"} < {habit["intent"] for habit in habits} <= {profile["name"] for profile in profiles}
    heading, largest, *others = wayfold("intents", path).stdout.splitlines()
    assert "home 100%" in largest and len(others) == len(profiles) - 1
    assert largest.index("█") - heading.index("0h") in (19, 20)
    assert len(listed(path, "--max-intents", 3)) == 3


def test_too_few_visits_are_said_to_be(tmp_path):
    path = written(tmp_path / "few.jsonl", list(CITY.events(*SPAN))[:5])
    result = wayfold("intents", "--json", path)
    assert result.stdout == "" and "too few" in result.stderr
    assert "takes no files" in wayfold("intents", path, "--rename", "a", "b", status=1).stderr


def test_a_renaming_is_published_outlasts_a_refresh_and_can_be_rolled_back(store_flags):
    assert "wayfold refresh" in wayfold("intents", *store_flags).stderr
    wayfold("refresh", *store_flags)
    before = [profile["name"] for profile in listed(*store_flags)]
    home = before.index("Home")

    assert listed(*store_flags, "--rename", "Home", "Evening in")[home]["name"] == "Evening in"
    wayfold("models", *store_flags, "--roll-back")
    assert [profile["name"] for profile in listed(*store_flags)] == before

    wayfold("intents", *store_flags, "--rename", home, "Back home")
    wayfold("refresh", *store_flags)
    assert listed(*store_flags)[home]["name"] == "Back home"
    assert "no intent is named" in wayfold("intents", *store_flags, "--rename", "Nap", "x", status=1).stderr
