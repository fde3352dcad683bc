import json

import msgspec
import pytest
from click.testing import CliRunner

from tests.core.feeding import DAY_S, MONDAY_S
from tests.core.visits.tracks import HOUR, WORK, Phone
from wayfold.core.simulation.city import City
from wayfold.schemas.refresh_options import RefreshOptions
from wayfold.schemas.rules import Rules
from wayfold.schemas.times import format_time
from wayfold.stream_app.cli import main
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.offline.replay import Replay

SPLIT_S = MONDAY_S + 16 * DAY_S + 12 * 3600
END_S = MONDAY_S + 24 * DAY_S


def write(path, events):
    path.write_bytes(msgspec.json.Encoder().encode_lines(list(events)))
    return path


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def lines(*arguments):
    return [json.loads(line) for line in run(*arguments, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def city_file(tmp_path_factory):
    events = City(16, 1, MONDAY_S, gps_share=0.125).events(MONDAY_S, END_S)
    return write(tmp_path_factory.mktemp("replay") / "city.jsonl", events)


@pytest.fixture(scope="module")
def replayed(city_file):
    return lines("replay", city_file, "--top", 10)


def test_the_batch_size_changes_nothing_across_refreshes(city_file, replayed):
    steps = Replay(Rules(top=10), RefreshOptions()).run(
        read_events([city_file], FileOptions()), batch_events=37
    )
    made = [msgspec.msgpack.decode(value) for _, outcome in steps for value in outcome.predictions.values]
    assert made == replayed
    assert len({each["model"] for each in made}) >= 3


def test_changing_the_future_changes_no_earlier_prediction(replayed, tmp_path):
    past = list(City(16, 1, MONDAY_S, gps_share=0.125).events(MONDAY_S, SPLIT_S))
    other_future = City(40, 9, MONDAY_S, gps_share=0).events(SPLIT_S, END_S + 9 * DAY_S)
    changed = lines("replay", write(tmp_path / "other.jsonl", [*past, *other_future]), "--top", 10)
    # A stay is confirmed by the fixes that follow its arrival.
    settled = format_time(SPLIT_S - 2 * 3600)
    earlier = [made for made in replayed if made["time"] < settled]
    assert len(earlier) > 500
    assert earlier == [made for made in changed if made["time"] < settled]
    assert replayed[-1] not in changed


def test_evaluate_scores_the_predictions_that_replay_gives(city_file, replayed, tmp_path):
    details = tmp_path / "details.jsonl"
    results = lines("evaluate", city_file, "--test-from", format_time(SPLIT_S), "--details", details)
    latest, expected = {}, []
    for made in replayed:
        if made["time"] >= format_time(SPLIT_S):
            expected.append(
                (made["user_id"], made["time"], made["visit"]["place_id"], latest[made["user_id"]])
            )
        latest[made["user_id"]] = [place["place_id"] for place in made["next"]]
    written = [json.loads(line) for line in details.read_text().splitlines()]
    assert [(line["user_id"], line["time"], line["place_id"], line["next"]) for line in written] == expected

    accuracy = {result["method"]: result["acc_at_1"] for result in results}
    for method, field in (("wayfold", "next"), ("wayfold_at_time", "at_time")):
        hits = sum(line[field][0] == line["place_id"] for line in written)
        assert accuracy[method] == round(hits / len(written), 4)
    assert accuracy["wayfold_at_time"] > accuracy["wayfold"] > accuracy["most_frequent"]
    assert {"markov", "most_frequent_at_hour", "paper_rule"} < accuracy.keys()


def test_a_guess_with_the_time_given_does_not_know_the_place(tmp_path):
    events = list(City(4, 1, MONDAY_S, gps_share=0).events(MONDAY_S, MONDAY_S + 9 * DAY_S))
    guesses = []
    for place_id in (events[-1].place_id, "nowhere"):
        last = msgspec.structs.replace(events[-1], place_id=place_id)
        path = write(tmp_path / "events.jsonl", [*events[:-1], last])
        run("evaluate", path, "--test-from", "2024-01-08", "--details", tmp_path / "out")
        guesses.append(json.loads((tmp_path / "out").read_text().splitlines()[-1])["at_time"])
    assert guesses[0] == guesses[1]


def test_a_test_period_with_no_visits_says_so(city_file):
    result = CliRunner().invoke(main, ["evaluate", str(city_file), "--test-from", "2030-01-01"])
    assert result.exit_code == 1
    assert "no visit from 2030-01-01T00:00:00Z" in result.stderr


def test_visits_lists_all_of_them_with_the_departures_of_stays(city_file, replayed):
    visits = lines("visits", city_file, "--max-visits", 16)
    assert sorted((each["user_id"], each["arrival"]) for each in visits) == sorted(
        (made["user_id"], made["time"]) for made in replayed
    )
    stays = [each for each in visits if each["place_id"].startswith("cell-")]
    assert len(stays) > 50
    assert all(each["departure"] > each["arrival"] for each in stays)
    assert all(each["departure"] is None for each in visits if each not in stays)


def test_a_table_keeps_users_text_from_steering_the_terminal(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"user_id": "a\\u001b[2J", "time": "2024-01-01T09:00:00Z", "place_id": "[red]x"}')
    printed = run("replay", path)
    assert "a\\x1b[2J" in printed.stdout
    assert "[red]x" in printed.stdout
    assert "gave 1 visit" in printed.stderr


@pytest.mark.parametrize("command", ["visits", "replay"])
def test_a_visit_that_was_withdrawn_is_not_counted(tmp_path, command):
    phone = Phone().stay(HOUR).go((3000, 0)).fix().wait(3 * HOUR).go(WORK, every_s=None).stay(HOUR)
    path = tmp_path / "fixes.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(phone.fixes))
    assert [each["correction"] for each in lines("replay", path, "--topic", "presence")].count(
        "withdrawn"
    ) == 1
    assert "gave 2 visits" in run(command, path).stderr
