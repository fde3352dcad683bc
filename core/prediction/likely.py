"""Places as the output records give them: with their names, intents, roles, chances and times."""

from math import floor

from wayfold.core.habits.roles import home_and_work
from wayfold.core.jit.encoding import text
from wayfold.core.jit.kernels import Array, Row, int64, lean_kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY, text_key
from wayfold.core.layout.rows import degrees, id_range, text_end
from wayfold.core.model import Served
from wayfold.core.places.lookup import find_listed
from wayfold.core.places.privacy import is_private
from wayfold.core.prediction.workspace import Workspace
from wayfold.core.state.user import User

_PROBABILITY_STEPS = 100_000
_HOME_CHOICE, _WORK_CHOICE = range(2)


@lean_kernel
def fill_next(
    draft: Array,
    made: Row,
    user_id: Array,
    user: User,
    position: int,
    model: Served,
    ranked: int,
    work: Workspace,
) -> None:
    """Fill a record's `next` from what `rank` left in the workspace, after the visit at `position`."""
    fill_ranked(draft, made, user_id, user, roles_at(user, position), model, ranked, work)


@lean_kernel
def fill_ranked(
    draft: Array,
    made: Row,
    user_id: Array,
    user: User,
    roles: tuple[int, int],
    model: Served,
    ranked: int,
    work: Workspace,
) -> None:
    count = 0
    for index in range(ranked):
        lane, likely = work.ranking[index], made["next"][count]
        candidate = work.candidates[lane]
        if candidate["own"] != ABSENT:
            fill_own(draft, likely, user, candidate["own"], roles)
        elif not fill_other(draft, likely, user_id, candidate, model, work):
            continue
        likely["intent"] = word(draft, model, candidate["intent"])
        likely["probability"] = _rounded(work.probabilities[lane])
        likely["expected_time"] = work.arrivals_s[index]
        count += 1
    made["next_count"] = count


@lean_kernel
def fill_own_place(
    draft: Array, likely: Row, user: User, place: int, model: Served, probability: float, expected_s: int
) -> None:
    """One of the user's places in `next`, with the intent of their last visit to it."""
    header = user.header[0]
    fill_own(draft, likely, user, place, roles_at(user, header["end_visit"] - 1))
    likely["probability"], likely["expected_time"] = _rounded(probability), expected_s
    for position in range(header["end_visit"] - 1, header["first_visit"] - 1, -1):
        if user.visits[position]["place"] == place:
            likely["intent"] = word(draft, model, user.visits[position]["intent"])
            break


@lean_kernel
def roles_at(user: User, position: int) -> tuple[int, int]:
    header = user.header[0]
    return home_and_work(
        user.visits[header["first_visit"] : position + 1], user.places[: header["place_count"]]
    )


@lean_kernel
def fill_own(draft: Array, row: Row, user: User, place: int, roles: tuple[int, int]) -> None:
    _fill(draft, row, user.places[place], user.text)
    if place == roles[0] or place == roles[1]:
        row["role"] = _HOME_CHOICE if place == roles[0] else _WORK_CHOICE


@lean_kernel
def fill_other(
    draft: Array, row: Row, user_id: Array, candidate: Row, model: Served, work: Workspace
) -> bool:
    """False, and nothing is filled, if the place is private for this user."""
    places, texts, index = (
        model.catalogue.shared.places,
        model.catalogue.shared.text,
        int64(candidate["listed"]),
    )
    if index == ABSENT:  # the catalogue's row has the name
        index = find_listed(
            model.catalogue.shared, NO_KEY, model.population.places[candidate["public"]]["key"]
        )
    if index == ABSENT:
        places, texts, index = model.population.places, model.population.text, int64(candidate["public"])
    place = places[index]
    lat, lon = degrees(place["lat_units"]), degrees(place["lon_units"])
    if is_private(model.catalogue.personal, text_key(user_id), place["key"], lat, lon, 0.0, work.near):
        return False
    _fill(draft, row, place, texts)
    return True


@lean_kernel
def word(draft: Array, model: Served, index: int) -> int:
    return text(draft, model.words[model.word_starts[index] : model.word_starts[index + 1]])


@lean_kernel
def _rounded(probability: float) -> float:
    """Down, which keeps the sum under one."""
    return floor(probability * (_PROBABILITY_STEPS - 1)) / _PROBABILITY_STEPS


@lean_kernel
def _fill(draft: Array, row: Row, place: Row, texts: Array) -> None:
    start, id_end = id_range(place)
    category_end = id_end + int64(place["category_bytes"])
    row["place_id"], row["category"] = (
        text(draft, texts[start:id_end]),
        text(draft, texts[id_end:category_end]),
    )
    row["name"] = text(draft, texts[category_end : text_end(place)])
    row["lat"], row["lon"] = degrees(place["lat_units"]), degrees(place["lon_units"])
