"""With the statistics that a job stores, the library gives the same results as Python, and scans nothing."""

import pytest

import trustgraph as tg
from tests.cypher.plans import iter_operators
from tests.cypher.random_graphs import IDS, INTEGER_IDS, create_random_graph, for_random_graphs
from tests.cypher.tables import assert_rows_equal
from tests.graphs import clear_graph
from trustgraph.client import statistics
from trustgraph.store.query_loader import load_query

ITEMS = [*IDS, "unknown", "7"]
CREATE_CHAIN = """
UNWIND range(1, 300) AS id
CREATE (:User {id: id})-[:RATED {rating: 1 + id % 5}]->(:Item {id: id})
"""


def store_statistics(client):
    properties = statistics.compute_statistics(client._database, client.pull())
    client._database.write("internal/write_statistics", statistics=properties)


@for_random_graphs(8)
def test_results_equal_fitted_model_and_scan(client, seed, form, monkeypatch):
    graph = create_random_graph(client, seed, form)
    random, data, scanned_summary = graph.random, graph.effective_data, client.cypher("summary")
    monkeypatch.setattr(statistics, "POPULAR_ITEM_COUNT", random.choice([4, 1000]))  # 4 cannot fill every list
    store_statistics(client)
    assert client.cypher("summary").equals(scanned_summary)
    rating_unit = 1 if data.likes else data.ratings["rating"].max() - data.ratings["rating"].min()
    for suffix, model in (("", tg.TrustKNN(2)), ("_pearson", tg.PearsonKNN(2))):
        model.fit(data)
        for user in [*random.sample(INTEGER_IDS, 2), 404]:
            if not data.likes:
                actual = client.cypher(f"predict_rating{suffix}", user=user, newcomer=1, items=ITEMS, **model.options)
                assert_rows_equal(actual, model.predict(user, ITEMS), rating_unit)
            filters = random.choice([{}, {}, {"among": random.sample(ITEMS, 9), "exclude": random.sample(ITEMS, 3)}])
            n = random.choice([1, 3, 20])
            actual = client.cypher(f"recommend{suffix}", user=user, newcomer=1, n=n, **filters, **model.options)
            assert_rows_equal(actual, model.recommend(user, n, **filters), rating_unit)


def test_statistics_are_used_until_rating_count_changes_by_one_percent(client):
    def predict_global_mean():
        return client.cypher("predict_rating_pearson", user=404, newcomer=1, items=ITEMS, k=2)["rating"].iloc[-2]

    clear_graph(client)
    client.query(CREATE_CHAIN)
    store_statistics(client)
    for rating_count, expected_mean in ((301, 3), (302, 3), (303, 3), (304, 920 / 304)):
        client.query("CREATE (:User {id: $id})-[:RATED {rating: 5}]->(:Item {id: $id})", id=rating_count + 1000)
        assert predict_global_mean() == pytest.approx(expected_mean)
        assert client.cypher("summary")["ratings"][0] == rating_count


@pytest.mark.parametrize("name", ["recommend_pearson", "summary"])
def test_no_scan_runs_once_statistics_are_stored(client, name):
    def count_scanned_rows():
        parameters = {"user": 404, "newcomer": 1, "n": 3, "k": 2, "among": None, "exclude": None}
        with client._database.open_session() as session:
            profile = session.run(f"PROFILE {load_query(name, client.schema)}", parameters).consume().profile
        # Without indexes, finding one user or item is a scan too, so this counts the relationships that are read.
        return sum(step["rows"] for step in iter_operators(profile) if "Expand" in step["operatorType"])

    clear_graph(client)
    client.query(CREATE_CHAIN)
    assert count_scanned_rows() >= 300
    store_statistics(client)
    assert count_scanned_rows() <= 6
