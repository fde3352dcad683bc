"""Time and peak memory of reading fixes from each format, and how soon hostile input is refused.

Usage: python -m benchmarks.files [--fixes 10000000] [--formats csv,parquet] [--visits]
"""

import argparse
import gzip
import io
import json
import re
import subprocess
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from wayfold.schemas.errors import WayfoldError
from wayfold.stream_app.cli import main as wayfold
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions
from wayfold.stream_app.files.reading import read_events

USERS = 1000
FIX_INTERVAL_S = 300
START_S = 1_700_000_000
WRITERS = {
    "csv": lambda fixes, path: fixes.write_csv(path),
    "epoch.csv": lambda fixes, path: fixes.with_columns(time="epoch").drop("epoch").write_csv(path),
    "quoted.csv": lambda fixes, path: fixes.write_csv(path, quote_style="always"),
    "jsonl": lambda fixes, path: fixes.write_ndjson(path),
    "parquet": lambda fixes, path: fixes.with_columns(
        time=pl.from_epoch("epoch").dt.replace_time_zone("UTC")
    ).write_parquet(path),
}


def make_fixes(count):
    """Each user alternates between two places, eight hours at a time. The rows are shuffled."""
    random = np.random.default_rng(0)
    step, user = np.divmod(random.permutation(count), USERS)
    away = step * FIX_INTERVAL_S // (8 * 3600) % 2
    return pl.DataFrame(
        {
            "user_id": user,
            "epoch": START_S + step * FIX_INTERVAL_S + user % FIX_INTERVAL_S,
            "lat": (40.6 + user / 5000 + away / 100 + random.normal(0, 1e-4, count)).round(6),
            "lon": (-74 + random.normal(0, 1e-4, count)).round(6),
            "accuracy_m": random.integers(5, 50, count),
        }
    ).with_columns(
        user_id=pl.format("person-{}", "user_id"), time=pl.from_epoch("epoch").dt.strftime("%FT%TZ")
    )


def count_visits(path):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
        wayfold(["visits", "--json", str(path)], standalone_mode=False)
    return output.buffer.getvalue().count(b"\n")


def read_here(path, to_visits):
    started_s = time.process_time()
    try:
        outcome = count_visits(path) if to_visits else len(read_events([path], FileOptions()))
    except WayfoldError as error:
        outcome = str(error).replace(str(path), "")
    cpu_s = time.process_time() - started_s
    # A child's `ru_maxrss` starts at its parent's.
    peak_kb = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    print(json.dumps([outcome, cpu_s, peak_kb * 1024 / 1e6]))


def read_in_new_process(path, *flags):
    command = [sys.executable, __file__, "--read", path, *flags]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def hostile_files():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    return {
        "10 GB in a 10 MB gzip": gzip.compress(b"time,lat,lon\n") + gzip.compress(b"0" * 10**7) * 1000,
        "a line of 100 MB": b"time,lat,lon\n" + b"1" * 10**8,
        "JSON nested a million deep": b'{"a":' + b"[" * 10**6 + b"]" * 10**6 + b"}",
        "a billion XML entities": f'<!DOCTYPE gpx [<!ENTITY e0 "a">{entities}]><gpx>&e9;</gpx>'.encode(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fixes", type=int, default=10_000_000)
    parser.add_argument("--formats", default=",".join(WRITERS))
    parser.add_argument("--read", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--visits", action="store_true", help="time all of `wayfold visits`, once compiled")
    arguments = parser.parse_args()
    if arguments.read:
        read_here(arguments.read, arguments.visits)
        return
    speeds, refusals = [], []
    with TemporaryDirectory() as folder:
        path = Path(folder) / "fixes"
        for count in (arguments.fixes // 10, arguments.fixes):
            fixes = make_fixes(count)
            for name in arguments.formats.split(","):
                WRITERS[name](fixes if name in ("epoch.csv", "parquet") else fixes.drop("epoch"), path)
                rows, cpu_s, peak_mb = read_in_new_process(path, *["--visits"] * arguments.visits)
                assert rows >= USERS if arguments.visits else rows == count, rows
                speeds.append(
                    (name, f"{count:,}", f"{cpu_s:.1f}", f"{cpu_s / count * 1e6:.2f}", round(peak_mb))
                )
        for name, content in hostile_files().items():
            path.write_bytes(content)
            message, cpu_s, peak_mb = read_in_new_process(path)
            refusals.append((name, f"{cpu_s:.2f}", round(peak_mb), message[:80]))
    print_table(("format", "fixes", "CPU s", "µs a fix", "peak MB"), sorted(speeds, key=lambda row: row[0]))
    print_table(("input", "CPU s", "peak MB", "message"), refusals, "Refused")


if __name__ == "__main__":
    main()
