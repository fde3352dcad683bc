"""Every file command on inputs of odd shapes, small and large: cost must grow no faster than the job."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import polars as pl

from wayfold.core.localtime import DAY_S
from wayfold.stream_app.cli.output import note, print_table

START_S, SPAN_S = 1_600_000_000, 600 * DAY_S
COMMANDS = ("visits", "replay", "habits", "habits --by place", "intents", "lifestyle", "evaluate")
# For a number of events: the users, and the places that each goes to.
SHAPES = {
    "usual": lambda events: (max(events // 200, 1), 40),
    "one long history": lambda events: (1, 40),
    "every place new": lambda events: (max(events // 2000, 1), 10**9),
    "two events a user": lambda events: (events // 2, 40),
}


def write_check_ins(path: Path, events: int, users: int, places: int) -> None:
    random = np.random.default_rng(events)
    user = np.arange(events) % users
    place = (places * random.random(events) ** 3).astype(np.int64) + 7 * (user % 1000)
    columns = {
        "user_id": user,
        "time": START_S + random.integers(SPAN_S, size=events),
        "place_id": place,
        "lat": 48 + place % 997 / 5000,
        "lon": 11 + place % 1009 / 5000,
        "category": place % 61,
    }
    pl.DataFrame(columns).write_csv(path)


def seconds_of(*arguments: object) -> float:
    started_s = time.perf_counter()
    command = [sys.executable, "-m", "wayfold", *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return time.perf_counter() - started_s


def run(command: str, path: Path) -> float:
    flags = ["--test-from", START_S + int(0.9 * SPAN_S)] if command == "evaluate" else []
    return seconds_of(*command.split(), path, "--json", *flags)


@click.command()
@click.option("--events", default=100_000, show_default=True, help="Also runs ten times as many.")
def main(events: int) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "check-ins.csv")
        write_check_ins(path, 1000, *SHAPES["usual"](1000))
        for command in COMMANDS:  # compiles their kernels
            run(command, path)
        cells = {command: [f"{run(command, path):.1f}"] for command in COMMANDS}
        for name, shape in SHAPES.items():
            seconds = []
            for count in (events, 10 * events):
                write_check_ins(path, count, *shape(count))
                seconds.append([run(command, path) for command in COMMANDS])
                note(f"{name}, {count:,} events: {np.round(seconds[-1], 1)}")
            for command, small, large in zip(COMMANDS, *seconds, strict=True):
                cells[command].append(f"{small:.1f}; {large:.1f}")
    title = f"Seconds for {events:,} events; for {10 * events:,}. --help takes {seconds_of('--help'):.2f} s"
    print_table(("command", "1,000 events", *SHAPES), ((name, *row) for name, row in cells.items()), title)


if __name__ == "__main__":
    main()
