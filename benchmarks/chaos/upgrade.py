"""A rolling upgrade under load, from the release that wrote format 1."""

import os
import site
import subprocess
import sys
import time
import tomllib
import venv
from contextlib import ExitStack
from pathlib import Path
from random import Random

import msgpack

from benchmarks.chaos.checker import Findings, check, summed
from benchmarks.chaos.faults import kill_at_random
from benchmarks.chaos.rig import HANG_S, Rig, wait_for
from benchmarks.chaos.run import EVENTS_PER_S, WORKERS, longest_pauses_s
from benchmarks.chaos.scene import Scene
from benchmarks.chaos.traffic import Traffic
from wayfold.schemas.topics import Topic

RELEASE = "dac9d2e"
_ROOT = Path(__file__).parents[2]
_COMPILING_S = 5 * HANG_S


def old_release() -> list[str]:
    """The command that runs it: its source from git, and only those dependencies that today's has dropped."""
    folder = _ROOT / ".cache" / f"release-{RELEASE}"
    python, done = folder / "venv/bin/python", folder / "done"
    if not done.exists():
        venv.create(folder / "venv", clear=True, symlinks=True)
        source = subprocess.run(
            ["git", "archive", RELEASE], cwd=_ROOT, check=True, stdout=subprocess.PIPE
        ).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=source, check=True)
        [packages] = folder.glob("venv/lib/*/site-packages")
        borrowed = [path for path in sys.path if path.endswith("site-packages")] or site.getsitepackages()
        (packages / "borrowed.pth").write_text("\n".join([str(folder), *borrowed]))
        needed = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
        subprocess.run([python, "-m", "pip", "install", "--quiet", *needed], check=True)
        done.touch()
    return [str(python), "-P", "-m", "stream_app"]


def rolling_upgrade(rig: Rig, old: list[str], seed: int) -> Findings:
    """The new engine's work is checked from the store as the old workers left it."""
    primary = wait_for(rig.servers.primaries, "whole Redis")[0]  # that release knows no Sentinel
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("WAYFOLD_", "PYTHON"))
    }
    environment |= {"WAYFOLD_KAFKA": rig.servers.kafka, "WAYFOLD_REDIS": primary.url}
    environment |= {"WAYFOLD_PREFIX": rig.prefix, "WAYFOLD_PORT": "0"}
    olds: list[subprocess.Popen] = []

    def have_partitions() -> bool:
        assert all(each.poll() is None for each in olds), f"an old worker ended: see {output.name}"
        owners = {head.owner.rpartition(":")[2] for head in rig.heads()}
        return rig.check_alive() and owners == {str(each.pid) for each in olds}

    with ExitStack() as stack:
        output = stack.enter_context((rig.folder / "old-workers.log").open("w"))
        for number in range(WORKERS):  # the first alone, since it compiles
            olds.append(subprocess.Popen([*old, "worker"], env=environment, stdout=output, stderr=output))
            stack.callback(olds[-1].kill)
            if number in (0, WORKERS - 1):
                wait_for(have_partitions, "old workers", _COMPILING_S)
        scene = Scene(rig, stack.enter_context(Traffic(rig, seed, EVENTS_PER_S)), Random(seed), [])
        with scene.traffic.sending:
            scene.traffic.send_from_city(10_000)
        wait_for(lambda: sum(head.offset for head in rig.heads()) > 9000, "history")
        refresh = [*old, "refresh", "--ranker-examples", "1000"]
        subprocess.run(refresh, env=environment, stdout=output, stderr=output, check=True)
        wait_for(lambda: all(head.models[-1][1] != "prior" for head in rig.heads()), "old model")

        started_s = time.time()
        while olds:
            worker = rig.start_worker(traps=("held_after_upgrade",))
            wait_for(
                lambda worker=worker: rig.check_alive() and "Standing by" in worker.output(), "new worker"
            )
            assert have_partitions()
            (leaving := olds.pop()).terminate()
            assert leaving.wait(HANG_S) == 0
            if olds:
                wait_for(have_partitions, "handover")
        baseline = rig.snapshot()
        for worker in rig.workers:
            (worker.folder / "held_after_upgrade").unlink()
        rig.settle()
        upgrade = "upgrade", started_s, time.time()
        refused = subprocess.run(
            [*old, "worker"], env=environment, capture_output=True, text=True, timeout=HANG_S
        )
        assert refused.returncode == 1 and "upgrade it" in refused.stderr, refused.stderr
        kill_at_random(scene)
    rig.drain()
    rig.stop_workers()
    found = summed(check(rig, baseline))
    for before, predictions in zip(baseline, rig.read(Topic.PREDICTIONS), strict=True):
        found.violations["lost:old_records"] += abs(before.head.offset - before.head.counters["records"])
        made = {
            msgpack.unpackb(each.value)["id"] for each in predictions[: before.outputs[Topic.PREDICTIONS]]
        }
        found.figures["predictions_of_old_workers"] += len(made)
        found.figures["users_of_old_workers"] += len(before.users)
    [found.figures["pause_during_upgrade_s"]] = longest_pauses_s(rig, [upgrade])
    return Findings(+found.violations, found.figures)
