import bz2
import gzip
import io
import lzma
import random
import zipfile
from compression import zstd

import msgspec
import numpy as np
import pytest

from wayfold.core.events import to_events
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Event, decode_record
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events

TRACK = "time,lat,lon\n1700000000,1.5,2.5\n"
PLT = (
    "Geolife trajectory\r\nWGS 84\r\nAltitude is in Feet\r\nReserved 3\r\n"
    "0,2,255,My Track,0,0,2,8421376\r\n0\r\n"
    "39.9,116.3,0,492,39744.12,2008-10-23,02:53:04\r\n"
)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zst": zstd.compress,
    "zip": lambda content: zipped({"ann.csv": content}),
}


def users_in(*paths, **options):
    return read_events(paths, FileOptions(**options)).frame["user_id"].to_list()


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files_read_and_cut_ones_say_so(read, suffix):
    packed = PACKERS[suffix](TRACK.encode())
    assert list(read(packed, f"ann.csv.{suffix}").records()) == [
        Event("ann", "2023-11-14T22:13:20Z", 1.5, 2.5)
    ]
    with pytest.raises(WayfoldError, match=r"damaged|not a zip"):
        read(packed[:-12], f"ann.csv.{suffix}")


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compression_bomb_is_refused(read, suffix):
    with pytest.raises(WayfoldError, match="unpacks to over 300 times"):
        read(PACKERS[suffix](TRACK.encode() + b"0" * (20 << 20)), f"ann.csv.{suffix}")


def test_geolife_folders_and_their_archive(write, tmp_path):
    members = {
        "Data/007/Trajectory/1.plt": PLT,
        "Data/007/labels.txt": "Start Time\tEnd Time\tTransportation Mode\n",
        "Data/010/Trajectory/1.plt": PLT,
        "Data/010/Trajectory/._1.plt": "\0\5",
        "guide.pdf": "%PDF",
    }
    for name, content in members.items():
        write(f"geolife/{name}", content)
    for path in (tmp_path / "geolife", write("geolife.zip", zipped(members))):
        table = read_events([path], FileOptions())
        assert list(table.records()) == [
            Event(user_id, "2008-10-23T02:53:04Z", 39.9, 116.3) for user_id in ("007", "010")
        ]
        assert not table.problems


def test_like_names_in_different_folders_are_different_users(write, tmp_path):
    for name in ("ann/gps.csv", "bob/gps.csv", "bob/gps.txt", "eve.2024.CSV"):
        write(name, TRACK)
    assert users_in(tmp_path) == ["ann/gps", "bob/gps", "bob/gps", "eve.2024"]
    assert users_in(tmp_path, as_user="me") == ["me"] * 4


def test_a_file_given_twice_is_read_once(write, tmp_path):
    assert users_in(write("ann.csv", TRACK), tmp_path) == ["ann"]


def test_a_file_of_something_else_is_reported_and_loses_no_other(write, tmp_path):
    write("ann.csv", TRACK)
    write("README.txt", "Tracks, by person.\n")
    table = read_events([tmp_path], FileOptions())
    assert len(table) == 1
    assert "README.txt: found no column" in table.problems.summary()[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ("time,lat,lon\n", "no row with a position"),
        ("time,lat,lon\n1700000000,0,0\n", "1 row, bad_coordinates"),
        ('// saved on Monday\n{\n "events": [\n]\n}', "comment or a code fence"),
        (zipped({"xl/workbook.xml": ""}), "save it as CSV"),
    ],
    ids=["empty", "header only", "all bad", "comment", "workbook"],
)
def test_no_usable_row_names_the_cause(read, content, cause):
    with pytest.raises(WayfoldError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon"}, {"encoding": "hex"}, {"separator": '"'}, {"columns": ("height=3",)}]
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(WayfoldError, match=f"--{next(iter(options))}"):
        read(TRACK, **options)


def test_order_is_by_true_instant_and_stable(read):
    table = read(
        "place,time,lat,lon\n"
        "new york,2024-03-15 08:00:00,40.7,-74\n"
        "b,2024-03-15T10:00:00Z,,\n"
        "a,2024-03-15T11:00:00+01:00,,\n"
        "tokyo,2024-03-15 12:00:00,35.7,139.7\n"
        "default zone,2024-03-15 12:00:00,,\n",
        zone="Asia/Dubai",
    )
    assert table.frame["place_id"].to_list() == ["tokyo", "default zone", "b", "a", "new york"]


@pytest.mark.parametrize("seed", range(3))
def test_records_round_trip_to_the_batches_whatever_the_row_order(read, seed):
    draw = random.Random(seed)
    rows = [
        f"{draw.choice(['7', '007', 'NA'])},2024-03-{day:02}T12:00:00{draw.choice(['', 'Z', '-03:30'])},"
        + draw.choice([f"{draw.uniform(-80, 80)},{draw.uniform(-180, 180)},,,12.5,phone", ",,p,Café,,"])
        for day in range(1, 29)
    ]
    header = "user,time,lat,lon,place,category,accuracy,device\n"
    table = read(header + "\n".join(rows))
    assert read(header + "\n".join(draw.sample(rows, len(rows)))).frame.equals(table.frame)
    records = [decode_record(msgspec.msgpack.encode(record)) for record in table.records()]
    batches = list(table.batches(10))
    assert [len(batch.position) for batch in batches] == [10, 10, 8]
    for batch in batches:
        events, _ = to_events([records[row] for row in batch.position], batch.position, batch.ingested_s)
        for ours, theirs in zip(batch, events, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)
