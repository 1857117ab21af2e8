"""`where` filters, and what jobs do when items or data vanish."""

import json

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import dump_graph, make_links, make_two_cluster_ratings, read_edges
from trustgraph.client import item_filter
from trustgraph.data.synthetic import generate_skewed_dataset


@pytest.fixture
def catalogue(graph):
    """Of 500 items, the 5 whose id ends in 07 are rare: 1%."""
    data = generate_skewed_dataset(150, 500, 2500, 300)
    graph.load(data.ratings, data.trust, items=pd.DataFrame({"id": range(500)}))
    graph.query(
        "MATCH (item:Item) SET item.rare = item.id % 100 = 7, item.shelf = item.id % 3, "
        "item.tags = ['all', 'tag ' + item.id % 2], item.released = date('2020-01-01') + duration({days: item.id % 2})"
    )
    return graph


def test_filter_applies_before_the_top_n_and_follows_the_live_graph(catalogue, monkeypatch):
    user, rare = catalogue.pull().ratings["user"].iloc[-1], {7, 107, 207, 307, 407}
    rare -= set(catalogue.pull().ratings.query("user == @user")["item"])
    for model in ("blend", "trust", "pearson"):
        assert set(catalogue.recommend(user, where={"rare": True}, model=model)["item"]) == rare
    where = {"shelf": [0, 1], "tags": "tag 1", "released": pd.Timestamp("2020-01-02").date()}
    matching = [item for item in range(500) if item % 3 < 2 and item % 2]
    expected = catalogue.recommend(user, among=matching, model="pearson")
    pd.testing.assert_frame_equal(catalogue.recommend(user, where=where, model="pearson"), expected, check_dtype=False)

    listed = catalogue.recommend(user, where=where)["item"].tolist()
    catalogue.query("MATCH (item:Item {id: $id}) SET item.shelf = 2", id=listed[0])
    relisted = catalogue.recommend(user, where=where)["item"].tolist()
    assert (listed[0] in relisted, len(relisted)) == (False, 10)
    monkeypatch.setattr(item_filter, "MAX_AGE_SECONDS", -1)
    catalogue.recommend(user, where={"shelf": 9})
    catalogue.query("MATCH (item:Item {id: $id}) SET item.shelf = 9", id=listed[0])
    assert catalogue.recommend(user, where={"shelf": 9})["item"].tolist() == listed[:1]

    item = catalogue.pull().ratings["item"].mode()[0]
    similar = catalogue.similar_items(item, 500)["similar"]
    filtered = catalogue.similar_items(item, 3, where={"tags": "tag 0"})
    assert (filtered["similar"].tolist(), filtered["rank"].tolist()) == (
        similar[similar % 2 == 0][:3].tolist(),
        [1, 2, 3],
    )


def test_jobs_keep_the_filter_as_a_setting(catalogue, run_main, server_env):
    def get_published_items():
        return {item for _, item in read_edges(catalogue, "RECOMMENDED")}

    run_main(
        "publish",
        "--where",
        "rare=true",
        "--where",
        "shelf=1",
        "--rating-model",
        "trust",
        "--link-model",
        "rrmc",
        env=server_env,
    )
    assert get_published_items() == {7, 307}
    catalogue.run(method="papers", n=1)
    assert get_published_items() <= {7, 307}
    with pytest.raises(tg.GraphError, match="No item matches"):
        catalogue.run(method="papers", where={"rare": "ture"})
    assert len(catalogue.recommend(0, model="trust")) == 10  # a query uses only its own
    lists = run_main("recommend", "0", "--where", "shelf=2", "--model", "trust", "--format", "json", env=server_env)
    assert {row["item"] % 3 for row in json.loads(lists.stdout)} == {2}
    catalogue.publish(1, "trust", "rrmc", where={})
    assert (catalogue.settings.where, get_published_items() <= {7, 307}) == (None, False)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"colour": "red"}, "'colour'.*title"),
        ("red", "'red'"),
        ({"title": "\ud800"}, "ud800"),
        ({"title": None}, "'title': None"),
    ],
)
def test_invalid_filter_is_an_error_that_changes_nothing(graph, where, message):
    graph.load(make_two_cluster_ratings(), items=pd.DataFrame({"id": ["new"], "title": ["New"]}))
    before = dump_graph(graph)
    for method in (graph.recommend, graph.similar_items, graph.publish, graph.run, graph.configure):
        with pytest.raises(tg.InputError, match=message):
            method(where=where)
    assert dump_graph(graph) == before


@pytest.mark.parametrize("removal", ["REMOVE node:User:Item", "DETACH DELETE node"])
def test_removed_or_unlabelled_node_is_never_served_and_loses_its_published_edges(catalogue, neo4j_server, removal):
    catalogue.run(n=3)
    with tg.connect(neo4j_server.uri, neo4j_server.auth, refresh=False) as client:
        item, trustee = client.recommend(0, 3)["item"][0], client.suggest_trust(0, 3)["trustee"][0]
        catalogue.query(f"MATCH (node:Item {{id: $id}}) {removal}".replace(":User", ""), id=int(item))
        catalogue.query(f"MATCH (node:User {{id: $id}}) {removal}".replace(":Item", ""), id=int(trustee))
        for frame, removed in ((client.recommend(0, 3), item), (client.suggest_trust(0, 3), trustee)):
            assert (removed in frame.iloc[:, 1].tolist(), frame["rank"].tolist()) == (False, [1, 2, 3])
        contributor = client.explain(0, client.recommend(0, 1)["item"][0]).table["person"][0]
        catalogue.query(f"MATCH (node:User {{id: $id}}) {removal}".replace(":Item", ""), id=int(contributor))
        assert contributor not in client.explain(0, client.recommend(0, 1)["item"][0]).table["person"].tolist()
    catalogue.restore()
    assert catalogue.query("MATCH (node)-[{origin: 'trustgraph'}]-() WHERE labels(node) = [] RETURN node").empty


def test_publish_keeps_good_lists_when_most_data_has_vanished(graph):
    ratings = make_two_cluster_ratings()
    graph.run(ratings, make_links(("a", "c")), method="papers")
    before = dump_graph(graph)
    with pytest.raises(tg.GraphError, match=r"5 ratings, but there were 21.*allow_shrink"):
        graph.run(ratings[:5], sync=True, force=True, method="papers")
    assert dump_graph(graph) == before
    graph.load(ratings[:5], sync=True, force=True)
    published = read_edges(graph, "RECOMMENDED")
    with pytest.raises(tg.GraphError, match="allow_shrink"):
        graph.publish(10, "trust", "rrmc")
    assert read_edges(graph, "RECOMMENDED") == published
    assert graph.publish(10, "trust", "rrmc", allow_shrink=True).written > 0


def test_status_exit_code_reports_unfinished_jobs_and_old_lists(graph, run_main, server_env):
    graph.load(make_two_cluster_ratings())
    run_main("status", env=server_env)
    run_main("status", "--max-age", "26h", exit_code=3, env=server_env)
    graph.publish(1, "trust", "rrmc")
    run_main("status", "--max-age", "26h", env=server_env)
    graph.query("MATCH (run:TrustGraphRun {job: 'publish'}) SET run.finished = run.finished - duration('PT27H')")
    run_main("status", "--max-age", "26h", exit_code=3, env=server_env)
    with graph._client.start_job("publish"):
        assert graph.status()["published"] is not None  # the previous one's
    graph.query("MATCH (run:TrustGraphRun {job: 'load'}) SET run.state = 'running'")
    assert json.loads(run_main("status", "--format", "json", exit_code=3, env=server_env).stdout)[0]["unfinished"] == [
        "load"
    ]
    assert "26h" in run_main("status", "--max-age", "26", exit_code=1, env=server_env).stderr
