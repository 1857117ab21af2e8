"""Jobs store the statistics that the library reads, and remove them when they no longer hold."""

from tests.graphs import make_ratings, make_two_cluster_ratings
from trustgraph.client import statistics


def read_stored_scales(graph):
    return graph.query("MATCH (stored:TrustGraphStatistics) RETURN stored.min, stored.max").to_numpy().tolist()


def test_publish_stores_statistics_and_load_and_reset_remove_them(graph, monkeypatch):
    monkeypatch.setattr(statistics, "MIN_EDGE_COUNT", 0)
    published_count = graph.run(make_two_cluster_ratings(), method="papers").publish.recommended
    assert (read_stored_scales(graph), graph.status()["recommended"]) == ([[1, 5]], published_count)
    graph.rate("a", "new", 3)
    assert graph.status()["ratings"] == 22
    graph.load(make_ratings(a={"v": 10}))
    assert read_stored_scales(graph) == []
    graph.publish(1, "trust", "rrmc")
    assert read_stored_scales(graph) == [[1, 10]]
    graph.reset()
    assert read_stored_scales(graph) == []
