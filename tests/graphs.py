"""A client on an empty graph, and functions that read it."""

import shutil
import time
from contextlib import contextmanager

import pandas as pd
import pytest

import trustgraph as tg

INDEXED_LABELS = ["User", "Item", "TrustGraphLock"]


@pytest.fixture(scope="session")
def server_env(neo4j_server):
    """The variables that point a command at the tests' server."""
    user, password = neo4j_server.auth
    return {"NEO4J_URI": neo4j_server.uri, "NEO4J_USERNAME": user, "NEO4J_PASSWORD": password}


def clear_graph(graph):
    """Quicker than `reset`, since the constraints stay."""
    graph.query("MATCH (node) CALL (node) { DETACH DELETE node } IN TRANSACTIONS OF 1000 ROWS")
    shutil.rmtree(graph._client.cache.directory, ignore_errors=True)


@pytest.fixture
def graph(neo4j_server):
    with connect_to_empty_graph(neo4j_server.uri, neo4j_server.auth) as graph:
        yield graph


@contextmanager
def connect_to_empty_graph(*arguments, **options):
    with tg.connect(*arguments, **options) as graph:
        clear_graph(graph)
        # Jobs and resets then change no index, which would make Neo4j plan every query again.
        for entity in ("user", "item"):  # which a job under another schema may have left
            graph.query(f"DROP INDEX trustgraph_{entity}_index IF EXISTS")
        for label in INDEXED_LABELS:
            graph.query(f"CREATE CONSTRAINT test_{label} IF NOT EXISTS FOR (node:{label}) REQUIRE node.id IS UNIQUE")
        yield graph
        graph.query("MATCH (settings:TrustGraph) DELETE settings")  # or the next client would adopt its schema
    shutil.rmtree(graph._client.cache.directory, ignore_errors=True)


@pytest.fixture
def unindexed_graph(graph):
    graph.reset()
    for label in INDEXED_LABELS:
        graph.query(f"DROP CONSTRAINT test_{label} IF EXISTS")
    return graph


def dump_graph(graph, with_metadata=True):
    """Every node and edge with its properties, but for the jobs' records and random values."""
    nodes = graph.query(
        "MATCH (n) WHERE NOT n:TrustGraphRun|TrustGraphBase|TrustGraphLog AND ($with_metadata OR NOT n:TrustGraph) "
        "RETURN labels(n) AS labels, "
        "n {.*, generation: null, epoch: null, salt: null, compared: null, fencing_token: null} AS properties",
        with_metadata=with_metadata,
    )
    edges = graph.query("MATCH (a)-[e]->(b) RETURN a.id AS a, type(e) AS type, b.id AS b, properties(e) AS properties")
    return sorted(
        repr((*row[:-1], sorted(row[-1].items()))) for frame in (nodes, edges) for row in frame.to_numpy(object)
    )


def dump_node_properties(graph):
    """Every property of every node as text, but for the merge base's binary rows."""
    return repr(graph.query("MATCH (n) RETURN n {.*, rows: null} AS properties")["properties"].tolist())


def read_edges(graph, kind):
    """The properties of each edge of this type, by pair. No pair may have two."""
    frame = graph.query("MATCH (a)-[e]->(b) WHERE type(e) = $kind RETURN a.id, b.id, properties(e)", kind=kind)
    by_pair = {(source, target): properties for source, target, properties in frame.to_numpy(object)}
    assert len(by_pair) == len(frame), f"a pair has two {kind} edges"
    return by_pair


def get_pairs(frame):
    return set(zip(frame.iloc[:, 0], frame.iloc[:, 1], strict=True))


def make_ratings(**by_user):
    """`make_ratings(a={"x": 4})` as a DataFrame."""
    rows = [(user, item, rating) for user, given in by_user.items() for item, rating in given.items()]
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


def make_links(*rows):
    """`make_links(("a", "b"), ...)` as a DataFrame; a third value is the weight, and a fourth the time."""
    return pd.DataFrame(rows, columns=["truster", "trustee", "weight", "time"][: len(rows[0]) if rows else 2])


def make_two_cluster_ratings():
    """Two clusters: a and c agree, and so do b and d."""
    rising, falling = dict(zip("vwxyz", range(1, 6), strict=True)), dict(zip("vwxyz", range(5, 0, -1), strict=True))
    return make_ratings(a=rising, b=falling, c=rising | {"new": 5}, d=falling)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)
