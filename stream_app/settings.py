"""Where the log and the store are, and how a node runs. Each field is a flag and a `WAYFOLD_*` variable."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

MAX_PARTITIONS = 1024
_TOPIC_NAME = r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,199}\Z"
_Url = Annotated[str, Meta(pattern=r"\Ahttps?://[^/@\s]+(/\S*)?\Z")]


class KafkaSettings(NamedTuple):
    kafka: Annotated[str, Meta(min_length=1, description="Kafka brokers, as HOST:PORT,HOST:PORT.")] = (
        "localhost:9092"
    )
    kafka_tls: Annotated[bool, Meta(description="Use TLS. A CA file or a certificate implies it.")] = False
    kafka_ca_file: Annotated[
        str | None, Meta(description="PEM file of the authorities to trust, in place of the system's.")
    ] = None
    kafka_cert_file: Annotated[str | None, Meta(description="PEM file of this client's certificate.")] = None
    kafka_key_file: Annotated[str | None, Meta(description="PEM file of that certificate's key.")] = None
    kafka_username: Annotated[str | None, Meta(description="Log in with SASL under this name.")] = None
    kafka_password: Annotated[
        str | None, Meta(description="SASL password. Prefer the variable: other users can see flags.")
    ] = None
    kafka_sasl_mechanism: Annotated[
        Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], Meta(description="How to log in.")
    ] = "PLAIN"
    partitions: Annotated[
        int, Meta(ge=1, le=MAX_PARTITIONS, description="Partitions of each topic that has to be created.")
    ] = 8
    topic_retention_days: Annotated[
        int, Meta(ge=1, le=36_500, description="Retention of each topic that has to be created.")
    ] = 7
    replicas: Annotated[
        int, Meta(ge=1, le=9, description="Replicas of each topic, if there are so many brokers.")
    ] = 3
    kafka_oauth_url: Annotated[
        _Url | None, Meta(description="Token endpoint for OAUTHBEARER. The username is the client's id.")
    ] = None
    kafka_oauth_scope: Annotated[str | None, Meta(description="Scope to ask that endpoint for.")] = None
    kafka_oauth_extensions: Annotated[
        tuple[Annotated[str, Meta(pattern=r"\A[A-Za-z]+=")], ...],
        Meta(description="SASL extensions for OAUTHBEARER, as NAME=VALUE,NAME=VALUE."),
    ] = ()
    kafka_timeout_s: Annotated[
        float, Meta(ge=3, le=600, description="Try another broker when one is silent this long.")
    ] = 5


class RedisSettings(NamedTuple):
    redis: Annotated[
        str,
        Meta(description="URL of Redis, or URLs of a Cluster's nodes or of Sentinels; rediss:// for TLS."),
    ] = "redis://localhost:6379"
    redis_password: Annotated[
        str | None, Meta(description="Redis password. Prefer the variable: other users can see flags.")
    ] = None
    redis_ca_file: Annotated[
        str | None, Meta(description="PEM file of further authorities to trust for rediss://.")
    ] = None
    redis_sentinel_primary: Annotated[
        str | None, Meta(description="The primary's name, if the Sentinels watch several.")
    ] = None
    redis_sentinel_password: Annotated[
        str | None, Meta(description="The Sentinels' password, if it is not that of Redis.")
    ] = None
    redis_timeout_s: Annotated[
        float, Meta(ge=1, le=600, description="Connect anew when Redis is silent this long.")
    ] = 8


class Servers(NamedTuple):
    prefix: Annotated[
        str, Meta(pattern=_TOPIC_NAME, description="Starts the name of every topic, group and Redis key.")
    ] = "wayfold"
    broker: KafkaSettings = KafkaSettings()
    store: RedisSettings = RedisSettings()


class Connection(NamedTuple):
    """Kafka and Redis or, given `data_dir`, the SQLite file that stands in for both."""

    data_dir: Annotated[
        str | None,
        Meta(description="Use this folder of `wayfold serve` in place of Kafka and Redis."),
    ] = None
    servers: Servers = Servers()


class NodeSettings(NamedTuple):
    cache_mb: Annotated[int, Meta(ge=1, description="Memory for the state of recently seen users.")] = 2048
    batch_records: Annotated[
        int, Meta(ge=1, le=20_000, description="The most records of a partition in one commit.")
    ] = 2000
    stall_timeout_s: Annotated[
        float, Meta(gt=0, description="A node with lag is unhealthy after this long without progress.")
    ] = 60


class RegistrySettings(NamedTuple):
    schema_registry: Annotated[
        _Url | None, Meta(description="URL of a schema registry with Confluent's API, to read Avro.")
    ] = None
    schema_registry_login: Annotated[
        Annotated[str, Meta(pattern=":")] | None,
        Meta(description="Its NAME:PASSWORD. Prefer the variable: other users can see flags."),
    ] = None
    schema_registry_ca_file: Annotated[
        str | None, Meta(description="PEM file of the authorities to trust for it, in place of the system's.")
    ] = None


class WorkerSettings(NamedTuple):
    output_format: Annotated[
        Literal["msgpack", "json"], Meta(description="Encoding of the output topics' records.")
    ] = "msgpack"
    traccar_topic: Annotated[
        Annotated[str, Meta(pattern=_TOPIC_NAME)] | None,
        Meta(description="Also read the positions that Traccar puts here."),
    ] = None
    session_timeout_s: Annotated[
        float, Meta(ge=1, le=1800, description="A silent worker loses its partitions after this long.")
    ] = 8
    registry: RegistrySettings = RegistrySettings()
