"""Damaged input gives events or a `WayfoldError`, never another exception.

Set `FUZZ_ROUNDS` for a longer run.
"""

import gzip
import io
import json
import os
import random
import re
import zipfile
from contextlib import suppress

import msgspec
import polars as pl
import pytest

from tests.stream_app.files.test_google import ANDROID, RECORDS, SEMANTIC
from wayfold.core.events import to_events
from wayfold.schemas.errors import RejectionError, WayfoldError
from wayfold.schemas.events import Event, decode_record
from wayfold.schemas.sources import from_overland, from_owntracks, from_traccar

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
DECODER_ROUNDS = 100 * ROUNDS
NOW_S = 1_800_000_000

TIME = "2024-03-15T17:45:10+01:00"
RECORD = {"user_id": "a", "time": TIME, "lat": 1.5, "lon": 2.5, "place_id": 7, "accuracy_m": 3, "x": [{}]}
TRACCAR = {
    "position": {"fixTime": TIME, "latitude": 1.5, "longitude": 2, "accuracy": 0},
    "device": {"uniqueId": "q"},
}
OWNTRACKS = {"_type": "location", "tst": 1700000000, "lat": 1.5, "lon": 2, "acc": 5, "topic": "o/a/b"}
FEATURE = {"geometry": {"coordinates": [2, 1.5]}, "properties": {"timestamp": TIME, "horizontal_accuracy": 5}}
OVERLAND = {"locations": [FEATURE, FEATURE]}
CSV = f'user,time,lat,lon,place,accuracy\na,{TIME},1.5,2.5,"p, q",3\nb,1700000000,-1.5,2,,\n'.encode()
TOKENS = [
    *(b"", b"null", b"true", b"[]", b"{}", b"NaN", b"-1", b"0", b"1e999", b"1e308", b"-1e308", b"9" * 20),
    *(
        b"9" * 400,
        b"9" * 5000,
        b'"',
        b"\\ud800",
        b"\\u0000",
        b"\x00",
        b"\xff",
        b"\r",
        b"\n",
        b",",
        b"\t",
        b":",
    ),
    *(
        b"[" * 2000,
        b"\x91" * 2000,
        b"\xd6\xff\xff\xff\xff\xff",
        b"\xcf" + b"\xff" * 8,
        b"\xdd\xff\xff\xff\xff",
    ),
    *(
        b"0001",
        b"9999",
        b"+23:59",
        b"&x;",
        b"\x1f",
        "²".encode(),
        "٣".encode(),
        "İ".encode(),
        "\u2028".encode(),
    ),
]


def damaged(content, draw):
    for _ in range(draw.choice([1, 1, 2, 4])):
        start = draw.randrange(len(content) + 1)
        end = start + draw.choice([0, 1, 1, 8])
        words = list(re.finditer(rb'[\w.]+|"[^"]*"', content))
        if words and draw.random() < 0.5:
            start, end = draw.choice(words).span()
        other = content[draw.randrange(len(content) + 1) :][: draw.randrange(40)]
        patch = draw.choice([draw.choice(TOKENS), draw.choice(TOKENS), draw.randbytes(end - start), other])
        content = content[:start] + patch + (content[end:] if draw.random() < 0.95 else b"")
    return content


def as_parquet():
    buffer = io.BytesIO()
    pl.DataFrame([RECORD] * 3).drop("x").write_parquet(buffer, compression="uncompressed")
    return buffer.getvalue()


def as_zip():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo("a.csv"), CSV, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


FILES = {
    "plain.csv": CSV,
    "local.csv": b"Report\ndate;time;utc_offset;lat;lon\n15/03/24;5:45 PM;+01:00;1,5;2,5\n1/3/24;9:00;;1;2\n",
    "snap.txt": b"0\t2010-10-19T23:55:27Z\t30.2\t-97.7\t228\n" * 2,
    "foursquare.txt": b"4\tab\tcd\tBar\t40.7\t-74.1\t-240\tTue Apr 03 18:00:09 +0000 2012\n" * 2,
    "geolife.plt": b"39.9,116.3,0,492,39744.12,2008-10-23,02:53:04\n" * 2,
    "lines.jsonl": "\n".join(map(json.dumps, [RECORD, TRACCAR, OWNTRACKS, OVERLAND])).encode(),
    "document.json": json.dumps({"data": [RECORD, FEATURE]}, indent=1).encode(),
    "stays.csv": b"type,date,start,end,latE7,lngE7,hdop\nvisit,2024-03-15,22:00,06:00,1500000,2500000,2\n",
    "timeline.json": json.dumps(ANDROID | SEMANTIC | RECORDS, indent=1).encode(),
    "track.gpx": b'<?xml version="1.0" encoding="UTF-8"?>'
    + f'<gpx><wpt lat="1" lon="2"><time>{TIME}</time></wpt></gpx>'.encode(),
    "packed.csv.gz": gzip.compress(CSV, mtime=0),
    "packed.zip": as_zip(),
    "table.parquet": as_parquet(),
}
DECODERS = {
    "json": (json.dumps(RECORD).encode(), lambda value: [decode_record(value)]),
    "msgpack": (msgspec.msgpack.encode(RECORD), lambda value: [decode_record(value)]),
    "control": (b'{"control":"expire","user_id":"a","idle_since_s":5}', lambda value: [decode_record(value)]),
    "traccar": (json.dumps(TRACCAR).encode(), from_traccar),
    "owntracks": (json.dumps(OWNTRACKS).encode(), lambda value: from_owntracks(value, "a", "b")),
    "overland": (json.dumps(OVERLAND).encode(), lambda value: from_overland(value, "a")),
}


@pytest.mark.parametrize("name", FILES)
def test_whatever_a_damaged_file_yields_is_valid_on_the_wire(read, name):
    assert not read(FILES[name], name).problems
    for seed in range(ROUNDS):
        try:
            table = read(damaged(FILES[name], random.Random(seed)), name)
        except WayfoldError:
            continue
        records = [decode_record(msgspec.msgpack.encode(record)) for record in table.records()]
        events, rejections = to_events(records, range(len(records)), [2**31] * len(records))
        assert not rejections, seed
        assert events.time_s.tolist() == table.frame["time_s"].to_list(), seed


@pytest.mark.parametrize("name", DECODERS)
def test_a_damaged_record_is_accepted_or_rejected_and_never_harms_its_batch(name):
    sample, decode = DECODERS[name]
    records = decode(sample)
    for seed in range(DECODER_ROUNDS):
        with suppress(RejectionError):
            decoded = decode(damaged(sample, random.Random(seed)))
            records += [record for record in decoded if not isinstance(record, RejectionError)]
    assert 20 < len(records) < 2 * DECODER_ROUNDS
    for record in records:
        if isinstance(record, Event) and name != "json":
            msgspec.msgpack.encode(record)  # the sources' events go on to the input topic
    events, rejections = to_events(records, range(len(records)), [NOW_S] * len(records))
    kept, rejected = events.position.tolist(), [rejection.position for rejection in rejections]
    assert kept[0] == 0
    assert sorted(kept + rejected) == list(range(len(records)))
    assert all(len(text.encode().decode()) <= 256 for text in events.user_id + events.place_id)
    assert not (abs(events.lat) > 90).any()
