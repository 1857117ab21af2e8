"""The Neo4j release, address, JVM options and settings of a local server."""

import json
import socket
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import psutil

USERNAME = DATABASE = "neo4j"
LOOPBACK = "127.0.0.1"
PINS_FILE = Path(__file__).with_name("jars.txt")


@dataclass(frozen=True)
class Release:
    """A Neo4j version: the file that pins its jars, its entry point, and its additional settings."""

    pins_file: Path = PINS_FILE
    main_class: str = "org.neo4j.server.CommunityEntryPoint"
    settings: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Address:
    """The ports and password of a local server. Port 0 means not yet assigned."""

    password: str = field(repr=False)
    bolt_port: int = 0
    http_port: int = 0

    def __post_init__(self) -> None:
        has_valid_ports = all(type(port) is int and 0 <= port < 1 << 16 for port in (self.bolt_port, self.http_port))
        if not (has_valid_ports and isinstance(self.password, str)):
            raise ValueError("password must be a string, and each port an integer from 0 to 65535")

    @classmethod
    def from_json(cls, text: str) -> "Address":
        """Parse address.json, whose keys are a stored format and independent of the field names."""
        stored = json.loads(text)
        return cls(stored["password"], stored.get("bolt_port", 0), stored.get("http_port", 0))

    def to_json(self) -> str:
        return json.dumps({"password": self.password, "bolt_port": self.bolt_port, "http_port": self.http_port})

    @property
    def uri(self) -> str:
        return f"bolt://{LOOPBACK}:{self.bolt_port}"

    @property
    def auth(self) -> tuple[str, str]:
        return USERNAME, self.password

    @property
    def browser_url(self) -> str:
        return f"{self.browser_base_url}?dbms=bolt://{USERNAME}@localhost:{self.bolt_port}&db={DATABASE}"

    @property
    def browser_base_url(self) -> str:
        return f"http://localhost:{self.http_port}/browser/"  # Browser plays guides from this host name only

    def with_free_ports(self) -> "Address":
        """Return a copy in which each port that is in use or unassigned is replaced by a free one."""
        with ExitStack() as open_sockets:

            def reserve_port(port: int) -> int:
                try:
                    listener = socket.create_server((LOOPBACK, port))
                except OSError:
                    listener = socket.create_server((LOOPBACK, 0))
                return int(open_sockets.enter_context(listener).getsockname()[1])

            return replace(self, bolt_port=reserve_port(self.bolt_port), http_port=reserve_port(self.http_port))


def get_memory_mb() -> int:
    """The machine's memory in MB, or its container's limit if that is lower."""
    memory_bytes = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        memory_bytes = min(memory_bytes, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory_bytes >> 20


def build_java_options() -> list[str]:
    """The JVM options. The heap size is an upper bound, like the page cache size: a small graph uses little."""
    opened_packages = ["java.io", "java.nio", "java.util.concurrent", "sun.nio.ch"]
    heap_mb = max(get_memory_mb() // 6, 256)
    return [
        f"-Xmx{heap_mb}m",
        f"-Xmn{heap_mb // 8}m",  # a young generation that grows keeps touching new pages
        "-XX:MetaspaceSize=256m",  # or loading Neo4j's classes causes full collections
        "-XX:+UseParallelGC",  # writes faster than the default collector
        *(["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []),  # fewer page faults
        # Above the defaults, so that the optimizing compiler skips start-up and most of the Cypher planner.
        "-XX:Tier4InvocationThreshold=50000",
        "-XX:Tier4MinInvocationThreshold=10000",
        "-XX:Tier4CompileThreshold=150000",
        "-XX:Tier4BackEdgeThreshold=200000",
        "-XX:+ExitOnOutOfMemoryError",  # the next command then starts a healthy server
        "--enable-native-access=ALL-UNNAMED",
        "-Dio.netty.tryReflectionSetAccessible=true",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened_packages),
    ]


def build_settings(address: Address) -> dict[str, str]:
    """The contents of neo4j.conf for a server that listens on the ports of `address`."""
    bolt_port, http_port = address.bolt_port, address.http_port
    return {
        "server.default_listen_address": LOOPBACK,
        "server.bolt.listen_address": f":{bolt_port}",
        "server.bolt.advertised_address": f"localhost:{bolt_port}",
        "server.http.listen_address": f":{http_port}",
        "server.http.advertised_address": f"localhost:{http_port}",
        "server.http_enabled_modules": "BROWSER",
        "server.memory.pagecache.size": f"{get_memory_mb() // 4}m",
        "dbms.usage_report.enabled": "false",
        "client.allow_telemetry": "false",
        "dbms.security.allow_csv_import_from_file_urls": "false",
        "db.tx_log.rotation.retention_policy": "keep_none",
        "db.tx_log.preallocate": "false",
        "db.shutdown_transaction_end_timeout": "1s",  # the job lock's transaction never ends by itself
        "db.checkpoint.interval.time": "10s",  # recovery replays only what came after the last checkpoint
        "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
    }
