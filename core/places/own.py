"""Questions about a stored user's places. Each answer has one value for each row of them."""

import numpy as np

from wayfold.core.habits.roles import home_and_work
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import ABSENT, NO_KEY
from wayfold.core.layout.rows import NO_COORDINATE, UNITS_PER_DEGREE
from wayfold.core.places.catalogue import Places
from wayfold.core.places.cells import is_cell
from wayfold.core.places.editing import keys_of
from wayfold.core.places.matching import is_night
from wayfold.core.places.privacy import STAY_MARGIN_M, are_private
from wayfold.core.state.record import StoredUser

_HOME_NAMES = ("Home", "home", "Home (private)")


def positions_of(places: Array) -> tuple[Array, Array]:
    """Degrees, or NaN."""
    is_located = places["lat_units"] != NO_COORDINATE
    lat, lon = (
        np.where(is_located, places[axis] / UNITS_PER_DEGREE, np.nan) for axis in ("lat_units", "lon_units")
    )
    return lat, lon


def row_of(user: StoredUser, place_id: str) -> int:
    return next(iter(np.flatnonzero(user.places["key"] == keys_of([place_id])).tolist()), ABSENT)


def has_visits(user: StoredUser, chosen: Array) -> Array:
    """Whether any of the chosen visits is to the place."""
    return np.bincount(user.visits["place"][chosen], minlength=len(user.places)) > 0


def gps_cells(user: StoredUser) -> Array:
    return cells_among(user.places, user.text)


def slept_in(user: StoredUser) -> Array:
    return has_visits(user, _nights(user.visits))


def homes_of(user: StoredUser) -> Array:
    """The user's home, what they call one, and any other place of their own where they have slept."""
    names = keys_of(_HOME_NAMES)
    is_home: Array = (user.places["key"][:, None] == names).any(axis=1)
    is_home |= (user.places["category_key"][:, None] == names).any(axis=1) | (
        slept_in(user) & gps_cells(user)
    )
    is_home |= np.arange(len(is_home)) == home_and_work(user.visits, user.places)[0]
    return is_home


def private_places(user: StoredUser, user_key: int, personal: Places) -> Array:
    if len(personal.places) == 0:
        return np.zeros(len(user.places), np.bool_)
    margin_m = STAY_MARGIN_M * has_visits(user, user.visits["is_stay"] > 0)
    is_private = are_private(personal, user_key, user.places["key"], *positions_of(user.places), margin_m)
    hidden: Array = is_private & (user.places["key"] != NO_KEY)
    return hidden


@kernel
def cells_among(places: Array, text: Array) -> Array:
    cells = np.empty(len(places), np.bool_)
    for row in range(len(places)):
        cells[row] = is_cell(places[row], text)
    return cells


@kernel
def _nights(visits: Array) -> Array:
    nights = np.empty(len(visits), np.bool_)
    for index in range(len(visits)):
        nights[index] = is_night(visits[index])
    return nights
