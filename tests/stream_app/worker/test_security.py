"""SASL, TLS and passwords, against a real broker and a real Redis."""

import subprocess

import pytest

from deploy.services import Kafka, Redis, free_port
from tests.live import check_ins, feed, outputs, running
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import open_log
from wayfold.stream_app.settings import Connection, KafkaSettings, RedisSettings, Servers
from wayfold.stream_app.stores import open_store

SECRET = "s3cret-word"


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """One self-signed certificate is the authority, the server and the client."""
    folder = tmp_path_factory.mktemp("pem")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    (folder / "both.pem").write_text((folder / "key.pem").read_text() + (folder / "cert.pem").read_text())
    return {name: str(folder / f"{name}.pem") for name in ("key", "cert", "both")}


@pytest.fixture(scope="module")
def broker(tmp_path_factory, pem):
    from kafka import KafkaAdminClient
    from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

    module = "org.apache.kafka.common.security"
    plain = f'{module}.plain.PlainLoginModule required user_ann="{SECRET}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem["both"],
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem["cert"],
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{module}.scram.ScramLoginModule required;",
    }
    listeners = {"LOGIN": "SASL_SSL", "MUTUAL": "SSL"}
    with Kafka(tmp_path_factory.mktemp("secure"), 256, listeners, properties) as server:
        admin = KafkaAdminClient(bootstrap_servers=server.address)
        admin.alter_user_scram_credentials(
            [UserScramCredentialUpsertion("ann", ScramMechanism.SCRAM_SHA_512, SECRET)]
        )
        admin.close()
        yield server


@pytest.fixture(scope="module")
def secure_redis(tmp_path_factory, pem):
    port = free_port()
    options = ["--tls-port", str(port), "--tls-cert-file", pem["cert"], "--tls-key-file", pem["key"]]
    with Redis(
        tmp_path_factory.mktemp("secure"), [*options, "--tls-auth-clients", "no", "--requirepass", SECRET]
    ):
        yield RedisSettings(f"rediss://127.0.0.1:{port}", SECRET, pem["cert"])


@pytest.fixture
def login(broker, pem):
    address = broker.addresses["LOGIN"]
    return KafkaSettings(
        address, kafka_ca_file=pem["cert"], kafka_username="ann", kafka_password=SECRET, partitions=1
    )


@pytest.mark.parametrize("way", ["PLAIN", "SCRAM-SHA-512", "certificate"])
async def test_a_worker_runs_over_tls(way, login, broker, pem, secure_redis, prefix):
    settings = login._replace(kafka_sasl_mechanism=way)
    if way == "certificate":
        settings = KafkaSettings(
            broker.addresses["MUTUAL"], False, pem["cert"], pem["cert"], pem["key"], partitions=1
        )
    async with running(Connection(servers=Servers(prefix, settings, secure_redis))) as node:
        await feed(node.client, check_ins("ann", 2))
        assert len(await outputs(node.client, Topic.PREDICTIONS)) == 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"kafka_password": SECRET + "x"}, "(?i)authentication"),
        ({"kafka_ca_file": None, "kafka_tls": True}, "(?i)certificate"),
        ({"kafka_ca_file": "absent.pem"}, "PEM"),
        ({"kafka_password": None}, "go together"),
    ],
)
async def test_kafka_refusals_name_the_cause_and_not_the_secret(login, prefix, change, cause, caplog):
    with pytest.raises(WayfoldError, match=cause) as refusal:
        async with open_log(Connection(servers=Servers(prefix, login._replace(**change)))):
            pass
    assert SECRET not in str(refusal.value) + caplog.text


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"redis_password": None}, "(?i)authentication"),
        ({"redis_ca_file": None}, "(?i)certificate"),
        ({}, "password"),
    ],
)
async def test_redis_refusals_name_the_cause_and_not_the_secret(secure_redis, change, cause):
    change = change or {"redis": secure_redis.redis.replace("//", f"//:{SECRET}x@")}
    with pytest.raises(WayfoldError, match=cause) as refusal:
        async with open_store(Connection(servers=Servers(store=secure_redis._replace(**change)))):
            pass
    assert SECRET not in str(refusal.value)


async def test_a_redis_that_would_evict_state_is_refused(servers, own_redis):
    with own_redis.client() as client:
        client.config_set("maxmemory-policy", "allkeys-lru")
    with pytest.raises(WayfoldError, match="allkeys-lru to noeviction"):
        async with running(Connection(servers=servers._replace(store=RedisSettings(own_redis.url)))):
            pass
