"""Planted effects, false findings, run time and live cost: python -m benchmarks.lifestyle STUDENTLIFE"""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from benchmarks.planted_people import PLANTED, planted_people
from deploy.services import Redis
from wayfold.core.engine.engine import Engine
from wayfold.core.events import to_events
from wayfold.core.lifestyle.band_model import fit_bands
from wayfold.core.lifestyle.day_model import fit_days, with_enough_days
from wayfold.core.localtime import DAY_S
from wayfold.core.simulation.city import City
from wayfold.core.state.record import checked_record
from wayfold.core.state.user import checksum, open_user
from wayfold.schemas.events import decode_record
from wayfold.schemas.rules import Rules
from wayfold.stream_app.cli.output import print_table
from wayfold.stream_app.settings import RedisSettings
from wayfold.stream_app.stores.redis import RedisStore

FIRST_SEED = 2_000_000  # the tests use the small ones
START_S = 1_704_092_400
USERS, WARM_DAYS, TIMED_DAYS, BATCH = 500, 14, 4, 1000
NEVER_S = 2**32 - 1


def findings(runs, **simulation):
    for seed in range(FIRST_SEED, FIRST_SEED + runs):
        people = with_enough_days(planted_people(seed, **simulation))
        bands = fit_bands([person.hours for person in people])
        effects = fit_days(people).effects + bands.interactions
        effects += [] if simulation.get("steady_nights") else bands.bands
        yield {effect.factor: effect.effect for effect in effects if effect.significant}


def simulated():
    runs = [found.get("thu", 0) > 0 > found.get("fri", 0) for found in findings(200, planted=PLANTED)]
    yield "30 users, Thursday and Friday planted: both found", f"{np.mean(runs):.1%} of {len(runs)} runs"
    for users, steady_nights in ((30, False), (30, True), (8, True)):
        runs = list(map(bool, findings(1000, users=users, planted={}, steady_nights=steady_nights)))
        case = f"{users} users, nothing planted{', steady nights' if steady_nights else ''}: any finding"
        yield case, f"{np.mean(runs):.1%} of {len(runs)} runs"


def run_time(*arguments):
    """Of a second run, since the first may have to compile."""
    command = [sys.executable, "-m", "wayfold", "lifestyle", *arguments]
    for _ in range(2):
        before = os.times()
        subprocess.run(command, check=True, capture_output=True)
    _, _, user_s, system_s, elapsed_s = np.subtract(os.times(), before)
    return f"{user_s + system_s:.1f} s of CPU, {elapsed_s:.1f} s in all"


def without_live_score(stored):
    """A user whose last scored fix is in the far future: the score skips every fix, and stores nothing."""
    record = checked_record(stored)
    user = open_user(record)
    user.lifestyle[0]["last_local_s"] = NEVER_S
    user.header[0]["checksum"] = checksum(record.view(np.int64))
    return record.tobytes()


async def worker_seconds(redis_url):
    """Decode, process and commit the same batches with and without the score. Kafka would add to both."""
    city = City(USERS, FIRST_SEED, START_S, gps_share=1)
    warm_s = START_S + WARM_DAYS * DAY_S
    scoring, skipping = Engine(Rules()), Engine(Rules())
    history = scoring.process_in_memory(city.columns(START_S, warm_s))
    skipping.load(city.user_ids, [without_live_score(scoring.users.record(user)) for user in city.user_ids])
    values = list(map(msgspec.msgpack.encode, city.events(warm_s, warm_s + TIMED_DAYS * DAY_S)))
    store = await RedisStore.connect(RedisSettings(redis_url), "benchmark")
    for partition in range(2):
        assert await store.commit(partition, b"", b"head", history.changes)
    seconds = np.zeros((len(values) // BATCH, 2))
    for number, row in enumerate(seconds):
        for partition in (0, 1) if number % 2 else (1, 0):
            start_s = time.perf_counter()
            records = list(map(decode_record, values[number * BATCH : (number + 1) * BATCH]))
            events, _ = to_events(records, range(BATCH), [warm_s + TIMED_DAYS * DAY_S] * BATCH)
            outcome = (scoring, skipping)[partition].process(events)
            assert await store.commit(partition, b"head", b"head", outcome.changes)
            row[partition] = time.perf_counter() - start_s
    await store.close()
    # A pause of the machine can hit either side, so leave out the pairs that differ most in each direction.
    trimmed = len(seconds) // 20
    return seconds[np.argsort(seconds[:, 0] / seconds[:, 1])[trimmed:-trimmed]].mean(axis=0) / BATCH


def timed(folder):
    with TemporaryDirectory() as scratch:
        yield "StudentLife", run_time(folder)
        yield (
            "StudentLife, with --report",
            run_time(folder, "--report", f"{scratch}/report.html"),
        )
        with Redis(Path(scratch, "redis")) as server:
            with_s, without_s = asyncio.run(worker_seconds(server.url))
    yield "A fix, with and without the live score", f"{with_s * 1e6:.2f} and {without_s * 1e6:.2f} µs"
    yield "Throughput that the live score costs", f"{1 - without_s / with_s:.1%}"


if __name__ == "__main__":
    print_table(["measure", "result"], [*timed(sys.argv[1]), *simulated()])
