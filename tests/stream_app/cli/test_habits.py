import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from tests.core.habits.people import MONDAY_S, OFFSET_MIN, at_random, on_days
from wayfold.schemas.times import format_time
from wayfold.stream_app.cli import main
from wayfold.stream_app.cli.file_places import of_files


def write(path, header, rows):
    lines = (
        ",".join([user, format_time(MONDAY_S + int(3600 * hour), OFFSET_MIN), *map(str, rest)])
        for user, hour, *rest in rows
    )
    path.write_text("\n".join([f"user_id,time,{header}", *lines]))
    return str(path)


def habits(*arguments):
    result = CliRunner().invoke(main, ["habits", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def lines(*arguments):
    return [json.loads(line) for line in habits(*arguments, "--json").stdout.splitlines()]


@pytest.fixture(scope="module")
def check_ins(tmp_path_factory):
    rows = []
    for user in range(8):
        routines = {
            "Office": on_days(range(5), 9, 14, jitter=0.2, seed=user),
            "Gym": on_days([5], 11, 14, jitter=0.15, seed=user),
            "Shop": at_random(8, 14, seed=user),
        }
        rows += [(f"u{user}", hour, f"{kind}{user}", kind) for kind in routines for hour in routines[kind]]
    return write(tmp_path_factory.mktemp("habits") / "check_ins.csv", "place_id,category", rows)


def test_habits_by_place(check_ins):
    office, gym = (line for line in lines(check_ins, "--by", "place") if line["user_id"] == "u0")
    assert (office["place_id"], office["period_hours"], office["observations"]) == ("Office0", 24, 70)
    assert (gym["place_id"], gym["period_hours"]) == ("Gym0", 168)
    assert gym["next_expected"] == "2024-04-13T11:00:00-05:00"
    assert gym["kl"] > np.log(168 / 2) - 1e-9
    assert gym["cwc"] <= 2 / 168
    assert "intent" not in gym


def test_habits_by_intent(check_ins):
    found = [line for line in lines(check_ins) if line["places"][0]["category"] == "Office"]
    assert [line["description"] for line in found] == ["weekdays around 09:00"] * 8
    assert all("Office" in line["intent"] and "place_id" not in line for line in found)


@pytest.mark.parametrize("by", ["intent", "place"])
def test_the_table_says_it_in_words(check_ins, by):
    assert habits(check_ins, "--by", by).stdout.count("Saturdays around 11:00") == 8


def test_a_series_with_no_period_has_nulls(tmp_path):
    path = write(tmp_path / "random.csv", "place_id", [("u", hour, "shop") for hour in at_random(40, 20)])
    [line] = lines(path, "--by", "place")
    assert (line["period_hours"], line["kl"], line["cwc"]) == (None, None, None)


def test_too_few_visits_are_explained(tmp_path):
    result = habits(write(tmp_path / "few.csv", "place_id", [("u", 1, "shop")]))
    assert result.stdout == ""
    assert "too few to learn intents" in result.stderr


def test_dense_gps_counts_arrivals(tmp_path):
    hours = np.arange(0, 20 * 24, 1 / 12)
    rows = [("u", hour, 40.75 if 9 <= hour % 24 < 17 else 40.7, -74.0) for hour in hours]
    found = lines(write(tmp_path / "fixes.csv", "lat,lon", rows), "--by", "place")
    assert [(line["observations"], line["description"]) for line in found] == [
        (21, "daily around 17:00"),
        (20, "daily around 09:00"),
    ]


def test_places_have_their_roles_and_hours_and_habits_agree(tmp_path):
    hours = np.arange(0, 20 * 24, 1 / 12)
    path = write(
        tmp_path / "fixes.csv",
        "lat,lon",
        [("u", at, 40.75 if 9 <= at % 24 < 17 else 40.7, -74.0) for at in hours],
    )
    home, work = map(json.loads, CliRunner().invoke(of_files, [path, "--json"]).stdout.splitlines())
    assert (home["role"], home["visits"], home["usual_arrival"]) == ("home", 21, "17:00")
    assert (work["role"], work["hours"]) == ("work", pytest.approx(160, abs=3))
    assert [
        (line["places"][0]["role"], line["usual_departure"]) for line in lines(path, "--by", "place")
    ] == [(place["role"], place["usual_departure"]) for place in (home, work)]
    assert re.search(r"work +20 +1\d\d\.\d +09:00 +1[67]:", CliRunner().invoke(of_files, [path]).stdout)
