"""Faults of Kafka and Redis. Each one does its harm, and undoes what the world would undo."""

import signal
import time
from collections.abc import Callable
from functools import partial
from itertools import count

from kafka import TopicPartition

from benchmarks.chaos.rig import PARTITIONS, Rig, wait_for
from benchmarks.chaos.scene import Scene
from deploy.services import Kafka, Redis, Server
from wayfold.schemas.events import Event
from wayfold.schemas.topics import Topic

_LOST_WHEN_EMPTIED = ("layout", "rules", "indexed")
_numbers = count()


def _primaries(scene: Scene) -> list[Redis]:
    return wait_for(scene.rig.servers.primaries, "whole Redis")


def _primary(scene: Scene) -> Redis:
    return scene.random.choice(_primaries(scene))


def _leader(scene: Scene) -> Kafka:
    """Of some events or, every other time, of the group's offsets, which makes it the coordinator."""
    rig = scene.rig
    topic = scene.random.choice([rig.client.log.name(Topic.EVENTS), "__consumer_offsets"])
    return scene.random.choice(wait_for(lambda: rig.servers.leaders(topic), "whole Kafka"))


def restart_redis(scene: Scene) -> None:
    server = _primary(scene)
    with server.client() as client:
        client.shutdown(save=True)
    server.process.wait()
    scene.pause()
    server.start()


def restore_old_snapshot(scene: Scene) -> None:
    server = _primary(scene)
    with server.client() as client:
        client.save()
    scene.pause()
    server.kill()
    server.start()


def empty_redis(scene: Scene) -> None:
    """The models and the catalogue are put back at once, so that every repeat must be identical."""
    scene.rig.settle()
    shared = f"{scene.rig.prefix}:{{shared}}:"
    for server in _primaries(scene):
        with server.client() as client:
            keys = [key.decode() for key in client.keys(f"{shared}*")]
            kept = {
                key: client.get(key) for key in keys if not key.startswith(_LOST_WHEN_EMPTIED, len(shared))
            }
            steps = client.pipeline().flushall()
            for key, value in kept.items():
                steps.set(key, value or b"")
            steps.execute()


def tell_redis(*command: object, scene: Scene) -> None:
    scene.rig.settle()
    _tell(_primaries(scene), *command)


def _tell(servers: list[Redis], *command: object) -> None:
    for server in servers:
        with server.client() as client:
            client.execute_command(*command)


def fill_redis(scene: Scene) -> None:
    _tell(servers := _primaries(scene), "CONFIG", "SET", "maxmemory", 1)
    scene.pause()
    _tell(servers, "CONFIG", "SET", "maxmemory", 0)


def restart_broker(scene: Scene) -> None:
    [broker] = scene.rig.servers.brokers
    broker.kill()
    broker.start()


def stall_broker(scene: Scene) -> None:
    broker = scene.random.choice(scene.rig.servers.brokers)
    broker.process.send_signal(signal.SIGSTOP)
    scene.pause()
    broker.process.send_signal(signal.SIGCONT)


def kill_until_replaced(choose: Callable[[Scene], Server], scene: Scene) -> None:
    server = choose(scene)
    with scene.outage("server_death"):
        server.kill()
        scene.await_steady_work()
        server.start()


def freeze_until_replaced(choose: Callable[[Scene], Server], scene: Scene) -> None:
    """It wakes believing that it still leads."""
    server = choose(scene)
    with scene.outage("server_freeze"):
        server.process.send_signal(signal.SIGSTOP)
        scene.await_steady_work()
        server.process.send_signal(signal.SIGCONT)
        time.sleep(1)


def _sentinel(scene: Scene) -> Redis:
    _primaries(scene)
    return scene.random.choice(scene.rig.servers.sentinels)


def lose_to_retention(rig: Rig) -> None:
    """Delete records that the stopped workers have not read."""
    receipt = rig.run(rig.client.submit([Event("unread", "2015-01-01T00:00:00Z", place_id="cafe")]))
    name = rig.client.log.name(Topic.EVENTS)
    with rig.servers.admin() as admin:
        admin.delete_records({TopicPartition(name, partition): end for partition, end in receipt.items()})


def make_topic_anew(rig: Rig, partitions: int = PARTITIONS) -> None:
    name = rig.client.log.name(Topic.EVENTS)
    spec = {"num_partitions": partitions, "replication_factor": len(rig.servers.brokers)}
    with rig.servers.admin() as admin:
        admin.delete_topics([name])
        admin.create_topics({name: spec}, raise_errors=False, wait_for_metadata=True)
    wait_for(lambda: rig.run(rig.client.log.layout()).log_id != rig.client.layout.log_id, "new topic")


def expect_loud_stop(harm: Callable[[Rig], None], scene: Scene) -> None:
    """These faults end a deployment, so they get one of their own on the same servers."""
    main = scene.rig
    main.settle()
    _leader(scene), _primaries(scene)
    with Rig(main.folder, main.servers, f"side-{next(_numbers)}", *main.worker_flags, partitions=2) as rig:
        rig.start_worker()
        rig.settle()
        rig.stop_workers()
        harm(rig)
        worker = rig.start_worker()
        assert worker.exit_code() == 1
        assert "wayfold recover" in worker.output(), worker.output()
        rig.delete_topics()


SERVER_FAULTS: dict[str, Callable[[Scene], None]] = {
    "redis_restart": restart_redis,
    "redis_old_snapshot": restore_old_snapshot,
    "redis_emptied": empty_redis,
    "redis_out_of_memory": fill_redis,
    "redis_scripts_flushed": lambda scene: tell_redis("SCRIPT", "FLUSH", scene=scene),
    "redis_slow": lambda scene: tell_redis("CLIENT", "PAUSE", 1500, scene=scene),
    "broker_slow": stall_broker,
    "retention_passed": partial(expect_loud_stop, lose_to_retention),
    "topic_made_anew": partial(expect_loud_stop, partial(make_topic_anew, partitions=2)),
}
ONE_BROKER_FAULTS = {"broker_restart": restart_broker}
FAILOVERS = {
    "leader_killed": partial(kill_until_replaced, _leader),
    "leader_frozen": partial(freeze_until_replaced, _leader),
    "primary_killed": partial(kill_until_replaced, _primary),
    "primary_frozen": partial(freeze_until_replaced, _primary),
}
SENTINEL_FAULTS = {"sentinel_killed": partial(kill_until_replaced, _sentinel)}
