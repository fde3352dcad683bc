import io
import json
from datetime import UTC, date, datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from wayfold.schemas.errors import Reason, WayfoldError
from wayfold.schemas.events import Event
from wayfold.stream_app.files import json_document

TIME = "2023-11-14T22:13:20Z"
RECORDS = [
    {"user_id": "007", "time": TIME, "lat": 1.5, "lon": 2},
    {"userId": 7, "timestamp": 1700000001000, "venue": 12345678901234567890, "data": [1]},
]
EVENTS = [Event("007", TIME, 1.5, 2.0), Event("7", "2023-11-14T22:13:21Z", place_id="12345678901234567890")]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def lines_of(table):
    return sorted((line, problem.reason) for problem in table.problems for _, line in problem.places)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        LINES.strip(),
        json.dumps(RECORDS),
        json.dumps({"events": RECORDS}, indent=2),
        '{"data": [\n' + LINES.replace("}\n", "},\n", 1) + "]}",
        LINES.replace("{", '{"note": "' + "x" * 100_000 + '", '),
    ],
    ids=["lines", "no line end", "list", "wrapped", "wrapped by line", "long lines"],
)
def test_json_lines_lists_and_wrapped_lists(read, text):
    assert list(read(text, "a.json").records()) == EVENTS


def test_bad_json_lines_lose_no_others(read):
    bad = [
        b"{cut",
        b"[1]",
        b'{"time": 1700000000, "place_id": "no user"}',
        b'{"user_id": true, "time": 1700000000, "place_id": "p"}',
        b'{"user_id": "\xff", "time": 1700000000, "place_id": "p"}',
        b'{"extra": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ]
    table = read(b"\n".join([*bad, LINES.encode()]), "a.jsonl")
    assert list(table.records()) == EVENTS
    assert [reason for _, reason in lines_of(table)] == [
        *[Reason.UNDECODABLE] * 2,
        *[Reason.INVALID] * 2,
        Reason.UNDECODABLE,
        Reason.TOO_DEEP,
    ]


def test_a_list_is_not_taken_from_under_its_user(read):
    with pytest.raises(WayfoldError, match="among 'user', 'locations'"):
        read(json.dumps({"user": "bob", "locations": [{"time": TIME, "lat": 1, "lon": 2}]}), "a.json")


def test_geojson_points_have_longitude_first(read):
    point = {"type": "Point", "coordinates": [2.0, 1.5, 30]}
    feature = {"type": "Feature", "geometry": point, "properties": {"user": "007", "time": TIME}}
    assert list(read(json.dumps({"features": [feature]}), "a.geojson").records()) == EVENTS[:1]


def test_saved_traccar_and_overland_payloads(read):
    position = {"fixTime": "2023-11-14T22:13:20.000+0000", "latitude": 1.5, "longitude": 2, "accuracy": 0}
    traccar = {"position": position, "device": {"uniqueId": "007"}}
    assert list(read(json.dumps(traccar, indent=1), "t.json").records()) == EVENTS[:1]
    about = {"timestamp": TIME, "horizontal_accuracy": -1}
    locations = [{"properties": about}, {"geometry": {"coordinates": [2, 1.5]}, "properties": about}]
    for indent in (None, 1):
        table = read(json.dumps({"locations": locations}, indent=indent) + "\n", "007.json")
        assert list(table.records()) == EVENTS[:1]
        assert table.problems.bad_rows == 1


@pytest.mark.parametrize(
    ("name", "extra", "user_id", "device_id"),
    [
        ("a.rec", {"topic": "owntracks/bob/phone"}, "bob", "phone"),
        ("store/rec/eve/watch/2023-11.rec", {}, "eve", "watch"),
        ("ann.rec", {}, "ann", None),
    ],
)
@pytest.mark.parametrize("tab", ["\t", "  "])
def test_owntracks_recordings(read, name, extra, user_id, device_id, tab):
    fix = {"_type": "location", "tst": 1700000000, "lat": 1.5, "lon": 2, "acc": 9, **extra}
    text = f"{TIME}\t*   \t{json.dumps(fix)}\n{TIME}\tevent \t{json.dumps(fix | {'_type': 'transition'})}\n"
    table = read(text.replace("\t", tab), name)
    assert list(table.records()) == [Event(user_id, TIME, 1.5, 2.0, accuracy_m=9.0, device_id=device_id)]
    assert not table.problems


def test_gpx_takes_tracks_in_utc_and_counts_the_waypoints_beside_them(read):
    table = read(
        f"""<gpx xmlns="http://www.topografix.com/GPX/1/1"><metadata><time>{TIME}</time></metadata>
        <wpt lat="1" lon="2"><time> {TIME} </time></wpt><wpt lat="9" lon="9"/>
        <rte><rtept lat="8" lon="8"><time>{TIME}</time></rtept></rte>
        <trk><trkseg><trkpt lat="3" lon="4"><time>2023-11-14T22:13:21</time></trkpt>
        <trkpt lat="7" lon="7"><extensions><time>{TIME}</time></extensions></trkpt></trkseg></trk></gpx>""",
        "ann.gpx",
    )
    assert list(table.records()) == [Event("ann", "2023-11-14T22:13:21Z", 3, 4)]
    assert table.problems.skipped == {"saved waypoints": 2}
    assert lines_of(table) == [(5, Reason.BAD_TIME)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<gpx><trk><trkseg><trkpt lat="1" lon="2"/></trkseg></trk></gpx>', "no point has a <time>"),
        ('<!DOCTYPE gpx [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>', "declares XML entities"),
        ('<!DOCTYPE gpx [<!ENTITY a SYSTEM "other.txt">]><gpx>&a;</gpx>', "declares XML entities"),
        ("<gpx>" + "<a>" * 100_000, "nested over 256"),
        ('<gpx a="' + "x" * 5_000_000, "tag or comment of over"),
        ("<gpx><trk></gpx>", "not well-formed XML: .*line 1"),
        ("<?xml version='1.0'?><osm/>", "not GPX"),
        ("<kml/>", "it is KML"),
        ("<TrainingCenterDatabase/>", "it is TCX"),
        ("\x0e\x10\x08\x08\x01\x02\0\0.FIT\0\0", "it is FIT"),
    ],
    ids=lambda value: value[:20],
)
def test_unusable_xml_names_its_cause(read, text, message):
    with pytest.raises(WayfoldError, match=message):
        read(text, "a.gpx")


def test_a_gpx_that_breaks_off_keeps_its_whole_points(read):
    table = read(f'<gpx><trkpt lat="1" lon="2"><time>{TIME}</time></trkpt>\n<trkpt lat="3" lo', "ann.gpx")
    assert list(table.records()) == [Event("ann", TIME, 1, 2)]
    assert lines_of(table) == [(2, Reason.UNDECODABLE)]


def gpx(*insides, creator=""):
    points = (f'<trkpt lat="1" lon="2"><time>{TIME}</time>{inside}</trkpt>' for inside in insides)
    return f'<gpx creator="{creator}"><trk><trkseg>{"".join(points)}</trkseg></trk></gpx>'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (gpx("<src>gps</src><hdop>2</hdop>", "<src>network</src>", ""), [10, 500, None]),
        (gpx("<src>network</src>"), [None]),
        (gpx("<hdop>48</hdop>", creator="OsmAnd~ 4.8"), [48]),
        (gpx("<src>network</src><extensions><a:accuracy>21</a:accuracy></extensions>", ""), [21, None]),
    ],
)
def test_gpx_tells_its_accuracy(read, text, expected):
    assert [event.accuracy_m for event in read(text, "a.gpx").records()] == expected


def test_timed_waypoints_alone_are_positions(read):
    table = read(f'<gpx><wpt lat="1" lon="2"><time>{TIME}</time></wpt></gpx>', "ann.gpx")
    assert list(table.records()) == [Event("ann", TIME, 1, 2)]


@pytest.mark.parametrize("bad", [b'"caf\xe9"', b'"cut \\ud83d"', b"NaN"])
@pytest.mark.parametrize("form", [b"%s\n", b"[%s]", b'{"locations": [%s]}'])
@pytest.mark.parametrize(
    "record",
    [
        b'{"time": 1700000000, "lat": 1, "lon": 2, "wifi": %s}',
        b'{"_type": "location", "tst": 1700000000, "lat": 1, "lon": 2, "SSID": %s}',
    ],
)
def test_a_json_field_that_is_not_used_costs_nothing(read, record, form, bad):
    assert list(read(form % record % bad, "ann.json").records()) == [Event("ann", TIME, 1, 2)]


def test_a_bad_byte_in_a_gpx_name_costs_nothing(read):
    assert len(read(gpx("<name>Café</name>").encode("cp1252"), "a.gpx")) == 1


@pytest.mark.parametrize("read_length", [1, 7, 64])
def test_a_document_is_streamed_wherever_its_reads_fall(read, monkeypatch, read_length):
    monkeypatch.setattr(json_document, "_READ_LENGTH", read_length)
    monkeypatch.setattr(json_document, "_AHEAD_LENGTH", 12)
    monkeypatch.setattr(json_document, "MAX_VALUE_LENGTH", 200)
    text = json.dumps({"count": 123456789, "events": RECORDS * 20, "more": [None]}, indent=1)
    assert list(read(text, "a.json").records()) == sorted(EVENTS * 20, key=lambda event: event.time)
    with pytest.raises(WayfoldError, match=r"neither one JSON document.*line 5"):
        read(text.replace('"007"', "007"), "a.json")


def test_int96_times_are_utc(read):
    content = (Path(__file__).parent / "fixtures/int96.parquet").read_bytes()
    assert list(read(content, "ann.parquet").records()) == [Event("ann", TIME, 35.68, 139.76)]


def parquet(**columns):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"time": [datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)]}, TIME),
        ({"time": [datetime(2023, 11, 14, 22, 13, 20)]}, TIME[:-1]),
        ({"time": [datetime(2023, 7, 1, 9, tzinfo=ZoneInfo("Europe/Paris"))]}, "2023-07-01T09:00:00+02:00"),
        ({"date": [date(2023, 11, 14)], "time": [time(22, 13, 20)]}, TIME[:-1]),
        ({"time": [1700000000000]}, TIME),
        ({"time": [TIME]}, TIME),
    ],
)
def test_parquet_types(read, columns, expected):
    content = parquet(user=[470.0], place=pl.Series(["007"], dtype=pl.Categorical), **columns)
    assert list(read(content, "a [1].parquet").records()) == [Event("470", expected, place_id="007")]


def test_an_overlong_text_in_parquet_is_a_bad_row(read):
    places = pl.Series(["x" * 500_000, "p"], dtype=pl.Categorical).gather([0] * 200 + [1])
    table = read(parquet(time=[TIME] * 201, place=places), "a.parquet")
    assert (len(table), table.problems.bad_rows) == (1, 200)


def test_parquet_that_unpacks_to_too_many_rows_is_refused(read):
    rows = 5_000_000
    content = parquet(time=pl.repeat(1700000000, rows, eager=True), place=pl.repeat(1, rows, eager=True))
    with pytest.raises(WayfoldError, match="rows a byte"):
        read(content, "a.parquet")
