"""Each region's weekend and public holidays.

A region is a country's ISO 3166 code, alone or with a subdivision, as in `GB-SCT`.
"""

from functools import cache
from importlib.resources import files
from typing import Any

lazy import holidays

from wayfold.schemas.errors import WayfoldError

# Where most of a zone's people live, if holidays differ by subdivision. The zones are named by their cities.
# The United States has none: most people work on their state's own holidays.
_CITIES = {
    "AU-NSW": "Sydney Broken_Hill Lord_Howe",
    "AU-NT": "Darwin",
    "AU-QLD": "Brisbane Lindeman",
    "AU-SA": "Adelaide",
    "AU-TAS": "Hobart Macquarie",
    "AU-VIC": "Melbourne",
    "AU-WA": "Perth Eucla",
    "BA-BIH": "Sarajevo",
    "BQ-BON": "Kralendijk",
    "BR-AC": "Rio_Branco",
    "BR-AL": "Maceio",
    "BR-AM": "Manaus Eirunepe",
    "BR-BA": "Bahia",
    "BR-MS": "Campo_Grande",
    "BR-MT": "Cuiaba",
    "BR-PA": "Belem Santarem",
    "BR-PE": "Recife Noronha",
    "BR-RO": "Porto_Velho",
    "BR-RR": "Boa_Vista",
    "BR-TO": "Araguaina",
    "CA-AB": "Edmonton",
    "CA-BC": "Vancouver Creston Dawson_Creek Fort_Nelson",
    "CA-MB": "Winnipeg",
    "CA-NB": "Moncton",
    "CA-NL": "St_Johns Goose_Bay",
    "CA-NS": "Halifax Glace_Bay",
    "CA-NT": "Inuvik",
    "CA-NU": "Iqaluit Resolute Rankin_Inlet Cambridge_Bay",
    "CA-ON": "Toronto Atikokan",
    "CA-QC": "Blanc-Sablon",
    "CA-SK": "Regina Swift_Current",
    "CA-YT": "Whitehorse Dawson",
    "CH-ZH": "Zurich",
    "DE-BW": "Busingen",
    "ES-CE": "Ceuta",
    "ES-CN": "Canary",
    "ES-MD": "Madrid",
    "GB-ENG": "London",
    "MY-13": "Kuching",
    "MY-14": "Kuala_Lumpur",
    "NZ-AUK": "Auckland",
    "NZ-CIT": "Chatham",
    "PT-20": "Azores",
    "PT-30": "Madeira",
    "SH-HL": "St_Helena",
}


@cache
def _default_regions() -> dict[str, str]:
    by_city = {(region[:2], city): region for region, cities in _CITIES.items() for city in cities.split()}
    lines = (files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return {zone: by_city.get((country, zone.split("/")[-1]), country) for country, _, zone, *_ in rows}


def region_of(zone: str, chosen: tuple[str, ...] = ()) -> str | None:
    """The chosen region in the zone's country, else the zone's default. UTC takes the first one chosen."""
    default = _default_regions().get(zone)
    apt = (region.upper() for region in chosen if default is None or region[:2].upper() == default[:2])
    return next(apt, default)


@cache
def calendar_of(region: str | None) -> Any:
    """A `holidays` calendar. With no known region, it has just Saturday and Sunday."""
    country, _, subdivision = (region or "").partition("-")
    try:
        return holidays.country_holidays(country, subdivision or None)
    except NotImplementedError:
        return holidays.HolidayBase()


def check_regions(chosen: tuple[str, ...]) -> None:
    countries = [region.upper().partition("-")[0] for region in chosen]
    for region, country in zip(chosen, countries, strict=True):
        subdivisions = calendar_of(country).subdivisions
        known = [country, *(f"{country}-{each}" for each in subdivisions if each == each.upper())]
        if getattr(calendar_of(country), "country", None) != country:
            raise WayfoldError(f"{region!r} is not the code of a country with known holidays, such as JP")
        if region.upper() not in known:
            raise WayfoldError(f"the holiday region {region!r} is not one of {', '.join(known)}")
        if countries.count(country) > 1:
            raise WayfoldError(f"give one holiday region for each country, not several in {country}")
