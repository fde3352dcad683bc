"""The few spots where a user stays most. They come from the fixes alone, so a replay judges alike."""

from wayfold.core.jit.kernels import Row, lean_kernel
from wayfold.core.layout.tracker import OWN_PLACES
from wayfold.core.visits.points import apart_m, move_to, point_of
from wayfold.schemas.stay_rules import StayRules

_LONG_STAY_S = 1800
_OWN_TALLY = 1.2  # one long stay, or two short ones
_FADING = 0.99


@lean_kernel
def is_own_place(segmenter: Row, cluster: Row, rules: StayRules) -> bool:
    centre = point_of(cluster)
    for index in range(OWN_PLACES):
        place = segmenter["own_places"][index]
        if place["tally"] >= _OWN_TALLY and apart_m(place, centre) <= rules.place_radius_m:
            return True
    return False


@lean_kernel
def note_own_place(segmenter: Row, stay: Row, rules: StayRules) -> None:
    """A new spot takes the place of the least used."""
    places, centre = segmenter["own_places"], point_of(stay)
    least, found = 0, -1
    for index in range(OWN_PLACES):
        places[index]["tally"] *= _FADING
        if places[index]["tally"] < places[least]["tally"]:
            least = index
        if apart_m(places[index], centre) <= rules.place_radius_m:
            found = index
    if found < 0:
        found = least
        places[found]["tally"] = 0
        move_to(places[found], centre)
    places[found]["tally"] += 2 if stay["until_s"] >= stay["time_s"] + _LONG_STAY_S else 1
