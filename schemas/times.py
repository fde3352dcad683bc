"""Times as events spell them."""

from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from math import floor

from wayfold.schemas.errors import Reason, RejectionError

# In place of a UTC offset in minutes:
NO_OFFSET = 32767  # an instant that says nothing of the local zone: `Z`, `-00:00` or an epoch
WALL_CLOCK = 32766  # a local reading with no zone; its seconds count as if it were UTC

# As seconds this is the year 5138, and as milliseconds 1973, so the two never meet.
FIRST_EPOCH_MS = 10**11

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MINUTE = timedelta(minutes=1)
_DATE_LENGTH = len("2012-04-03")


def parse_time(value: object) -> tuple[int, int]:
    """Epoch seconds and the UTC offset in minutes, from ISO 8601 or an epoch in seconds or milliseconds.

    >>> parse_time("2012-04-03T14:00:09-04:00")
    (1333476009, -240)
    >>> parse_time(1333476009000) == (1333476009, NO_OFFSET)
    True
    """
    try:
        if isinstance(value, str):
            return _parse_text(value)
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _epoch_seconds(value), NO_OFFSET
        if isinstance(value, datetime):
            return floor(value.timestamp()), NO_OFFSET
    except (ValueError, OverflowError):
        pass
    raise RejectionError(Reason.BAD_TIME, "`time` is neither an ISO 8601 date and time nor an epoch")


def _parse_text(text: str) -> tuple[int, int]:
    if ":" not in text:
        if text.replace(".", "", 1).isdigit():
            return _epoch_seconds(float(text)), NO_OFFSET
        if len(text) <= _DATE_LENGTH:
            raise ValueError("no time of day")
    moment = datetime.fromisoformat(text.upper())
    # Subtracting aware datetimes is slower than this arithmetic.
    offset_s, offset_min = _offset_of(moment.tzinfo)
    if offset_min == 0 and text.endswith(("Z", "z", "-00:00")):
        offset_min = NO_OFFSET
    hours = (moment.toordinal() - _EPOCH_ORDINAL) * 24 + moment.hour
    return (hours * 60 + moment.minute) * 60 + moment.second - offset_s, offset_min


@lru_cache
def _offset_of(zone: tzinfo | None) -> tuple[int, int]:
    """In seconds, and as `parse_time` returns it."""
    offset = zone.utcoffset(None) if zone else None
    return (0, WALL_CLOCK) if offset is None else (int(offset.total_seconds()), offset // _MINUTE)


def _epoch_seconds(epoch: float) -> int:
    seconds = floor(epoch // 1000 if epoch >= FIRST_EPOCH_MS else epoch)
    if abs(seconds) >= FIRST_EPOCH_MS:
        raise OverflowError
    return seconds


def format_time(time_s: int, offset_min: int = NO_OFFSET) -> str:
    """The ISO 8601 text that `parse_time` reads back to the same pair."""
    moment = _EPOCH + timedelta(seconds=time_s)
    if offset_min == NO_OFFSET:
        return moment.replace(tzinfo=None).isoformat() + "Z"
    if offset_min == WALL_CLOCK:
        return moment.replace(tzinfo=None).isoformat()
    return moment.astimezone(timezone(offset_min * _MINUTE)).isoformat()
