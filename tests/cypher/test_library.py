"""Every file of the library: its header, its plan, and its result on the demo community."""

import re
from collections import Counter

import pytest

import trustgraph as tg
from tests.cypher.plans import iter_operators
from tests.cypher.tables import assert_rows_equal, get_rows
from tests.graphs import read_edges
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.store.query_library import load_library
from trustgraph.store.query_loader import load_query

QUERIES = list(load_library().values())


@pytest.fixture(scope="module")
def demo(client):
    client.run(generate_demo_dataset(), method="papers")
    return client


@pytest.fixture(scope="module")
def data(demo):
    return demo.pull(rewired=True)


@pytest.fixture(scope="module")
def pair_kinds(data):
    """The kind of each pair's link."""
    effective_pairs = {row[:2] for row in get_rows(data.trust)}
    stated = {
        (truster, trustee): "distrust"
        if weight < 0
        else "stated"
        if (truster, trustee) in effective_pairs
        else "dropped"
        for truster, trustee, weight in get_rows(data.as_stated().trust)
    }
    return dict.fromkeys(effective_pairs, "added") | stated


def get_result_summary(graph, mode, query, **parameters):
    with graph._database.driver.session(notifications_min_severity="WARNING") as session:
        return session.run(
            f"{mode} {load_query(query.name, graph._database.schema)}", query.example | parameters
        ).consume()


def count_db_hits(graph, name, **parameters):
    profile = get_result_summary(graph, "PROFILE", load_library()[name], **parameters).profile
    return sum(step["dbHits"] for step in iter_operators(profile))


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query.name)
def test_header_has_summary_and_every_parameter(query):
    assert query.summary.endswith(".")
    assert set(query.example) == set(re.findall(r"\$(\w+)", query.body))
    assert query.body.startswith(":auto") == ("IN TRANSACTIONS" in query.body)


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query.name)
def test_plan_uses_index_seek_and_enumerates_no_paths(demo, query):
    summary = get_result_summary(demo, "EXPLAIN" if query.writes else "PROFILE", query)
    assert not [note for note in summary.gql_status_objects if note.raw_classification == "DEPRECATION"]
    steps = list(iter_operators(summary.profile or summary.plan))
    assert not [step for step in steps if re.match(r"VarLengthExpand|Repeat|AllNodesScan", step["operatorType"])]
    if {"user", "truster"} & query.example.keys():
        assert any("IndexSeek" in step["operatorType"] for step in steps)
        scans = [step for step in steps if "Scan" in step["operatorType"] and step.get("dbHits", 1)]
        # A write samples a bounded number of links for their property types.
        assert all(re.search(r":TrustGraph|\[sample:", step["args"]["Details"]) for step in scans)


def test_trusted_takes_fewer_db_hits_than_there_are_paths(demo):
    costs = [count_db_hits(demo, "trusted", depth=depth) for depth in (1, 2, 3)]
    paths = demo.query("MATCH (:User {id: 'ann'})-[:TRUSTS|INFERRED_TRUST*1..3]->() RETURN count(*)").iloc[0, 0]
    assert 3 * costs[0] < costs[1] < costs[2] < paths


def test_only_fallback_scans_all_ratings(demo, data):
    covered, fallback = (count_db_hits(demo, "predict_rating", depth=1, items=[item]) for item in ("Alien", "unknown"))
    assert covered + len(data.rated) < fallback


@pytest.mark.parametrize("user", ["ann", "bob", "ann7"])
def test_recommend_equals_model_with_over_100_neighbours(demo, data, user):
    assert len(demo.cypher("trusted", user=user)) > 100
    assert_rows_equal(demo.cypher("recommend", user=user), tg.TrustKNN().fit(data).recommend(user))
    assert_rows_equal(demo.cypher("recommend_pearson", user=user), tg.PearsonKNN().fit(data).recommend(user))


def test_null_means_active_setting_and_count_may_be_float(demo):
    parameters = {"user": "ann", "among": None, "exclude": None, "newcomer": None}
    floats = demo.query(load_query("recommend"), n=3.0, k=30.0, depth=3.0, **parameters)
    assert len(floats) == 3 and floats.equals(
        demo.query(load_query("recommend"), n=3, k=None, depth=None, **parameters)
    )
    assert len(demo.query(load_query("most_trusted"), n=3.0)) == 3
    assert demo.query(load_query("trusted"), user="ann", depth=4).empty


@pytest.mark.parametrize(
    "query",
    [query for query in QUERIES if "user" in query.example],
    ids=lambda query: query.name,
)
def test_unknown_user_gives_no_rows(demo, query):
    assert demo.query(load_query(query.name), **query.example | {"user": "nobody"}).empty


def test_trusted_by_and_rewiring_changes_match_rewired_data(demo, pair_kinds):
    truster, trustee = min(pair for pair, link in pair_kinds.items() if link == "dropped")
    incoming = {(a, link) for (a, b), link in pair_kinds.items() if b == trustee}
    assert sorted(get_rows(demo.cypher("trusted_by", user=trustee)[["truster", "link"]])) == sorted(incoming)

    changes = demo.cypher("rewiring_changes", user=truster)
    expected = demo.rewire(dry_run=True).changes.query("truster == @truster")
    columns = ["trustee", "change", "similarity", "shared"]
    assert sorted(get_rows(changes[columns])) == sorted(get_rows(expected[columns]))
    assert set(get_rows(changes[["change", "why"]])) == {
        ("dropped", "similarity below alpha = 0.1"),
        ("added", "among the most similar, and above beta = 0.3"),
    }


def test_rankings_count_stated_links(demo, data, pair_kinds):
    def count_links(endpoint, *links):
        return Counter(pair[endpoint] for pair, link in pair_kinds.items() if link in links)

    users = data.user_ids.ids.tolist()
    trusted, dropped, added = count_links(1, "stated", "dropped"), count_links(1, "dropped"), count_links(1, "added")
    assert get_rows(demo.cypher("most_trusted", n=5)) == [
        (user, None, trusted[user], dropped[user], added[user])
        for user in sorted(users, key=lambda user: -trusted[user])[:5]
    ]

    distrusted = count_links(1, "distrust")
    sorted_counts = {user: sorted([trusted[user], distrusted[user]]) for user in users}
    assert get_rows(demo.cypher("most_controversial", n=5)) == [
        (user, None, trusted[user], distrusted[user]) for user in sorted(users, key=sorted_counts.get, reverse=True)[:5]
    ]

    rated, stated, added = Counter(data.ratings["user"]), count_links(0, "stated", "dropped"), count_links(0, "added")
    cold = [(user, None, rated[user], stated[user], added[user]) for user in users if rated[user] < 5]
    assert get_rows(demo.cypher("cold_users", n=1000)) == sorted(cold, key=lambda row: row[2:4])


def test_published_edges_are_ordered_by_rank(demo, data, pair_kinds):
    items = demo.cypher("published_recommendations", user="ann")
    assert_rows_equal(items, tg.TrustKNN().fit(data).recommend("ann").drop(columns=["user", "support"]))
    assert not items["rated_since"].any()

    published = {b: edge for (a, b), edge in read_edges(demo, "PREDICTED_TRUST").items() if a == "ann"}
    assert len(published) == 10
    assert get_rows(demo.cypher("published_trust", user="ann")) == [
        (user, None, edge["rank"], edge["score"], pair_kinds.get(("ann", user)))
        for user, edge in sorted(published.items(), key=lambda entry: entry[1]["rank"])
    ]


def test_summary_and_last_runs_describe_graph(demo, data, pair_kinds):
    (summary,), links = demo.cypher("summary").to_dict("records"), Counter(pair_kinds.values())
    expected = {
        "users": len(data.user_ids),
        "ratings": len(data.rated),
        "stated_links": links["stated"] + links["dropped"],
        "dropped_links": links["dropped"],
        "added_links": links["added"],
        "distrust_links": links["distrust"],
        "alpha": 0.1,
    }
    assert {name: summary[name] for name in expected} == expected
    runs = demo.cypher("last_runs")
    assert get_rows(runs[["job", "state"]]) == [(job, "finished") for job in ("run", "load", "rewire", "publish")]


@pytest.mark.default_schema
def test_neighbourhood_is_capped_for_user_with_1000_links(demo, pair_kinds):
    with demo._database.driver.session() as session, session.begin_transaction() as transaction:
        transaction.run("MATCH (a:User {id: 'ann'}) UNWIND range(1, 1000) AS id CREATE (a)-[:TRUSTS]->(:User {id: id})")
        records = list(transaction.run(load_query("neighbourhood", demo._database.schema), user="ann"))
        transaction.rollback()
    counts = Counter(kind for kind, *_ in records)
    assert [counts[kind] for kind in ("stated", "added", "rated", "recommended")] == [10, 8, 5, 5]
    totals = {kind: total for kind, _, total in records}
    assert totals["stated"] > 1000 and totals["recommended"] == 10
    for kind, path, _ in records:
        if kind in ("stated", "added", "dropped", "distrust"):
            assert pair_kinds.get(("ann", path.end_node["id"]), "stated") == kind
