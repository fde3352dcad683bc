"""The settings that decide the engine's outputs. Each field is a flag and a `WAYFOLD_*` variable."""

from typing import Annotated, NamedTuple

from msgspec import Meta

from wayfold.schemas.stay_rules import StayRules

MAX_TOP = 20
MAX_VISITS = 20_000
MAX_PERIOD_HOURS = 840

PeriodHours = Annotated[int, Meta(ge=2, le=MAX_PERIOD_HOURS)]


class HistoryRules(NamedTuple):
    max_visits: Annotated[int, Meta(ge=16, le=MAX_VISITS, description="Visits kept for each user.")] = 2000
    max_age_days: Annotated[
        int, Meta(ge=0, le=36_500, description="Drop visits this long before the user's newest; 0 for never.")
    ] = 0
    expire_idle_days: Annotated[
        float, Meta(ge=0, le=36_500, description="Forget users who sent nothing for this long; 0 for never.")
    ] = 365.0


class Rules(NamedTuple):
    top: Annotated[int, Meta(ge=1, le=MAX_TOP, description="Places in each prediction.")] = 5
    periods: Annotated[
        tuple[PeriodHours, ...], Meta(min_length=1, description="Periods whose folds are kept, in hours.")
    ] = (12, 24, 48, 72, 120, 168, 336, 720)
    timezone: Annotated[
        str, Meta(description="IANA zone of events that have neither an offset nor coordinates.")
    ] = "UTC"
    holidays: Annotated[
        tuple[str, ...],
        Meta(description="Regions whose holidays replace their country's default, as GB-SCT,DE-BY."),
    ] = ()
    lead_minutes: Annotated[
        int, Meta(ge=1, le=720, description="How far ahead `leaving_soon` and `habit_due` are sent.")
    ] = 20
    history: HistoryRules = HistoryRules()
    stays: StayRules = StayRules()
