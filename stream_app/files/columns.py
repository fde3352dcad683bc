"""Which of a table's columns hold what."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.files.problems import FileError, NotEventsError, quoted

_STARTS = "arrival arrivaltime startedat starttime starttimestamp startdatetime arrivedat start begin"
# The usual names of each field, best first, without case, spaces or punctuation.
_NAMES = {
    "user_id": "userid user uid username personid person subjectid subject participantid participant "
    "individualid individuallocalidentifier memberid customerid driverid vehicleid taxiid",
    "time": "time timestamp datetime trackedat recordedat fixtime checkintime localtime localdatetime "
    "timelocal timestampms timestamps unixtime unixtimestamp epoch epochms epochtime tst ts devicetime "
    f"gpstime visittime {_STARTS} createdat",
    "end_time": "endtime departure departuretime finishedat endedat endtimestamp enddatetime departedat "
    "checkouttime end",
    "reported_time": "reportedtime",
    "utc_time": "utctime utctimestamp utcdatetime timeutc timestamputc datetimeutc timegmt gmttime utc",
    "date": "date localdate utcdate dateutc",
    "offset_min": "offsetmin utcoffsetmin timezoneoffset utcoffset tzoffset",
    "lat": "lat latitude locationlat gpslat gpslatitude latdeg latitudedeg latitudedegrees latitudens",
    "lon": "lon longitude lng long locationlong locationlon gpslon gpslongitude londeg longitudedeg "
    "longitudedegrees longitudeew",
    "lat_e7": "late7 latitudee7",
    "lon_e7": "lone7 longitudee7 lnge7",
    "lat_side": "latside ns",
    "lon_side": "lonside ew",
    "accuracy_m": "accuracym accuracy horizontalaccuracy acc hacc gpsaccuracy accuracymeters accuracymetres "
    "horizontalaccuracym horizontalaccuracymeters locationaccuracy positionaccuracy accuracyinmeters "
    "locationhorizontalaccuracy haccuracy horizontalerror locationerrornumerical eph",
    "hdop": "hdop gpshdop",
    "place_id": "placeid venueid poiid locationid locid spotid place venue poi",
    "category": "category categoryname venuecategory venuecategoryname poicategory poicatname placecategory",
    "device_id": "deviceid device devicetag trackerid tracker devicename deviceuuid imei tagid "
    "taglocalidentifier",
    "stale": "stale",
    "segment": "segment segmenttype type",  # beside an end time, it tells trips from stays
}
FIELDS = {field: names.split() for field, names in _NAMES.items()}
TIME_FIELDS = ("time", "utc_time", "date")
ID_FIELDS = ("user_id", "place_id", "category", "device_id")

_UNIT = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_PUNCTUATION = re.compile(r"[\W_]+")
_NAMES_SHOWN = 12


def parse_mapping(pairs: Sequence[str], fields: Mapping[str, Sequence[str]] = FIELDS) -> dict[str, str]:
    """`--columns` as a column for each field. An empty column says that the file lacks the field."""
    mapping = {}
    for pair in pairs:
        name, equals, column = pair.partition("=")
        field = next((field for field, names in fields.items() if _plain(name) in names), None)
        if not equals or field is None:
            raise WayfoldError(
                f"--columns takes FIELD=COLUMN, not {quoted(pair)}; the fields are {', '.join(fields)}"
            )
        mapping[field] = column.strip()
    return mapping


def match_columns(
    header: Sequence[str], mapping: Mapping[str, str], fields: Mapping[str, Sequence[str]] = FIELDS
) -> dict[str, int]:
    """The position of each field that the header has, by `mapping` or else by its usual names."""
    plain = [_plain(name) for name in header]
    positions = {}
    for field, column in mapping.items():
        if column in header:
            positions[field] = header.index(column)
        elif _plain(column) and _plain(column) in plain:
            positions[field] = plain.index(_plain(column))
        elif column.isdecimal() and 1 <= int(column) <= len(header):
            positions[field] = int(column) - 1
    if {"arrival", "departure", "localtime"} <= set(plain) and not mapping.keys() & {"time", "utc_time"}:
        positions["time"] = plain.index("arrival")  # as `wayfold visits` writes them
    time_is_mapped = bool(positions.keys() & {"time", "utc_time"})
    for names in (plain, [_plain(_UNIT.sub("", name)) for name in header]):
        taken = set(positions.values())
        free = {name: at for at, name in reversed(list(enumerate(names))) if at not in taken}
        for field, usual in fields.items():
            if field in mapping or field in positions or (time_is_mapped and field in ("time", "utc_time")):
                continue
            if (name := next((name for name in usual if name in free), None)) is not None:
                positions[field] = free.pop(name)
    if "end_time" in positions and "end_time" not in mapping and not _ends_the_row(plain, positions):
        del positions["end_time"]
    if "end_time" not in positions:
        positions.pop("segment", None)
    return positions


def _ends_the_row(names: Sequence[str], positions: Mapping[str, int]) -> bool:
    """A table of fixes may repeat the start and the end of their trip, which make no fix a stay."""
    starts = [at for at, name in enumerate(names) if name in _STARTS.split()]
    return positions.get("time") in starts if starts else names[positions["end_time"]] != "end"


def lacking(fields: Collection[str], mapping: Mapping[str, str]) -> list[str]:
    """The fields that an event needs, or that `mapping` promises, and that are not among these."""
    fields = {*fields, *(field.removesuffix("_e7") for field in fields)}
    needed = [field for field, column in mapping.items() if column]
    if not any(field in fields for field in TIME_FIELDS):
        needed.append("time")
    if "place_id" not in fields or "lat" in fields or "lon" in fields:
        needed += ["lat", "lon"]
    return [field for field in dict.fromkeys(needed) if field not in fields]


def require_columns(header: Sequence[str], mapping: Mapping[str, str]) -> dict[str, int]:
    """As `match_columns`, or an error that names what is missing or doubled."""
    positions = match_columns(header, mapping)
    if lacking(positions, mapping):
        raise missing_columns(header, mapping)
    plain = [_plain(name) for name in header]
    for field, position in positions.items():
        if field not in mapping and plain.count(plain[position]) > 1:
            raise FileError(
                f"two columns are named {quoted(header[position])}; "
                f"choose by number, as in --columns {field}={position + 1}"
            )
    return positions


def missing_columns(header: Sequence[str], mapping: Mapping[str, str]) -> NotEventsError:
    missing = lacking(match_columns(header, mapping), mapping)
    names = ", ".join(map(quoted, header[:_NAMES_SHOWN])) + (", ..." if header[_NAMES_SHOWN:] else "")
    wanted = [f"{field} ({quoted(mapping[field])})" if mapping.get(field) else field for field in missing]
    return NotEventsError(
        f"found no column for {' or '.join(wanted)} among {names}; give each by name or by number, "
        f"with --columns {','.join(f'{field}=COLUMN' for field in missing)}"
    )


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return _PUNCTUATION.sub("", name).casefold()
