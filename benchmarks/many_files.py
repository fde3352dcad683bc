"""All of `wayfold visits` on GeoLife's folders, against a whole trackintel script on the same files.

Usage: python -m benchmarks.many_files FOLDER [--users N]
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from wayfold.stream_app.cli.output import print_table

# It finds stays only. wayfold also groups them into places.
TRACKINTEL = """
import sys, warnings, trackintel
warnings.simplefilter("ignore")
fixes, _ = trackintel.io.read_geolife(sys.argv[1])
_, stays = fixes.generate_staypoints(dist_threshold=100, time_threshold=5, gap_threshold=16 * 60)
stays.to_csv(sys.stdout, header=False)
"""


def measure(*command):
    """What it prints, seconds, CPU seconds and peak MB."""
    started_s = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[:2]} failed")
    return output, time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@contextmanager
def only(people):
    """A folder with these users' tracks, and without their labels."""
    with TemporaryDirectory() as chosen:
        for person in people:
            Path(chosen, person.name).mkdir()
            Path(chosen, person.name, "Trajectory").symlink_to(person.resolve() / "Trajectory")
        yield Path(chosen)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--users", type=int, help="Only this many users, evenly spread.")
def main(folder: Path, users: int | None) -> None:
    people = sorted(path for path in folder.iterdir() if path.is_dir())
    people = people[:: max(len(people) // users, 1)][:users] if users else people
    with only(people) as chosen:
        tracks = sorted(chosen.glob("*/Trajectory"))
        files = sum(len(list(each.iterdir())) for each in tracks)
        measure(sys.executable, "-m", "wayfold", "visits", "--json", tracks[0])  # compiles the kernels
        ours = measure(sys.executable, "-m", "wayfold", "visits", "--json", *tracks)
        theirs = measure(sys.executable, "-c", TRACKINTEL, chosen)
    rows = [
        (name, f"{len(output.splitlines()):,}", f"{wall_s:.1f}", f"{cpu_s:.1f}", f"{peak_mb:,.0f}")
        for name, (output, wall_s, cpu_s, peak_mb) in (("wayfold visits", ours), ("trackintel", theirs))
    ]
    rows.append(
        ("ratio", None, *(f"{their / our:.1f}×" for our, their in zip(ours[1:], theirs[1:], strict=True)))
    )
    print_table(
        ("", "stays", "seconds", "CPU seconds", "peak MB"), rows, f"{len(people)} users, {files:,} files"
    )


if __name__ == "__main__":
    main()
