"""The one grammar of times, for records, files and flags."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from math import floor

from wayfold.schemas.dates import ANY_ORDER, read_day
from wayfold.schemas.errors import Reason, RejectionError

# In place of a UTC offset in minutes:
NO_OFFSET = 32767  # an instant that says nothing of the local zone: `Z`, a zero offset or an epoch
WALL_CLOCK = 32766  # a local reading with no zone; its seconds count as if it were UTC

# As seconds this is the year 5138, and as milliseconds 1973, so the two never meet. Nor do finer units.
FIRST_EPOCH_MS = 10**11
EPOCH_UNITS = 1, 10**3, 10**6, 10**9
MAX_TIME_LENGTH = 80

Reading = tuple[int, int]  # epoch seconds, and the UTC offset in minutes or a marker

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MINUTE = timedelta(minutes=1)
_CLOCK = re.compile(r"(?<![\d:])(\d\d?):([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?![\d:])", re.ASCII)
_COMPACT = re.compile(r"^((?:19|20)\d{6})[T_ -]?(\d\d)(\d\d)(\d\d)(?!\d)", re.ASCII)
_DOTTED_CLOCK = re.compile(r"^([^:]+\s\d\d?)\.(\d\d)\.(\d\d)$", re.ASCII)
_GROUPED_EPOCH = re.compile(r"\d{1,3}(?:[,.' \xa0\u202f]\d{3}){3,4}", re.ASCII)
# A spreadsheet rounds a number too wide for its column to 1.71052E+09, which is no longer a time.
_PLAIN_EPOCH = re.compile(r"\d+(?:[.,]\d*)?|\d[.,]\d{7,}[eE]\+?\d\d?", re.ASCII)


def parse_time(value: object) -> Reading:
    """A time that can mean only one thing, else `RejectionError`.

    >>> parse_time("2012-04-03T14:00:09-04:00")
    (1333476009, -240)
    >>> parse_time(1333476009000) == (1333476009, NO_OFFSET)
    True
    """
    try:
        if isinstance(value, str):
            return iso_time(value) or _other_readings(value)[ANY_ORDER]
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _epoch_seconds(value), NO_OFFSET
        if isinstance(value, datetime):
            offset = value.utcoffset()
            if offset is None:
                return floor(value.replace(tzinfo=UTC).timestamp()), WALL_CLOCK
            return floor(value.timestamp()), offset // _MINUTE or NO_OFFSET
    except KeyError, ValueError, OverflowError:
        pass
    raise RejectionError(Reason.BAD_TIME, "`time` is neither an ISO 8601 date and time nor an epoch")


def parse_instant(value: object) -> int:
    """A moment that an option names. A date alone is its midnight, and a time with no zone is in UTC."""
    with suppress(RejectionError):
        return parse_time(value)[0]
    with suppress(RejectionError):
        return parse_time(f"{value} 00:00")[0]
    raise RejectionError(Reason.BAD_TIME, "give a date or time such as 2012-12-21 or 2012-12-21T13:30:00Z")


def time_readings(text: str) -> dict[str, Reading]:
    """What a text means under `ANY_ORDER`, or for a date such as 03/04/2024 under each order that fits."""
    with suppress(ValueError, OverflowError):
        return {ANY_ORDER: reading} if (reading := iso_time(text)) else _other_readings(text)
    return {}


def iso_time(text: str) -> Reading | None:
    if ":" not in text and ("T" not in text or "." in text):
        return None  # `fromisoformat` would take a date alone for its midnight
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    # Subtracting aware datetimes is slower than this arithmetic.
    offset_s, offset_min = _offset_of(moment.tzinfo)
    hours = (moment.toordinal() - _EPOCH_ORDINAL) * 24 + moment.hour
    return (hours * 60 + moment.minute) * 60 + moment.second - offset_s, offset_min


@lru_cache
def _offset_of(zone: tzinfo | None) -> tuple[int, int]:
    """In seconds, and as in a `Reading`. Python, pandas and PostgreSQL all write UTC as +00:00."""
    offset = zone.utcoffset(None) if zone else None
    return (
        (0, WALL_CLOCK) if offset is None else (int(offset.total_seconds()), offset // _MINUTE or NO_OFFSET)
    )


def _other_readings(text: str) -> dict[str, Reading]:
    if len(text) > MAX_TIME_LENGTH:
        return {}
    text = _DOTTED_CLOCK.sub(r"\1:\2:\3", _COMPACT.sub(r"\1 \2:\3:\4", text.strip()))
    if _GROUPED_EPOCH.fullmatch(text):
        text = re.sub(r"\D", "", text)
    if _PLAIN_EPOCH.fullmatch(text):
        return {ANY_ORDER: (_epoch_seconds(float(text.replace(",", "."))), NO_OFFSET)}
    clock = _CLOCK.search(text)
    if clock is None or (day := read_day(text[: clock.start()], text[clock.end() :])) is None:
        return {}
    hour, minute, second = (int(part or 0) for part in clock.groups())
    if hour > (12 if day.half else 23):
        return {}
    if day.half:
        hour = hour % 12 + 12 * (day.half == "p")
    seconds = (hour * 60 + minute - (day.offset_min or 0)) * 60 + second
    offset_min = WALL_CLOCK if day.offset_min is None else day.offset_min or NO_OFFSET
    return {order: (days * 86_400 + seconds, offset_min) for order, days in day.by_order.items()}


def _epoch_seconds(epoch: float) -> int:
    for unit in EPOCH_UNITS:
        if abs(epoch) < FIRST_EPOCH_MS * unit:
            return floor(epoch // unit)
    raise OverflowError


def format_time(time_s: int, offset_min: int = NO_OFFSET) -> str:
    """The ISO 8601 text that `parse_time` reads back to the same pair, but for an offset of zero."""
    moment = _EPOCH + timedelta(seconds=time_s)
    if offset_min == NO_OFFSET:
        return moment.replace(tzinfo=None).isoformat() + "Z"
    if offset_min == WALL_CLOCK:
        return moment.replace(tzinfo=None).isoformat()
    return moment.astimezone(timezone(offset_min * _MINUTE)).isoformat()
