"""`make bench-stream`. The last line is JSON."""

import gc
import json
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.stream.bench import Bench, Rate, bench_on, rate_between
from benchmarks.stream.latency import latencies_ms
from benchmarks.stream.recorded import RecordedWorkload
from benchmarks.stream.stages import stage_times_us
from benchmarks.stream.workload import Message, Workload
from deploy.services import services
from wayfold.core.engine.setup import idle_seconds
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.output import note, print_table
from wayfold.stream_app.web.warmup import warm_up_habits, warm_up_predictions

_LATENCY_S = 8
_PEER_EVENTS = {"faust_forward": (5_000, 50_000), "quix_counter": (50_000, 550_000)}
_ID_SETS = 16
_KEEP_IDLE = "--expire-idle-days", "0"  # the simulated histories ended years ago
_STAGE_EVENTS = 150_000


class Report(NamedTuple):
    rates: dict[str, Rate]
    stages: dict[str, dict[str, float]]
    figures: dict[str, float]


def warm_up_reads(model) -> None:
    """So that no worker compiles while it is timed."""
    warm_up_predictions(model)
    warm_up_habits(model)


def drain(bench: Bench, process, users: int, events: int) -> tuple[Rate, Rate]:
    """The first round of events finds no user cached. By the third, all are."""
    goals = (1, 0.8 * users, 2 * users, 0.95 * events, events)
    first, cold, warm, last, _ = (bench.mark_at(int(goal), process, bench.committed) for goal in goals)
    return rate_between(first, cold), rate_between(warm, last)


def drain_uncached(bench: Bench, backlog: list[Message]) -> Rate:
    """Every user is loaded for every event, and the worker's memory does not grow as in a first round."""
    bench.send(backlog)
    start = bench.committed()
    with bench.worker("--cache-mb", "1") as process:
        goals = (start + int(share * len(backlog)) for share in (0.1, 0.95))
        return rate_between(*(bench.mark_at(goal, process, bench.committed) for goal in goals))


def time_peer(bench: Bench, name: str, events: int) -> Rate:
    note(f"Running {name}")
    with bench.peer(name) as (process, progress):
        return rate_between(
            *(bench.mark_at(min(goal, events), process, progress) for goal in _PEER_EVENTS[name])
        )


def on_new_york(bench: Bench, data: Path, report: Report) -> None:
    """A new worker, from its first commit to its last, so loading the users counts."""
    workload = RecordedWorkload(data / "foursquare_nyc.csv.gz", _ID_SETS)
    warm_up_reads(workload.model)
    backlog = workload.backlog()
    report.stages["New York"] = stage_times_us(workload, backlog[:_STAGE_EVENTS])
    bench.load(workload)
    bench.index(idle_seconds(Rules()))
    bench.send(backlog)
    report.rates["quix_new_york"] = time_peer(bench, "quix_counter", len(backlog))
    with bench.worker() as process:
        marks = [bench.mark_at(goal, process, bench.committed) for goal in (1, len(backlog))]
    report.rates["wayfold_new_york"] = rate_between(*marks)


def on_check_ins(bench: Bench, workload: Workload, users: int, events: int, report: Report) -> None:
    rates, figures, backlog = report.rates, report.figures, workload.take(events)
    gc.freeze()
    report.stages["check-in"] = stage_times_us(workload, backlog[:_STAGE_EVENTS])
    bench.load(workload)
    bench.index(0)
    bench.send(backlog)
    rates |= {name: time_peer(bench, name, events) for name in _PEER_EVENTS}
    note("Running wayfold")
    with bench.worker(*_KEEP_IDLE) as process:
        rates["wayfold_cold"], rates["wayfold"] = drain(bench, process, users, events)
        assert bench.counter("visits") == events
        figures["redis_bytes_per_user"] = bench.redis.info("memory")["used_memory"] // users
        for name, per_s in (("idle", 100), ("half_load", rates["wayfold"].per_s // 2)):
            bench.await_quiet()
            latencies = latencies_ms(bench, workload.take(_LATENCY_S * per_s), per_s)
            for percent in (50, 99):
                figures[f"{name}_p{percent}_ms"] = round(float(np.percentile(latencies, percent)), 1)
    note("Running wayfold with next to no cache")
    rates["wayfold_uncached"] = drain_uncached(bench, workload.take(events // 3))


def on_fixes(bench: Bench, workload: Workload, users: int, events: int, report: Report) -> None:
    note("Running wayfold on GPS")
    workload.switch_to_gps()
    backlog = workload.take(events)
    report.stages["fix"] = stage_times_us(workload, backlog[:_STAGE_EVENTS])
    bench.load(workload)
    bench.index(0)
    bench.send(backlog)
    with bench.worker(*_KEEP_IDLE) as process:
        _, report.rates["wayfold_gps"] = drain(bench, process, users, len(backlog))
        report.figures["visits_per_fix"] = round(bench.counter("visits") / len(backlog), 3)


@click.command()
@click.option(
    "--data", type=click.Path(exists=True, path_type=Path), help="The folder with New York's check-ins."
)
@click.option("--users", default=50_000, show_default=True, help="Simulated; 0 for none.")
@click.option("--people", default=1000, show_default=True, help="How many of the users are not copies.")
@click.option("--events", default=600_000, show_default=True, help="In each simulated backlog.")
def main(data: Path | None, users: int, people: int, events: int) -> None:
    report = Report({}, {}, {})
    with services(heap_mb=1024) as (broker, store):
        if data:
            with bench_on(broker, store, "new-york") as bench:
                on_new_york(bench, data, report)
        if users:
            note("Simulating histories and training a model")
            workload = Workload(users, people)
            warm_up_reads(workload.model)
            report.figures.update(users=users, visits_per_user=round(workload.mean_visits()))
            with bench_on(broker, store, "check-ins") as bench:
                on_check_ins(bench, workload, users, events, report)
            with bench_on(broker, store, "fixes") as bench:
                on_fixes(bench, workload, users, 2 * events, report)

    columns = ("program", "events a second", "its CPU µs", "broker µs", "Redis µs", "bytes to Redis")
    print_table(columns, ((name, *rate) for name, rate in report.rates.items()), "For one event")
    stages = [(name, *times.values()) for name, times in report.stages.items()]
    print_table(("event", *next(iter(report.stages.values()))), stages, "CPU µs by stage")
    print(json.dumps({name: rate.per_s for name, rate in report.rates.items()} | report.figures))


main()
