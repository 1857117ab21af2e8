"""Results are current, whoever wrote."""

import mmap
import multiprocessing
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import (
    dump_graph,
    dump_node_properties,
    get_pairs,
    make_links,
    make_ratings,
    make_two_cluster_ratings,
    read_edges,
    wait_until,
)
from trustgraph.client import change_tracker
from trustgraph.client.edge_comparison import are_edges_unchanged
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.models.query import RATING_TIMES
from trustgraph.models.reputation import compute_reputation
from trustgraph.store.schema import read_metadata


@pytest.fixture
def snapshot_reads(monkeypatch):
    """Records each snapshot that is read for a model."""
    calls, real = [], change_tracker.read_snapshot
    monkeypatch.setattr(change_tracker, "read_snapshot", lambda *a, **k: calls.append(1) or real(*a, **k))
    return calls


@pytest.fixture
def connect_without_refresh(neo4j_server):
    """A client as a command has it: short-lived, with no thread."""
    return lambda: tg.connect(neo4j_server.uri, neo4j_server.auth, refresh=False)


def test_new_user_is_immediately_recommended_a_trusted_users_item(graph):
    graph.load(make_ratings(b={"x": 5}))
    graph.recommend("b")
    graph.trust("n", "b")
    for model in ("blend", "trust", "uptrust"):
        assert graph.recommend("n", model=model)["item"].tolist() == ["x"]


def test_knn_results_after_a_plain_write_equal_a_refit_without_a_snapshot(
    graph, connect_without_refresh, snapshot_reads
):
    graph.load(generate_demo_dataset())
    graph.rewire()
    graph.query("MATCH (:User {id: 'bob'})-[rated:RATED]->() SET rated.rating = 6 - rated.rating")
    data, users, items = (
        graph.pull(rewired=True),
        ["bob", "ann", "nobody", "bob"],
        ["Alien", "Alien", "Alien", "?"],
    )
    with connect_without_refresh() as client:
        for model in (tg.TrustKNN(k=5, depth=2), tg.PearsonKNN()):
            results = (
                client.predict(users, items, model=model),
                client.recommend(users, 5, exclude="Alien", model=model),
            )
            model.fit(data)
            rebuilt = model.predict(users, items), model.recommend(users, 5, exclude="Alien")
            for result, expected in zip(results, rebuilt, strict=True):
                pd.testing.assert_frame_equal(result, expected, check_dtype=False)
    assert not snapshot_reads


def test_stale_blend_is_reused_with_the_users_current_edges(
    graph, connect_without_refresh, snapshot_reads, monkeypatch
):
    graph.load(generate_demo_dataset())
    with connect_without_refresh() as first:
        first.fit()
        items, trustees = first.recommend("ann"), first.suggest_trust("ann")
    with connect_without_refresh() as second:
        pd.testing.assert_frame_equal(second.recommend("ann"), items)
        assert not second.stale_model_names
        graph.query("CREATE (:Order)")
        with monkeypatch.context() as patch:  # after an unrelated write, no Dataset is built for the user
            patch.delattr("trustgraph.client.query_executor.read_user_edges")
            pd.testing.assert_frame_equal(second.recommend("ann"), items)
            pd.testing.assert_frame_equal(second.suggest_trust("ann"), trustees)
        graph.rate("ann", items["item"][0], 1)
        graph.distrust("ann", trustees["trustee"][0])
        graph.trust("newcomer", "bob")
        assert items["item"][0] not in set(second.recommend("ann")["item"])
        assert trustees["trustee"][0] not in set(second.suggest_trust("ann")["trustee"])
        assert second.recommend("newcomer")["item"].tolist() != second.recommend("unknown")["item"].tolist()
        assert second.stale_model_names == ["link-blend", "rating-blend"]
    assert len(snapshot_reads) == 1

    # Everyone else's changes arrive in the background.
    graph.recommend("ann")
    graph.query("MATCH (u:User) WITH u LIMIT 30 MERGE (i:Item {id: 'Hit'}) CREATE (u)-[:RATED {rating: 5}]->(i)")
    wait_until(lambda: len(graph.recommend("unknown", among="Hit")))


def test_current_saved_model_provides_the_data_for_other_queries(graph, connect_without_refresh, snapshot_reads):
    data = generate_demo_dataset()
    graph.load(data)
    graph.fit()
    snapshot_reads.clear()
    with connect_without_refresh() as client:
        pd.testing.assert_frame_equal(client.reputation(), compute_reputation(data))
        similar = client.similar_users(iter(["ann"]))
        pd.testing.assert_frame_equal(similar, tg.PearsonKNN().fit(data).similar_users("ann"))
        assert not snapshot_reads
        graph.trust("newcomer", "ann")
        assert "newcomer" in set(client.reputation()["user"])


@pytest.mark.parametrize(
    "change",
    [
        "SET rated.rating = 6 - rated.rating",
        "SET rated.time = rated.time + 1e8",
        "DELETE rated",
        "CREATE (user)-[:RATED {rating: 1, time: 2e9}]->(item)",
        "SET link.weight = 0.25",
        "CREATE (user)-[:DISTRUSTS]->(trustee) DELETE link",
        "CREATE (trustee)-[:DISTRUSTS]->(user)",
    ],
)
def test_edge_comparison_detects_only_a_change_of_the_users_edges(graph, change):
    def is_unchanged(user):
        ((ratings, links),) = graph._database.read("internal/pull_user_edges", users=[user])
        return are_edges_unchanged(model, user, ratings, links)

    graph.query(
        "CREATE (user:User {id: '7'})-[:RATED {rating: 5, time: 1e9}]->(item:Item {id: 'x'}), "
        "(user)-[:TRUSTS]->(:User {id: 'b'})-[:RATED {rating: 1, time: datetime('2020-01-01')}]->(item), "
        "(user)<-[:DISTRUSTS {weight: 2}]-(:User {id: 'c'})-[:RATED {rating: 2}]->(item)"
    )
    model = SimpleNamespace(data=graph.pull(), _time_fields=RATING_TIMES)
    assert all(map(is_unchanged, [7, "b", "c", "unknown"]))
    graph.query(f"MATCH (trustee)<-[link:TRUSTS]-(user)-[rated:RATED]->(item) {change}")
    assert (is_unchanged(7), is_unchanged("c")) == (False, True)


def test_query_on_a_busy_graph_takes_one_round_trip_and_misses_no_change(graph, connect_without_refresh, monkeypatch):
    graph.load(generate_demo_dataset())
    with connect_without_refresh() as client:
        expected = client.recommend("ann")["item"].tolist()
        queries, stream = [], client._database.stream
        monkeypatch.setattr(
            client._database, "stream", lambda *args, **kwargs: queries.append(args[1]) or stream(*args, **kwargs)
        )

        def recommend_after_unrelated_writes():
            for _ in range(2):
                graph.query("CREATE (:Order)")
                queries.clear()
                items = client.recommend("bob")["item"].tolist()
            assert queries == ["internal/check_stale_result"]
            return items

        recommend_after_unrelated_writes()
        assert client.recommend("ann")["item"].tolist() == expected
        graph.rate("ann", expected[0], 1)
        assert expected[0] not in client.recommend("ann")["item"].tolist()
        deleted_item = recommend_after_unrelated_writes()[0]
        graph.query("MATCH (item:Item {id: $id}) DETACH DELETE item", id=deleted_item)
        assert deleted_item not in client.recommend("bob")["item"].tolist()


def test_command_maps_a_saved_model_until_its_file_changes(graph, connect_without_refresh):
    def load_saved_model():
        with connect_without_refresh() as client:
            return client._client.cache.load_model(tg.RatingBlend(), read_metadata(client._database))

    graph.load(make_two_cluster_ratings())
    expected, mapped = graph.recommend("a"), load_saved_model().model
    assert mapped._mapped_properties.keys() <= vars(mapped).keys()
    pd.testing.assert_frame_equal(mapped.recommend("a"), expected)
    path = next(graph._client.cache.directory.rglob("rating-blend.model"))
    for key, array in tg.load_model(path).fitted_params.items():
        np.testing.assert_array_equal(mapped.fitted_params[key], array, strict=True)
        assert mapped.fitted_params[key].flags.aligned
    assert isinstance(mapped.data.rated.value.base.base.obj, mmap.mmap)
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(mapped.data.by_user.indices.tobytes()))
        file.write(b"\x7f" * 4)
    assert load_saved_model() is None


def test_corrupt_cache_is_rebuilt(graph, connect_without_refresh):
    graph.load(make_two_cluster_ratings())
    expected = graph.recommend("a")
    for path in graph._client.cache.directory.rglob("rating-blend.*"):
        path.write_bytes(path.read_bytes()[:40])
    with connect_without_refresh() as client:
        pd.testing.assert_frame_equal(client.recommend("a"), expected)
    assert tg.load_model(next(graph._client.cache.directory.rglob("rating-blend.model"))).recommend("a")[
        "item"
    ].tolist() == ["new"]


@pytest.mark.default_schema
def test_forget_erases_the_user_from_graph_and_models(graph, connect_without_refresh):
    graph.run(
        make_two_cluster_ratings().replace("c", "secret"),
        make_links(("a", "b"), ("b", "secret"), ("d", "a"), ("b", "d")),
    )
    with connect_without_refresh() as other:
        assert ("a", "secret") in get_pairs(other.suggest_trust("a"))
        assert graph.forget("secret") == 1
        assert not list(graph._client.cache.directory.rglob("*.*"))
        assert "secret" not in set(other.suggest_trust("a")["trustee"])
    assert "secret" not in dump_node_properties(graph)
    ranks = sorted(edge["rank"] for (user, _), edge in read_edges(graph, "PREDICTED_TRUST").items() if user == "a")
    assert ranks == list(range(1, len(ranks) + 1))


def test_restore_does_not_recreate_a_withdrawn_link(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b", 0.5), ("a", "d", 0.5)))
    graph.rewire()
    assert (graph.untrust("a", "b"), graph.untrust("a", "b")) == (1, 0)
    graph.trust("a", ["d", "c"])
    graph.restore()
    assert read_edges(graph, "TRUSTS") == {("a", "d"): {"weight": 0.5}, ("a", "c"): {}}


def test_list_of_edits_is_one_statement_and_applies_in_order(graph, monkeypatch):
    graph.load(make_two_cluster_ratings())
    queries, stream = [], graph._database.stream
    monkeypatch.setattr(graph._database, "stream", lambda *a, **k: queries.append(a[1]) or stream(*a, **k))
    graph.rate(["n", "n", "m", "n"], ["p", "q", "p", "p"], [1, 2, 3, 4])
    graph.trust(["n", "o", "n"], ["o", "n", "o"], [1, 2, 3])
    graph.distrust("o", ["n", "a", "b"])
    graph.rate([], [], [])
    assert graph.unrate(["n", "n", "nobody", "a"], ["q", "q", "q", "v"]) == 2
    assert graph.untrust("o", ["a", "a", "nobody"]) == 1
    edit_queries = [name for name in queries if not name.endswith(("acquire_write_lock", "log_live_writes"))]
    assert len(edit_queries) == 5
    ratings = read_edges(graph, "RATED")
    assert (ratings["n", "p"], ratings["m", "p"], ("n", "q") in ratings) == ({"rating": 4}, {"rating": 3}, False)
    assert read_edges(graph, "TRUSTS") == {("n", "o"): {"weight": 3}}
    assert set(read_edges(graph, "DISTRUSTS")) == {("o", "n"), ("o", "b")}


@pytest.mark.default_schema
def test_first_write_to_an_applications_graph_requires_a_schema(graph, neo4j_server):
    graph.query("CREATE (:Customer {id: 1})-[:REVIEWED {stars: 5}]->(:Product {id: 2})")
    before = dump_graph(graph)
    for write in (lambda: graph.rate(1, 2, 3), lambda: graph.cypher("state_trust", truster=1, trustee=2)):
        with pytest.raises(tg.GraphError, match=r"(?s)REVIEWED.*Nothing was written"):
            write()
    assert dump_graph(graph) == before
    with tg.connect(neo4j_server.uri, neo4j_server.auth, schema=tg.GraphSchema()) as client:
        client.rate(1, 2, 3)
    assert read_edges(graph, "RATED") == {(1, 2): {"rating": 3}}


@pytest.mark.parametrize(
    ("verb", "arguments"),
    [
        ("rate", ("a", "x", "good")),
        ("rate", ("a", ["x", "y"], [1, float("nan")])),
        ("rate", (None, "x", 1)),
        ("rate", ("a", "fresh")),
        ("trust", (7, "7")),
        ("trust", ("a", "b", -1)),
        ("distrust", ("a", "b", 0)),
    ],
)
def test_bad_write_is_refused(graph, verb, arguments):
    graph.load(make_two_cluster_ratings())
    with pytest.raises(tg.TrustGraphError):
        getattr(graph, verb)(*arguments)
    assert graph.pull().fingerprint == tg.Dataset(make_two_cluster_ratings()).fingerprint


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_worker_uses_its_parents_client(graph):
    graph.load(make_two_cluster_ratings())
    graph.recommend("a")

    def serve(name):
        for item in "vwx":
            graph.rate(name, item, 3)
        assert set(graph.recommend(name)["item"]) == {"y", "z", "new"}

    workers = [multiprocessing.get_context("fork").Process(target=serve, args=[name]) for name in "pq"]
    for worker in workers:
        worker.start()
    serve("r")
    for worker in workers:
        worker.join(120)
        assert worker.exitcode == 0
    assert len(read_edges(graph, "RATED")) == len(make_two_cluster_ratings()) + 9


def test_recommend_includes_rated_items_on_request(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "c")))
    for model in ("blend", "trust"):
        assert set(graph.recommend("a", include_rated=True, model=model)["item"]) == {*"vwxyz", "new"}
