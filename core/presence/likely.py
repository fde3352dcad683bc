"""The places in a presence record's `next`."""

from math import floor

from wayfold.core.jit.encoding import text
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.layout.rows import degrees, id_range
from wayfold.core.model import Served
from wayfold.core.prediction.workspace import Workspace
from wayfold.core.state.user import User


@lean_kernel
def fill_next(
    draft: Array, made: Row, user: User, position: int, model: Served, ranked: int, work: Workspace
) -> None:
    made["next_count"] = ranked
    for index in range(ranked):
        lane, likely = work.ranking[index], made["next"][index]
        own, public, chance = (
            work.candidates[lane]["own"],
            work.candidates[lane]["public"],
            work.probabilities[lane],
        )
        if own == ABSENT:
            _fill(draft, likely, model.population.places[public], model.population.text, chance + 0.0)
        else:
            _fill(draft, likely, user.places[own], user.text, chance + 0.0)
        likely["expected_time"] = work.expected_s[0]


@lean_kernel
def fill_own_place(
    draft: Array, likely: Row, user: User, place: int, model: Served, probability: float, expected_s: int
) -> None:
    _fill(draft, likely, user.places[place], user.text, probability)
    likely["expected_time"] = expected_s


@lean_kernel
def _fill(draft: Array, likely: Row, place: Row, texts: Array, probability: float) -> None:
    start, end = id_range(place)
    likely["place_id"], likely["probability"] = (
        text(draft, texts[start:end]),
        floor(probability * 99_999) / 100_000,
    )
    likely["lat"], likely["lon"] = degrees(place["lat_units"]), degrees(place["lon_units"])
