"""The intents that are planted in the simulated city."""

from typing import NamedTuple

EVERY_DAY = 0b1111111  # a bit for each weekday, Monday lowest
WEEKDAYS = 0b0011111
MON_WED_FRI = 0b0010101
TUE_THU = 0b0001010


class Schedule(NamedTuple):
    period_hours: int
    first_hour: float  # from a Monday's midnight
    weekdays: int = EVERY_DAY


class Routine(NamedTuple):
    intent: str
    venue: str
    categories: tuple[str, ...]
    schedules: tuple[Schedule, ...]  # each person follows one
    followers: float  # the share of people who have it
    kept: float  # the share of its occurrences that happen
    spread_hours: float  # people's usual times differ by up to this, either way
    stay_hours: float
    loyalty: float  # the share of visits that go to the person's favourite venue


def _weekly(weekday: int, hour: float, weeks: int = 1) -> Schedule:
    return Schedule(168 * weeks, 24 * weekday + hour)


_FRIDAY, _SATURDAY, _SUNDAY = 4, 5, 6

# Where two overlap, a person with a GPS tracker is at the later one in this list.
ROUTINES = (
    Routine(
        intent="home",
        venue="home",
        categories=("Home",),
        schedules=(Schedule(24, 19.75),),
        followers=1.0,
        kept=0.85,
        spread_hours=1.0,
        stay_hours=0.0,
        loyalty=1.0,
    ),
    Routine(
        intent="work",
        venue="office",
        categories=("Office", "Workshop"),
        schedules=(Schedule(24, 9, WEEKDAYS),),
        followers=0.9,
        kept=0.95,
        spread_hours=0.75,
        stay_hours=8.0,
        loyalty=1.0,
    ),
    Routine(
        intent="coffee",
        venue="cafe",
        categories=("Café", "Bakery"),
        schedules=(Schedule(24, 7.25, WEEKDAYS),),
        followers=0.5,
        kept=0.8,
        spread_hours=0.5,
        stay_hours=0.5,
        loyalty=0.85,
    ),
    Routine(
        intent="lunch",
        venue="diner",
        categories=("Diner", "Sandwich Shop", "Noodle Bar"),
        schedules=(Schedule(24, 12.5, WEEKDAYS),),
        followers=0.75,
        kept=0.8,
        spread_hours=0.5,
        stay_hours=0.75,
        loyalty=0.6,
    ),
    Routine(
        intent="exercise",
        venue="gym",
        categories=("Gym", "Pool"),
        schedules=(
            Schedule(24, 18, MON_WED_FRI),
            Schedule(24, 18, TUE_THU),
            Schedule(48, 18),
            Schedule(72, 18),
        ),
        followers=0.65,
        kept=0.9,
        spread_hours=0.5,
        stay_hours=1.0,
        loyalty=0.95,
    ),
    Routine(
        intent="night out",
        venue="bar",
        categories=("Bar", "Music Venue"),
        schedules=(_weekly(_FRIDAY, 22), _weekly(_SATURDAY, 22)),
        followers=0.7,
        kept=0.9,
        spread_hours=0.75,
        stay_hours=2.0,
        loyalty=0.6,
    ),
    Routine(
        intent="shopping",
        venue="market",
        categories=("Market", "Mall"),
        schedules=(_weekly(_SATURDAY, 11), _weekly(_SUNDAY, 11)),
        followers=0.9,
        kept=0.9,
        spread_hours=1.0,
        stay_hours=1.25,
        loyalty=0.8,
    ),
    Routine(
        intent="outdoors",
        venue="park",
        categories=("Park", "Trail"),
        schedules=(_weekly(_SUNDAY, 15), _weekly(_SUNDAY, 15, weeks=2)),
        followers=0.7,
        kept=0.9,
        spread_hours=1.0,
        stay_hours=2.0,
        loyalty=0.7,
    ),
    Routine(
        intent="errand",
        venue="fuel",
        categories=("Fuel Station",),
        schedules=(Schedule(53, 30), Schedule(120, 16)),
        followers=0.2,
        kept=0.9,
        spread_hours=0.5,
        stay_hours=0.5,
        loyalty=0.9,
    ),
)
HOME = 0
NOISE = len(ROUTINES)  # the intent of a visit that no routine explains
INTENT_NAMES = (*(routine.intent for routine in ROUTINES), "noise")
