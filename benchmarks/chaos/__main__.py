import json
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

import click

from benchmarks.chaos.checker import train_models, violations
from benchmarks.chaos.faults import FAULTS
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.run import plan, run_faults
from deploy.replicated import redis_cluster
from deploy.services import Kafka, Redis

MAX_TAKEOVER_S = 15


@click.command()
@click.option("--faults", default=200, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--cluster", is_flag=True, help="Use a Redis Cluster of three nodes.")
@click.option("--only", type=click.Choice(list(FAULTS)), multiple=True, help="Inject just these, in order.")
@click.option("--session-timeout-s", help="The workers' setting, if not their default.")
def main(faults: int, seed: int, cluster: bool, only: tuple[str, ...], session_timeout_s: str | None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(mkdtemp(prefix="wayfold-chaos-"))
    print(f"Logs and data are in {folder}, which is kept if the run fails.", flush=True)
    flags = ["--session-timeout-s", session_timeout_s] if session_timeout_s else []
    models = train_models(3)
    with ExitStack() as stack:
        broker = stack.enter_context(Kafka(folder / "kafka"))
        if cluster:
            stores = stack.enter_context(redis_cluster(folder / "redis"))
        else:
            stores = [stack.enter_context(Redis(folder / "redis"))]
        rig = stack.enter_context(Rig(folder, broker, stores, "chaos", *flags))
        found = run_faults(rig, models, only or plan(faults, seed), seed)
    print(json.dumps(found))
    if violations(found) or found["slowest_takeover_s"] > MAX_TAKEOVER_S:
        raise SystemExit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
