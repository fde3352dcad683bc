"""Questions about one user that look past their next visit: a day, and what they reach within some time."""

import re
from datetime import date, timedelta

from wayfold.core.localtime import DAY_S, HOUR_S
from wayfold.core.model import Model
from wayfold.core.prediction.futures import Outset, date_at, day_of, reached_within
from wayfold.core.presence.whereabouts import known_until_s
from wayfold.core.queries import current_user, offset_at, predict
from wayfold.schemas.day import Day
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.presence import PresentPrediction
from wayfold.schemas.rules import MAX_TOP
from wayfold.schemas.times import parse_instant

MOST_DAYS_AHEAD = 14
_LIVE_S = 30 * DAY_S  # older data is read as of its own end
_UNITS_S = {"d": DAY_S, "h": HOUR_S, "m": 60, "s": 1}
_PART = re.compile(r"\s*(\d{1,9}(?:\.\d{1,9})?)\s*(d|h|m|s)(?:in)?\s*", re.ASCII)
_NAMED_DAYS = {"today": 0, "tomorrow": 1}


def predict_within(
    user_id: str, stored: bytes, model: Model, top: int, within: str, now_s: int
) -> PresentPrediction | None:
    """The prediction, with each place's chance of being reached within this time as its `next`."""
    within_s = sum(float(count) * _UNITS_S[unit] for count, unit in _PART.findall(within))
    if _PART.sub("", within) or not 1 <= within_s <= MOST_DAYS_AHEAD * DAY_S:
        raise WayfoldError(f"`within` is a time such as 30m, 2h or 1h30m, of up to {MOST_DAYS_AHEAD} days")
    prediction = predict(user_id, stored, model, MAX_TOP, now_s=now_s)
    if prediction is None:
        return None
    places = reached_within(
        _outset(user_id, stored, model, prediction, now_s), round(within_s), prediction.next
    )
    if [place.place_id for place in places[:1]] != [place.place_id for place in prediction.next[:1]]:
        prediction.because = None
    prediction.next = places[:top]
    return prediction


def predict_day(user_id: str, stored: bytes, model: Model, day: str | None, now_s: int) -> Day | None:
    """`day` is a date, "today" or "tomorrow". By default it is today or, for old data, the next visit's."""
    prediction = predict(user_id, stored, model, MAX_TOP, now_s=now_s)
    if prediction is None:
        return None
    outset = _outset(user_id, stored, model, prediction, now_s)
    today = date_at(outset.now_s, offset_at(outset.user, outset.now_s))
    if day is None and outset.now_s < now_s:
        asked = date_at(parse_instant(prediction.expected_time), prediction.utc_offset_min)
    else:
        asked = _date(day or "today", today)
        if asked > (last := today + timedelta(MOST_DAYS_AHEAD)):
            raise WayfoldError(
                f"this user's days can be predicted up to {last}, {MOST_DAYS_AHEAD} days ahead"
            )
    if asked < today:  # as it looked when the user was last heard from
        outset = _outset(user_id, stored, model, prediction, 0)
    return day_of(outset, asked, offset_at(outset.user, outset.now_s + max((asked - today).days, 0) * DAY_S))


def _date(text: str, today: date) -> date:
    if text in _NAMED_DAYS:
        return today + timedelta(_NAMED_DAYS[text])
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise WayfoldError("the date is written like 2024-05-06, or is today or tomorrow") from None


def _outset(user_id: str, stored: bytes, model: Model, prediction: PresentPrediction, now_s: int) -> Outset:
    user = current_user(stored, model)
    heard_s = max(int(user.visits[-1]["arrival_s"]), known_until_s(user, 0))
    now_s = now_s if 0 <= now_s - heard_s < _LIVE_S else heard_s
    # Visits may have gone unreported once a phone is silent, or a check-in's prediction has expired.
    if user.visits[-1]["is_stay"]:
        as_of_s = max(known_until_s(user, now_s), heard_s)
    else:
        as_of_s = now_s if now_s <= parse_instant(prediction.expires) else heard_s
    is_moving = prediction.presence is not None and prediction.presence.state == "moving"
    return Outset(user_id, user, model, as_of_s, now_s, prediction.next if is_moving else ())
