"""Dates and zones as people spell them. `times` reads the time of day between them."""

import re
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

ORDERS = ("dmy", "mdy", "ymd")
ANY_ORDER = ""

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

    by_order: dict[str, int]  # days since 1970, under `ANY_ORDER` or each of `ORDERS` that makes it a date
    half: str  # "a" or "p" on a 12-hour clock
    offset_min: int | None  # None with no zone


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
        readings = {ANY_ORDER: (year, str(months[0]), day)}
    else:
        first, second, third = numbers
        readings = {
            "dmy": (third, second, first),
            "mdy": (third, first, second),
            "ymd": (first, second, third),
        }
        if starts_with_year:
            readings = {ANY_ORDER: readings["ymd"]}
    by_order = {order: days for order, reading in readings.items() if (days := _days(*reading)) is not None}
    offset_min = _offset_min(zone)
    if not by_order or abs(offset_min or 0) >= 24 * 60:
        return None
    return Day(by_order, zone["half"] or "", offset_min)


def _days(year: str, month: str, day: str) -> int | None:
    if len(year) in (2, 4) and len(month) <= 2 and len(day) <= 2:
        century = 0 if len(year) == 4 else 1900 if int(year) >= _CENTURY_PIVOT else 2000
        with suppress(ValueError):
            return date(century + int(year), int(month), int(day)).toordinal() - _EPOCH_DAY
    return None


def _offset_min(zone: re.Match[str]) -> int | None:
    if not zone["sign"]:
        return 0 if zone["utc"] else None
    minutes = int(zone["hours"]) * 60 + int(zone["minutes"] or 0)
    return minutes if zone["sign"] == "+" else -minutes
