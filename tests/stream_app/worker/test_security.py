"""SASL, TLS and passwords, against a real broker and a real Redis."""

import asyncio
import json
import logging
import subprocess
import time
from base64 import urlsafe_b64encode
from contextlib import closing

import pytest
from aiohttp import encode_basic_auth, web
from aiohttp.test_utils import TestServer
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ConfigResource,
    ResourcePattern,
    ResourceType,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from kafka.errors import KafkaTimeoutError, RequestTimedOutError, SaslAuthenticationFailedError

from deploy.services import Kafka, Redis, free_port
from tests.live import check_ins, feed, outputs, running
from wayfold.schemas.errors import WayfoldError
from wayfold.schemas.topics import Topic
from wayfold.stream_app.client import open_log, submit
from wayfold.stream_app.log.kafka_options import reaching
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
    module = "org.apache.kafka.common.security"
    plain = f'{module}.plain.PlainLoginModule required user_ann="{SECRET}" user_bob="{SECRET}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem["both"],
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem["cert"],
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.login.plain.sasl.jaas.config": plain,
        "listener.name.login.scram-sha-512.sasl.jaas.config": f"{module}.scram.ScramLoginModule required;",
        # Kafka's own validator of unsigned tokens checks their subject, life and scope.
        "listener.name.login.oauthbearer.sasl.jaas.config": f"{module}.oauthbearer.OAuthBearerLoginModule "
        'required unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";',
        "listener.name.login.oauthbearer.connections.max.reauth.ms": 3_600_000,  # so tokens' ends count
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:ann;User:CN=test",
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


async def test_a_worker_outlives_its_oauth_tokens(login, servers):
    given = []

    async def grant(request):
        form = await request.post()
        if request.headers["Authorization"] != encode_basic_auth("ann", SECRET):
            return web.json_response({"error": "invalid_client"}, status=401)
        assert form["grant_type"] == "client_credentials"
        given.append(claims := {"sub": "ann", "exp": time.time() + 3, "scope": form["scope"]})
        parts = (
            urlsafe_b64encode(json.dumps(part).encode()).strip(b"=") for part in ({"alg": "none"}, claims)
        )
        return web.json_response({"access_token": f"{b'.'.join(parts).decode()}.", "expires_in": "3"})

    (app := web.Application()).router.add_post("/token", grant)
    async with TestServer(app) as provider:
        settings = login._replace(kafka_oauth_url=str(provider.make_url("/token")), kafka_oauth_scope="kafka")
        async with running(Connection(servers=servers._replace(broker=settings))) as node:
            await feed(node.client, check_ins("ann", 1))
            await asyncio.sleep(given[-1]["exp"] - time.time())
            await feed(node.client, check_ins("ann", 1, first=1))
        with pytest.raises(WayfoldError, match=r"cannot get a token.*401"):
            async with open_log(Connection(servers=Servers(broker=settings._replace(kafka_password="no")))):
                pass


async def test_the_rights_that_the_docs_list_suffice_and_fewer_are_explained(broker, login, servers):
    bob = Connection(servers=servers._replace(broker=login._replace(kafka_username="bob")))
    events = f"{servers.prefix}.events"

    async def grant(kind, name, *operations):
        pattern = ResourcePattern(kind, name, ACLResourcePatternType.PREFIXED)
        allowed = [
            ACL("User:bob", "*", ACLOperation[each], ACLPermissionType.ALLOW, pattern) for each in operations
        ]
        admin.create_acls(allowed)
        await asyncio.sleep(0.5)

    async def refusal():
        with pytest.raises(WayfoldError) as raised:
            async with running(bob):
                pass
        return str(raised.value)

    async with open_log(Connection(servers=servers._replace(broker=login))):
        pass
    with closing(KafkaAdminClient(bootstrap_servers=broker.address)) as admin:
        await grant(ResourceType.TOPIC, events, "WRITE")
        async with open_log(bob) as log:
            await submit(log, 1, check_ins("ann", 1))
        admin.alter_configs([ConfigResource("TOPIC", events, {"cleanup.policy": "compact"})])
        await grant(ResourceType.TOPIC, servers.prefix, "READ", "WRITE")
        await grant(ResourceType.GROUP, servers.prefix, "READ")
        assert "kafka-acls.sh" in await refusal()
        await grant(ResourceType.TOPIC, servers.prefix, "DESCRIBE_CONFIGS")
        assert f"--topic {events} --add-config cleanup.policy=delete" in await refusal()
        admin.alter_configs([ConfigResource("TOPIC", events, {"cleanup.policy": "delete"})])
        await asyncio.sleep(0.5)
    async with running(bob) as node:
        await feed(node.client, check_ins("ann", 1, first=1))
        await node.check_writes()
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


def test_a_last_try_that_times_out_does_not_hide_a_refusal():
    with pytest.raises(WayfoldError, match="Invalid password"), reaching(KafkaSettings("broker:9092")):
        for error in SaslAuthenticationFailedError("Invalid password"), RequestTimedOutError("after 208 ms"):
            logging.getLogger("kafka.net").error("Connection lost: %s", error)
        raise KafkaTimeoutError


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
