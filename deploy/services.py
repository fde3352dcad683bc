"""Real Kafka and Redis on free loopback ports, for `make services`, the tests and the benchmarks."""

import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import redis

HOST = "127.0.0.1"
START_TIMEOUT_S = 120
_POM = Path(__file__).with_name("pom.xml")
_JARS = _POM.with_name("target") / "dependency"
_PORTS = range(10_000, 32_000)  # below those that the system gives to outgoing connections
_claims: list[socket.socket] = []


def free_port() -> int:
    """Holding the same number in UDP keeps this and other such processes from choosing it again."""
    while True:
        port = secrets.choice(_PORTS)
        with suppress(OSError), socket.create_server((HOST, port)), ExitStack() as on_failure:
            claim = on_failure.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            claim.bind((HOST, port))
            on_failure.pop_all()
            _claims.append(claim)
            return port


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not installed: run deploy/install-packages.sh")


def kafka_classpath() -> str:
    stamp = _JARS / "pom.xml"
    if not stamp.exists() or stamp.read_bytes() != _POM.read_bytes():
        shutil.rmtree(_JARS, ignore_errors=True)
        command = [program("mvn"), "-q", "-B", "-f", str(_POM), "dependency:copy-dependencies"]
        subprocess.run(command, check=True, stdout=sys.__stderr__)
        shutil.copy(_POM, stamp)
    return f"{_JARS}/*"


class Server:
    """A process that keeps its port and its folder across restarts. As a context, it runs inside."""

    command: list[str]
    process: subprocess.Popen[bytes]

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.port = free_port()
        self.address = f"{HOST}:{self.port}"

    def start(self) -> None:
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=output, stderr=output)
        deadline = time.monotonic() + START_TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError), socket.create_connection((HOST, self.port), timeout=1):
                return
            time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"{self.command[0]} did not start:\n{log.read_text()[-2000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()


class Kafka(Server):
    """A broker in KRaft mode. `listeners` maps the names of further listeners to their protocols.

    In a cluster, `voters` are the controllers' addresses, from node 1 on. Any other node is only a broker.
    """

    def __init__(
        self,
        folder: Path,
        heap_mb: int = 384,
        listeners: Mapping[str, str] = {},
        properties: Mapping[str, object] = {},
        voters: Sequence[str] = (),
        node: int = 1,
    ) -> None:
        super().__init__(folder)
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **listeners}
        self.addresses = {name: f"{HOST}:{free_port()}" for name in protocols} | {"PLAINTEXT": self.address}
        own_controller = self.addresses.pop("CONTROLLER")
        voters = voters or [own_controller]
        if is_voter := node <= len(voters):
            self.addresses["CONTROLLER"] = voters[node - 1]
        settings = {
            "process.roles": "broker,controller" if is_voter else "broker",
            "node.id": node,
            "controller.quorum.voters": ",".join(f"{number}@{at}" for number, at in enumerate(voters, 1)),
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": folder / "log",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
            **properties,
        }
        config = folder / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in settings.items()))
        java = [program("java"), f"-Xmx{heap_mb}m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", kafka_classpath()]
        storage = ["kafka.tools.StorageTool", "format", "-t", "wayfoldLocalClusterIdA", "-c", str(config)]
        subprocess.run([*java, *storage], check=True, stdout=subprocess.DEVNULL)
        self.command = [*java, "kafka.Kafka", str(config)]

    def start(self) -> None:
        """The port opens before the broker serves, so also wait for an answer."""
        super().start()
        self.wait_for_brokers(1)

    def wait_for_brokers(self, count: int) -> None:
        from kafka import KafkaAdminClient

        wait_ms = 1000 * START_TIMEOUT_S
        admin = KafkaAdminClient(
            bootstrap_servers=self.address, bootstrap_timeout_ms=wait_ms, reconnect_backoff_max_ms=200
        )
        with closing(admin):
            while len(admin.describe_cluster()["brokers"]) < count:
                time.sleep(0.1)


class Redis(Server):
    """Saves only when told to, unless `options` say otherwise."""

    def __init__(self, folder: Path, options: Sequence[str] = (), name: str = "redis-server") -> None:
        super().__init__(folder)
        self.url = f"redis://{self.address}"
        self.command = [program(name), "--bind", HOST, "--port", str(self.port), "--save", ""]
        self.command += options

    def client(self, password: str | None = None) -> redis.Redis:
        return redis.Redis(HOST, self.port, password=password or None, protocol=2)


@contextmanager
def services(heap_mb: int = 384) -> Iterator[tuple[Kafka, Redis]]:
    """A broker and a Redis whose data is deleted afterwards."""
    with (
        TemporaryDirectory(prefix="wayfold-services-") as folder,
        Redis(Path(folder, "redis")) as store,
        Kafka(Path(folder, "kafka"), heap_mb) as broker,
    ):
        yield broker, store


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), services() as (broker, store):
        print("# Kafka and Redis run until Ctrl-C, which deletes their data. In other terminals:")
        print(f"export WAYFOLD_KAFKA={broker.address} WAYFOLD_REDIS={store.url}", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
