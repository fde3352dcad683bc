"""Dates and zones as people spell them. A file has few distinct ones, so each is read once, in Python."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from wayfold.schemas.times import NO_OFFSET, WALL_CLOCK

ORDERS = ("dmy", "mdy", "ymd")

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, len(name))
}
_FILLERS = {name[:length] for name in _WEEKDAYS.split() for length in (3, 4, 5, len(name))}
_FILLERS |= {"t", "at", "of", "st", "nd", "rd", "th", "年", "月", "日", "년", "월", "일"}
_WORDS = re.compile(r"[0-9]+|[^\W0-9_]+")
_COMPACT = re.compile(r"\b(\d{4})(\d\d)(\d\d)(?=t|\b)")
_AFTER_CLOCK = re.compile(
    r"\s*(?:(?P<half>[ap])\.?\s?m\b\.?)?\s*(?P<utc>z|utc|gmt)?"
    r"\s*(?:(?P<sign>[-+−])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?![\d/.:-])"
    r"\s*(?:\[[\w/+-]+\]|\([\w ]+\))?)?(?P<rest>.*)",
    re.DOTALL,
)
_CENTURY_PIVOT = 70
_EPOCH_DAY = date(1970, 1, 1).toordinal()


class Day(NamedTuple):
    """All that surrounds a time of day."""

    by_order: dict[str, int]  # days since 1970, under each of `ORDERS` that makes it a date
    needs_order: bool
    half: str  # "a" or "p" on a 12-hour clock
    offset_min: int


@lru_cache(maxsize=1 << 14)
def read_day(before: str, after: str) -> Day | None:
    """Read the text on either side of a time of day. Zone names such as CST mean several things, so fail."""
    zone = _AFTER_CLOCK.fullmatch(after.lower())
    assert zone is not None
    words = _WORDS.findall(_COMPACT.sub(r"\1-\2-\3 ", f"{before.lower()} {zone['rest']}"))
    words = [word for word in words if word not in _FILLERS]
    months = [_MONTH_NUMBERS[word] for word in words if word in _MONTH_NUMBERS]
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    if len(words) != 3 or len(months) > 1 or len(months) + len(numbers) != 3:
        return None
    starts_with_year = len(numbers[0]) == 4
    if months:
        year, day = numbers if starts_with_year else reversed(numbers)
        readings = dict.fromkeys(ORDERS, (year, str(months[0]), day))
    else:
        first, second, third = numbers
        readings = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
            "ymd": (first, second, third),
        }
        if starts_with_year:
            readings = dict.fromkeys(ORDERS, readings["ymd"])
    by_order = {order: days for order, reading in readings.items() if (days := _days(*reading)) is not None}
    offset_min = _offset_min(zone)
    if not by_order or offset_min is None:
        return None
    return Day(by_order, not months and not starts_with_year, zone["half"] or "", offset_min)


def _days(year: str, month: str, day: str) -> int | None:
    if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
        century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_PIVOT else 2000
        with suppress(ValueError):
            return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH_DAY
    return None


def _offset_min(zone: re.Match[str]) -> int | None:
    if not zone["sign"]:
        return NO_OFFSET if zone["utc"] else WALL_CLOCK
    minutes = int(zone["hours"]) * 60 + int(zone["minutes"] or 0)
    # `-00:00` says that the local zone is unknown, and so does `Tue Apr 03 18:00:09 +0000 2012`.
    if minutes == 0 and (zone["sign"] != "+" or zone["rest"].strip()):
        return NO_OFFSET
    return None if minutes >= 24 * 60 else minutes if zone["sign"] == "+" else -minutes
