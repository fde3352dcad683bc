"""Whether 03/04/2024 is in March or in April, from the other dates of its file."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from wayfold.core.localtime import DAY_S
from wayfold.schemas.dates import ANY_ORDER, ORDERS
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.times import time_readings
from wayfold.stream_app.files.problems import LINES_A_FILE, Problems, quoted
from wayfold.stream_app.files.times import by_hour, spelled_times


@dataclass
class _Evidence:
    possible: set[str] = field(default_factory=lambda: set(ORDERS))
    unsure: str = ""  # the first date that the possible orders read differently


def find_date_orders(chunks: Iterable[pl.DataFrame], problems: Problems, now_s: int) -> dict[int, str]:
    """For each file with such dates, the one order under which they all are dates.

    A file that does not show its order, as one of a single day may not, takes that of all the others.
    """
    files: dict[int, _Evidence] = defaultdict(_Evidence)
    for chunk in chunks:
        column, _ = spelled_times(chunk)
        if column.dtype != pl.String:
            continue
        hours = by_hour(column).select("text", line=chunk["line"], spelled=column).drop_nulls()
        hours = hours.with_columns(file=pl.col("line") // LINES_A_FILE)
        for text, line, spelled, file in hours.unique(
            ["file", "text"], keep="first", maintain_order=True
        ).rows():
            readings = time_readings(text)
            # The future rules out reading 31/12/24 as 2031, but is no evidence between day and month.
            fitting = {
                order for order, (at_s, _) in readings.items() if order != "ymd" or at_s <= now_s + DAY_S
            }
            if not fitting or ANY_ORDER in fitting:
                continue
            evidence = files[file]
            evidence.possible &= fitting
            if not evidence.possible:
                raise WayfoldError(
                    f"{problems.where(line)} has the date {quoted(spelled)}, in another order than earlier "
                    "dates; choose with --date-order"
                )
            if not evidence.unsure and len({readings[order] for order in evidence.possible}) > 1:
                evidence.unsure = f"{problems.where(line)} has the date {quoted(spelled)}"
    shown = {min(each.possible) for each in files.values() if len(each.possible) == 1}
    for evidence in files.values():
        if len(shown) == 1 and shown <= evidence.possible:
            evidence.possible = shown
        if evidence.unsure and len(evidence.possible) > 1:
            flags = " or ".join(f"--date-order {order}" for order in sorted(evidence.possible))
            raise WayfoldError(f"{evidence.unsure}, and no date shows which number is the day; give {flags}")
    return {file: min(evidence.possible) for file, evidence in files.items()}
