"""What only a row's neighbours can show: wrong clocks, and a stay that is told twice."""

import numpy as np
import polars as pl

from wayfold.core.localtime import DAY_S, HOUR_S, localise
from wayfold.core.screening import ROLLOVER_S
from wayfold.schemas.times import WALL_CLOCK
from wayfold.stream_app.files.problems import Problems

_NEIGHBOURING_S = 30 * DAY_S
_NIGHT_HOURS = [23, 0, 1, 2, 3]  # the only ones that any zone repeats
_time_s = pl.col("time_s").cast(pl.Int64)
_TRACK = "user_id", "device_id"
_direction = _time_s.diff().sign().sum().sign()  # files are kept newest first too
_is_fix = (pl.col("place_id") == "") & (pl.col("end_s") == 0)


def without_rollover(events: pl.DataFrame, problems: Problems, now_s: int) -> pl.DataFrame:
    """Move a user's earliest fixes on by 1,024 weeks, if that puts them beside the user's other events."""
    if events.select(_time_s.max() - _time_s.min()).item() < ROLLOVER_S - _NEIGHBOURING_S:
        return events
    is_early = _time_s < _time_s.max() - ROLLOVER_S // 2
    moved_s, others_s = _time_s.filter(is_early) + ROLLOVER_S, _time_s.filter(~is_early)
    is_beside = (moved_s.min() <= others_s.max() + _NEIGHBOURING_S) & (
        moved_s.max() >= others_s.min() - _NEIGHBOURING_S
    )
    is_wrong = is_early & _is_fix & is_beside & (moved_s.max() <= now_s + DAY_S)
    wrong = events.select(is_wrong.over("user_id").fill_null(False)).to_series()
    if count := wrong.sum():
        problems.note(
            f"Moved {count:,} fixes on by 1,024 weeks, as their receiver's week count had rolled over."
        )
    return events.with_columns(
        (_time_s + wrong.cast(pl.Int64) * ROLLOVER_S).cast(events["time_s"].dtype),
        reported_s=pl.when(wrong).then(0).otherwise("reported_s"),
    )


def with_repeated_hours(events: pl.DataFrame, problems: Problems, default_zone: str) -> pl.DataFrame:
    """Tell apart the two passes through autumn's repeated hour, where the rows' order shows them."""
    is_local = (pl.col("offset_min") == WALL_CLOCK) & (pl.col("end_s") == 0)
    rows = events.with_row_index("row").filter(is_local)
    rows = rows.with_columns(direction=_direction.over(_TRACK))
    rows = rows.filter((_time_s % DAY_S // HOUR_S).is_in(_NIGHT_HOURS))
    hour = *_TRACK, _time_s // HOUR_S
    is_turn = (_time_s.diff().sign() * pl.col("direction") < 0).fill_null(False)
    has_turned = is_turn.cum_sum() > 0
    is_second_pass = (is_turn.sum() == 1) & (has_turned == (pl.col("direction") > 0))
    rows = rows.filter(is_second_pass.over(hour))
    time_s, offset_min, lat, lon = (rows[name].to_numpy() for name in ("time_s", "offset_min", "lat", "lon"))
    before, after = (
        localise(time_s.astype(np.int64) + ahead_s, offset_min, lat, lon, default_zone)
        for ahead_s in (0, HOUR_S)
    )
    is_repeated = before.offset_min - after.offset_min == 60
    if not is_repeated.any():
        return events
    problems.note(f"Took {is_repeated.sum():,} times for the second of an hour that the clocks repeated.")
    chosen = rows["row"].filter(is_repeated)
    return events.with_columns(
        events["time_s"].scatter(chosen, before.time_s[is_repeated] + HOUR_S),
        events["offset_min"].scatter(chosen, after.offset_min[is_repeated]),
    )


def with_seconds(events: pl.DataFrame, problems: Problems) -> pl.DataFrame:
    """Where a spreadsheet has cut the seconds, spread each minute's positions through it in their order."""
    tracks = (
        events.lazy()
        .filter(_is_fix)
        .group_by(_TRACK)
        .agg(is_cut=(_time_s % 60 == 0).all())
        .filter("is_cut")
        .collect()
    )
    if not len(tracks):
        return events
    rows = events.with_row_index("row").filter(_is_fix).join(tracks, _TRACK, "semi", maintain_order="left")
    minute = *_TRACK, "time_s", "offset_min"
    rows = rows.with_columns(
        first=pl.col("row").first().over(*minute, "lat", "lon").cast(pl.Int64),  # a repeated row stays one
        sign=pl.when(_direction.over(_TRACK) < 0).then(-1).otherwise(1),
    ).with_columns(turn=(pl.col("first") * pl.col("sign")).rank("dense").over(minute).cast(pl.Int64))
    rows = rows.with_columns(_time_s + (pl.col("turn") - 1) * 60 // pl.col("turn").max().over(minute))
    if not (rows["turn"] > 1).any():
        return events
    problems.note("The times have no seconds, so each minute's fixes were spread through it in their order.")
    return events.with_columns(events["time_s"].scatter(rows["row"], rows["time_s"]))


def told_twice(events: pl.DataFrame, instants_s: pl.Series, problems: Problems) -> pl.Series:
    """Which rows lie within a stay of the same user: its own fixes, and stays such as a shop within a mall.

    The rows are in time order, and a stay comes before the fixes of its first second.
    """
    is_stay, start_s = pl.col("end_s") > 0, pl.col("start_s")
    end_s = start_s + pl.when(is_stay).then(pl.col("end_s") - _time_s).otherwise(0)
    covered_s = pl.when(is_stay).then(end_s).otherwise(0).cum_max().shift(fill_value=0).over("user_id")
    rows = events.with_columns(start_s=instants_s.cast(pl.Int64))
    is_within = rows.select((pl.col("place_id") == "") & (end_s <= covered_s)).to_series()
    stays = int((is_within & (events["end_s"] > 0)).sum())
    problems.skip("fixes within a visit that is given whole", int(is_within.sum()) - stays)
    problems.skip("visits within another visit", stays)
    return is_within
