"""wayfold's topics: making them, and asking after them. Every call blocks."""

from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import TopicAlreadyExistsError, UnknownTopicOrPartitionError, for_code

from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.log.kafka_options import client_options, reaching
from wayfold.stream_app.settings import Servers
from wayfold.stream_app.stores.layout import Layout

_TIMEOUT_MS = 5000
_DAY_MS = 86_400_000
_MAX_REPLICAS = 3
_REQUIRED = {
    # Ingestion times decide expiry, erasure and what is in the future, so producers must not choose them.
    Topic.EVENTS: {"message.timestamp.type": "LogAppendTime", "cleanup.policy": "delete"},
    Topic.ERASURES: {"cleanup.policy": "compact"},
}


class KafkaAdmin:
    def __init__(self, servers: Servers) -> None:
        self._settings = servers.broker
        self.names = {topic: f"{servers.prefix}.{topic}" for topic in Topic}
        with reaching(self._settings):
            self._admin = KafkaAdminClient(
                **client_options(self._settings),
                bootstrap_timeout_ms=_TIMEOUT_MS,
                request_timeout_ms=3 * _TIMEOUT_MS,
                reconnect_backoff_max_ms=1000,
            )

    def _describe(self, *names: str) -> dict[str, Any]:
        """Those of these topics that exist."""
        topics = self._admin.describe_topics(list(names))
        for topic in topics:
            if topic["error_code"] not in (0, UnknownTopicOrPartitionError.errno):
                raise for_code(topic["error_code"])(topic["name"])
        return {topic["name"]: topic for topic in topics if not topic["error_code"]}

    def prepare_topics(self) -> None:
        """Make the missing topics, and put right those that a producer made by writing to them first."""
        with reaching(self._settings):
            existing = self._describe(*self.names.values())
            events = existing.get(self.names[Topic.EVENTS])
            partitions = len(events["partitions"]) if events else self._settings.partitions
            if missing := [topic for topic, name in self.names.items() if name not in existing]:
                self._create(missing, partitions)
            for topic, required in _REQUIRED.items():
                if topic not in missing:
                    self._require(self.names[topic], required)

    def _create(self, topics: list[Topic], partitions: int) -> None:
        replicas = min(len(self._admin.describe_cluster()["brokers"]), _MAX_REPLICAS)
        configs = {
            "retention.ms": str(self._settings.topic_retention_days * _DAY_MS),
            "segment.ms": str(_DAY_MS),  # retention only ever deletes closed segments
            "min.insync.replicas": str(max(1, replicas - 1)),
        }
        wanted = {
            self.names[topic]: {
                "num_partitions": 1 if topic is Topic.ERASURES else partitions,
                "replication_factor": replicas,
                "configs": configs | _REQUIRED.get(topic, {}),
            }
            for topic in topics
        }
        for result in self._admin.create_topics(wanted, raise_errors=False)["topics"]:
            if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                raise WayfoldError(f"cannot create the topic {result['name']}: {result['error_message']}")
        self._admin.wait_for_topics(list(wanted), timeout_ms=30_000)

    def _require(self, name: str, required: dict[str, str]) -> None:
        resource = ConfigResource("TOPIC", name, list(required))
        found = self._admin.describe_configs([resource], config_filter="all")["topic"][name]
        if all(found[setting]["value"] == value for setting, value in required.items() if setting in found):
            return
        result = self._admin.alter_configs([ConfigResource("TOPIC", name, required)])["topic"][name]
        if result != "OK":
            wanted = ", ".join(map("=".join, required.items()))
            raise WayfoldError(f"the topic {name} needs {wanted}, which could not be set: {result}")

    def partition_count(self, name: str) -> int:
        """0 if there is no such topic."""
        with reaching(self._settings):
            topic = self._describe(name).get(name)
        return len(topic["partitions"]) if topic else 0

    def layout(self) -> Layout:
        name = self.names[Topic.EVENTS]
        with reaching(self._settings):
            topic = self._describe(name).get(name)
            if topic is None:  # as a broker also says while it starts
                raise UnknownTopicOrPartitionError(name)
        return Layout(log_id=str(topic["topic_id"]), partitions=len(topic["partitions"]))

    def bounds(self, name: str, partitions: int) -> list[range]:
        keys = [TopicPartition(name, partition) for partition in range(partitions)]
        with reaching(self._settings):
            starts, ends = (
                self._admin.list_partition_offsets(dict.fromkeys(keys, end), timeout_ms=_TIMEOUT_MS)
                for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
            )
        return [range(starts[key].offset, ends[key].offset) for key in keys]

    def grow(self, partitions: int) -> None:
        names = [name for topic, name in self.names.items() if topic is not Topic.ERASURES]
        if small := [name for name in names if self.partition_count(name) < partitions]:
            with reaching(self._settings):
                self._admin.create_partitions(dict.fromkeys(small, partitions))

    def close(self) -> None:
        self._admin.close()
