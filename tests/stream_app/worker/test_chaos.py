"""A short run of `make chaos`, and proof that its checker notices what the guarantees prevent."""

import signal
from contextlib import closing
from random import Random

import pytest

from benchmarks.chaos.catalogues import PRIVATE, catalogues, load
from benchmarks.chaos.checker import check, summed
from benchmarks.chaos.faults import freeze, publish
from benchmarks.chaos.rig import Rig, wait_for
from benchmarks.chaos.run import run_faults
from benchmarks.chaos.sabotage import SABOTAGES
from benchmarks.chaos.scene import Scene
from benchmarks.chaos.server_faults import empty_redis
from benchmarks.chaos.servers import Servers
from benchmarks.chaos.traffic import Traffic
from tests.live import START_S, check_ins
from wayfold.schemas.events import Event
from wayfold.stream_app.stores.layout import partition_of

QUICK = ("--session-timeout-s", "2")


@pytest.fixture
def rig(tmp_path, kafka, own_redis, prefix):
    with Rig(tmp_path, Servers([kafka], [own_redis]), prefix, *QUICK) as rig:
        yield rig


def violations(rig):
    rig.drain()
    rig.stop_workers()
    return summed(check(rig)).violations


def test_workers_that_die_lose_and_repeat_nothing(rig, trained_models):
    faults = ["model_published", "garbage", "kill_after_outputs", "librdkafka_partitioner", "users_erased"]
    faults += ["kill_after_store", "engine_raises", "model_damaged", "user_damaged", "freeze", "hot_user"]
    faults += ["visits_erased", "catalogue_changed"]
    found = run_faults(rig, trained_models, [*faults, "sigterm"], seed=1)
    assert found.violations == {}
    assert found.figures.keys() > {"predictions", "presence", "erased", "evictions", "threaded_batches"}


def test_servers_that_fail_lose_and_repeat_nothing(rig, trained_models):
    faults = ["redis_reply_cut", "redis_old_snapshot", "redis_scripts_flushed", "redis_out_of_memory"]
    faults += ["no_key", "model_published", "users_erased", "visits_erased", "catalogue_changed"]
    faults += ["redis_emptied", "broker_restart"]
    found = run_faults(rig, trained_models, faults, seed=2)
    assert found.violations == {} and found.figures["repeats"]


def test_on_a_redis_cluster(tmp_path, kafka, redis_nodes, prefix, trained_models):
    with Rig(tmp_path, Servers([kafka], redis_nodes), prefix, *QUICK) as rig:
        faults = ["model_published", "kill_after_engine", "redis_scripts_flushed", "redis_reply_cut"]
        assert run_faults(rig, trained_models, faults, seed=3).violations == {}


def test_the_checker_fails_without_fencing(rig):
    with Traffic(rig, 4, 500) as traffic:
        for _ in range(2):
            rig.start_worker(traps=("without_fencing",))
        freeze(Scene(rig, traffic, Random(4), []), lambda: (traffic.stop(), rig.drain()))
    rig.settle()
    assert violations(rig)


@pytest.mark.parametrize(
    ("sabotage", "harm"), [("offset_before_state", "wrong_users"), ("state_before_offset", "double_counted")]
)
def test_the_checker_fails_without_the_atomic_commit(rig, sabotage, harm):
    with Traffic(rig, 5, 500):
        worker = rig.start_worker(traps=(sabotage, "kill_between_writes"))
        assert worker.exit_code() == -signal.SIGKILL
    rig.workers.remove(worker)
    rig.start_worker()
    assert any(name.startswith(harm) for name in violations(rig))


def test_the_checker_notices_each_mechanism_that_is_switched_off(
    tmp_path, kafka, own_redis, prefix, trained_models
):
    count = len(SABOTAGES)
    erased = {partition_of(user, count): user for user in (f"gone-{number}" for number in range(200))}
    with Rig(tmp_path, Servers([kafka], [own_redis]), prefix, partitions=count) as rig:
        for model in trained_models:
            publish(rig, model)
        load(rig, catalogues(6)[0])
        rig.start_worker(traps=("sabotaged", "strained"))
        with closing(Traffic(rig, 6, 0)) as traffic:
            for user in erased.values():
                traffic.send(check_ins(user, 1)[0])
                traffic.erase(user)
                traffic.send(Event(user, START_S + 60, *PRIVATE[1:], PRIVATE[0]))
            for _ in range(2 * count):
                traffic.add_commuter(days=2)
            traffic.route = lambda _: (None, 0)
            traffic.send_from_city(600)
            traffic.route = traffic.by_user
            traffic.stop()
            rig.drain()
            publish(rig, trained_models[0])
            wait_for(lambda: all(len(head.models) == 2 for head in rig.heads()), "change of model")
            empty_redis(Scene(rig, traffic, Random(6), []))
            rig.drain()
            rig.stop_workers()
            rig.start_worker(traps=("sabotaged",))
            traffic.send_from_city(200)
            for user in traffic.commuter_ids():
                traffic.send(check_ins(user, 1)[0])
            wait_for(lambda: rig.run(rig.client.store.get(f"indexed:{count - 1}")), "index")
            for _ in range(2 * count):
                traffic.add_commuter(days=2)
        rig.drain()
        rig.stop_workers()
        found = dict(zip(SABOTAGES, check(rig), strict=True))
    assert found["nothing"].violations == {}
    assert [name for name, harm in SABOTAGES.items() if harm and harm not in found[name].violations] == []


def test_sigterm_ends_a_worker_whose_broker_hangs(rig, kafka):
    worker = rig.start_worker()
    rig.settle()
    kafka.process.send_signal(signal.SIGSTOP)
    try:
        worker.process.terminate()
        assert worker.exit_code() == 0
    finally:
        kafka.process.send_signal(signal.SIGCONT)
