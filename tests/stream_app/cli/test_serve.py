"""`serve`, `demo`, `user` and `export`, as a user runs them."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import urlopen

import msgspec
import pytest
from click.testing import CliRunner

from tests.live import city_events
from wayfold.stream_app.cli import main

WAYFOLD = [sys.executable, "-m", "wayfold"]


@contextmanager
def started(*arguments, **options):
    command = [*WAYFOLD, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def get(url):
    while True:
        try:
            return json.load(urlopen(url))
        except HTTPError as error:
            if error.code != 503:
                raise


def address(process):
    return json.loads(process.stdout.readline())["message"].removeprefix("Listening on ")


def test_serve_keeps_what_it_acknowledged_and_trains_its_own_model(tmp_path):
    flags = ["--data-dir", str(tmp_path)]
    events = [each for each in city_events(users=8, days=30) if each.place_id]
    with started("serve", "--port", "0", *flags) as process:
        posted = urlopen(f"{address(process)}/v1/events?wait=false", msgspec.json.encode(events))
        assert json.load(posted)["accepted"] == len(events)
    with started("serve", "--port", "0", *flags) as process:
        url = address(process)
        while get(f"{url}/v1/intents")["model"] == "prior":
            time.sleep(0.1)
        export, habits, prediction = (
            get(f"{url}/v1/users/sim-0001/{name}") for name in ("export", "habits", "prediction")
        )
        process.terminate()
        assert process.wait() == 0
    assert len(export["visits"]) == sum(each.user_id == "sim-0001" for each in events)
    assert any(habit["intent"] and habit["period_hours"] for habit in habits["habits"])

    def run(*arguments):
        return CliRunner().invoke(main, [*arguments, *flags])

    assert json.loads(run("export", "sim-0001").stdout) == export
    assert len(run("export", "sim-0001", "--format", "csv").stdout.splitlines()) == 1 + len(export["visits"])
    shown = json.loads(run("user", "sim-0001", "--json").stdout)
    assert shown == habits | {"prediction": prediction, "lifestyle": [], "presence": None}
    assert f"Expected intent: {prediction['expected_intent']}" in run("user", "sim-0001").stdout
    table = run("user", "sim-0001", "--at", "2024-02-05T08:00").stdout
    assert "At 2024-02-05T15:00:00Z" in table and habits["habits"][0]["description"] in table
    assert run("user", "nobody").stderr == "Error: nothing is stored for the user 'nobody'\n"


def test_the_demo_shows_simulated_predictions_and_habits_and_cleans_up(tmp_path):
    with started(
        "demo", "--users", "12", "--no-browser", env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        awaited = {"prediction", "habit"}
        while awaited:
            label, kind, *_ = process.stdout.readline().split()
            if label == "simulated":
                awaited.discard(kind)
        assert any(tmp_path.iterdir())
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        assert "Traceback" not in process.stdout.read()
    assert not any(tmp_path.iterdir())


def test_the_demo_stops_by_itself(tmp_path):
    with started(
        "demo", "--for", "1s", "--no-browser", env=os.environ | {"TMPDIR": str(tmp_path)}
    ) as process:
        assert process.wait() == 0
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["serve", "worker", "demo"])
def test_no_command_listens_beyond_loopback_without_a_token(command):
    result = CliRunner().invoke(main, [command, "--host", "0.0.0.0"])
    assert result.exit_code == 1 and "needs a token" in result.stderr
