"""The visits that an engine reports, as one table."""

from collections.abc import Iterable

import polars as pl

from wayfold.core.engine.outcome import Visits
from wayfold.core.layout.rows import GIVEN_STAY, NO_COORDINATE, NO_DEPARTURE, NOT_MEASURED, UNITS_PER_DEGREE


def visit_table(reports: Iterable[Visits]) -> pl.DataFrame:
    """Every visit in order of arrival, whether or not it is still retained. There must be a report."""
    arrival_s, departure_s = pl.col("arrival_s"), pl.col("departure_s").replace(NO_DEPARTURE, None)
    observed = pl.col("observed")
    rows = pl.concat(map(_rows, reports), rechunk=True)
    rows = rows.unique(["user_id", "arrival_s", "place_id"], keep="last", maintain_order=True)
    return (
        rows.filter(~pl.col("is_withdrawn"))
        .sort("arrival_s", "user_id", maintain_order=True)
        .select(
            "user_id",
            "place_id",
            arrival=utc_times(arrival_s),
            departure=utc_times(departure_s),
            lat=pl.col("lat_units").replace(NO_COORDINATE, None) / UNITS_PER_DEGREE,
            lon=pl.col("lon_units").replace(NO_COORDINATE, None) / UNITS_PER_DEGREE,
            local_time=pl.from_epoch(arrival_s + 60 * pl.col("offset_min")),
            utc_offset_min="offset_min",
            duration_s=departure_s - arrival_s,
            observed=pl.when(~observed.is_in([NOT_MEASURED, GIVEN_STAY])).then(
                ((observed - 1) / 100).round(2)
            ),
            name=pl.col("name").replace("", None),
            category=pl.col("category").replace("", None),
        )
        .with_columns(pl.col("lat", "lon").round(7))
    )


def utc_times(seconds: pl.Expr) -> pl.Expr:
    return pl.from_epoch(seconds).dt.replace_time_zone("UTC")


def _rows(report: Visits) -> pl.DataFrame:
    texts = {
        "user_id": report.user_ids,
        "place_id": report.place_ids,
        "category": report.categories,
        "name": report.names,
    }
    return pl.DataFrame(
        {
            **{name: pl.Series(values, dtype=pl.String) for name, values in texts.items()},
            **{
                name: report.visits[name].astype(int)
                for name in ("arrival_s", "departure_s", "offset_min", "observed")
            },
            **{name: report.places[name].astype(int) for name in ("lat_units", "lon_units")},
            "is_withdrawn": report.is_withdrawn,
        }
    )
