"""What OpenStreetMap's tags say of a feature, in the forms that Overpass, osmium and GDAL export them."""

import re
from typing import Any

Tags = dict[str, Any]

# The first of these keys that a feature has gives its category: with any value, or with one of those listed.
_CATEGORY_KEYS: dict[str, tuple[str, ...]] = {
    "amenity": (),
    "shop": (),
    "healthcare": (),
    "leisure": (),
    "tourism": (),
    "office": (),
    "craft": (),
    "club": (),
    "aeroway": ("aerodrome", "terminal"),
    "railway": ("station", "halt"),
    "public_transport": ("station",),
}
# Fixtures that stand beside the places where people stay, and would take their visits.
_FIXTURES = re.compile(
    "bench|waste_basket|waste_disposal|recycling|bicycle_parking|motorcycle_parking|parking_entrance"
    "|parking_space|post_box|letter_box|telephone|vending_machine|atm|drinking_water|fountain|clock|grit_bin"
    "|toilets|shelter|information|artwork|picnic_table|outdoor_seating|bicycle_rental|vacant|no"
)
_OTHER_KEYS = (
    "highway",
    "building",
    "boundary",
    "landuse",
    "natural",
    "waterway",
    "barrier",
    "power",
    "place",
)
_MARKS = frozenset([*_CATEGORY_KEYS, *_OTHER_KEYS, "@id", "osm_id", "osm_way_id"])
_ID = re.compile(r"(node|way|relation)/\d+|[nwra]\d+")
_HSTORE = re.compile(r'"([^"]+)"=>"((?:[^"\\]|\\.)*)"')


def flat_tags(properties: Tags) -> Tags:
    if isinstance(nested := properties.get("tags"), dict):
        return nested | properties
    if isinstance(others := properties.get("other_tags"), str):
        return properties | dict(_HSTORE.findall(others))
    return properties


def is_osm(feature_id: object, tags: Tags) -> bool:
    return "place_id" not in tags and bool(not _MARKS.isdisjoint(tags) or _ID.fullmatch(str(feature_id)))


def osm_id(tags: Tags) -> str | None:
    """Nodes, ways and relations are numbered apart, so the kind is part of the id."""
    if tags.get("osm_way_id"):
        return f"way/{tags['osm_way_id']}"
    for number, kind in (("@id", "@type"), ("osm_id", "osm_type")):
        if tags.get(number):
            return f"{tags[kind]}/{tags[number]}" if tags.get(kind) else str(tags[number])
    return None


def category_of(tags: Tags) -> str | None:
    for key, values in _CATEGORY_KEYS.items():
        if isinstance(value := tags.get(key), str) and value:
            value = value.partition(";")[0].strip()
            if value in values or not (values or _FIXTURES.fullmatch(value)):
                return key if value == "yes" else value
    return None
