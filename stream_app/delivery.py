"""What became of a table of events that was sent to a running wayfold."""

from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from wayfold.core.localtime import DAY_S
from wayfold.core.state.record import DamagedRecordError, read_user
from wayfold.schemas.errors import Reason
from wayfold.schemas.times import WALL_CLOCK
from wayfold.stream_app.client import Client, Receipt
from wayfold.stream_app.files.table import EventTable
from wayfold.stream_app.log.rejections import read_rejected
from wayfold.stream_app.stores.base import PAGE_USERS
from wayfold.stream_app.stores.layout import partition_of
from wayfold.stream_app.stores.rules import read_rules

_HISTORY = {"user_id": pl.Categorical} | dict.fromkeys(
    ("held", "newest_s", "oldest_s", "oldest_min"), pl.Int64
)


class Fate(NamedTuple):
    sentences: list[str]
    is_any_usable: bool


async def histories(client: Client, table: EventTable) -> pl.DataFrame:
    """For each of the table's users who has visits in the store: how many, the newest and the oldest."""
    by_partition: dict[int, list[str]] = {}
    for user_id in table.frame["user_id"].unique():
        by_partition.setdefault(partition_of(user_id, client.layout.partitions), []).append(user_id)
    rows = []
    for partition, user_ids in by_partition.items():
        for start in range(0, len(user_ids), PAGE_USERS):
            page = user_ids[start : start + PAGE_USERS]
            for user_id, record in zip(page, (await client.store.load(partition, page))[1], strict=True):
                with suppress(DamagedRecordError):  # its events are rejected, and counted as that
                    if record and len(visits := read_user(record).visits):
                        oldest = visits[["arrival_s", "offset_min"]][0].tolist()
                        rows.append((user_id, len(visits), int(visits["arrival_s"][-1]), *oldest))
    return pl.DataFrame(rows, _HISTORY, orient="row")


async def fate_of(
    client: Client, table: EventTable, before: pl.DataFrame, starts: Mapping[int, int], ends: Receipt
) -> Fate:
    """The events lie between these offsets, and have been applied. Other producers' events do not count."""
    rules, after = await read_rules(client.store), await histories(client, table)
    limits = f"--max-visits {rules.history.max_visits}"
    time_s = pl.col("time_s") - 60 * pl.col("oldest_min") * (pl.col("offset_min") == WALL_CLOCK)
    is_older = (pl.col("held") >= rules.history.max_visits) & (time_s < pl.col("oldest_s"))
    if age_days := rules.history.max_age_days:
        limits += f" with --max-age-days {age_days}"
        is_older |= time_s < pl.col("newest_s") - age_days * DAY_S
    is_fix = (pl.col("place_id") == "") & (pl.col("end_s") == 0)
    is_coarse = is_fix & (pl.col("accuracy_m").fill_nan(0) > rules.stays.max_accuracy_m)
    coarse = table.frame.select(is_coarse.sum()).item()
    older = len(table.frame.filter(~is_coarse).join(after, "user_id").filter(is_older))
    rejected = await _rejections(client, table, starts, ends)
    if older:
        rejected = Counter({cause: count for cause, count in rejected.items() if cause[0] != Reason.TOO_OLD})

    held = int(after["held"].sum())
    gained = held - int(before["held"].sum())
    change = f"{gained:,} more" if gained >= 0 else f"{-gained:,} fewer"
    sentences = [f"Their users now have {held:,} visits, {change} than before."]
    sentences += [
        f"{count:,} were rejected as {reason}: {detail}."
        for (reason, detail), count in rejected.most_common()
    ]
    if coarse:
        sentences.append(
            f"{coarse:,} were less accurate than --max-accuracy-m {rules.stays.max_accuracy_m:g} allows."
        )
    if older:
        sentences.append(f"{older:,} are older than the newest visits that {limits} keeps.")
    return Fate(sentences, rejected.total() + coarse + older < len(table))


async def _rejections(
    client: Client, table: EventTable, starts: Mapping[int, int], ends: Receipt
) -> Counter[tuple[Reason, str]]:
    keys = {user_id.encode() for user_id in table.frame["user_id"].unique()}
    causes: Counter[tuple[Reason, str]] = Counter()
    async for page in read_rejected(client.log):
        causes.update(
            (each.reason, each.detail)
            for each, _ in page
            if each.key in keys and starts.get(each.partition, 0) <= each.offset < ends.get(each.partition, 0)
        )
    return causes
