"""The faults. Each one does its harm, and undoes what the world would undo."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from random import Random
from types import SimpleNamespace
from zlib import crc32

import msgpack
import msgspec
from kafka import KafkaAdminClient, TopicPartition
from redis import Redis, RedisCluster

from benchmarks.chaos.checker import DAMAGE
from benchmarks.chaos.rig import PARTITIONS, Rig, Worker, wait_for
from benchmarks.chaos.traffic import Traffic
from benchmarks.chaos.worker import POISON, STEPS
from wayfold.core.model import Model
from wayfold.schemas.events import Event
from wayfold.schemas.topics import Topic
from wayfold.stream_app.stores.layout import partition_of

_numbers = count()


@dataclass
class Scene:
    rig: Rig
    traffic: Traffic
    random: Random
    models: list[Model]
    takeovers_s: list[float] = field(default_factory=list)
    stops_s: list[float] = field(default_factory=list)

    def victim(self) -> Worker:
        self.rig.settle()
        return self.random.choice(self.rig.workers)

    def add_worker(self) -> None:
        """A worker that cannot reach a server as it starts exits, so no fault may overlap its start."""
        self.rig.start_worker()
        self.rig.settle()

    def pause(self) -> None:
        time.sleep(self.random.uniform(0.3, 1.2))

    def await_takeover(self, worker: Worker) -> float:
        since_s = time.time()
        return wait_for(
            lambda: all(
                each.seen_s > since_s and not worker.is_named(each.owner) for each in self.rig.status()
            ),
            "takeover",
        )


def kill_at(step: str, scene: Scene) -> None:
    worker = scene.victim()
    worker.arm(f"kill_{step}")
    if step == "after_model_change":
        publish_model(scene)
    assert worker.exit_code() == -signal.SIGKILL, worker.output()
    _replace(scene, worker)


def kill_at_random(scene: Scene) -> None:
    worker = scene.victim()
    scene.pause()
    worker.kill()
    _replace(scene, worker)


def _replace(scene: Scene, worker: Worker) -> None:
    scene.rig.workers.remove(worker)
    scene.takeovers_s.append(scene.await_takeover(worker))
    scene.add_worker()


def _terminate(scene: Scene, worker: Worker) -> None:
    worker.process.terminate()
    scene.stops_s.append(wait_for(lambda: not worker.process.is_alive(), "exit after SIGTERM", 10))
    assert worker.process.exitcode == 0, worker.output()
    scene.rig.workers.remove(worker)


def terminate(scene: Scene) -> None:
    _terminate(scene, scene.victim())
    scene.add_worker()


def join_and_leave(scene: Scene) -> None:
    scene.add_worker()
    _terminate(scene, scene.victim())


def freeze(scene: Scene, while_frozen: Callable[[], object] = lambda: None) -> None:
    """It stops between its outputs and its write, and makes that write when another owns the partition."""
    worker = scene.victim()
    worker.arm("freeze_after_outputs")
    worker.wait_until_sprung("freeze_after_outputs")
    scene.await_takeover(worker)
    scene.pause()
    while_frozen()
    os.kill(worker.process.pid, signal.SIGCONT)


def restart_redis(scene: Scene) -> None:
    server = scene.random.choice(scene.rig.stores)
    with server.client() as client:
        client.shutdown(save=True)
    server.process.wait()
    scene.pause()
    server.start()


def restore_old_snapshot(scene: Scene) -> None:
    server = scene.random.choice(scene.rig.stores)
    with server.client() as client:
        client.save()
    scene.pause()
    server.kill()
    server.start()


def _tell_redis(*command: object, scene: Scene) -> None:
    for server in scene.rig.stores:
        with server.client() as client:
            client.execute_command(*command)


def fill_redis(scene: Scene) -> None:
    _tell_redis("CONFIG", "SET", "maxmemory", 1, scene=scene)
    scene.pause()
    _tell_redis("CONFIG", "SET", "maxmemory", 0, scene=scene)


def cut_reply(scene: Scene) -> None:
    worker = scene.victim()
    worker.arm("cut_reply")
    worker.wait_until_sprung("cut_reply")


def restart_broker(scene: Scene) -> None:
    scene.rig.broker.kill()
    scene.rig.broker.start()


def stall_broker(scene: Scene) -> None:
    scene.rig.broker.process.send_signal(signal.SIGSTOP)
    scene.pause()
    scene.rig.broker.process.send_signal(signal.SIGCONT)


def _publish(scene: Scene, model: object) -> None:
    rig = scene.rig
    wait_for(
        lambda: rig.run(rig.client.models.publish(model, "", rig.run(rig.client.models.catalogue()))), "model"
    )


def publish_model(scene: Scene) -> None:
    scene.rig.settle()
    in_use = {each.model for each in scene.rig.status()} | {
        scene.rig.run(scene.rig.client.models.current()).version
    }
    _publish(
        scene,
        scene.random.choice([each for each in scene.models if each.version not in in_use] or scene.models),
    )


def roll_model_back(scene: Scene) -> None:
    publish_model(scene)
    scene.pause()
    rig = scene.rig
    catalogue = rig.run(rig.client.models.catalogue())
    earlier = next(each for each in catalogue.before(catalogue.current) if not each.startswith("damaged"))
    rig.run(rig.client.models.roll_back(earlier))


def damage_model(scene: Scene) -> None:
    data = scene.models[0].to_bytes()
    _publish(
        scene, SimpleNamespace(version=f"damaged-{next(_numbers)}", to_bytes=lambda: data[: len(data) // 2])
    )


def damage_user(scene: Scene) -> None:
    rig, user_id = scene.rig, f"damaged-{next(_numbers)}"
    rig.settle()
    with (RedisCluster if len(rig.stores) > 1 else Redis).from_url(rig.stores[0].url) as client:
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


def lose_to_retention(rig: Rig) -> None:
    """Delete records that the stopped workers have not read."""
    receipt = rig.run(rig.client.submit([Event("unread", "2015-01-01T00:00:00Z", place_id="cafe")]))
    name = rig.client.log.name(Topic.EVENTS)
    with closing(KafkaAdminClient(bootstrap_servers=rig.broker.address)) as admin:
        admin.delete_records({TopicPartition(name, partition): end for partition, end in receipt.items()})


def make_topic_anew(rig: Rig, partitions: int = PARTITIONS) -> None:
    name = rig.client.log.name(Topic.EVENTS)
    with closing(KafkaAdminClient(bootstrap_servers=rig.broker.address)) as admin:
        admin.delete_topics([name])
        admin.create_topics({name: {"num_partitions": partitions}}, raise_errors=False)
    wait_for(lambda: rig.run(rig.client.log.layout()).log_id != rig.client.layout.log_id, "new topic")


def expect_loud_stop(harm: Callable[[Rig], None], scene: Scene) -> None:
    """These faults end a deployment, so they get one of their own on the same servers."""
    main = scene.rig
    main.settle()
    with Rig(main.folder, main.broker, main.stores, f"side-{next(_numbers)}", *main.worker_flags) as rig:
        worker = rig.start_worker()
        rig.settle()
        _terminate(Scene(rig, scene.traffic, scene.random, []), worker)
        harm(rig)
        worker = rig.start_worker()
        assert worker.exit_code() == 1
        assert "wayfold recover" in worker.output(), worker.output()


FAULTS: dict[str, Callable[[Scene], None]] = {
    **{f"kill_{step}": partial(kill_at, step) for step in STEPS},
    "kill_at_random": kill_at_random,
    "sigterm": terminate,
    "join_and_leave": join_and_leave,
    "freeze": freeze,
    "redis_restart": restart_redis,
    "redis_old_snapshot": restore_old_snapshot,
    "redis_emptied": lambda scene: (scene.rig.settle(), _tell_redis("FLUSHALL", scene=scene)),
    "redis_out_of_memory": fill_redis,
    "redis_scripts_flushed": lambda scene: (scene.rig.settle(), _tell_redis("SCRIPT", "FLUSH", scene=scene)),
    "redis_slow": lambda scene: (scene.rig.settle(), _tell_redis("CLIENT", "PAUSE", 1500, scene=scene)),
    "redis_reply_cut": cut_reply,
    "broker_restart": restart_broker,
    "broker_slow": stall_broker,
    "retention_passed": partial(expect_loud_stop, lose_to_retention),
    "topic_made_anew": partial(expect_loud_stop, make_topic_anew),
    "model_published": publish_model,
    "model_rolled_back": roll_model_back,
    "model_damaged": damage_model,
    "user_damaged": damage_user,
    "no_key": partial(misroute, lambda _: (None, None)),
    "wrong_key": partial(misroute, lambda user_id: (user_id[::-1], None)),
    "librdkafka_partitioner": partial(misroute, lambda user_id: (user_id, crc32(user_id) % PARTITIONS)),
    "garbage": send_garbage,
    "engine_raises": send_poison,
    "hot_user": heat_one_user,
}
