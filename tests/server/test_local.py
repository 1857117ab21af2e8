import os
import pprint
import resource
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import psutil
import pytest
from neo4j import GraphDatabase
from neo4j.exceptions import DatabaseError

import trustgraph as tg
from tests.cypher.plans import iter_operators
from tests.graph import faults
from tests.graphs import connect_to_empty_graph, make_two_cluster_ratings
from tests.servers import run_server
from trustgraph.errors import InputError, ServerError
from trustgraph.server import config, local
from trustgraph.server.backup import load_backup
from trustgraph.server.local import LocalServer
from trustgraph.store.query_loader import load_query


def spawn_start_command(server):
    command = [sys.executable, "-m", "trustgraph", "server", "start", "--home", server.home]
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell ignores SIGINT
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, preexec_fn=restore_sigint
    )


def find_server_processes(server):
    return [process for process in psutil.process_iter() if server.java.is_server_process(process.pid)]


def run_query(server, cypher, **parameters):
    address = server.start()
    with GraphDatabase.driver(address.uri, auth=address.auth) as driver:
        return [record[0] for record in driver.execute_query(cypher, parameters).records]


@pytest.fixture(scope="module")
def concurrent_start(tmp_path_factory):
    """A new home with special characters in its name, started by two concurrent commands."""
    server = LocalServer(tmp_path_factory.mktemp("homes") / 'it\'s "my" #1: é\\ $HOME')
    try:
        commands = [spawn_start_command(server), spawn_start_command(server)]
        outputs = [command.communicate()[0] for command in commands]
        assert [command.returncode for command in commands] == [0, 0], outputs
        yield SimpleNamespace(server=server, outputs=outputs, address=server.get_status())
    finally:
        server.stop()


@pytest.fixture
def server(concurrent_start):
    return concurrent_start.server


def test_concurrent_start_commands_share_one_server(concurrent_start, server):
    assert all(concurrent_start.address.uri in output for output in concurrent_start.outputs)
    assert sum("trustgraph server stop --home" in output for output in concurrent_start.outputs) == 1
    assert len(find_server_processes(server)) == 1


def test_server_listens_only_on_two_loopback_ports(server):
    address = server.start()
    listen_addresses = [
        connection.laddr
        for connection in find_server_processes(server)[0].net_connections()
        if connection.status == "LISTEN"
    ]
    assert sorted(port for _, port in listen_addresses) == sorted([address.bolt_port, address.http_port])
    assert all(host.endswith("127.0.0.1") for host, _ in listen_addresses)


def test_password_is_stored_only_in_private_address_file(concurrent_start, server):
    address = server.start()
    (process,) = find_server_processes(server)
    assert address.password not in repr([address, concurrent_start.outputs, process.cmdline(), process.environ()])
    files = [path for path in server.home.rglob("*") if path.is_file()]
    assert [path for path in files if address.password.encode() in path.read_bytes()] == [server.address_file]
    assert server.address_file.stat().st_mode & 0o077 == server.directory.stat().st_mode & 0o077 == 0
    assert (server.home / ".gitignore").read_text() == "*\n"


def test_finding_running_server_imports_no_heavy_dependency(server):
    server.start()
    code = "import sys, trustgraph.server.local as s; s.LocalServer(sys.argv[1]).start(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, server.home], text=True).split()
    assert not {"neo4j", "numpy", "requests", "filelock"} & set(modules)


def test_start_after_sigkill_recovers_and_changes_only_the_occupied_port(server, monkeypatch):
    old_address = server.start()
    run_query(server, "CREATE (:Survivor)")
    (process,) = find_server_processes(server)
    process.kill()
    while old_address.with_free_ports() != old_address:
        time.sleep(0.01)
    monkeypatch.setattr(local, "PORT_RELEASE_TIMEOUT_SECONDS", 0)
    assert server.get_status() is None
    with socket.create_server(("127.0.0.1", old_address.http_port)):
        new_address = server.start()
    assert (new_address.uri, new_address.auth) == (
        old_address.uri,
        old_address.auth,
    ) and new_address.http_port != old_address.http_port
    assert run_query(server, "MATCH (n:Survivor) RETURN count(n)") == [1]


@pytest.mark.default_schema
def test_killed_server_loses_nothing_of_a_job(server):
    with connect_to_empty_graph(home=server.home) as other_client:
        faults.run_kill_test(server, [("rewire", True)])
        assert other_client.status()["unfinished"] == []  # it outlived the restart


@pytest.mark.default_schema
def test_ids_are_found_by_seeks_while_index_statistics_are_empty(server):
    with connect_to_empty_graph(home=server.home) as graph:
        graph.query("CALL db.prepareForReplanning()")
        graph.query("UNWIND range(1, 300) AS id CREATE (:User {id: id})-[:RATED {rating: 1}]->(:Item {id: id})")
        for name in ("behind_recommendation", "internal/check_stale_result", "internal/unrate"):
            plan = graph._database.driver.execute_query(f"EXPLAIN {load_query(name)}").summary.plan
            assert not [step for step in iter_operators(plan) if "IndexScan" in step["operatorType"]], name


def test_everything_that_only_reads_works_on_a_read_only_database(server, tmp_path):
    run_query(server, "MATCH (n) DETACH DELETE n")
    with tg.connect(home=server.home) as graph:
        graph.load(make_two_cluster_ratings())
        graph.rewire()
    server.stop()
    release = replace(config.Release(), settings={"server.databases.default_to_read_only": "true"})
    with run_server(LocalServer(server.home, release)) as address, tg.connect(address.uri, address.auth) as graph:
        graph.fit()
        assert graph.recommend("a")["item"].tolist() == ["new"]
        assert graph.trusted("a")["trustee"].tolist() == ["c"]
        assert (graph.status()["ratings"], graph.export(tmp_path)["rows"][0]) == (21, 21)
        assert graph.load(make_two_cluster_ratings(), dry_run=True).ratings.unchanged == 21
        assert graph.rewire(dry_run=True).added == 4
        with pytest.raises(tg.ServerError, match="read-only"):
            graph.rate("a", "new", 1)


def test_sigint_during_start_leaves_no_process(server):
    server.stop()
    command = spawn_start_command(server)
    while not (processes := find_server_processes(server)):
        assert command.poll() is None
        time.sleep(0.02)
    processes[0].suspend()  # so that the start cannot finish before the signal arrives
    command.send_signal(signal.SIGINT)
    assert "Traceback" not in command.communicate()[0]
    assert command.returncode != 0 and find_server_processes(server) == []


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="only Linux can limit another process's file size")
def test_start_after_full_disk_recovers_acknowledged_writes(server):
    run_query(server, "CREATE (:Write {number: 1})")
    (process,) = find_server_processes(server)
    (log_file,) = server.data_directory.glob("transactions/neo4j/neostore.transaction.db.*")
    process.rlimit(resource.RLIMIT_FSIZE, (log_file.stat().st_size + 5000, resource.RLIM_INFINITY))
    with pytest.raises(DatabaseError):
        run_query(server, "CREATE (:Write {number: 2, padding: $padding})", padding=os.urandom(20_000))
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    server.stop()
    torn_log = log_file.read_bytes()

    assert run_query(server, "MATCH (n:Write) RETURN n.number") == [1]
    assert [path.read_bytes() for path in server.torn_log_directory.iterdir()] == [torn_log]


def test_compact_erases_forgotten_user_and_keeps_everything_else(server, run_main):
    user_id, user_name = "Zq#forgotten-é", "Wilhelmina Ørsted-Forgotten, " * 5  # too varied for Neo4j to bit-pack
    snapshot_queries = [
        "MATCH (n) RETURN [labels(n), properties(n)]",
        "MATCH (a)-[e]->(b) RETURN [properties(a), type(e), properties(e), properties(b)]",
        "SHOW CONSTRAINTS YIELD createStatement",
        "SHOW INDEXES YIELD type, labelsOrTypes, properties, state RETURN [type, labelsOrTypes, properties, state]",
    ]

    def take_snapshot():
        return [sorted(map(pprint.pformat, run_query(server, cypher))) for cypher in snapshot_queries]

    def find_files_with_user():
        contents = {path: path.read_bytes() for path in server.home.rglob("*") if path.is_file()}
        patterns = [user_id.encode(), user_name[:20].encode()]
        return [path for path, content in contents.items() if any(pattern in content for pattern in patterns)]

    run_query(server, "CREATE FULLTEXT INDEX names FOR (n:User) ON EACH [n.name]")
    run_query(
        server,
        "CREATE (a:`Their order`:Paid {at: datetime('2024-01-02T03:00:00.000000001[Europe/Paris]'), raw: $raw, "
        "where: point({x: 1, y: 2}), days: [date('2024-01-02')], term: duration('P1M2DT3S'), price: 1.0}), "
        "(a)-[:`IS IN` {count: 1}]->(b), (a)-[:`IS IN` {count: 1}]->(b), (a)-[:SELF]->(a)",
        raw=b"\x00\xff",
    )
    with tg.connect(home=server.home, refresh=False, schema=tg.GraphSchema()) as graph:
        graph.rate([user_id, "ann"], "x", [4, 5])
        run_query(server, "MATCH (n:User {id: $id}) SET n.name = $name", id=user_id, name=user_name)
        assert graph.forget(user_id) == 1
    expected = take_snapshot()
    assert find_files_with_user()

    run_main("compact", "--home", server.home)
    assert find_files_with_user() == []
    assert server.get_status() is not None
    assert take_snapshot() == expected
    assert run_query(server, "CREATE (:Writable) RETURN 1") == [1]


def test_backup_and_compact_do_not_interrupt_a_job(server, run_main):
    with tg.connect(home=server.home) as graph, graph._client.acquire_job_lock("publish"):
        for arguments in (["backup", "a.dump"], ["compact"]):
            assert "the publish job" in run_main(*arguments, "--home", server.home, exit_code=1).stderr


def test_load_backup_restores_dump_and_keeps_replaced_graph(server, run_main, tmp_path):
    notes_query = "MATCH (n:Note) RETURN n.text ORDER BY n.text"
    dump_file = tmp_path / "my graph.dump"
    run_query(server, "CREATE (:Note {text: 'before'})")
    address = server.start()
    run_main("backup", dump_file.name, "--home", server.home)
    assert server.get_status() == address
    assert "exists already" in run_main("backup", dump_file.name, "--home", server.home, exit_code=1).stderr
    run_query(server, "CREATE (:Note {text: 'later'})")
    server.stop()

    (tmp_path / "truncated.dump").write_bytes(dump_file.read_bytes()[: dump_file.stat().st_size // 2])
    with pytest.raises(InputError, match="nothing was changed"):
        load_backup(server, tmp_path / "truncated.dump")
    assert not list(server.home.glob("before-*"))

    message = run_main("load-backup", dump_file.name, "--home", server.home).stderr
    assert run_query(server, notes_query) == ["before"]
    (replaced_server,) = map(LocalServer, server.home.glob("before-*"))
    assert str(replaced_server.home) in message
    try:
        assert run_query(replaced_server, notes_query) == ["before", "later"]
        shutil.rmtree(replaced_server.home)
    finally:
        assert replaced_server.stop(), "the server of a deleted home can still be stopped"


@pytest.mark.parametrize("pid", ["{}", "", "-1", "0", "not a number"])
def test_stale_pid_file_does_not_signal_unrelated_process(tmp_path, pid):
    server = LocalServer(tmp_path)
    server.directory.mkdir()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=server.directory) as unrelated_process:
        (server.directory / "server.pid").write_text(pid.format(unrelated_process.pid))
        assert server.get_status() is None
        assert not server.stop()
        assert unrelated_process.poll() is None


def test_start_reports_full_disk_and_does_not_gitignore_non_empty_home(tmp_path, monkeypatch):
    (tmp_path / "ratings.csv").touch()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(ServerError, match=r"disk .* is full"):
        LocalServer(tmp_path).start()
    assert [path.parent.name for path in tmp_path.rglob(".gitignore")] == ["local-server"]


def test_commands_do_not_create_missing_home(run_main, tmp_path):
    assert "not running" in run_main("server", "stop").stdout
    assert "no local graph" in run_main("backup", "a.dump", exit_code=1).stderr
    assert "no local graph" in run_main("compact", exit_code=1).stderr
    assert "no file" in run_main("load-backup", "a.dump", exit_code=1).stderr
    assert "--home" in run_main("backup", "a.dump", exit_code=1, env={"NEO4J_URI": "unused"}).stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("gigabytes", [1, 4, 24, 512])
def test_heap_and_page_cache_use_at_most_half_of_memory(monkeypatch, gigabytes):
    monkeypatch.setattr(config, "get_memory_mb", lambda: gigabytes * 1024)
    heap = int(config.build_java_options()[0].removeprefix("-Xmx").removesuffix("m"))
    page_cache = int(config.build_settings(config.Address("x"))["server.memory.pagecache.size"].removesuffix("m"))
    assert gigabytes * 1024 * 0.25 < heap + page_cache <= gigabytes * 1024 * 0.5


def test_address_file_keys_are_stable():
    stored = '{"password": "x", "bolt_port": 1, "http_port": 2}'
    assert config.Address.from_json(stored).to_json() == stored


@pytest.mark.parametrize("content", ["", "[]", "{}", '{"password": 1}', '{"password": "x", "bolt_port": 99999}'])
def test_invalid_address_file_raises_server_error(tmp_path, content):
    server = LocalServer(tmp_path)
    server.create_home()
    server.address_file.write_text(content)
    with pytest.raises(ServerError, match=r"address\.json must be JSON"):
        server.start()
