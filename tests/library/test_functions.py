import json
import subprocess
import sys
from datetime import date, timedelta, timezone

import msgspec
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import wayfold
from tests.core.feeding import DAY_S, MONDAY_S
from wayfold.core.simulation.city import City
from wayfold.core.simulation.commuter import Commuter
from wayfold.stream_app.cli import main
from wayfold.stream_app.offline import job


@pytest.fixture(scope="module")
def frame():
    events = City(4, 1, MONDAY_S, gps_share=0.5).events(MONDAY_S, MONDAY_S + 16 * DAY_S)
    names = "user_id", "time", "lat", "lon", "place_id", "category"
    return pl.DataFrame(
        [{name: getattr(each, name) for name in names} for each in events], infer_schema_length=None
    )


@pytest.fixture(scope="module")
def path(frame, tmp_path_factory):
    frame.write_csv(path := tmp_path_factory.mktemp("library") / "city.csv")
    return path


def printed(*arguments):
    result = CliRunner().invoke(main, [*map(str, arguments), "--json"], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.mark.parametrize(
    ("name", "settings", "flags", "column"),
    [
        ("visits", {"min_stay_s": 3600}, ["--min-stay-s", 3600], "place_id"),
        ("places", {}, [], "place_id"),
        ("habits", {"by": "place"}, ["--by", "place"], "description"),
        ("intents", {"max_intents": 3}, ["--max-intents", 3], "name"),
        ("replay", {"top": 2}, ["--top", 2], "id"),
        ("evaluate", {"test_from": date(2024, 1, 14)}, ["--test-from", "2024-01-14"], "acc_at_1"),
    ],
)
def test_a_path_and_both_kinds_of_frame_give_what_the_command_prints(
    frame, path, name, settings, flags, column, capsys
):
    expected = printed(name, path, *flags)
    assert expected
    for given, kind in [(path, pl.DataFrame), (frame, pl.DataFrame), (pd.read_csv(path), pd.DataFrame)]:
        found = getattr(wayfold, name)(given, **settings)
        assert isinstance(found, kind)
        assert list(found.columns) == list(expected[0])
        assert list(found[column]) == [row[column] for row in expected]
    assert capsys.readouterr() == ("", "")


def test_lifestyle_scores_stays_as_it_would_their_fixes(path, tmp_path):
    *expected, _ = printed("lifestyle", path)
    assert sorted(wayfold.lifestyle(path).to_dicts(), key=lambda row: row["user_id"]) == expected
    stays = wayfold.visits(path).drop_nulls("departure").drop("place_id")
    scores = wayfold.lifestyle(stays, report=tmp_path / "page.html")
    from_fixes = {row["user_id"]: row["score_per_hour"] for row in expected}
    assert len(scores) == 2
    for user_id, score in scores.select("user_id", "score_per_hour").rows():
        assert score == pytest.approx(from_fixes[user_id], abs=0.1)
    assert "<html" in (tmp_path / "page.html").read_text()
    assert "effect" in wayfold.lifestyle(stays, by="factor").columns


def test_events_and_visits_read_back_as_they_are(path):
    events, visits = wayfold.read(path), wayfold.visits(path)
    assert wayfold.read(events).equals(events)
    assert (
        wayfold.read(visits).select("time", "end_time").rows() == visits.select("arrival", "departure").rows()
    )


def test_a_visit_gives_its_local_time_duration_observed_share_and_name():
    start_s = 1_700_000_000 - 800  # 07:00 in Tokyo
    times_s = [start_s + 60 * minute for minute in [*range(61), *range(180, 241)]]
    fixes = pl.DataFrame({"time": times_s, "lat": 35.68, "lon": 139.76})
    places = pl.DataFrame({"place_id": ["p"], "name": "Bakery", "lat": 35.68, "lon": 139.76})
    [visit] = wayfold.visits(fixes, places=places).to_dicts()
    assert (visit["local_time"].isoformat(), visit["utc_offset_min"]) == ("2023-11-15T07:00:00", 540)
    assert (visit["duration_s"], visit["name"]) == (4 * 3600, "Bakery")
    assert visit["observed"] == pytest.approx(0.5, abs=0.15)


def test_places_name_home_and_work():
    fixes = Commuter("ann", 1, MONDAY_S).events(MONDAY_S + 12 * DAY_S)
    places = wayfold.places(pd.DataFrame(msgspec.to_builtins(fixes)))
    assert places[["user_id", "role"]][:2].to_numpy().tolist() == [["ann", "home"], ["ann", "work"]]


def test_an_empty_result_has_its_columns():
    events = pl.DataFrame({"time": [MONDAY_S], "place_id": ["p"]})
    assert wayfold.habits(events, by="place")["period_hours"].to_list() == []
    assert wayfold.replay(events, topic="alerts").schema["kind"] == pl.String


@pytest.mark.parametrize(
    ("zone", "offset_min"), [("UTC", 540), ("Asia/Dubai", 240), (timezone(timedelta(minutes=-210)), -210)]
)
def test_pandas_times_zones_gaps_and_index(zone, offset_min):
    times = pd.to_datetime(["2024-03-15T10:00:00Z", None, "2024-03-15T11:00:00Z"]).tz_convert(zone)
    columns = {"user": pd.array([7, 7, None], "Int64"), "lat": 35.68, "lon": 139.76, "note": [{}, [], 1]}
    summary = wayfold.Summary()
    [row] = wayfold.read(pd.DataFrame(columns, times.rename("time")), summary=summary).to_dict("records")
    assert (row["user_id"], row["time"], row["utc_offset_min"]) == ("7", times[0], offset_min)
    assert [problem.places for problem in summary.bad_rows] == [[("the frame", 1)], [("the frame", 2)]]


def test_rows_that_are_left_out_warn_if_nobody_asked_for_a_summary():
    with pytest.warns(wayfold.LeftOutWarning, match="1 row, bad_time") as caught:
        wayfold.read(pl.DataFrame({"user": "a", "time": ["2024-03-15T10:00Z", "noon"], "place": "p"}))
    assert caught[0].filename == __file__


def test_fixes_that_are_all_too_coarse_name_the_setting():
    fixes = pl.DataFrame({"time": range(MONDAY_S, MONDAY_S + 3600, 60), "lat": 1, "lon": 2, "accuracy": 900})
    with pytest.warns(wayfold.LeftOutWarning, match="Every fix is less accurate than max_accuracy_m"):
        assert wayfold.visits(fixes).is_empty()


@pytest.mark.parametrize(
    ("data", "settings", "message"),
    [
        ("no/such.csv", {}, "No such file"),
        (3, {}, "not int"),
        ([], {}, "no path"),
        (pl.DataFrame({"wann": [1], "place": ["p"]}), {}, 'columns="time=COLUMN"'),
        (pl.DataFrame({"time": [[1]], "place": ["p"]}), {}, "neither text, numbers nor times"),
        (pd.DataFrame({"time": [], "place": []}), {}, "no usable events"),
        ("a.csv", {"stay_radius": 5}, "did you mean stay_radius_m"),
        ("a.csv", {"stay_radius_m": -5}, "stay_radius_m=-5"),
        ("a.csv", {"timezone": "Mars"}, "IANA"),
    ],
)
def test_bad_input_raises_the_one_exception(data, settings, message):
    with pytest.raises(wayfold.WayfoldError, match=message):
        wayfold.visits(data, **settings)


@pytest.mark.parametrize("descending", [False, True])
def test_thinning_while_reading_changes_no_visit_and_no_count(frame, monkeypatch, descending):
    fixes = wayfold.read(frame).filter(pl.col("place_id").is_null()).head(1500).drop("reported_time")
    later = (
        fixes.with_columns(
            pl.col("time") + timedelta(seconds=step), pl.col("lat") + step / 1e5, accuracy_m=accuracy
        )
        for step, accuracy in [(0, 900.0), (4, 10.0), (8, 10.0), (12, 900.0), (16, 10.0)]
    )
    dense = pl.concat(later).sort("user_id", "time", descending=descending)
    thin, whole = wayfold.Summary(), wayfold.Summary()
    found = wayfold.visits(dense, summary=thin)
    assert len(
        job.thinned(
            job.read_frame(dense, job.FileOptions()).frame.sort("user_id", "time_s"), job.Rules().stays
        )
    ) < len(dense)
    monkeypatch.setattr(job, "thinned", lambda events, _: events)
    assert len(found) > 5 and found.equals(wayfold.visits(dense, summary=whole))
    assert thin.notes == whole.notes


def test_importing_is_light_and_using_changes_no_global_setting():
    code = """
import os, sys, warnings, wayfold
assert not {"numpy", "polars", "numba"} & sys.modules.keys()
import logging, numba, numpy, polars
def state():
    config = {name: value for name, value in vars(numba.config).items() if name.isupper()}
    return config, dict(os.environ), numpy.geterr(), polars.Config.state(), logging.root.handlers[:]
before = state()
wayfold.visits(polars.DataFrame({"time": [1700000000], "place": ["p"]}))
assert state() == before and "pandas" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
