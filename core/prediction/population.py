"""What a model knows of other people: places that five or more have been to, and where they go from where."""

from math import floor
from typing import NamedTuple

import numpy as np

from wayfold.core.intents.validation import is_table, require, within
from wayfold.core.jit.kernels import Array, Row, lean_kernel
from wayfold.core.jit.keys import ABSENT, KEY_SLOT, find_key, scramble
from wayfold.core.layout.rows import NO_COORDINATE, PLACE, UNITS_PER_DEGREE
from wayfold.core.localtime import HOUR_S, SATURDAY
from wayfold.core.prediction.recent import split_time
from wayfold.schemas.events import MAX_TEXT_BYTES

# Lists of nearby places are kept for cells of about 300 m, 2 km and 50 km.
CELL_UNITS = tuple(round(degrees * UNITS_PER_DEGREE) for degrees in (0.003, 0.02, 0.5))
EVERYWHERE_KEY = 1

SUGGESTION = np.dtype([("place", "<i4"), ("weight", "<f4")])
CATEGORY_HOURS = 48  # those of a weekday, then those of a weekend day
CATEGORY = np.dtype(
    [
        ("returns", "<f4"),  # the share of its places that a visitor came back to
        ("hours", "<f4", (CATEGORY_HOURS,)),  # its share of the visits in each, over its share of all
    ]
)
USUAL_RETURNS = 0.3


class Population(NamedTuple):
    """Each list of suggestions, best first, is found by the key of a place (what follows it) or of a cell."""

    places: Array
    text: Array
    user_counts: Array  # float32
    list_slots: Array
    list_starts: Array
    suggestions: Array
    category_slots: Array
    categories: Array  # the last stands for no category, and for those that too few users have


NO_POPULATION = Population(
    places=np.zeros(0, PLACE),
    text=np.zeros(0, np.uint8),
    user_counts=np.zeros(0, np.float32),
    list_slots=np.zeros(2, KEY_SLOT),
    list_starts=np.zeros(1, np.int64),
    suggestions=np.zeros(0, SUGGESTION),
    category_slots=np.zeros(2, KEY_SLOT),
    categories=np.array([(USUAL_RETURNS, 1)], CATEGORY),
)


def check_population(population: Population) -> None:
    """Raises `ValueError` unless kernels can safely follow every index."""
    places, starts = population.places, population.list_starts
    text_ends = places["text_start"].astype(np.int64) + places["id_bytes"] + places["category_bytes"]
    require(
        within(text_ends, len(population.text) + 1)
        and within(np.maximum(places["id_bytes"], places["category_bytes"]), MAX_TEXT_BYTES + 1),
        "ids",
    )
    require(is_table(population.list_slots, len(starts) - 1), "list table")
    require(within(starts, len(population.suggestions) + 1), "lists")
    require(within(population.suggestions["place"], len(places)), "suggestions")
    require(len(population.user_counts) == len(places), "counts")
    categories = len(population.categories)
    require(categories > 0 and is_table(population.category_slots, categories), "categories")


@lean_kernel
def category_of(population: Population, place: Row) -> Row:
    return population.categories[find_key(population.category_slots, place["category_key"])]


@lean_kernel
def category_hour(local_time_s: int) -> int:
    _, clock_s, weekday = split_time(local_time_s)
    return clock_s // HOUR_S + 24 * (weekday >= SATURDAY)


@lean_kernel
def cell_key(cell_units: int, lat_units: int, lon_units: int) -> int:
    row, column = floor(lat_units / cell_units), floor(lon_units / cell_units)
    return max(scramble(scramble(scramble(cell_units) + row) + column), EVERYWHERE_KEY + 1)


@lean_kernel
def list_range(population: Population, key: int) -> tuple[int, int]:
    position = find_key(population.list_slots, key)
    if position == ABSENT:
        return 0, 0
    return population.list_starts[position], population.list_starts[position + 1]


@lean_kernel
def nearby_range(population: Population, place: Row) -> tuple[int, int]:
    """The list of the smallest cell around a place that has one, else that of the most visited places."""
    if place["lat_units"] != NO_COORDINATE:
        for cell_units in CELL_UNITS:
            start, end = list_range(population, cell_key(cell_units, place["lat_units"], place["lon_units"]))
            if end > start:
                return start, end
    return list_range(population, EVERYWHERE_KEY)
