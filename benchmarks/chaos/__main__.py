import json
import shutil
import signal
import time
from pathlib import Path
from tempfile import mkdtemp

import click

from benchmarks.chaos.checker import VIOLATIONS, Findings, train_models
from benchmarks.chaos.faults import ALL_FAULTS, faults_for
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.run import plan, run_faults
from benchmarks.chaos.servers import started
from benchmarks.chaos.upgrade import old_release, rolling_upgrade

LONGEST_PAUSES_S = {
    "pause_after_worker_death_s": 20,
    "pause_after_server_death_s": 20,
    "pause_after_server_freeze_s": 30,
    "pause_during_upgrade_s": 20,
}
MUST_OCCUR = ("outputs_of_timers", "presence", "alerts", "erased", "evictions", "threaded_batches", "repeats")


def report(what: str, found: Findings, must_occur: tuple[str, ...] = ()) -> list[str]:
    """Print a line of figures, and return what went wrong."""
    totals = {
        kind: sum(count for name, count in found.violations.items() if name.startswith(f"{kind}:"))
        for kind in VIOLATIONS
    }
    print(json.dumps({"run": what, **totals, **dict(sorted(found.figures.items()))}), flush=True)
    return [
        *(f"{what}: {name} {count}" for name, count in found.violations.items()),
        *(
            f"{what}: {name} is over {most}"
            for name, most in LONGEST_PAUSES_S.items()
            if found.figures[name] > most
        ),
        *(f"{what}: no {name}, so that went untested" for name in must_occur if not found.figures[name]),
    ]


@click.command()
@click.option("--faults", default=200, show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--replicated", is_flag=True, help="Use three brokers, and Redis with a replica and Sentinels.")
@click.option("--cluster", is_flag=True, help="Use a Redis Cluster of three primaries.")
@click.option(
    "--upgrade", is_flag=True, help="Also upgrade the first release under load. It needs git's history."
)
@click.option("--old-wayfold", metavar="PATH", help="That release's command, if it is installed already.")
@click.option(
    "--only", type=click.Choice(list(ALL_FAULTS)), multiple=True, help="Inject just these, in order."
)
@click.option("--session-timeout-s", help="The workers' setting, if not their default.")
def main(
    faults: int,
    seed: int,
    replicated: bool,
    cluster: bool,
    upgrade: bool,
    old_wayfold: str | None,
    only: tuple[str, ...],
    session_timeout_s: str | None,
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder, started_s, failures = Path(mkdtemp(prefix="wayfold-chaos-")), time.monotonic(), []
    print(f"Logs and data are in {folder}, which is kept if the run fails.", flush=True)
    flags = ["--session-timeout-s", session_timeout_s] if session_timeout_s else []
    models = train_models(3) if faults else []
    with started(folder, replicated, cluster) as servers:
        if upgrade:
            with Rig(folder, servers, "upgrade", *flags) as rig:
                failures += report(
                    "upgrade", rolling_upgrade(rig, [old_wayfold] if old_wayfold else old_release(), seed)
                )
                rig.delete_topics()
        if faults:
            kinds = faults_for(servers)
            with Rig(folder, servers, "chaos", *flags) as rig:
                found = run_faults(rig, models, only or plan(kinds, faults, seed), seed)
            failures += report("faults", found, MUST_OCCUR if faults >= len(kinds) and not only else ())
    print(f"{'Failed' if failures else 'Passed'} in {(time.monotonic() - started_s) / 60:.1f} minutes.")
    if failures:
        raise SystemExit("\n".join(failures))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
