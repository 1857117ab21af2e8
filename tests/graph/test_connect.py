import socket

import neo4j
import pytest

import trustgraph as tg
from tests.graphs import make_two_cluster_ratings


@pytest.mark.default_schema
def test_callers_driver_is_used_and_left_open(graph, neo4j_server):
    with neo4j.GraphDatabase.driver(neo4j_server.uri, auth=neo4j_server.auth) as driver:
        with tg.connect(driver=driver, database="neo4j") as other:
            other.load(make_two_cluster_ratings())
        assert driver.execute_query("MATCH (u:User) RETURN count(u)").records[0][0] == 4


def test_environment_names_a_server_and_routing_works(graph, server_env, monkeypatch):
    for name, value in server_env.items():
        monkeypatch.setenv(name, value.replace("bolt://", "neo4j://"))
    with tg.connect() as routed:
        assert routed.run(make_two_cluster_ratings(), method="papers").publish.recommended == 3
        routed.rate("a", "new", 2)
        assert routed.recommend("a").empty


def test_wrong_password_or_address_gets_a_message_without_the_password(neo4j_server, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        closed_uri = f"bolt://127.0.0.1:{closed.getsockname()[1]}"
        for options, message in [
            ({"uri": neo4j_server.uri}, "user name or password"),
            ({"uri": closed_uri}, "is unreachable"),
            ({"uri": "localhost"}, "not a Neo4j address"),
            ({"uri": "bolt://neo4j:hunter22@localhost"}, "out of the address"),
            ({"home": tmp_path / "none", "create": False}, "no graph in"),
        ]:
            with pytest.raises(tg.TrustGraphError, match=message) as error:
                tg.connect(auth=("neo4j", "hunter22"), **options)
            assert "hunter22" not in str(error.value)
    assert not (tmp_path / "none").exists()


def test_newer_format_is_refused_by_name(graph, neo4j_server):
    graph.load(make_two_cluster_ratings())
    graph.query("MATCH (settings:TrustGraph) SET settings.format = 99")
    try:
        for function in (
            lambda: tg.connect(neo4j_server.uri, neo4j_server.auth),
            lambda: graph.rate("a", "x", 1),
            graph.reset,
        ):
            with pytest.raises(tg.TrustGraphError, match="format version 99"):
                function()
    finally:
        graph.query("MATCH (settings:TrustGraph) DELETE settings")
