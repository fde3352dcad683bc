"""The stays of `wayfold visits` and of a trackintel script, judged by GeoLife's own labels.

Usage: python -m benchmarks.stays GEOLIFE_FOLDER [--users N] [--other PATH_TO_ANOTHER_WAYFOLD]
"""

import sys
from collections import Counter
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.labelled_trips import judge, truth_of_folder
from benchmarks.many_files import TRACKINTEL, measure, only
from wayfold.stream_app.cli.output import print_table

LEAST_VISITS = 100  # a user with fewer, by wayfold's count, is left out for every tool


def spans_by_user(frame, arrival, departure):
    def seconds(name):
        return pl.col(name).str.to_datetime(time_zone="UTC").dt.epoch("s")

    frame = frame.select(pl.col("user_id").cast(pl.Int64), seconds(arrival), seconds(departure))
    return {user: rows[:, 1:].to_numpy().T for (user,), rows in frame.group_by("user_id")}


def run_wayfold(command, folder):
    tracks = sorted(folder.glob("*/Trajectory"))
    measure(*command, "visits", "--json", min(tracks[0].iterdir()))  # compiles the kernels
    output, *costs = measure(*command, "visits", "--json", *tracks)
    return spans_by_user(pl.read_ndjson(output, infer_schema_length=None), "arrival", "departure"), costs


def run_trackintel(folder):
    output, *costs = measure(sys.executable, "-c", TRACKINTEL, folder)
    frame = pl.read_csv(output, has_header=False, infer_schema=False)[:, 1:4]
    frame.columns = ["user_id", "started_at", "finished_at"]
    return spans_by_user(frame, "started_at", "finished_at"), costs


def column(spans, costs, truths):
    counts = Counter()
    for user, truth in truths.items():
        counts.update(judge(truth, *spans.get(user, np.zeros((2, 0), np.int64))))
    return {
        "Visits": f"{counts['visits']:,}",
        f"False in 100 rides, of {counts['rides']:,}": f"{100 * counts['false'] / counts['rides']:.1f}",
        f"Stops found, of {counts['stops']:,}": f"{counts['found'] / counts['stops']:.1%}",
        "Seconds, whole command": f"{costs[0]:.1f}",
        "CPU seconds": f"{costs[1]:.1f}",
        "Peak MB": f"{costs[2]:,.0f}",
    }


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--users", type=int, help="Only the first so many users who have labels.")
@click.option("--other", type=click.Path(exists=True), help="Another `wayfold` command to compare with.")
def main(folder, users, other):
    people = sorted(labels.parent for labels in folder.glob("*/labels.txt"))[:users]
    with only(people) as chosen:
        runs = {"wayfold": run_wayfold([sys.executable, "-m", "wayfold"], chosen)}
        if other:
            runs["other wayfold"] = run_wayfold([other], chosen)
        runs["trackintel"] = run_trackintel(chosen)
    judged = {user for user, spans in runs["wayfold"][0].items() if spans.shape[1] >= LEAST_VISITS}
    truths = {int(person.name): truth_of_folder(person) for person in people if int(person.name) in judged}
    columns = [column(*run, truths) for run in runs.values()]
    rows = [[name, *(each[name] for each in columns)] for name in columns[0]]
    print_table(["", *runs], rows, f"{len(people)} users read, {len(truths)} judged")


if __name__ == "__main__":
    main()
