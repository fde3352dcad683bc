"""The control records that rewrite part of a user: names, roles, the catalogue's changes and erasures.

They are rare, so they run outside the engine's kernel, in log order. Each takes a record and returns it anew.
"""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from wayfold.core.habits.watch import revise_habits
from wayfold.core.intents.classifier import SCRATCH_SIZE, Classifier
from wayfold.core.intents.relabelling import relabel
from wayfold.core.jit.kernels import Array, kernel
from wayfold.core.jit.keys import ABSENT
from wayfold.core.jit.packing import joined
from wayfold.core.layout.rows import GIVEN_HOME, GIVEN_NEITHER, GIVEN_WORK, NO_DEPARTURE, NOT_GIVEN
from wayfold.core.model import Model
from wayfold.core.places.catalogue import Catalogue
from wayfold.core.places.editing import keys_of
from wayfold.core.places.forgetting import END_S, forget_period, forget_places, forget_private, has_passed
from wayfold.core.places.joining import Identity, identity_of, new_identities
from wayfold.core.places.own import has_visits, private_places, row_of
from wayfold.core.state.record import StoredUser, view_user
from wayfold.core.state.repacking import compacted
from wayfold.core.state.user import assemble, open_user
from wayfold.core.visits.usage import mark_usages
from wayfold.schemas.events import Control

_ROLES = {"": NOT_GIVEN, "home": GIVEN_HOME, "work": GIVEN_WORK, "none": GIVEN_NEITHER}


def erase_visits(record: Array, control: Control, model: Model) -> Array:
    user = view_user(record)
    if control.place_id is None:
        kept = forget_period(user, control.from_s, control.to_s)
    else:
        is_gone = np.arange(len(user.places)) == row_of(user, control.place_id)
        kept = forget_places(user, is_gone, control.from_s, control.to_s)
    return _rebuilt(user, kept, {}, model)


def name_place(record: Array, control: Control, model: Model) -> Array:
    user = view_user(record)
    if control.place_id is None or (row := row_of(user, control.place_id)) == ABSENT:
        return record
    if control.role is not None:
        roles, role = user.places["given_role"], _ROLES[control.role]
        roles[(roles == role) & (role != GIVEN_NEITHER)] = NOT_GIVEN
        roles[row] = role
    identity = identity_of(user, row)
    if control.name is not None:
        user.places["is_named"][row], identity = bool(control.name), identity._replace(name=control.name)
    # A name that is taken back leaves the one in the catalogue.
    return match_places(
        _rebuilt(user, np.ones(len(user.visits), np.bool_), {row: identity}, model), control, model
    )


def match_places(record: Array, control: Control, model: Model) -> Array:
    user, [user_key], catalogue = view_user(record), keys_of([control.user_id]), model.edition.catalogue
    kept = forget_private(user, user_key, catalogue.personal)
    return _rebuilt(user, kept, new_identities(user, user_key, catalogue), model)


EDITORS: dict[str, Callable[[Array, Control, Model], Array]] = {
    "erase_visits": erase_visits,
    "name_place": name_place,
    "match_places": match_places,
    "erase_private": match_places,
}


def needed_control(
    user_id: str, user: StoredUser, catalogue: Catalogue
) -> Literal["erase_private", "match_places"] | None:
    """What would bring a user into line with the catalogue."""
    [user_key] = keys_of([user_id])
    if private_places(user, user_key, catalogue.personal).any():
        return "erase_private"
    is_touched = has_passed(user, user_key, catalogue.personal) or new_identities(user, user_key, catalogue)
    return "match_places" if is_touched else None


def _rebuilt(user: StoredUser, kept: Array, changed: Mapping[int, Identity], model: Model) -> Array:
    """With these visits, and their places alone. Places that now have one id become one."""
    rows = np.flatnonzero(has_visits(user, kept))
    identities = [changed.get(row) or identity_of(user, row) for row in rows.tolist()]
    places, visits = user.places[rows], user.visits[kept]
    places["key"] = keys_of([each.place_id for each in identities])
    # Of two, the one that the user has named or given a role stands for both.
    order = np.argsort((places["is_named"] | places["given_role"]) == 0, kind="stable")
    _, firsts, groups = np.unique(places["key"][order], return_index=True, return_inverse=True)
    chosen = np.sort(order[firsts])
    renumbered = np.zeros(len(user.places), np.uint16)
    renumbered[rows[order]] = chosen.searchsorted(order[firsts])[groups]
    visits["place"] = renumbered[visits["place"]]
    places, text = _described(places[chosen], [identities[index] for index in chosen.tolist()])
    visits = visits[~_within_stays(visits)]

    header = user.sections["header"]
    if not np.isin(user.places["key"][user.visits["place"]], places["key"]).all():
        header["predicted"] = header["most_frequent"] = 0
    header["first_visit"], header["end_visit"] = 0, len(visits)
    header["place_count"], header["text_bytes"] = len(places), len(text)
    record = assemble(user.sections | {"visits": visits, "places": places, "text": text})
    _relearn(record, model.served.classifier, model.served.generation)
    return compacted(record)


def _described(places: Array, identities: list[Identity]) -> tuple[Array, Array]:
    text, starts = joined([part.encode() for each in identities for part in each[:3]])
    places["text_start"] = starts[:-1:3]
    places["id_bytes"], places["category_bytes"], places["name_bytes"] = np.diff(starts).reshape(-1, 3).T
    places["category_key"] = keys_of([each.category for each in identities])
    for field in ("origin", "lat_units", "lon_units"):
        places[field] = [getattr(each, field) for each in identities]
    return places, text


def _within_stays(visits: Array) -> Array:
    """The check-ins that were made during a stay at the same place."""
    latest = np.maximum.accumulate(np.where(visits["is_stay"], np.arange(len(visits)), 0))
    stays = visits[latest]
    end_s = np.where(stays["departure_s"] == NO_DEPARTURE, END_S, stays["departure_s"])
    is_within: Array = (stays["is_stay"] > visits["is_stay"]) & (stays["place"] == visits["place"])
    return is_within & (visits["arrival_s"] <= end_s)


@kernel
def _relearn(record: Array, classifier: Classifier, generation: int) -> None:
    user = open_user(record)
    mark_usages(user.visits, user.places, user.text)
    user.header[0]["generation"] = generation ^ 1
    relabel(user, classifier, generation, np.empty(SCRATCH_SIZE, np.float32))
    revise_habits(user.watches, user.visits, user.places)
