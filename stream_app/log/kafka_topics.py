"""Making wayfold's topics, and putting right those that were made another way. Every call blocks."""

import logging
import time
from collections.abc import Mapping
from typing import Any

from kafka import TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import KafkaError, TopicAlreadyExistsError, UnknownTopicOrPartitionError

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.settings import KafkaSettings

_DAY_MS = 86_400_000
_COPY_WAIT_S = 10
_REQUIRED = {
    # Ingestion times decide expiry, erasure and what is in the future, so producers must not choose them.
    Topic.EVENTS: {"message.timestamp.type": "LogAppendTime", "cleanup.policy": "delete"},
    Topic.ERASURES: {"cleanup.policy": "compact"},
}

logger = logging.getLogger(__name__)


class TopicKeeper:
    """A worker must be sure of every topic. Other commands do what their rights allow, and go on."""

    def __init__(self, admin: Any, settings: KafkaSettings, names: Mapping[Topic, str], is_worker: bool):
        self._admin = admin
        self._settings = settings
        self._names = names
        self._is_worker = is_worker
        self._brokers = sorted(broker["broker_id"] for broker in admin.describe_cluster()["brokers"])
        self._replicas = min(len(self._brokers), settings.replicas)

    def prepare(self) -> None:
        found = {topic: self._describe(name) for topic, name in self._names.items()}
        missing = [
            topic for topic in found if found[topic]["error_code"] == UnknownTopicOrPartitionError.errno
        ]
        existing = {topic: each["partitions"] for topic, each in found.items() if not each["error_code"]}
        if missing:
            self._create(missing, len(existing.get(Topic.EVENTS, ())) or self._settings.partitions)
        for topic in existing.keys() & _REQUIRED:
            self._require(self._names[topic], _REQUIRED[topic])
        if not self._is_worker:
            return
        if hidden := [self._names[topic] for topic in found if topic not in (*missing, *existing)]:
            raise WayfoldError(f"wayfold may not use {', '.join(hidden)}: {self._granting(hidden[0])}")
        for topic, partitions in existing.items():
            self._replicate(self._names[topic], partitions)
        if len(existing.get(Topic.EVENTS, ())) == 1 < self._settings.partitions:
            logger.warning(
                "%s has one partition, so only one worker can work: `wayfold repartition %d` adds more",
                self._names[Topic.EVENTS],
                self._settings.partitions,
            )

    def least_in_sync(self) -> dict[str, int]:
        """For each topic, the replicas that a write needs."""
        return {name: int(self._configs(name).get("min.insync.replicas", 1)) for name in self._names.values()}

    def _describe(self, name: str) -> Any:
        return self._admin.describe_topics([name])[0]

    def _configs(self, name: str) -> dict[str, str]:
        """Empty without the right to DescribeConfigs: kafka-python drops that error."""
        found = self._admin.describe_configs([ConfigResource("TOPIC", name)], config_filter="all")
        return {setting: each["value"] for setting, each in found["topic"][name].items()}

    def _alter(self, name: str, configs: dict[str, str]) -> str:
        resource = ConfigResource("TOPIC", name, dict(configs))
        return str(self._admin.alter_configs([resource], raise_on_unknown=False)["topic"][name])

    def _tool(self, name: str) -> str:
        return f"kafka-{name}.sh --bootstrap-server {self._settings.kafka}"

    def _granting(self, name: str) -> str:
        user = self._settings.kafka_username or "NAME"
        return (
            f"run `{self._tool('acls')} --add --allow-principal User:{user} "
            f"--operation Read --operation Write --operation DescribeConfigs --topic {name}`"
        )

    def _create(self, topics: list[Topic], partitions: int) -> None:
        # A topic that an upgrade adds keeps people's whereabouts no longer than the operator chose before.
        chosen = {} if Topic.PREDICTIONS in topics else self._configs(self._names[Topic.PREDICTIONS])
        configs = {
            "retention.ms": chosen.get("retention.ms", str(self._settings.topic_retention_days * _DAY_MS)),
            "segment.ms": str(_DAY_MS),  # retention only ever deletes closed segments
            "min.insync.replicas": str(max(1, self._replicas - 1)),
        }
        wanted: dict[str, Any] = {
            self._names[topic]: {
                "num_partitions": 1 if topic is Topic.ERASURES else partitions,
                "replication_factor": self._replicas,
                "configs": configs | _REQUIRED.get(topic, {}),
            }
            for topic in topics
        }
        for result in self._admin.create_topics(wanted, raise_errors=False)["topics"]:
            if result["error_code"] in (0, TopicAlreadyExistsError.errno):
                continue
            spec = wanted.pop(name := result["name"])
            if self._is_worker or name == self._names[Topic.EVENTS]:
                flags = " ".join(f"--config {setting}={value}" for setting, value in spec["configs"].items())
                raise WayfoldError(
                    f"cannot create the topic {name} ({result['error_message']}): "
                    f"run `{self._tool('topics')} --create --topic {name} "
                    f"--partitions {spec['num_partitions']} "
                    f"--replication-factor {self._replicas} {flags}`"
                )
        self._admin.wait_for_topics(list(wanted), timeout_ms=30_000)
        for topic in _REQUIRED.keys() & topics:  # a producer may have been quicker
            if self._names[topic] in wanted:
                self._require(self._names[topic], _REQUIRED[topic])

    def _require(self, name: str, required: dict[str, str]) -> None:
        found = self._configs(name)
        if not found and self._is_worker:
            raise WayfoldError(f"wayfold may not check that {name} keeps its records: {self._granting(name)}")
        wrong = {setting: value for setting, value in required.items() if found.get(setting, value) != value}
        if wrong and (result := self._alter(name, wrong)) != "OK":
            wanted = ",".join(map("=".join, wrong.items()))
            raise WayfoldError(
                f"the topic {name} needs {wanted}, which could not be set ({result}): "
                f"run `{self._tool('configs')} --alter --topic {name} --add-config {wanted}`"
            )

    def _replicate(self, name: str, partitions: list[Any]) -> None:
        """Copy each partition that lies on one disk, and then have writes wait for a second copy."""
        if alone := [each for each in partitions if len(each["replica_nodes"]) == 1 < self._replicas]:
            self._add_replicas(name, alone)
            deadline_s = time.monotonic() + _COPY_WAIT_S
            while _fewest_in_sync(partitions) < self._replicas and time.monotonic() < deadline_s:
                time.sleep(0.2)
                partitions = self._describe(name)["partitions"]
        is_lax = _fewest_in_sync(partitions) >= 3 and self._configs(name).get("min.insync.replicas") == "1"
        if is_lax and self._alter(name, {"min.insync.replicas": "2"}) != "OK":
            logger.warning("%s accepts a record that only one broker has: set min.insync.replicas=2", name)

    def _add_replicas(self, name: str, partitions: list[Any]) -> None:
        plan = {}
        for each in partitions:
            [holder], number = each["replica_nodes"], each["partition_index"]
            others = [broker for broker in self._brokers if broker != holder]
            spread = [others[(number + step) % len(others)] for step in range(self._replicas - 1)]
            plan[TopicPartition(name, number)] = [holder, *spread]
        try:
            refusal = next(filter(None, self._admin.alter_partition_reassignments(plan).values()), None)
        except KafkaError as error:
            refusal = type(error)
        if refusal:
            raise WayfoldError(
                f"the topic {name} lies on one disk, and could not be copied ({refusal.__name__}): give it "
                f"{self._replicas} replicas with `{self._tool('reassign-partitions')}`, or pass --replicas 1"
            )
        logger.warning("%s had one replica, and is being copied to %d brokers", name, self._replicas)


def _fewest_in_sync(partitions: list[Any]) -> int:
    return min(len(each["isr_nodes"]) for each in partitions)
