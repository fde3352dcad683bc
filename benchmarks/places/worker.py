"""What a large catalogue costs a real worker, on the fixes of `make bench-stream`."""

from copy import copy
from statistics import median

from benchmarks.places.scale import large_catalogue
from benchmarks.stream.bench import bench_on, rate_between
from benchmarks.stream.workload import Workload
from deploy.services import services
from wayfold.core.places.catalogue import NO_CATALOGUE, NO_EDITION, Edition
from wayfold.core.places.editing import with_rows
from wayfold.stream_app.catalogue.reading import read_places
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.files.options import FileOptions

_USERS, _PEOPLE, _EVENTS, _ROUNDS = 20_000, 1000, 500_000, 6


def _rate(broker, store, prefix, workload, backlog, rows):
    with bench_on(broker, store, prefix) as bench:
        if rows:
            bench.load_places(rows)
        bench.load(workload)
        bench.send(backlog)
        with bench.worker("--expire-idle-days", "0") as process:
            goals = 4 * _USERS, int(0.97 * _EVENTS)
            return rate_between(*(bench.mark_at(goal, process, bench.committed) for goal in goals))


def run(count: int) -> None:
    """With and without in turn, since the machine's speed drifts."""
    plain = Workload(_USERS, _PEOPLE)
    listed = copy(plain)
    rows, _ = read_places(large_catalogue(plain.city, count), FileOptions())
    plain.switch_to_gps(NO_EDITION)
    listed.switch_to_gps(Edition("large", with_rows(NO_CATALOGUE, rows, False)))
    sides = (plain, plain.take(_EVENTS), None), (listed, listed.take(_EVENTS), rows)
    with services(heap_mb=1024) as (broker, store):
        rounds = [
            [_rate(broker, store, f"round-{number}-{turn}", *side) for turn, side in enumerate(sides)]
            for number in range(_ROUNDS)
        ]
    lost = [1 - with_it.per_s / without.per_s for without, with_it in rounds]
    table = [
        (without.per_s, with_it.per_s, f"{share:.1%}", without.program_us, with_it.program_us)
        for (without, with_it), share in zip(rounds, lost, strict=True)
    ]
    columns = ["fixes a second without", "with", "rate lost", "worker's CPU µs without", "with"]
    print_table(columns, table, f"A worker with {count:,} places loses a median of {median(lost):.1%}")
