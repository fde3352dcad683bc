import io
import json
import zipfile

import pytest

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.events import Event
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events

START, WITHIN, END, AFTER = (f"2024-06-15T{clock}:00Z" for clock in ("07:00", "07:30", "08:00", "08:10"))
SPAN = {"startTime": "2024-06-15T09:00:00.000+02:00", "endTime": "2024-06-15T10:00:00.000+02:00"}
STAY, FIX = (
    {"time": START, "lat": 48.5, "lon": -2.25, "end_time": END},
    {"time": AFTER, "lat": 48.6, "lon": -2.3},
)

RECORDS = {
    "locations": [
        {"latitudeE7": 485000000, "longitudeE7": -22500000, "source": "GPS", "timestamp": WITHIN},
        {"timestampMs": "1718439000000", "latitudeE7": 486000000, "longitudeE7": -23000000, "accuracy": -1},
    ]
}
PLACE_VISIT = {
    "location": {"latitudeE7": 485000000, "longitudeE7": -22500000, "name": "Bakery"},
    "duration": {"startTimestamp": START, "endTimestampMs": "1718438400000"},
}
SEMANTIC = {"timelineObjects": [{"placeVisit": PLACE_VISIT}, {"activitySegment": {"distance": 9}}]}
ANDROID = {
    "semanticSegments": [
        SPAN | {"visit": {"topCandidate": {"placeLocation": {"latLng": "48.5°, -2.25°"}}}},
        SPAN | {"timelinePath": [{"point": "48.5°, -2.25°", "time": START}]},
        SPAN | {"activity": {"distanceMeters": 9}},
    ],
    "rawSignals": [
        {"position": {"LatLng": "48.5°, -2.25°", "timestamp": WITHIN}},
        {"wifiScan": {"deliveryTime": WITHIN}},
        {"position": {"LatLng": "48.6°, -2.3°", "timestamp": AFTER}},
    ],
    "userLocationProfile": {"frequentPlaces": [{"placeLocation": "48.5°, -2.25°"}]},
}
IOS = [
    SPAN | {"visit": {"topCandidate": {"placeLocation": "geo:48.5,-2.25"}}},
    SPAN | {"startTime": WITHIN, "visit": {"topCandidate": {"placeLocation": "geo:48.501,-2.25"}}},
    SPAN | {"timelinePath": [{"point": "geo:48.6,-2.3", "durationMinutesOffsetFromStartTime": "70"}]},
]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("export", [ANDROID, IOS], ids=["android", "ios"])
def test_a_timelines_visit_counts_once(read, export, indent):
    table = read(json.dumps(export, indent=indent, ensure_ascii=False) + "\n", "ann.json")
    assert list(table.records()) == [Event("ann", **STAY), Event("ann", **FIX)]
    assert table.problems.skipped and not table.problems


def test_records_name_their_device_and_accuracy(read):
    record = RECORDS["locations"][0] | {"deviceTag": -92, "accuracy": 20, "activity": [{"timestamp": END}]}
    [fix] = read(json.dumps({"locations": [record]}), "Records.json").records()
    assert fix == Event("Records", WITHIN, 48.5, -2.25, accuracy_m=20, device_id="-92")


def test_an_entry_without_its_place_costs_no_other(read):
    table = read(json.dumps([SPAN | {"visit": {"topCandidate": {}}}, *IOS]), "ann.json")
    assert (len(table), table.problems.bad_rows) == (2, 1)


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


OTHERS = {
    "Takeout/Standortverlauf/Settings.json": '{"createdTime": "2020-01-01T00:00:00Z"}',
    "Takeout/Drive/shops.csv": f"time,lat,lon\n{START},1,2\n",
}
FIRST_PART = {"Takeout/Standortverlauf/Records.json": json.dumps(RECORDS, indent=1), **OTHERS}
SECOND_PART = {"Takeout/Standortverlauf/Semantic Location History/2024/2024_JUNE.json": json.dumps(SEMANTIC)}


def test_a_takeout_is_one_person_in_parts_or_unpacked(write, tmp_path):
    parts = [write(f"ann-00{n}.zip", zipped(part)) for n, part in enumerate([FIRST_PART, SECOND_PART], 1)]
    for name, content in (FIRST_PART | SECOND_PART).items():
        write(f"unpacked/{name}", content)
    for paths, user_id in [
        (parts, "ann"),
        ([tmp_path / "unpacked"], "Takeout"),
        ([tmp_path / "unpacked/Takeout/Standortverlauf"], "Standortverlauf"),
    ]:
        table = read_events(paths, FileOptions())
        assert list(table.records()) == [Event(user_id, **STAY), Event(user_id, **FIX)]


def test_a_takeout_without_history_says_where_it_is_now(read):
    with pytest.raises(WayfoldError, match="on the phone"):
        read(zipped(OTHERS), "takeout.zip")
