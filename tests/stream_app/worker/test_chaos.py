"""A short run of `make chaos`, and proof that its checker notices what the guarantees prevent."""

import signal
from random import Random

import pytest

from benchmarks.chaos.checker import check, violations
from benchmarks.chaos.faults import Scene, freeze
from benchmarks.chaos.rig import Rig
from benchmarks.chaos.run import run_faults
from benchmarks.chaos.traffic import Traffic

QUICK = ("--session-timeout-s", "2")


@pytest.fixture
def rig(tmp_path, kafka, own_redis, prefix):
    with Rig(tmp_path, kafka, [own_redis], prefix, *QUICK) as rig:
        yield rig


def test_workers_that_die_lose_and_repeat_nothing(rig, trained_models):
    faults = [
        "model_published",
        "garbage",
        "kill_after_outputs",
        "librdkafka_partitioner",
        "kill_after_store",
    ]
    faults += ["engine_raises", "model_damaged", "user_damaged", "freeze", "hot_user", "sigterm"]
    found = run_faults(rig, trained_models, faults, seed=1)
    assert (violations(found), found["repeats_that_differ"]) == (0, 0), found
    assert found["predictions"] > 100


def test_servers_that_fail_lose_and_repeat_nothing(rig, trained_models):
    faults = ["redis_reply_cut", "redis_old_snapshot", "redis_scripts_flushed", "redis_out_of_memory"]
    faults += ["no_key", "redis_emptied", "broker_restart"]
    found = run_faults(rig, trained_models, faults, seed=2)
    assert violations(found) == 0, found


def test_on_a_redis_cluster(tmp_path, kafka, redis_nodes, prefix, trained_models):
    with Rig(tmp_path, kafka, redis_nodes, prefix, *QUICK) as rig:
        faults = ["model_published", "kill_after_engine", "redis_scripts_flushed", "redis_reply_cut"]
        found = run_faults(rig, trained_models, faults, seed=3)
    assert violations(found) == 0, found


def test_the_checker_fails_without_fencing(rig):
    with Traffic(rig, 4, 500) as traffic:
        for _ in range(2):
            rig.start_worker(traps=("without_fencing",))
        freeze(Scene(rig, traffic, Random(4), []), lambda: (traffic.stop(), rig.drain()))
    rig.settle()
    rig.drain()
    assert violations(check(rig, []))


@pytest.mark.parametrize(
    ("sabotage", "harm"), [("offset_before_state", "wrong_users"), ("state_before_offset", "double_counted")]
)
def test_the_checker_fails_without_the_atomic_commit(rig, sabotage, harm):
    with Traffic(rig, 5, 500):
        worker = rig.start_worker(traps=(sabotage, "kill_between_writes"))
        assert worker.exit_code() == -signal.SIGKILL
    rig.workers.remove(worker)
    rig.start_worker()
    rig.drain()
    assert check(rig, [])[harm]


def test_sigterm_ends_a_worker_whose_broker_hangs(rig):
    worker = rig.start_worker()
    rig.settle()
    rig.broker.process.send_signal(signal.SIGSTOP)
    try:
        worker.process.terminate()
        assert worker.exit_code() == 0
    finally:
        rig.broker.process.send_signal(signal.SIGCONT)
