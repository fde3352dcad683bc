"""One real Kafka and one real Redis for the whole session. Each test works under its own prefix."""

import os
from pathlib import Path
from uuid import uuid4

import pytest

from deploy.replicated import redis_cluster
from deploy.services import Kafka, Redis, free_port
from wayfold.stream_app.settings import Connection, KafkaSettings, RedisSettings, Servers

# Before numba is imported: a kernel that indexes past an array raises. Such builds have a cache of their own.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[1] / ".cache" / "kernels"))


@pytest.fixture(scope="session", autouse=True)
def _no_ambient_settings():
    """A test that names no server meets a closed port, never one that the developer runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WAYFOLD_")]:
            patch.delenv(name)
        patch.setenv("WAYFOLD_KAFKA", f"127.0.0.1:{free_port()}")
        patch.setenv("WAYFOLD_REDIS", f"redis://127.0.0.1:{free_port()}")
        patch.setenv("WAYFOLD_PORT", "0")
        yield


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def own_redis(tmp_path):
    """For a test that restarts or reconfigures it."""
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture(scope="session")
def redis_nodes(tmp_path_factory):
    with redis_cluster(tmp_path_factory.mktemp("cluster")) as servers:
        yield servers


@pytest.fixture
def prefix():
    return f"test-{uuid4().hex[:8]}"


@pytest.fixture
def servers(kafka, redis_server, prefix):
    return Servers(prefix, KafkaSettings(kafka.address, partitions=3), RedisSettings(redis_server.url))


@pytest.fixture
def server_flags(servers):
    broker, store = servers.broker, servers.store
    return ["--kafka", broker.kafka, "--redis", store.redis, "--prefix", servers.prefix, "--partitions", "3"]


@pytest.fixture(params=["kafka", "embedded"])
def connection(request, tmp_path):
    """Runs the test in both modes."""
    if request.param == "embedded":
        return Connection(data_dir=str(tmp_path / "data"))
    return Connection(servers=request.getfixturevalue("servers"))


@pytest.fixture(scope="session")
def trained_models():
    """Two models of simulated cities, with different intents."""
    from benchmarks.chaos.checker import train_models

    return train_models(2)
