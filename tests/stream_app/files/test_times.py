import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wayfold.schemas.dates import ANY_ORDER
from wayfold.schemas.errors import RejectionError, WayfoldError
from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK, format_time, parse_time, time_readings
from wayfold.stream_app.files import opening
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events
from wayfold.stream_app.files.times import read_times

LOCAL, UTC = "2024-03-15T17:45:10", "2024-03-15T17:45:10Z"
SPELLINGS = {
    "2024-03-15 17:45:10.999": LOCAL,
    "2024/3/15 17:45": "2024-03-15T17:45:00",
    "15.03.2024, 17:45:10": LOCAL,
    "15/03/2024 17.45.10": LOCAL,
    "3/15/24 5:45:10 PM": LOCAL,
    "3/15/2024 12:05 a.m.": "2024-03-15T00:05:00",
    "3/15/2024 12:05\u202fPM": "2024-03-15T12:05:00",
    "15-Mar-24 17:45:10": LOCAL,
    "Friday, March 15th, 2024 at 5:45:10pm": LOCAL,
    "17:45:10 15/03/2024": LOCAL,
    "2024年3月15日 17:45:10": LOCAL,
    "20240315174510": LOCAL,
    "20240315T174510Z": UTC,
    "20240315T174510+05:30": LOCAL + "+05:30",
    "2024-03-15T17:45+05:30": "2024-03-15T17:45:00+05:30",
    "2024-03-15 17:45:10 UTC": UTC,
    "Fri, 15 Mar 2024 17:45:10 GMT": UTC,
    "Fri Mar 15 17:45:10 +0000 2024": UTC,
    "2024-03-15T17:45:10-00:00": UTC,
    "2024-03-15 17:45:10+01": LOCAL + "+01:00",
    "2024-03-15 17:45:10 -0330": LOCAL + "-03:30",
    "2024-03-15T17:45:10+01:00[Europe/Paris]": LOCAL + "+01:00",
    "Fri Mar 15 2024 17:45:10 GMT+0100 (Central European Standard Time)": LOCAL + "+01:00",
    "1710524710": UTC,
    "1710524710.75": UTC,
    "1710524710,75": UTC,
    "1,710,524,710": UTC,
    "1.71052471E9": UTC,
    "1710524710999": UTC,
    "1710524710000000": UTC,
    "1710524710000000000": UTC,
}


def table_of(*times):
    return "time;place\n" + "".join(f"{time};p\n" for time in times)


def times_of(table):
    return [event.time for event in table.records()]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_alone_and_among_others(read, spelling):
    assert times_of(read(table_of(spelling))) == [SPELLINGS[spelling]]
    mixed = read(table_of("1000000000", "2002-01-01T00:00:00Z", "never", spelling))
    assert times_of(mixed)[2:] == [SPELLINGS[spelling]]


@pytest.mark.parametrize(
    "spelling",
    [
        "2024-03-15",
        "17:45:10",
        "2024-02-30 10:00:00",
        "2024-03-15 25:00:00",
        "2024-03-15 17:45 PM",
        "2024-03-15 17:45:10 CST",
        "2024-03-15 17:45:10 (EST)",
        "2024-03-15 17:45:10+25:00",
        "2024-03-15 117:45:10",
        "1.71052E+09",
        "1e400",
        "nan",
    ],
)
def test_times_that_would_be_a_guess_are_bad_rows(read, spelling):
    with pytest.raises(WayfoldError, match="1 row, bad_time"):
        read(table_of(spelling))


def test_a_spreadsheet_day_number_is_named(read):
    with pytest.raises(WayfoldError, match="spreadsheet's day number"):
        read(table_of("45366.7397"))


def test_an_ambiguous_date_names_its_line_and_flag(read):
    text = table_of("03/03/2024 09:00", "03/04/2024 09:00")
    with pytest.raises(
        WayfoldError, match=r"line 3 .*'03/04/2024 09:00'.*--date-order dmy or --date-order mdy"
    ):
        read(text)
    assert times_of(read(text, date_order="dmy"))[1] == "2024-04-03T09:00:00"
    assert times_of(read(text, date_order="mdy"))[1] == "2024-03-04T09:00:00"


def test_one_date_anywhere_settles_the_order(read, monkeypatch):
    monkeypatch.setattr(opening, "MAX_LINE_LENGTH", 64)
    table = read(table_of("never", *["03/04/2024 09:00"] * 20, "04/13/2024 09:00"))
    assert times_of(table) == ["2024-03-04T09:00:00"] * 20 + ["2024-04-13T09:00:00"]
    assert table.problems.bad_rows == 1


def test_dates_in_both_orders_are_refused(read):
    with pytest.raises(WayfoldError, match=r"line 3 .*--date-order"):
        read(table_of("13/04/2024 09:00", "04/13/2024 09:00"))


def test_date_and_time_in_two_columns(read):
    assert times_of(read("Date,Time,place\n15/03/2024,5:45:10 PM,p\n")) == [LOCAL]
    assert times_of(read(f"date,time,place\n2024-03-15,{UTC},p\n")) == [UTC]


@pytest.mark.parametrize("header", ["time (UTC)", "utc_time"])
def test_a_column_named_for_utc_is_no_local_reading(read, header):
    assert times_of(read(f"{header},place\n{LOCAL},p\n")) == [UTC]


@pytest.mark.parametrize("offset", ["330", "5.5", "19800", "+05:30", "+0530"])
@pytest.mark.parametrize("time", ["2024-03-15T12:15:10Z", LOCAL])
def test_a_column_of_offsets(read, offset, time):
    assert times_of(read(f"time,utc_offset,place\n{time},{offset},p\n")) == [LOCAL + "+05:30"]


OFFSETS = st.sampled_from([NO_OFFSET, WALL_CLOCK]) | st.integers(-14 * 60, 14 * 60)
SECONDS = st.integers(631_152_000, 4_102_444_800)
WIRE_TIMES = (
    st.builds(format_time, SECONDS, OFFSETS)
    | SECONDS.map(str)
    | st.integers(631_152_000_000, 4_102_444_800_000).map(str)
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(WIRE_TIMES, min_size=1, max_size=50))
def test_files_and_records_agree_on_times(texts):
    assert read_times(pl.DataFrame({"time": texts}), "auto")[:, :2].rows() == list(map(parse_time, texts))


@pytest.mark.parametrize("zero", ["+00:00", "+0000", "+00", " GMT+0"])
def test_a_zero_offset_says_nothing_of_the_local_zone(read, zero):
    assert times_of(read(table_of(LOCAL + zero))) == [UTC]
    assert parse_time(LOCAL + zero) == parse_time(UTC)


def test_times_with_no_zone_are_explained_once(read):
    [_, explained] = read(table_of(LOCAL, LOCAL), zone="Asia/Tokyo").problems.notes
    assert "local clock" in explained and "Asia/Tokyo" in explained
    declared = read(table_of(LOCAL), columns=("utc_time=time",), as_user="ann")
    assert (times_of(declared), declared.problems.notes) == ([UTC], [])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_records_take_every_spelling_that_needs_no_date_order(spelling):
    if ANY_ORDER in time_readings(spelling):
        assert format_time(*parse_time(spelling)) == SPELLINGS[spelling]
    else:
        with pytest.raises(RejectionError):
            parse_time(spelling)


def test_a_file_of_one_day_takes_its_date_order_from_the_others(write, tmp_path):
    write("a.csv", table_of("03/04/2024 09:00"))
    write("b.csv", table_of("04/13/2024 09:00"))
    assert times_of(read_events([tmp_path], FileOptions()))[0] == "2024-03-04T09:00:00"
    write("c.csv", table_of("14/04/2024 09:00"))
    with pytest.raises(WayfoldError, match=r"a\.csv: line 2 .*--date-order"):
        read_events([tmp_path], FileOptions())
    table = read_events([tmp_path / "b.csv", tmp_path / "c.csv"], FileOptions())
    assert times_of(table) == ["2024-04-13T09:00:00", "2024-04-14T09:00:00"]


def test_an_offset_with_a_typographic_minus(read):
    assert times_of(read(f"time,utc_offset,place\n{LOCAL},−240,p\n")) == [LOCAL + "-04:00"]
