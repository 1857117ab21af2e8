"""Pearson, 1/d trust and the KNN formula give the same in Cypher as on arrays, in both forms of rewiring."""

from itertools import pairwise, product

import networkx as nx
import pytest

import trustgraph as tg
from tests.cypher.random_graphs import (
    DERIVED,
    IDS,
    INFERRED,
    INTEGER_IDS,
    MOVED,
    create_graph,
    create_random_graph,
    for_random_graphs,
)
from tests.cypher.tables import assert_rows_equal, get_rows
from tests.graphs import clear_graph, read_edges
from trustgraph.data.ids import canonicalize_id
from trustgraph.models.algorithms.similarity import compute_similar_edges


@for_random_graphs(24)
def test_knn_results_equal_fitted_model(client, seed, form):
    graph = create_random_graph(client, seed, form)
    random, data = graph.random, graph.effective_data
    k, depth = random.choice([1, 2, 30]), random.choice([1, 2, 3, 3])
    items = [*IDS, "unknown", "7"]
    rating_unit = 1 if data.likes else data.ratings["rating"].max() - data.ratings["rating"].min()
    for suffix, model in (("", tg.TrustKNN(k, depth)), ("_pearson", tg.PearsonKNN(k))):
        model.fit(data)
        for user in random.sample([*INTEGER_IDS, 404], 3):
            if not data.likes:
                actual = client.cypher(f"predict_rating{suffix}", user=user, newcomer=1, items=items, **model.options)
                assert_rows_equal(actual, model.predict(user, items), rating_unit)
            filters = random.choice([{}, {"among": random.sample(items, 9), "exclude": random.sample(items, 3)}])
            n = random.choice([1, 3, 20])
            actual = client.cypher(f"recommend{suffix}", user=user, newcomer=1, n=n, **filters, **model.options)
            assert_rows_equal(actual, model.recommend(user, n, **filters), rating_unit)


@for_random_graphs(9)
def test_pull_equals_stated_and_effective_links(client, seed, form):
    graph = create_random_graph(client, seed, form)
    assert set(get_rows(client.pull().trust)) == set(get_rows(graph.stated_data.trust))
    difference = set(get_rows(client.pull(rewired=True).trust)) ^ set(get_rows(graph.effective_data.trust))
    # The next test covers an added link beside a moved one.
    assert difference <= {(*pair, 1) for pair in graph.effective_links if graph.pair_kinds[pair] == "dropped"}


def test_pull_follows_added_link_beside_moved_link(client):
    create_graph(client, [2, 7], [[0, 1, *MOVED], [0, 1, *INFERRED]])
    assert get_rows(client.pull(rewired=True).trust) == [(2, 7, 1)]


@pytest.mark.parametrize("query", ["recommend", "recommend_pearson"])
@pytest.mark.parametrize("factor", [1e-9, 1, 1e9])
def test_recommend_lists_unrated_item_in_any_rating_unit(client, query, factor):
    clear_graph(client)
    client.query("CREATE (:User {id: 2})-[:TRUSTS]->(:User {id: 7}), (:Item {id: 'new'})")
    parameters = {"user": 2, "k": 30} | ({"depth": 3} if query == "recommend" else {})
    assert get_rows(client.cypher(query, **parameters)) == [(2, "new", 1, 0, None, 0, "fallback")]

    ratings = {2: {"x": 5, "y": 1}, 7: {"x": 5, "y": 1, "top": 5, "good": 4, "low": 2, "bad": 1}, 8: {"old": 3}}
    client.query(
        "UNWIND $rows AS row MERGE (user:User {id: row[0]}) MERGE (item:Item {id: row[1]}) "
        "CREATE (user)-[:RATED {rating: row[2]}]->(item)",
        rows=[[user, item, rating * factor] for user in ratings for item, rating in ratings[user].items()],
    )
    listed = client.cypher(query, **parameters)
    assert listed["item"].tolist() == ["top", "good", "old", "new", "low", "bad"]
    assert (listed["score"] / factor * 11).tolist() == pytest.approx([2, 1, 0, 0, -1, -2])
    assert client.cypher(query, among=["new"], **parameters)["item"].tolist() == ["new"]


@for_random_graphs(9)
def test_trust_equals_breadth_first_search(client, seed, form):
    graph = create_random_graph(client, seed, form)
    random, data = graph.random, graph.effective_data
    links = {(truster, trustee): weight for truster, trustee, weight, *_ in get_rows(data.trust)}
    stated = {pair for pair, kind in graph.effective_links.items() if kind == "stated"}
    order = data.user_ids.ids.tolist()
    for user in random.sample(INTEGER_IDS, 3):
        depth = random.choice([1, 2, 3, 3])
        network = nx.DiGraph([pair for pair in links if links[pair] > 0 and links.get((user, pair[1]), 1) > 0])
        network.add_node(user)
        distances = nx.single_source_shortest_path_length(network, user, depth)
        del distances[user]
        fewest_added = {
            other: min(
                sum(pair not in stated for pair in pairwise(path))
                for path in nx.all_shortest_paths(network, user, other)
            )
            for other in distances
        }
        assert get_rows(client.cypher("trusted", user=user, depth=depth)) == [
            (user, other, distances[other], 1 / distances[other], fewest_added[other] == 0)
            for other in sorted(distances, key=lambda other: (distances[other], order.index(other)))
        ]
        for other in INTEGER_IDS:
            ((distance, weight, path, kinds),) = get_rows(
                client.cypher("trust_between", truster=user, trustee=other, depth=depth).iloc[:, :4]
            )
            path = list(map(canonicalize_id, path))
            if other in distances:
                assert (distance, weight) == (distances[other], 1 / distances[other])
                assert (path[0], path[-1]) == (user, other) and nx.is_path(network, path)
                assert kinds == ["stated" if pair in stated else "added" for pair in pairwise(path)]
                assert kinds.count("added") == fewest_added[other]
            else:
                assert (distance, weight, path, kinds) == (None, 0, [], [])


@for_random_graphs(9)
def test_behind_recommendation_equals_explain(client, seed, form):
    graph = create_random_graph(client, seed, form)
    random, data = graph.random, graph.effective_data
    model = tg.TrustKNN(random.choice([1, 2, 30]), random.choice([2, 3])).fit(data)
    for user, item in random.sample(list(product(INTEGER_IDS, INTEGER_IDS)), 0 if data.likes else 6):
        actual = client.cypher("behind_recommendation", user=user, item=item, **model.options)
        expected = model.explain(user, item).table.rename(columns={"person": "neighbour"})
        assert_rows_equal(actual, expected[["neighbour", "rating", "weight"]])
        for neighbour, weight, path, rated in get_rows(actual[["neighbour", "weight", "path", "rated"]]):
            endpoints = [
                canonicalize_id(node[client.schema.user_id]) for node in (path.start_node, path.end_node, *rated.nodes)
            ]
            assert endpoints == [user, neighbour, neighbour, item]
            assert len(path) == pytest.approx(1 / weight)


@for_random_graphs(9)
def test_similarity_equals_kernel(client, seed, form):
    graph = create_random_graph(client, seed, form)
    random, data = graph.random, graph.stated_data
    max_similar, ids = random.choice([1, 2, None]), data.user_ids.ids.tolist()
    expected = {
        (ids[source], ids[target]): DERIVED | {"similarity": similarity, "shared": shared, "best": best}
        for source, target, similarity, shared, best in zip(*compute_similar_edges(data, max_similar), strict=True)
    }
    foreign_edges = read_edges(client, "SIMILAR")
    client.query(
        "CREATE (:TrustGraph {format: 1, generation: '', owns_trust: true, alpha: 0, beta: 0, min_shared: 2, "
        "k: 1, depth: 1, max_similar: $max_similar}) "
        "WITH 1 AS once MATCH (a:User), (b:User) WHERE a.id IN [2, 10] "
        "CREATE (a)-[:SIMILAR {origin: 'trustgraph', similarity: 0.123}]->(b)",
        max_similar=max_similar,
    )

    assert client.cypher("compute_similar", users=[7, 2, "nobody"])["users"][0] == 2
    client.cypher("compute_similar")

    derived_edges = client.query("MATCH (a)-[e:SIMILAR {origin: 'trustgraph'}]->(b) RETURN a.id, b.id, properties(e)")
    assert {(canonicalize_id(a), canonicalize_id(b)): values for a, b, values in get_rows(derived_edges)} == expected
    assert len(derived_edges) == len(expected)
    assert get_rows(client.cypher("compute_similar")) == [(len(ids), 0)]
    client.query("MATCH ()-[edge:SIMILAR {origin: 'trustgraph'}]->() DELETE edge")
    assert read_edges(client, "SIMILAR") == foreign_edges

    for user, other in expected.keys() & product(INTEGER_IDS, INTEGER_IDS):
        values = expected[user, other]
        actual = client.cypher("similarity_between", user=user, other=other)
        assert get_rows(actual[["similarity", "shared"]]) == [(values["similarity"], values["shared"])]
        if not data.likes:
            most_similar = tg.PearsonKNN().fit(data).similar_users(user, 3).rename(columns={"similar": "other"})
            assert_rows_equal(
                client.cypher("most_similar", user=user, n=3), most_similar[["other", "similarity", "shared"]]
            )
