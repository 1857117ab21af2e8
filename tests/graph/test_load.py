import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import dump_graph, get_pairs, make_links, make_ratings, make_two_cluster_ratings, read_edges
from trustgraph.store.query_loader import load_query


def test_load_writes_what_was_stated(graph):
    report = graph.load(make_ratings(a={"x": 4, 7: -1.5}), make_links(("a", "b", 0.8), ("b", "a", -2), ("a", "a", 1)))
    assert read_edges(graph, "RATED") == {("a", "x"): {"rating": 4}, ("a", 7): {"rating": -1.5}}
    assert read_edges(graph, "TRUSTS") == {("a", "b"): {"weight": 0.8}}
    assert read_edges(graph, "DISTRUSTS") == {("b", "a"): {"weight": -2}}
    assert report.table[["kind", "added", "skipped"]].to_numpy().tolist() == [
        ["ratings", 2, 0],
        ["trust", 2, 1],
    ]


def test_loading_filmtrust_twice_changes_nothing(graph, public_data):
    files = public_data / "filmtrust/ratings.txt", public_data / "filmtrust/trust.txt"
    first = graph.load(*files)
    assert (first.ratings.added, first.trust.added, first.files["ratings"].repeated) == (35_494, 1853, 3)
    second = graph.load(*files)
    assert (second.ratings.unchanged, second.trust.unchanged, second.new_users) == (35_494, 1853, 0)
    assert graph.pull().fingerprint == tg.Dataset(*files).fingerprint


@pytest.mark.parametrize("name", ["create_ratings", "create_links", "update_ratings", "update_links", "create_similar"])
def test_writes_find_their_nodes_by_index(graph, neo4j_server, name):
    graph.load(make_two_cluster_ratings())
    with graph._database.open_session("WRITE") as session:
        plan = str(session.run(f"EXPLAIN {load_query(f'internal/{name}', graph._database.schema)}").consume().plan)
    assert "IndexSeek" in plan
    assert "Scan" not in plan


def test_later_load_changes_replaces_and_withdraws(graph):
    graph.load(
        make_ratings(a={"x": 4, "y": 2}), make_links(("a", "b", 1), ("a", "c", -1), ("a", "d", 1), ("a", "e", 1))
    )
    graph.query("MATCH ({id: 'a'})-[r:RATED]->({id: 'x'}) SET r.note = 'mine'")
    report = graph.load(
        make_ratings(a={"x": 0}), make_links(("a", "b", -1), ("a", "c", 0.5), ("a", "d", 0), ("p", "q", 0))
    )
    assert read_edges(graph, "RATED") == {("a", "x"): {"rating": 0, "note": "mine"}, ("a", "y"): {"rating": 2}}
    assert read_edges(graph, "TRUSTS") == {("a", "c"): {"weight": 0.5}, ("a", "e"): {"weight": 1}}
    assert read_edges(graph, "DISTRUSTS") == {("a", "b"): {"weight": -1}}
    assert (report.ratings.changed, report.ratings.gone) == (1, 1)
    assert (report.trust.changed, report.trust.removed, report.trust.gone, report.new_users) == (2, 1, 1, 0)
    assert "1 no longer in the file" in str(report)


def test_file_without_weights_keeps_weights_but_replaces_distrust(graph):
    graph.load(trust=make_links(("a", "b", 0.3), ("a", "c", -1)))
    graph.load(trust=make_links(("a", "b"), ("a", "c"), ("a", "d")))
    assert read_edges(graph, "TRUSTS") == {("a", "b"): {"weight": 0.3}, ("a", "c"): {}, ("a", "d"): {}}
    assert not read_edges(graph, "DISTRUSTS")


def test_newest_statement_wins_across_loads(graph):
    def rated(rating, day):
        return pd.DataFrame({"user": ["a"], "item": ["x"], "rating": [rating], "time": [day]})

    graph.load(rated(4, "2024-05-01"))
    assert graph.load(rated(1, "2020-01-01")).ratings.outdated == 1
    graph.rate("a", "x", 5)
    graph.load(rated(4, "2024-05-01"))
    assert read_edges(graph, "RATED")["a", "x"]["rating"] == 5
    graph.load(rated(4, "2024-05-01"), overwrite=True)
    assert read_edges(graph, "RATED")["a", "x"] == {"rating": 4, "time": 1714521600}


@pytest.mark.parametrize("in_place", [False, True])
def test_load_updates_a_dropped_link_and_replaces_an_added_one(graph, in_place):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b", 1)))
    graph.rewire(in_place=in_place)
    graph.load(trust=make_links(("a", "b", 0.5), ("a", "c", 0.9)))
    assert read_edges(graph, "DROPPED_TRUST" if in_place else "TRUSTS")["a", "b"] == {"weight": 0.5}
    assert graph.trusted("a", depth=1)[["trustee", "stated"]].to_numpy().tolist() == [["c", True]]
    assert ("a", "c") not in read_edges(graph, "INFERRED_TRUST")
    assert read_edges(graph, "TRUSTS")["a", "c"] == {"weight": 0.9}


def test_sync_removes_what_is_gone_but_not_more_than_half(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b"), ("a", "d"), ("b", "d"), ("c", "a")))
    graph.rewire()
    before = dump_graph(graph)
    with pytest.raises(tg.TrustGraphError, match="remove 3 of the graph's 4 links"):
        graph.load(make_two_cluster_ratings()[1:], make_links(("c", "a")), sync=True)
    assert dump_graph(graph) == before
    report = graph.load(trust=make_links(("c", "a")), sync=True, force=True)
    graph.restore()
    assert (report.trust.removed, set(read_edges(graph, "TRUSTS"))) == (3, {("c", "a")})
    assert len(read_edges(graph, "RATED")) == len(make_two_cluster_ratings())


def test_dry_run_and_a_bad_last_row_write_nothing(graph, tmp_path):
    assert graph.load(make_two_cluster_ratings(), dry_run=True).ratings.added == len(make_two_cluster_ratings())
    (tmp_path / "r.csv").write_text(make_two_cluster_ratings().to_csv(index=False) + "e,x,good\n")
    with pytest.raises(tg.TrustGraphError, match=r"r\.csv.*23.*good"):
        graph.load(tmp_path / "r.csv", make_links(("a", "b")))
    assert graph.query("MATCH (n) RETURN n").empty


def test_attributes_are_set_on_nodes_and_names_appear_in_results(graph):
    users = pd.DataFrame({"id": ["a", "c", "lone"], "name": ["Ann", "<Cy>", None], "age": [30, None, 7]})
    items = pd.DataFrame({"id": ["new"], "title": ["New's"]})
    assert graph.load(make_two_cluster_ratings(), make_links(("a", "c")), users=users, items=items).described == 4
    assert graph.load(users=users).described == 0
    assert graph.query("MATCH (u:User {id: 'c'}) RETURN properties(u) AS p")["p"][0] == {
        "id": "c",
        "name": "<Cy>",
    }
    assert graph.trusted("a")["name"].tolist() == ["<Cy>"]
    for model in ("trust", "blend"):
        assert graph.recommend("a", model=model)["title"].tolist() == ["New's"]


def test_trust_that_matches_no_rater_is_reported_across_loads(graph):
    graph.load(make_ratings(u1={"x": 1}, u2={"x": 2}))
    assert "No trust id matches a rater" in str(graph.load(trust=make_links((1, 2))))


def test_likes_get_lists_but_no_invented_rating(graph):
    graph.run(make_two_cluster_ratings()[["user", "item"]], make_links(("a", "c")), likes=True)
    assert not any(read_edges(graph, "RATED").values())
    assert "rating" not in read_edges(graph, "RECOMMENDED")["a", "new"]
    assert graph.publish().written == 0
    graph.rate("e", "x")
    assert ("e", "x") in get_pairs(graph.pull().ratings)
    for invalid_call in (
        lambda: graph.load(make_two_cluster_ratings()),
        lambda: graph.rate("e", "y", 3),
        lambda: graph.predict("a", "new"),
    ):
        with pytest.raises(tg.TrustGraphError, match="likes"):
            invalid_call()
