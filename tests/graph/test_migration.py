"""Graphs of format 1 open whole. The files in format_1/ are dumps of graphs that commit 907fab9 wrote.

Each has the nodes, the edges, and the stated and effective trust as that commit read them.
"""

import itertools
import json
import multiprocessing
import os
import random
import signal
import threading
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import clear_graph, dump_graph, read_edges
from trustgraph.data.ids import canonicalize_id
from trustgraph.store.database import Database

pytestmark = pytest.mark.default_schema

STATES = ["rewired", "in_place", "interrupted"]


def create_format_1_graph(graph, state):
    dump = json.loads((Path(__file__).with_name("format_1") / f"{state}.json").read_text())
    for _, properties in dump["nodes"]:
        properties |= {k: datetime.fromisoformat(v["datetime"]) for k, v in properties.items() if isinstance(v, dict)}
    clear_graph(graph)
    graph.query(
        "UNWIND $nodes AS row CREATE (node:$(row[0])) SET node = row[1] WITH collect(node) AS nodes "
        "UNWIND $edges AS row WITH row, nodes[row[0]] AS source, nodes[row[2]] AS target "
        "CREATE (source)-[edge:$(row[1])]->(target) SET edge = row[3]",
        nodes=dump["nodes"],
        edges=dump["edges"],
    )
    return dump


def to_weights(rows):
    return {(canonicalize_id(truster), canonicalize_id(trustee)): weight for truster, trustee, weight, *_ in rows}


def assert_same_trust(graph, dump):
    assert to_weights(graph.pull().trust.to_numpy(object)) == to_weights(dump["stated"])
    assert to_weights(graph.pull(rewired=True).trust.to_numpy(object)) == to_weights(dump["effective"])


@pytest.mark.parametrize("state", STATES)
def test_queries_read_format_1_as_it_is(graph, state):
    dump = create_format_1_graph(graph, state)
    before = dump_graph(graph)
    assert_same_trust(graph, dump)
    trusted = graph.trusted([truster for truster, *_ in dump["effective"]], depth=1)
    expected = {pair for pair, weight in to_weights(dump["effective"]).items() if weight > 0}
    assert set(zip(trusted["truster"], trusted["trustee"], strict=True)) == expected
    assert dump_graph(graph) == before


@pytest.mark.parametrize("state", STATES)
def test_first_job_migrates_without_losing_a_link_or_property(graph, state):
    dump = create_format_1_graph(graph, state)
    stated = read_edges(graph, "DROPPED_TRUST") | read_edges(graph, "TRUSTS")
    stated = {pair: properties for pair, properties in stated.items() if properties != {"origin": "trustgraph"}}
    settings, trusts = graph.settings, read_edges(graph, "TRUSTS")
    graph.configure()
    assert graph.query("MATCH (m:TrustGraph) RETURN m.format, m.migrating").to_numpy().tolist() == [[2, None]]
    assert (graph.settings, graph.status()["in_place"]) == (settings, state == "in_place")
    assert read_edges(graph, "TRUSTS") == (trusts if state == "in_place" else stated)
    assert_same_trust(graph, dump)

    graph.rewire()
    assert graph.pull(rewired=True).fingerprint == tg.rewire(graph.pull(), max_similar=3).fingerprint
    graph.restore()
    assert (read_edges(graph, "TRUSTS"), read_edges(graph, "DROPPED_TRUST"), read_edges(graph, "INFERRED_TRUST")) == (
        stated,
        {},
        {},
    )


@pytest.mark.parametrize("job", ["rewire", "run"])
def test_job_that_migrates_also_rewires_correctly(graph, job):
    create_format_1_graph(graph, "interrupted")
    graph.rewire(in_place=True) if job == "rewire" else graph.run(in_place=True, method="papers")
    assert not read_edges(graph, "INFERRED_TRUST")
    assert graph.pull(rewired=True).fingerprint == tg.rewire(graph.pull(), max_similar=3).fingerprint


def test_content_at_migration_is_the_merge_base(graph):
    create_format_1_graph(graph, "rewired")
    file = graph.pull().ratings
    graph.rate(file["user"][0], file["item"][0], 0.5)
    report = graph.load(pd.concat([file[:1], file[2:]]), sync=True)
    assert (report.ratings.outdated, report.ratings.removed, report.ratings.changed) == (1, 1, 0)


def migrate_until_killed(server, transaction_number, delay):
    """Kill this process `delay` seconds after its transaction with this number begins."""
    run_with_retries, counter = Database._run_with_retries, itertools.count()

    def count_and_run(*arguments):
        if next(counter) == transaction_number:
            threading.Timer(delay, os.kill, [os.getpid(), signal.SIGKILL]).start()
        return run_with_retries(*arguments)

    graph = tg.connect(server.uri, server.auth)
    Database._run_with_retries = count_and_run
    graph.configure()
    while True:  # the migration had fewer transactions
        graph.status()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("state", ["rewired", "interrupted"])
def test_killed_migration_loses_nothing_and_converges(graph, neo4j_server, state):
    create_format_1_graph(graph, state)
    graph.configure()
    expected, generator, formats = dump_graph(graph), random.Random(0), set()
    for transaction_number in range(10, 31, 3):
        dump = create_format_1_graph(graph, state)
        arguments = neo4j_server, transaction_number + generator.randrange(3), generator.uniform(0, 0.01)
        process = multiprocessing.get_context("fork").Process(target=migrate_until_killed, args=arguments)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        with graph._client.acquire_job_lock("test"):  # waits for the killed process's transactions
            assert_same_trust(graph, dump)
            formats.add(graph.query("MATCH (m:TrustGraph) RETURN m.format").iloc[0, 0])
        graph.configure()
        assert dump_graph(graph) == expected
        assert graph.load(graph.pull(), sync=True).table["live_only"].sum() == 0
    assert formats == {1, 2}
