"""The catalogue, a user's own places and the crowd forecast, as HTTP and the commands give them."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

from wayfold.schemas.events import Text

MAX_PLACES = 5_000_000
MAX_PERSONAL_PLACES = 1_000_000  # private, or of one user
MAX_RADIUS_M = 50_000
DEFAULT_RADIUS_M = 25
PRIVATE_RADIUS_M = 50

GivenRole = Literal["home", "work", "none"]


class ListedPlace(Struct):
    """A place in the catalogue. An area gives a point inside it, and a radius that holds all of it."""

    place_id: str
    lat: float
    lon: float
    name: str | None
    category: str | None
    radius_m: float
    private: bool
    user_id: str | None
    is_area: bool


class PlacesPage(Struct):
    """`total` counts all that match. `next` is the `offset` of the following page, if there is one."""

    version: str
    total: int
    places: list[ListedPlace]
    next: int | None


class PlacesChanged(Struct):
    """The change is durable. If `applied`, stored users and models follow it already.

    `left_out` has a line for each cause of bad rows.
    """

    version: str
    total: int
    loaded: int
    removed: int
    left_out: list[str]
    applied: bool


class PlaceChange(Struct, forbid_unknown_fields=True):
    """What is left out stays as it is, and null takes back what was given. The role `none` means neither."""

    name: Text | UnsetType | None = UNSET
    role: GivenRole | UnsetType | None = UNSET
    private: Annotated[bool, Meta(description="Erase the place, and keep nothing there from now on.")] = False


class Revised(Struct):
    """If not yet `applied`, the change is durable, and takes effect once a worker gets to it."""

    user_id: str
    applied: bool


class Crowd(Struct, gc=False):
    """The users who spend some of the hour from `time` in an area or at a place. The interval holds 80%."""

    time: str
    id: str
    name: str | None
    category: str | None
    lat: float | None
    lon: float | None
    expected: float
    low: int
    high: int


class Forecast(Struct):
    """Made from what was known at `as_of` of `sampled` users, and scaled to all `users`."""

    as_of: str
    by: Literal["area", "place"]
    users: int
    sampled: int
    crowds: list[Crowd]
