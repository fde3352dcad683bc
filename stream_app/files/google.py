"""Google's location history: Records.json, Semantic Location History, and the Timeline of Android and iOS.

Their offsets are those of the phone that made the export, so local time comes from the coordinates.
"""

import re
from typing import Any

from wayfold.schemas.errors import Reason, RejectionError
from wayfold.schemas.times import parse_time
from wayfold.stream_app.files.source import Source

LIST_KEYS = ("timelineObjects", "semanticSegments", "rawSignals")
ITEM_KEYS = (
    *("latitudeE7", "placeVisit", "activitySegment", "visit", "activity", "timelinePath", "timelineMemory"),
    *("position", "wifiScan", "activityRecord"),
)
GOOGLE_START = re.compile(
    r'\{\s*"(?:timelineObjects|semanticSegments|rawSignals)"'
    r'|\{\s*"locations"\s*:\s*\[.{0,99999}?"latitudeE7"'
    r'|\[\s*\{\s*"(?:endTime|startTime)".{0,99999}?"(?:topCandidate|timelinePath)"',
    re.DOTALL,
)
_POINT = re.compile(r"(?:geo:)?([-\d.eE]+)[^-\d,]*,\s*([-\d.eE]+)")  # `48.85°, 2.35°` or `geo:48.85,2.35`

Record = dict[str, Any]


def from_google(source: Source, item: Record) -> list[Record] | None:
    """An item's fixes, or its visit as a stay. None if the item is not Google's."""
    if "lat" in item or "latitude" in item:
        return None
    try:
        return _records(source, item)
    except AttributeError, KeyError, TypeError, ValueError, OverflowError:
        raise RejectionError(
            Reason.INVALID, "the entry of Google's history lacks its place or time"
        ) from None


def _records(source: Source, item: Record) -> list[Record] | None:
    match item:
        case {"latitudeE7": lat, "longitudeE7": lon} if item.keys() & {"timestamp", "timestampMs"}:
            if "deviceTag" not in item and "source" not in item:
                return None  # a table of someone's own, whose other columns matter
            fix = _e7(lat, lon, item, item.get("accuracy"))
            return [fix | {"device_id": item.get("deviceTag")}]
        case {"position": {"LatLng": point} as position}:
            return [_at(point, _instant(position["timestamp"]), position.get("accuracyMeters"))]
        case {"placeVisit": dict(visit)}:
            place, duration = visit.get("location", {}), visit["duration"]
            lat, lon = (
                (place["latitudeE7"], place["longitudeE7"])
                if "latitudeE7" in place
                else (visit["centerLatE7"], visit["centerLngE7"])
            )
            start, end = (
                duration.get(key) or duration[f"{key}Ms"] for key in ("startTimestamp", "endTimestamp")
            )
            return [{"lat_e7": lat, "lon_e7": lon, "time": _instant(start), "end_time": _instant(end)}]
        case {"visit": {"topCandidate": dict(candidate)}}:
            place = candidate["placeLocation"]
            stay = _at(place if isinstance(place, str) else place["latLng"], _instant(item["startTime"]))
            return [stay | {"end_time": _instant(item["endTime"])}]
        case {"timelinePath": list(path)}:
            return [_at(point["point"], _path_time(item, point)) for point in path]
        case {"activitySegment": {"simplifiedRawPath": {"points": list(path)}}}:
            return [_e7(point["latE7"], point["lngE7"], point, point.get("accuracyMeters")) for point in path]
        case {"activitySegment": dict()} | {"activity": dict(), "endTime": _} | {"timelineMemory": dict()}:
            source.skip("trips that have no timed positions")
            return []
        case {"wifiScan": dict()} | {"activityRecord": dict()}:
            source.skip("Wi-Fi scans and activity readings")
            return []
    return None


def _instant(value: object) -> int:
    return parse_time(value)[0]


def _path_time(item: Record, point: Record) -> int:
    if "time" in point:
        return _instant(point["time"])
    return _instant(item["startTime"]) + int(60 * float(point["durationMinutesOffsetFromStartTime"]))


def _at(point: str, time_s: int, accuracy_m: Any = None) -> Record:
    lat, lon = map(float, _POINT.match(point).groups())  # type: ignore[union-attr]
    return {"lat": lat, "lon": lon, "time": time_s, "accuracy_m": _known(accuracy_m)}


def _e7(lat: Any, lon: Any, timed: Record, accuracy_m: Any) -> Record:
    time_s = _instant(timed.get("timestamp") or timed["timestampMs"])
    return {"lat_e7": lat, "lon_e7": lon, "time": time_s, "accuracy_m": _known(accuracy_m)}


def _known(accuracy_m: Any) -> float | None:
    return float(accuracy_m) if accuracy_m and float(accuracy_m) > 0 else None
