"""One worker, a small cache and ever more users: its memory must stay flat."""

import json
import time
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import click

from benchmarks.chaos.checker import train_models
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.servers import Servers
from benchmarks.chaos.traffic import START_S
from deploy.services import services
from wayfold.schemas.events import Event

_RETURNING_SHARE = 0.2
_MAX_GROWTH = 1.05


def resident_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmRSS:")[1].split()[0]) / 1024


@click.command()
@click.option("--minutes", default=20.0, show_default=True)
@click.option("--users", default=1_000_000, show_default=True)
@click.option("--cache-mb", default=32, show_default=True)
def main(minutes: float, users: int, cache_mb: int) -> None:
    seconds, random, samples = int(60 * minutes), Random(1), []
    with (
        services() as (broker, store),
        TemporaryDirectory() as folder,
        Rig(Path(folder), Servers([broker], [store]), "soak", "--cache-mb", str(cache_mb)) as rig,
    ):
        worker, models = rig.start_worker(), train_models(2)
        started_s = time.monotonic()
        for second in range(seconds):
            if second % 60 == 0:
                listing = rig.run(rig.client.models.listing())
                rig.run(rig.client.models.publish(models[second // 60 % 2], "", listing))
            new = range(users * second // seconds, users * (second + 1) // seconds)
            returning = [random.randrange(new.stop) for _ in range(int(_RETURNING_SHARE * len(new)))]
            time_s = START_S + 600 * second
            rig.run(
                rig.client.submit(
                    Event(f"u{user}", time_s, 33.4, -112.0, f"p{random.randrange(50)}")
                    for user in [*new, *returning]
                )
            )
            samples.append(resident_mb(worker.process.pid))
            if second % 60 == 59:
                print(f"minute {second // 60 + 1}: {new.stop:,} users, {samples[-1]:.1f} MB", flush=True)
            time.sleep(max(0, started_s + second + 1 - time.monotonic()))
        rig.drain()
        partitions, tenth = rig.status(), seconds // 10
        with store.client() as client:
            redis_mb = client.info("memory")["used_memory"] >> 20
    early_mb, late_mb = median(samples[2 * tenth : 3 * tenth]), median(samples[-tenth:])
    result = {
        "minutes": minutes,
        "users": sum(each.users for each in partitions),
        "events": sum(each.offset for each in partitions),
        "redis_mb": redis_mb,
        "early_mb": round(early_mb, 1),
        "late_mb": round(late_mb, 1),
        "peak_mb": round(max(samples), 1),
    }
    print(json.dumps(result))
    raise SystemExit(late_mb > _MAX_GROWTH * early_mb)


if __name__ == "__main__":
    main()
