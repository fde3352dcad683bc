"""`make bench-stream`. The last line is JSON."""

import gc
import json

import click
import numpy as np

from benchmarks.stream.bench import Bench, Rate, bench_on, rate_between
from benchmarks.stream.latency import latencies_ms
from benchmarks.stream.stages import stage_times_us
from benchmarks.stream.workload import Message, Workload
from deploy.services import services
from wayfold.stream_app.cli.output import note, print_table
from wayfold.stream_app.web.warmup import warm_up_habits, warm_up_predictions

_LATENCY_S = 8
_PEER_EVENTS = {"faust_forward": (5_000, 50_000), "quix_counter": (50_000, 550_000)}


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


@click.command()
@click.option("--users", default=50_000, show_default=True)
@click.option("--people", default=1000, show_default=True, help="How many of the users are not copies.")
@click.option("--events", default=600_000, show_default=True, help="In each backlog.")
def main(users: int, people: int, events: int) -> None:
    note("Simulating histories and training a model")
    workload = Workload(users, people)
    for warm_up in (warm_up_predictions, warm_up_habits):  # so that no worker compiles while timed
        warm_up(workload.model)
    rates, figures = {}, {"users": users, "visits_per_user": round(workload.mean_visits())}
    backlog = workload.take(events)
    gc.freeze()
    stages = {"check-in": stage_times_us(workload, backlog[: 3 * users])}
    with services(heap_mb=1024) as (broker, store):
        with bench_on(broker, store, "check-ins") as bench:
            bench.load(workload)
            bench.send(backlog)
            for name, goals in _PEER_EVENTS.items():
                note(f"Running {name}")
                with bench.peer(name) as (process, progress):
                    marks = [bench.mark_at(min(goal, events), process, progress) for goal in goals]
                rates[name] = rate_between(*marks)
            note("Running wayfold")
            with bench.worker() as process:
                rates["wayfold_cold"], rates["wayfold"] = drain(bench, process, users, events)
                assert bench.counter("visits") == events
                figures["redis_bytes_per_user"] = bench.redis.info("memory")["used_memory"] // users
                for name, per_s in (("idle", 100), ("half_load", rates["wayfold"].per_s // 2)):
                    latencies = latencies_ms(bench, workload.take(_LATENCY_S * per_s), per_s)
                    for percent in (50, 99):
                        figures[f"{name}_p{percent}_ms"] = round(float(np.percentile(latencies, percent)), 1)
            note("Running wayfold with next to no cache")
            rates["wayfold_uncached"] = drain_uncached(bench, workload.take(events // 3))

        note("Running wayfold on GPS")
        workload.switch_to_gps()
        backlog = workload.take(2 * events)
        stages["fix"] = stage_times_us(workload, backlog[: 3 * users])
        with bench_on(broker, store, "fixes") as bench:
            bench.load(workload)
            bench.send(backlog)
            with bench.worker() as process:
                _, rates["wayfold_gps"] = drain(bench, process, users, len(backlog))
                figures["visits_per_fix"] = round(bench.counter("visits") / len(backlog), 3)

    columns = ("program", "events a second", "its CPU µs", "broker µs", "Redis µs", "bytes to Redis")
    print_table(columns, ((name, *rate) for name, rate in rates.items()), "For one event")
    print_table(
        ("event", *stages["fix"]),
        ((name, *times.values()) for name, times in stages.items()),
        "CPU µs by stage",
    )
    figures |= {"redis_us": rates["wayfold"].redis_us, "redis_bytes_written": rates["wayfold"].redis_bytes}
    print(json.dumps({name: rate.per_s for name, rate in rates.items()} | figures))


main()
