"""All of `wayfold visits` on GeoLife's folders, against a whole trackintel script on the same files.

Usage: python -m benchmarks.many_files FOLDER [--users N]
"""

import os
import subprocess
import sys
import time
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
    """Lines printed, seconds, CPU seconds and peak MB."""
    started_s = time.perf_counter()
    with subprocess.Popen([sys.executable, *command], stdout=subprocess.PIPE) as process:
        lines = sum(1 for _ in process.stdout)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[:2]} failed")
    return lines, time.perf_counter() - started_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--users", type=int, help="Only this many users, evenly spread.")
def main(folder: Path, users: int | None) -> None:
    people = sorted(path for path in folder.iterdir() if path.is_dir())
    people = people[:: max(len(people) // users, 1)][:users] if users else people
    with TemporaryDirectory() as chosen:
        for person in people:
            Path(chosen, person.name).mkdir()
            Path(chosen, person.name, "Trajectory").symlink_to(person.resolve() / "Trajectory")
        tracks = sorted(Path(chosen).glob("*/Trajectory"))
        files = sum(len(list(each.iterdir())) for each in tracks)
        measure("-m", "wayfold", "visits", "--json", tracks[0])  # compiles the kernels
        ours = measure("-m", "wayfold", "visits", "--json", *tracks)
        theirs = measure("-c", TRACKINTEL, chosen)
    rows = [
        (name, f"{stays:,}", f"{wall_s:.1f}", f"{cpu_s:.1f}", f"{peak_mb:,.0f}")
        for name, (stays, wall_s, cpu_s, peak_mb) in (("wayfold visits", ours), ("trackintel", theirs))
    ]
    rows.append(
        ("ratio", None, *(f"{their / our:.1f}×" for our, their in zip(ours[1:], theirs[1:], strict=True)))
    )
    print_table(
        ("", "stays", "seconds", "CPU seconds", "peak MB"), rows, f"{len(people)} users, {files:,} files"
    )


if __name__ == "__main__":
    main()
