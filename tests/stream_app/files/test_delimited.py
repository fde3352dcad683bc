import pytest

from wayfold.schemas.errors import Reason, WayfoldError
from wayfold.schemas.events import Event
from wayfold.stream_app.files import opening

CLEAN = """user_id,time,lat,lon,place_id,category,accuracy_m
007,2024-03-04T09:15:00+01:00,48.85,2.35,0012,Café,1250.5
7,2024-03-15T17:45:10Z,-33.87,-70.5,,,
"""
EVENTS = [
    Event("007", "2024-03-04T09:15:00+01:00", 48.85, 2.35, "0012", "Café", 1250.5),
    Event("7", "2024-03-15T17:45:10Z", -33.87, -70.5),
]
HEADER, FIRST, SECOND = CLEAN.splitlines()


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SAVED = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip("\n"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "excel's unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1250", "1.250"),
    "thousands": CLEAN.replace("1250.5", '"1,250.5"'),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces after separators": CLEAN.replace(",", ", "),
    "rows end in a comma": CLEAN.replace("5\n", "5,\n"),
    "empty cells left off": CLEAN.replace(",,,", ""),
    "columns reversed": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "other names": CLEAN.replace(HEADER, "User ID,TIMESTAMP,Latitude (°),Lng,venueId,Category,Accuracy [m]"),
    "title rows": 'sep=,\n"Export, of places",,\n\n' + CLEAN,
    "empty rows": f"\n{HEADER}\n\n{FIRST}\n,,,,,,\n  \n{SECOND}\n\n",
    "two files joined": f"{HEADER}\n{FIRST}\n\ufeff{HEADER}\n{SECOND}\n",
    "newest first": f"{HEADER}\n{SECOND}\n{FIRST}\n",
    "typographic minus": CLEAN.replace(",-", ",−"),
    "hemispheres": CLEAN.replace("-33.87,-70.5", "33.87°S,W 70.5").replace("48.85", "48.85 N"),
    "missing spelled out": CLEAN.replace(",,,", ",,,NA"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_saved_another_way_gives_the_same_events(read, way):
    table = read(SAVED[way])
    assert list(table.records()) == EVENTS
    assert not table.problems


def test_a_legacy_encoding_names_its_flag_and_reads_with_it(read):
    with pytest.raises(WayfoldError, match=r"line 2 has 'Caf\?'.*--encoding"):
        read(CLEAN.encode("cp1252"))
    assert list(read(CLEAN.encode("cp1252"), encoding="cp1252").records()) == EVENTS


def test_unusual_names_name_their_flag_and_read_with_it(read):
    text = CLEAN.replace("user_id,time,lat,lon", "wer,wann,breite,länge")
    with pytest.raises(WayfoldError, match=r"among 'wer', 'wann'.*--columns time=COLUMN"):
        read(text)
    assert list(read(text, columns=("user=wer", "time=Wann", "lat=3", "lon=länge")).records()) == EVENTS


def test_a_mapped_column_that_is_absent_is_not_passed_over(read):
    with pytest.raises(WayfoldError, match=r"no column for user_id \('driver'\)"):
        read(CLEAN, columns=("user_id=driver",))


def test_a_field_can_be_mapped_to_no_column(read):
    assert read(CLEAN, columns=("place_id=",)).frame["place_id"].to_list() == ["", ""]


def test_a_doubled_column_is_ambiguous(read):
    text = "time,lat,lon,lat\n1700000000,1,2,3\n"
    with pytest.raises(WayfoldError, match=r"two columns are named 'lat'.*--columns lat=2"):
        read(text)
    assert read(text, columns=("lat=4",)).frame["lat"].to_list() == [3]


@pytest.mark.parametrize("header", ["", "who,when,x,y\n"])
def test_columns_by_number_keep_the_first_row(read, header):
    text = header + "1,2008-02-02 15:36:08,116.51,39.92\n"
    table = read(text, columns=("user_id=1", "time=2", "lon=3", "lat=4"))
    assert list(table.records()) == [Event("1", "2008-02-02T15:36:08", 39.92, 116.51)]
    assert not table.problems


@pytest.mark.parametrize(("separator", "options"), [(" ", {}), ("^", {"separator": "^"})])
def test_other_separators(read, separator, options):
    table = read("time lat lon\n1700000000 1.5 2.5\n".replace(" ", separator), **options)
    assert list(table.records()) == [Event("ann", "2023-11-14T22:13:20Z", 1.5, 2.5)]


def test_snap_is_newest_first(read):
    table = read("0\t2010-10-19T23:55:27Z\t30.2\t-97.7\t228\n0\t2010-10-18T22:17:43Z\t30.3\t-97.8\t420\n")
    assert list(table.records()) == [
        Event("0", "2010-10-18T22:17:43Z", 30.3, -97.8, "420"),
        Event("0", "2010-10-19T23:55:27Z", 30.2, -97.7, "228"),
    ]


def test_snap_is_not_assumed_under_unknown_names(read):
    with pytest.raises(WayfoldError, match="--columns"):
        read("who\twhen\tx\ty\tspeed\n0\t2010-10-19T23:55:27Z\t30.2\t-77.7\t22\n")


@pytest.mark.parametrize(
    "header",
    ["", "userId\tvenueId\tvenueCategoryId\tvenueCategory\tlat\tlon\ttimezoneOffset\tutcTimestamp\n"],
)
def test_foursquare_has_a_utc_time_and_an_offset(read, header):
    table = read(header + "4\tab\tcd\tBar\t40.7\t-74.1\t-240\tTue Apr 03 18:00:09 +0000 2012\n")
    assert list(table.records()) == [Event("4", "2012-04-03T14:00:09-04:00", 40.7, -74.1, "ab", "Bar")]


def test_bad_rows_are_summarised_by_reason_with_their_lines(read):
    rows = [
        "a,1700000000,1,2,",
        'a,1700000001,1,2,"two\nlines"',
        "a,yesterday,1,2,",
        "",
        "a,1700000002,0,0,",
        "a,1700000003,91,2,",
        "a,1700000004,NaN,NaN,",
        "a,4000000000,1,2,",
        ",1700000005,1,2,",
        "a,1700000006,1,5,2,5",
        "a,tomorrow,1,2,",
        f"{'a' * 257},1700000007,1,2,",
        "a,1700000008,1.2",
    ]
    table = read("user,time,lat,lon,note\n" + "\n".join(rows))
    assert table.frame["time_s"].to_list() == [1700000000, 1700000001]
    found = sorted(([line for _, line in problem.places], problem.reason) for problem in table.problems)
    assert found == [
        ([5, 13], Reason.BAD_TIME),
        ([7], Reason.BAD_COORDINATES),
        ([8], Reason.BAD_COORDINATES),
        ([9], Reason.BAD_COORDINATES),
        ([10], Reason.FUTURE_TIME),
        ([11], Reason.INVALID),
        ([12], Reason.INVALID),
        ([14], Reason.INVALID),
        ([15], Reason.INVALID),
    ]


def test_stray_quotes_lose_no_other_row(read):
    names = ['"Joe', "b", '12"', '"Big" Al', '"open', "f"]
    table = read("time,place\n" + "".join(f"170000000{n},{name}\n" for n, name in enumerate(names)))
    assert table.frame["place_id"].to_list() == ["b", '12"', '"Big" Al', "f"]
    assert [line for problem in table.problems for _, line in problem.places] == [2, 6]


@pytest.mark.parametrize("block_length", range(40, 70, 3))
def test_rows_and_their_numbers_do_not_depend_on_blocks(read, monkeypatch, block_length):
    monkeypatch.setattr(opening, "MAX_LINE_LENGTH", block_length)
    rows = "".join(f'{1700000000 + n},"a\nb\n{n}"\n' for n in range(20))
    table = read("title\n" * 12 + f"time,place\n{rows}never,x\n")
    assert table.frame["place_id"].to_list() == [f"a\nb\n{n}" for n in range(20)]
    assert [line for problem in table.problems for _, line in problem.places] == [74]


def test_an_overlong_line_costs_only_itself(read):
    table = read(f"{HEADER}\n{FIRST}\n{'x' * 3 * opening.MAX_LINE_LENGTH}\n{SECOND}\n")
    assert list(table.records()) == EVENTS
    assert [(problem.reason, problem.places[0][1]) for problem in table.problems] == [(Reason.TOO_LARGE, 3)]
