"""Real Neo4j servers for the tests, one per pytest-xdist worker, and an in-process command runner."""

import logging
import os
import secrets
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from trustgraph import progress
from trustgraph.cli.main import main
from trustgraph.server.config import Release
from trustgraph.server.local import LocalServer

DOCKER_IMAGE = "neo4j:5.26-community"
# Tests replace the whole graph again and again, and planning a large query anew takes seconds.
TEST_SETTINGS = {"dbms.cypher.min_replan_interval": "1h"}
NEXT_RELEASE = Release(
    pins_file=Path(__file__).with_name("neo4j_next_jars.txt"),
    main_class="org.neo4j.server.Neo4jCommunity",
    settings={
        **TEST_SETTINGS,
        "db.query.default_language": "CYPHER_25",
        "dbms.fleet_manager.enabled": "false",
        "internal.dbms.fleet_discovery.enabled": "false",
    },
)


def pytest_addoption(parser):
    parser.addoption("--next-release", action="store_true", help="run on Neo4j 2026.04 instead of 5.26")


@pytest.fixture(scope="session", autouse=True)
def disable_jvm_optimizer():
    """Test servers are small and short-lived, so they skip the optimising compiler and bytecode verification."""
    os.environ.setdefault(
        "JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    )


@contextmanager
def run_server(server):
    try:
        yield server.start()
    finally:
        server.stop()


def is_docker_available():
    if "DOCKER_HOST" not in os.environ and not Path("/var/run/docker.sock").exists():
        return False
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@pytest.fixture(scope="session")
def local_server(tmp_path_factory):
    """A running LocalServer in the demo's default home. Tests share it, since a new one must plan every query."""
    server = LocalServer(tmp_path_factory.mktemp("neo4j é") / ".trustgraph-demo", Release(settings=TEST_SETTINGS))
    with run_server(server):
        yield server


@pytest.fixture(scope="session")
def neo4j_server(request):
    """Neo4j 5.26, as `.uri` and `.auth`."""
    if request.config.getoption("--next-release"):
        yield request.getfixturevalue("neo4j_next")
    elif is_docker_available():
        from testcontainers.community.neo4j import Neo4jContainer

        with Neo4jContainer(DOCKER_IMAGE, password=secrets.token_hex(12)) as container:
            yield SimpleNamespace(uri=container.get_connection_url(), auth=(container.username, container.password))
    else:
        yield request.getfixturevalue("local_server").start()


@pytest.fixture(scope="session")
def neo4j_next(tmp_path_factory):
    """Neo4j 2026.04 with Cypher 25 as its default language, as `.uri` and `.auth`."""
    with run_server(LocalServer(tmp_path_factory.mktemp("neo4j-next"), NEXT_RELEASE)) as address:
        yield address


@pytest.fixture
def run_main(tmp_path, monkeypatch, capsys):
    """Like `cli`, but in this process, which saves the start-up time of Python."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(progress, "listener", None)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    logger = logging.getLogger("trustgraph")
    monkeypatch.setattr(logger, "handlers", [])
    original_level = logger.level

    def run_command(*arguments, exit_code=0, env=None):
        capsys.readouterr()
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as exit_info:
            patch.setattr(sys, "argv", ["trustgraph", *map(str, arguments)])
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            main()
        stdout, stderr = capsys.readouterr()
        assert "Traceback" not in stderr and exit_info.value.code == exit_code, stderr
        return SimpleNamespace(stdout=stdout, stderr=stderr)

    yield run_command
    logger.setLevel(original_level)
