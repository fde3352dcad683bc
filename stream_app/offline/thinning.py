"""Dense fixes that the engine would drop, found while reading so that they are never held."""

import polars as pl

from wayfold.core.visits.trail import SLOT_S
from wayfold.schemas.stay_rules import StayRules


def thinned(events: pl.DataFrame, rules: StayRules) -> pl.DataFrame:
    """Without each fix whose neighbouring row is an earlier fix of the same device and slot."""
    time_s, accuracy_m = pl.col("time_s"), pl.col("accuracy_m")
    is_plain = pl.all_horizontal(
        pl.col("place_id") == "",
        pl.col("end_s", "reported_s") == 0,
        ~pl.col("stale"),
        accuracy_m.is_nan() | (accuracy_m <= rules.max_accuracy_m),
    )
    keys = pl.col("user_id", "device_id").to_physical(), pl.col("offset_min"), time_s // SLOT_S
    steps = events.select(
        step_s=pl.when(is_plain, is_plain.shift(), *(key == key.shift() for key in keys)).then(time_s.diff())
    )["step_s"].fill_null(0)
    return events.filter((steps <= 0) & (steps.shift(-1, fill_value=0) >= 0))
