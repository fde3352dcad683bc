"""Faults of the workers, the models and the records."""

import os
import signal
from collections.abc import Callable
from functools import partial
from itertools import count
from types import SimpleNamespace
from zlib import crc32

import msgpack
import msgspec
from redis import Redis, RedisCluster

from benchmarks.chaos.catalogues import load
from benchmarks.chaos.checker import DAMAGE
from benchmarks.chaos.rig import PARTITIONS, Rig, Worker, wait_for
from benchmarks.chaos.scene import Scene
from benchmarks.chaos.server_faults import FAILOVERS, ONE_BROKER_FAULTS, SENTINEL_FAULTS, SERVER_FAULTS
from benchmarks.chaos.servers import Servers
from benchmarks.chaos.worker import POISON, STEPS
from wayfold.core.model import PRIOR
from wayfold.schemas.events import Event
from wayfold.stream_app.stores.layout import partition_of

Fault = Callable[[Scene], None]

_numbers = count()


def kill_at(step: str, scene: Scene) -> None:
    worker = scene.victim()
    with scene.outage("worker_death"):
        worker.arm(f"kill_{step}")
        if step == "after_model_change":
            _switch_model(scene)
        assert worker.exit_code() == -signal.SIGKILL, worker.output()
        _replace(scene, worker)


def kill_at_random(scene: Scene) -> None:
    worker = scene.victim()
    with scene.outage("worker_death"):
        scene.pause()
        worker.kill()
        _replace(scene, worker)


def _replace(scene: Scene, worker: Worker) -> None:
    scene.rig.workers.remove(worker)
    scene.await_takeover(worker)
    scene.add_worker()


def terminate(scene: Scene) -> None:
    scene.stops_s.append(scene.rig.stop_worker(scene.victim()))
    scene.add_worker()


def join_and_leave(scene: Scene) -> None:
    scene.rig.settle()
    scene.add_worker()
    scene.stops_s.append(scene.rig.stop_worker(scene.victim()))


def freeze(scene: Scene, while_frozen: Callable[[], object] = lambda: None) -> None:
    """It stops between its outputs and its write, and makes that write when another owns the partition."""
    worker = scene.victim()
    worker.arm("freeze_after_outputs")
    worker.wait_until_sprung("freeze_after_outputs")
    scene.await_takeover(worker)
    scene.pause()
    while_frozen()
    os.kill(worker.process.pid, signal.SIGCONT)


def cut_reply(scene: Scene) -> None:
    worker = scene.victim()
    worker.arm("cut_reply")
    worker.wait_until_sprung("cut_reply")


def publish(rig: Rig, model: object) -> None:
    models = rig.client.models
    wait_for(lambda: rig.run(models.publish(model, "", rig.run(models.listing()))), "model")


def _switch_model(scene: Scene) -> None:
    rig = scene.rig
    in_use = {head.models[-1][1] for head in rig.heads() if head.models}
    in_use.add(rig.persist(rig.client.models.current).version)
    others = [each for each in scene.models if not any(each.version in name for name in in_use)]
    publish(rig, scene.random.choice(others or scene.models))


def publish_model(scene: Scene) -> None:
    scene.rig.settle()
    _switch_model(scene)


def roll_model_back(scene: Scene) -> None:
    publish_model(scene)
    scene.pause()
    rig = scene.rig
    listing = rig.persist(rig.client.models.listing)
    rig.persist(
        rig.client.models.roll_back,
        next(each for each in listing.before(listing.current) if each != "damaged"),
    )


def change_catalogue(scene: Scene) -> None:
    scene.rig.settle()
    scene.catalogues.reverse()
    load(scene.rig, scene.catalogues[-1])


def damage_model(scene: Scene) -> None:
    half = (data := scene.models[0].to_bytes())[: len(data) // 2]
    publish(scene.rig, SimpleNamespace(version="damaged", population=PRIOR.population, to_bytes=lambda: half))


def damage_user(scene: Scene) -> None:
    rig, user_id = scene.rig, f"damaged-{next(_numbers)}"
    rig.settle()
    url = wait_for(rig.servers.primaries, "whole Redis")[0].url
    with (RedisCluster if rig.servers.is_cluster else Redis).from_url(url) as client:
        client.set(f"{rig.prefix}:{{{partition_of(user_id, PARTITIONS)}}}:user:{user_id}", DAMAGE)
    scene.traffic.send(Event(user_id, scene.traffic.latest.time, place_id="cafe"))


def misroute(route: Callable[[bytes], tuple[bytes | None, int | None]], scene: Scene) -> None:
    scene.traffic.route = route
    scene.pause()
    scene.traffic.route = scene.traffic.by_user


def send_garbage(scene: Scene) -> None:
    event = msgspec.msgpack.encode(scene.traffic.latest)
    huge = msgpack.packb({"user_id": "huge", "time": 1, "padding": "x" * 900_000})
    future = msgspec.json.encode(Event("seer", "2099-01-01T00:00:00Z", place_id="cafe"))
    for value in (None, b"", event[:-3], scene.random.randbytes(50), b"[" * 10_000, b"{}", huge, future):
        scene.traffic.send_raw(value, scene.random.randbytes(4))


def send_poison(scene: Scene) -> None:
    scene.traffic.send(msgspec.structs.replace(scene.traffic.latest, place_id=POISON))


def heat_one_user(scene: Scene) -> None:
    scene.traffic.hot = True
    scene.pause()
    scene.traffic.hot = False


FAULTS: dict[str, Fault] = {
    **{f"kill_{step}": partial(kill_at, step) for step in STEPS},
    "kill_at_random": kill_at_random,
    "sigterm": terminate,
    "join_and_leave": join_and_leave,
    "freeze": freeze,
    "redis_reply_cut": cut_reply,
    **SERVER_FAULTS,
    "model_published": publish_model,
    "model_rolled_back": roll_model_back,
    "model_damaged": damage_model,
    "user_damaged": damage_user,
    "users_erased": lambda scene: scene.traffic.erase_some(scene.random),
    "visits_erased": lambda scene: scene.traffic.erase_some(scene.random, wholly=False),
    "catalogue_changed": change_catalogue,
    "no_key": partial(misroute, lambda _: (None, None)),
    "wrong_key": partial(misroute, lambda user_id: (user_id[::-1], None)),
    "librdkafka_partitioner": partial(misroute, lambda user_id: (user_id, crc32(user_id) % PARTITIONS)),
    "garbage": send_garbage,
    "engine_raises": send_poison,
    "hot_user": heat_one_user,
}
ALL_FAULTS = FAULTS | ONE_BROKER_FAULTS | FAILOVERS | SENTINEL_FAULTS


def faults_for(servers: Servers) -> list[str]:
    own = FAILOVERS if len(servers.brokers) > 1 else ONE_BROKER_FAULTS
    return [*FAULTS, *own, *(SENTINEL_FAULTS if servers.sentinels else ())]
