"""The events of a table that lifestyle scores can use."""

import polars as pl

from wayfold.core.localtime import DAY_S
from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.offline.summary import Summary

_EVERY_S, _LONGEST_S = 900, 14 * DAY_S


def located(table: EventTable, summary: Summary) -> EventTable:
    """Scores ask where someone was at each hour, so a stay that is given whole becomes a run of fixes."""
    events = table.frame.filter(pl.col("lat").is_not_nan())
    if not len(events):
        raise WayfoldError("lifestyle scores need coordinates, and these check-ins have none")
    if len(events) < len(table):
        summary.note(f"Left out {len(table) - len(events):,} check-ins that have no coordinates.")
    stays = events.filter(pl.col("end_s") > 0)
    if len(stays):
        end_s = pl.min_horizontal("end_s", pl.col("time_s") + _LONGEST_S)
        fixes = stays.with_columns(
            time_s=pl.int_ranges("time_s", end_s + 1, _EVERY_S), end_s=pl.lit(0, pl.UInt32)
        )
        events = pl.concat([events.filter(pl.col("end_s") == 0), fixes.explode("time_s")])
    return EventTable(events)
