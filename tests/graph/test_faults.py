import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.graph import faults
from tests.graphs import connect_to_empty_graph, make_links, make_ratings, make_two_cluster_ratings, read_edges
from trustgraph.client import jobs


@pytest.mark.default_schema
def test_killed_jobs_lose_nothing(local_server):
    with connect_to_empty_graph(home=local_server.home):
        assert faults.run_kill_test(local_server, [(job, False) for job in faults.JOBS]) >= 2


def test_threads_and_a_second_process_lose_no_write(graph, neo4j_server):
    assert faults.run_stress_test(neo4j_server.uri, neo4j_server.auth, seconds=4) >= 27


def test_second_job_waits_and_logs_the_lock_holder(graph, caplog):
    graph.load(make_two_cluster_ratings())
    with ThreadPoolExecutor(1) as pool:
        with graph._client.acquire_job_lock("nightly"):
            waiting = pool.submit(graph.rewire)
            with pytest.raises(TimeoutError):
                waiting.result(timeout=1.5)
            assert "the nightly job of process" in graph.status()["running"]
            assert not read_edges(graph, "SIMILAR")
        assert waiting.result().added == 4
    assert "Waiting for the nightly job of process" in caplog.text


def test_live_writes_during_a_load_survive_it(graph, monkeypatch):
    graph.load(make_ratings(a={"x": 1, "y": 1, "z": 1}), make_links(("a", "b", 1), ("a", "c", 1), ("a", "e", 1)))
    write = jobs.write_load

    def write_live():
        graph.rate("a", ["x", "y", "new"], [5, 1, 5])  # y is only said again
        graph.distrust("a", ["b", "c", "d"])

    def write_load_after_live_writes(*arguments):
        thread = threading.Thread(target=write_live)
        thread.start()
        thread.join()
        return write(*arguments)

    monkeypatch.setattr(jobs, "write_load", write_load_after_live_writes)
    graph.load(
        make_ratings(a={"x": 2, "z": 2, "new": 2}), make_links(("a", "b", 2), ("a", "d", 2), ("a", "e", 2)), sync=True
    )
    assert {item: e["rating"] for (_, item), e in read_edges(graph, "RATED").items()} == {
        "x": 5,
        "y": 1,
        "z": 2,
        "new": 5,
    }
    assert set(read_edges(graph, "TRUSTS")) == {("a", "e")}
    assert set(read_edges(graph, "DISTRUSTS")) == {("a", "b"), ("a", "c"), ("a", "d")}
