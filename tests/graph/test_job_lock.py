"""Jobs on a server that others run: behind a proxy, after losing the lock, and on a read-only database."""

import logging

import pytest

import trustgraph as tg
from tests.graph.proxy import run_proxy
from tests.graphs import dump_graph, make_links, make_two_cluster_ratings, read_edges, wait_until
from trustgraph.client import jobs
from trustgraph.store import locking


def test_job_completes_behind_a_proxy_that_closes_idle_connections(graph, neo4j_server, monkeypatch):
    monkeypatch.setattr(locking, "HEARTBEAT_SECONDS", 0.1)
    write_rewiring = jobs.JobRunner._write_rewiring

    def stay_idle_first(runner, plan):
        closed_count = proxy.closed_count
        wait_until(lambda: proxy.closed_count > closed_count)
        return write_rewiring(runner, plan)

    monkeypatch.setattr(jobs.JobRunner, "_write_rewiring", stay_idle_first)
    with run_proxy(neo4j_server.uri, idle_timeout=3) as proxy, tg.connect(proxy.uri, neo4j_server.auth) as client:
        assert client.run(make_two_cluster_ratings(), method="papers").publish.recommended == 3
    assert graph.status()["unfinished"] == []


@pytest.mark.parametrize("loss", ["terminated", "superseded"])
def test_job_that_lost_its_lock_writes_nothing_more(graph, loss):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b")))
    graph.rewire()
    with graph._client.acquire_job_lock("test") as lock:
        lock.write_metadata(k=7)
        if loss == "terminated":
            (holder,) = graph.query("SHOW TRANSACTIONS YIELD * WHERE metaData.trustgraph_job IS NOT NULL").transactionId
            graph.query("TERMINATE TRANSACTION $holder", holder=holder)
        else:  # as on a former leader, where the lock's transaction still seems to be open
            graph.query("MATCH (settings:TrustGraph) SET settings.fencing_token = 'of the next job'")
        before = dump_graph(graph)

        def write_batch(transaction, begin_writes):
            transaction.run("CREATE (:Written)")

        writes = [
            lambda: lock.write_metadata(k=8),
            lambda: lock.write_in_batches("restore"),
            lambda: list(lock.write_concurrently([write_batch])),
        ]
        if loss == "superseded":  # the checks inside a writer's own transaction, and inside each batch of a query
            writes.append(lambda: lock._write_in_slot(1, write_batch))
            with pytest.raises(tg.ServerError, match="by zero"):
                lock.database.write_in_batches("restore", fencing_token=lock._token)
        for write in writes:
            with pytest.raises(tg.ServerError, match="lost the job lock"):
                write()
        assert dump_graph(graph) == before
    assert graph.restore()["returned"][0] == 1
    assert not read_edges(graph, "INFERRED_TRUST")


def test_only_one_writer_at_a_time_changes_existing_edges(graph, caplog):
    graph.load(make_two_cluster_ratings())
    events = []

    def write_batch(transaction, begin_writes):
        begin_writes(True)
        events.append("begin")
        transaction.run("MATCH (user:User) SET user.visits = coalesce(user.visits, 0) + 1").consume()
        events.append("end")

    with caplog.at_level(logging.WARNING), graph._client.acquire_job_lock("test") as lock:
        list(lock.write_concurrently([write_batch] * 6))
    assert (events, caplog.text) == (["begin", "end"] * 6, "")
