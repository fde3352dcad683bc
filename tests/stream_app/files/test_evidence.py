"""What a table says beyond a time and a position, and what its rows show of each other."""

import pytest

from wayfold.core.screening import ROLLOVER_S
from wayfold.schemas.events import Event
from wayfold.schemas.times import format_time
from wayfold.stream_app.files import chunks
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events

TIME_S, TIME = 1_700_000_000, "2023-11-14T22:13:20Z"


@pytest.mark.parametrize(
    ("header", "cells", "fields"),
    [
        ("latitudeE7,longitudeE7", "-335000000,3589967296", {}),
        ("LATITUDE N/S,LONGITUDE E/W", "33.5S,070.5W", {}),
        ("LATITUDE,N/S,LONGITUDE,E/W", "33.5,S,70.5,W", {}),
        ("lat,lon,AccuracyMeters,tracker_id", "-33.5,-70.5,12,t1", {"accuracy_m": 12, "device_id": "t1"}),
        ("lat,lon,HDOP", "-33.5,-70.5,1.2", {"accuracy_m": 6}),
        ("lat,lon,horizontalAccuracy", "-33.5,-70.5,-1", {}),
        ("lat,lon,departure", "-33.5,-70.5,2023-11-15T00:00:00+01:00", {"end_time": "2023-11-14T23:00:00Z"}),
        ("lat,lon,departure", "-33.5,-70.5,NaT", {}),
        ("lat,lon,start_time,end_time", f"-33.5,-70.5,{TIME_S - 60},{TIME_S + 60}", {}),
        ("lat,lon,end", "-33.5,-70.5,no", {}),
    ],
)
def test_columns_by_their_usual_names(read, header, cells, fields):
    table = read(f"time,{header}\n{TIME},{cells}\n")
    assert list(table.records()) == [Event("ann", TIME, -33.5, -70.5, **fields)]


def test_a_stay_may_run_past_the_midnight_of_its_date(read):
    [stay] = read("date,start,end,place\n2024-03-15,22:00,06:30,inn\n").records()
    assert (stay.time, stay.end_time) == ("2024-03-15T22:00:00", "2024-03-16T06:30:00")


def test_trips_among_visits_are_counted_and_a_bad_end_is_a_bad_row(read):
    rows = [f"Visit,{TIME_S},{TIME_S + 9}", f"Activity,{TIME_S + 9},{TIME_S + 99}", f"Visit,{TIME_S},soon"]
    table = read("Type,Start Time,End Time,lat,lon\n" + "".join(f"{row},1,2\n" for row in rows))
    assert (len(table), table.problems.bad_rows, table.problems.skipped) == (1, 1, {"rows that are trips": 1})


def fixes(times):
    return "time,lat,lon\n" + "".join(f"{time},52.5,13.4\n" for time in times)


@pytest.mark.parametrize("gap_s", [60, 400 * 86_400])
def test_a_rollover_is_undone_only_beside_other_events(read, gap_s):
    later_s = [TIME_S - gap_s - 60, TIME_S - gap_s]
    table = read(fixes([*later_s, TIME_S - ROLLOVER_S]))
    assert table.frame["time_s"].to_list() == sorted([*later_s, TIME_S - ROLLOVER_S * (gap_s > 60)])


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(("day", "is_repeated"), [("2023-10-29", True), ("2023-10-22", False)])
def test_the_repeated_autumn_hour_follows_the_order_of_the_rows(read, order, day, is_repeated):
    clocks = ["01:30", "01:50", "02:10", "02:50", "02:05", "02:30", "03:10"]
    table = read(fixes(order([f"{day} {clock}" for clock in clocks])))
    assert [event.time[11:16] for event in table.records()] == (clocks if is_repeated else sorted(clocks))


@pytest.mark.parametrize("order", [list, reversed])
def test_fixes_with_no_seconds_keep_the_order_of_their_rows(read, order):
    rows = [f"2024-03-15T10:0{minute}Z,{lat},2\n" for minute, lat in [(0, 5), (0, 3), (0, 3), (0, 4), (1, 9)]]
    table = read("time,lat,lon\n" + "".join(order(rows)))
    found = [(event.time[14:19], event.lat) for event in table.records()]
    assert found == [("00:00", 5), ("00:20", 3), ("00:20", 3), ("00:40", 4), ("01:00", 9)]


@pytest.mark.parametrize("chunk_bytes", [1, 150, 1 << 20])
def test_files_read_together_keep_their_users_and_lines(write, tmp_path, monkeypatch, chunk_bytes):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", chunk_bytes)
    for number, name in enumerate("abc"):
        write(f"{name}.csv", "\n" * number + fixes([TIME_S + number, "never"]).rstrip())
    table = read_events([tmp_path], FileOptions())
    assert [(each.user_id, each.time) for each in table.records()] == [
        (name, format_time(TIME_S + number)) for number, name in enumerate("abc")
    ]
    [problem] = table.problems
    assert problem.places == [(f"{tmp_path}/{name}.csv", 3 + number) for number, name in enumerate("abc")]
