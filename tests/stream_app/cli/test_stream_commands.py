"""The commands around a running node, as a user types them."""

import asyncio
import json
from operator import itemgetter

import msgspec
import pytest
from click.testing import CliRunner

from benchmarks.chaos.worker import POISON, poisoned
from deploy.services import free_port
from tests.live import check_ins, city_events, feed, outputs, running, total, until
from wayfold.core.engine.engine import Engine
from wayfold.schemas.events import Event
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.stay_rules import StayRules
from wayfold.schemas.topics import Topic
from wayfold.stream_app.cli import main
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.replay import Replay
from wayfold.stream_app.settings import Connection
from wayfold.stream_app.worker.refresh import refresh_in_child


@pytest.fixture
def wayfold(connection, request):
    flags = (
        ["--data-dir", connection.data_dir]
        if connection.data_dir
        else request.getfixturevalue("server_flags")
    )

    async def run(*arguments, exit_code=0):
        result = await asyncio.to_thread(CliRunner().invoke, main, [*map(str, arguments), *flags])
        assert result.exit_code == exit_code, (result.output, result.exception)
        return (
            [json.loads(line) for line in result.stdout.splitlines()]
            if "--json" in arguments
            else result.output
        )

    return run


def as_file(path, events):
    path.write_bytes(b"\n".join(map(msgspec.json.encode, events)))
    return path


async def test_send_refresh_models_and_erase(connection, wayfold, tmp_path):
    events = city_events(40, 14)
    async with running(connection) as node:
        assert "No model yet" in await wayfold("models")
        assert "No new model" in await wayfold("refresh")
        await wayfold("send", as_file(tmp_path / "old.jsonl", events), "--backfill", "--wait")
        assert await outputs(node.client, Topic.PREDICTIONS) == []
        assert sum(each["users"] for each in await wayfold("status", "--json")) == 40
        assert "Published model" in await wayfold("refresh")
        [model] = await wayfold("models", "--json")
        await until(lambda: node.model.version == model["version"])
        await wayfold("send", as_file(tmp_path / "new.jsonl", check_ins("ann", 1)), "--wait")
        [prediction] = await outputs(node.client, Topic.PREDICTIONS)
        assert prediction["model"] == model["version"]
        assert "prior is now current" in await wayfold("models", "--roll-back")
        assert (
            await wayfold("erase", "ann", "bob") == "Erased ann.\nErased bob, of whom nothing was stored.\n"
        )
        assert await node.client.read_user("ann") is None
    assert "queued" in await wayfold("erase", "ann", "--timeout-s", "0", exit_code=1)


async def test_send_ends_with_a_flush_so_that_the_last_stay_is_announced(connection, wayfold, tmp_path):
    end_s = int(StayRules().min_stay_s) + 60
    fixes = [Event("ann", 1_500_000_000 + time_s, 48.85, 2.35) for time_s in range(0, end_s, 60)]
    async with running(connection) as node:
        await wayfold("send", as_file(tmp_path / "fixes.jsonl", fixes), "--wait")
        assert len(await outputs(node.client, Topic.PREDICTIONS)) == 1


async def test_a_node_and_replay_agree(connection, wayfold, tmp_path):
    path = as_file(tmp_path / "city.jsonl", city_events())
    batches = Replay(Rules(), None).run(read_events([path], FileOptions()))
    replayed = [msgspec.msgpack.decode(value) for _, each in batches for value in each.predictions.values]
    async with running(connection) as node:
        await wayfold("send", path, "--wait")
        live = await outputs(node.client, Topic.PREDICTIONS)
    assert sorted(live, key=itemgetter("user_id")) == sorted(replayed, key=itemgetter("user_id")) != []


def test_send_needs_no_store(server_flags, tmp_path):
    arguments = [str(as_file(tmp_path / "ann.jsonl", check_ins("ann", 2))), *server_flags]
    result = CliRunner().invoke(main, ["send", *arguments, "--redis", f"redis://127.0.0.1:{free_port()}"])
    assert (result.exit_code, result.output) == (0, "Sent 2 events.\n")


async def test_rejected_counts_lists_and_resends(connection, wayfold, monkeypatch):
    async with running(connection) as node:
        assert "No rejected" in await wayfold("rejected")
        with monkeypatch.context() as patch:
            patch.setattr(Engine, "prepare", poisoned(Engine.prepare))
            await feed(node.client, [Event("ann", 1_500_000_000, place_id=POISON), Event("\x1b[2J", "noon")])
        assert {line.split()[0] for line in (await wayfold("rejected")).splitlines()} == {
            "reason",
            "bad_time",
            "engine_error",
        }
        listed = await wayfold("rejected", "--reason", "bad_time")
        assert "noon" in listed
        assert "\x1b" not in listed
        assert len(await wayfold("rejected", "--json", "--last", "1h")) == 2
        assert "Resent 1 of 1" in await wayfold("rejected", "--reason", "engine_error", "--resend")
        await until(lambda: node.client.read_user("ann"))
        assert await total(node.client, "records") == 3


async def test_tail(servers, server_flags):
    async with running(Connection(servers=servers)) as node:
        await feed(node.client, [*check_ins("ann", 3), *check_ins("bob", 2), Event("bob", "noon")])

    def tail(*arguments):
        return CliRunner().invoke(main, ["tail", *arguments, *server_flags]).stdout.splitlines()

    assert [json.loads(line)["user_id"] for line in tail("--no-follow", "--json", "--user", "bob")] == [
        "bob"
    ] * 2
    assert ["next:" in line for line in tail("--from-start", "--limit", "4")] == [True] * 4
    assert "bad_time" in tail("rejected", "--no-follow")[0]


async def test_a_refresh_in_a_child_reports_back(tmp_path):
    async with running(connection := Connection(str(tmp_path))) as node:
        await feed(node.client, city_events(40, 14))
        version, _ = await refresh_in_child(connection, RefreshOptions())
        await until(lambda: node.model.version == version)
    assert (
        "holds no store"
        in (await refresh_in_child(Connection(str(tmp_path / "x")), RefreshOptions())).summary
    )


@pytest.mark.parametrize("command", ["worker", "status", "refresh"])
def test_an_unreachable_redis_is_one_line(command, server_flags):
    result = CliRunner().invoke(main, [command, *server_flags, "--redis", f"redis://127.0.0.1:{free_port()}"])
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert result.output.startswith("Error: cannot use Redis at 127.0.0.1")


def test_an_unreachable_kafka_is_one_line(server_flags):
    result = CliRunner().invoke(main, ["worker", *server_flags, "--kafka", f"127.0.0.1:{free_port()}"])
    assert (result.exit_code, result.output.count("\n")) == (1, 1)
    assert result.output.startswith("Error: cannot use Kafka at 127.0.0.1")


@pytest.mark.parametrize(
    "flag", ["--prefix={a}", "--kafka=http://127.0.0.1", "--redis=127.0.0.1", "--partitions=0"]
)
def test_bad_settings_name_their_flag(flag, server_flags):
    result = CliRunner().invoke(main, ["worker", *server_flags, flag])
    assert result.exit_code in (1, 2)
    assert flag.partition("=")[0] in result.output.splitlines()[-1]
