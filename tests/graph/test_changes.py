"""A refresh reads only what changed, and repeated events keep their count."""

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import clear_graph, make_links, make_two_cluster_ratings, read_edges
from trustgraph.client import change_tracker, mutations
from trustgraph.client.change_tracker import ChangeTracker

CREATE_RATING = "MATCH (u:User {id: 'b'}), (i:Item {id: 'new'}) CREATE (u)-[:RATED {rating: 2, time: $time}]->(i)"


@pytest.fixture
def tracker(graph, monkeypatch):
    monkeypatch.setattr(change_tracker, "COMPARISON_INTERVAL_FACTOR", 1e9)
    graph.load(make_two_cluster_ratings().assign(time=[1.6e9 + day for day in range(21)]), make_links(("a", "b")))
    tracker = ChangeTracker(graph._database)
    tracker.read_graph(rewired=False)
    return tracker


def test_unrelated_writes_are_no_change(graph, tracker):
    graph.query("CREATE (:Order)-[:CONTAINS]->(:Line)")
    data, has_changed = tracker.read_changes()
    assert (data.content_hash, has_changed) == (graph.pull().content_hash, False)


def test_logged_and_timed_writes_are_read_without_a_snapshot(graph, tracker):
    for write in [
        lambda: graph.query(CREATE_RATING, time=1.7e9),
        lambda: graph.rate(["a", "new user"], ["v", "new item"], 2),
        lambda: (graph.unrate("c", "v"), graph.distrust("a", "b"), graph.trust(7, "a")),
    ]:
        write()
        data, has_changed = tracker.read_changes()
        assert (data.content_hash, has_changed) == (graph.pull().content_hash, True)


@pytest.mark.parametrize(
    "write",
    [
        lambda graph: graph.query(CREATE_RATING, time=1.5e9),
        lambda graph: graph.query("MATCH (:User {id: 'a'})-[rated:RATED]->(:Item {id: 'v'}) DELETE rated"),
        lambda graph: graph.load(trust=make_links(("a", "b", 3))),
        lambda graph: graph.rate(list("abcd"), "v", 1),
    ],
    ids=["backdated", "deleted", "job", "log overflow"],
)
def test_other_changes_call_for_a_snapshot(graph, tracker, monkeypatch, write):
    monkeypatch.setattr(mutations, "MAX_LOG_LENGTH", 3)
    write(graph)
    assert tracker.read_changes()[0] is None


def test_refresh_reads_the_whole_graph_only_when_it_is_due(graph, neo4j_server, tracker, monkeypatch):
    with tg.connect(neo4j_server.uri, neo4j_server.auth, refresh=False) as client:
        models = client._client.models
        client.recommend("a")

        def refresh_and_get_rating(user):
            models._refresh_stale_models()
            return models.cached_models[0].model.data.ratings.query("user == @user and item == 'v'")["rating"].item()

        graph.query("MATCH (:User {id: 'a'})-[rated:RATED]->(:Item {id: 'v'}) SET rated.rating = 3")
        graph.rate("b", "v", 2)
        assert (refresh_and_get_rating("b"), refresh_and_get_rating("a")) == (2, 1)
        monkeypatch.setattr(change_tracker.time, "monotonic", lambda: 1e18)
        assert refresh_and_get_rating("a") == 3


@pytest.mark.default_schema
def test_repeated_events_keep_their_count_and_first_time(graph, tmp_path):
    def make_events(*months):
        return pd.DataFrame(
            {"user": "a", "item": "x", "rating": 4, "time": [f"2024-{month:02}-01" for month in months]}
        )

    def get_count_and_first_month():
        (rating,) = graph.pull().ratings.to_dict("records")
        return rating["count"], rating["first_time"].month

    for events, count in [((1, 3), 2), ((1, 3), 2), ((6,), 3), ((6,), 3), ((1, 3, 6, 7), 4)]:
        graph.load(make_events(*events))
        assert get_count_and_first_month() == (count, 1)
    stored = read_edges(graph, "RATED")
    graph.export(tmp_path)
    clear_graph(graph)
    graph.load(tmp_path / "ratings.csv")
    assert read_edges(graph, "RATED") == stored
    graph.query("MATCH (u)-[r:RATED]->(i) REMOVE r.count CREATE (u)-[:RATED {rating: 1, time: r.first_time}]->(i)")
    assert get_count_and_first_month() == (2, 1)  # parallel edges are events too
