from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustgraph as tg
from tests.graphs import (
    clear_graph,
    dump_graph,
    get_pairs,
    make_links,
    make_ratings,
    make_two_cluster_ratings,
    read_edges,
)
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.store.query_loader import load_query

users = st.sampled_from([1, 2, 10, "a", "b", "007"])
thresholds = st.lists(st.sampled_from([-1, -0.5, 0, 0.3, 0.9, 1]), min_size=2, max_size=2).map(sorted)


@settings(max_examples=16)
@given(
    st.dictionaries(st.tuples(users, st.sampled_from("wxyz")), st.integers(1, 4), min_size=12),
    st.dictionaries(st.tuples(users, users), st.sampled_from([1, 0.5, -1]), min_size=5),
    thresholds,
    thresholds,
    st.sampled_from([1, 2, None]),
    st.booleans(),
    st.booleans(),
)
def test_cypher_rewiring_equals_array_rewiring_from_any_earlier_state(
    graph, rated, stated, earlier, later, max_similar, first_in_place, then_in_place
):
    clear_graph(graph)
    frame = pd.DataFrame([(*pair, value) for pair, value in rated.items()], columns=["user", "item", "rating"])
    data = tg.Dataset(frame, make_links(*((*pair, weight) for pair, weight in stated.items())))
    graph.load(data)
    loaded = read_edges(graph, "TRUSTS")

    def expected(alpha, beta):
        return tg.rewire(data, alpha, beta, min_shared=2, max_similar=max_similar).fingerprint

    report = graph.rewire(*earlier, min_shared=2, max_similar=max_similar, in_place=first_in_place)
    assert graph.pull(rewired=True).fingerprint == expected(*earlier)
    assert get_pairs(report.changes[report.changes["change"] == "dropped"]) == set(read_edges(graph, "DROPPED_TRUST"))

    preview = graph.cypher("rewire_preview", alpha=later[0], beta=later[1]).set_index("change")["links"]
    graph.cypher("rewire_in_place" if then_in_place else "rewire", alpha=later[0], beta=later[1])
    assert graph.pull(rewired=True).fingerprint == expected(*later)
    if first_in_place or then_in_place:
        effective = graph.pull(rewired=True).trust
        assert (set(read_edges(graph, "TRUSTS")), read_edges(graph, "INFERRED_TRUST")) == (
            get_pairs(effective.query("weight > 0")),
            {},
        )
    else:
        assert read_edges(graph, "TRUSTS") == loaded
    again = graph.rewire()
    assert (again.written, again.dropped, again.added) == (0, preview.get("drop", 0), preview.get("add", 0))

    assert graph.pull().fingerprint == data.fingerprint
    graph.restore()
    assert (read_edges(graph, "TRUSTS"), read_edges(graph, "DROPPED_TRUST"), read_edges(graph, "INFERRED_TRUST")) == (
        loaded,
        {},
        {},
    )


def test_undefined_similarity_keeps_the_link_and_stores_nothing(graph):
    graph.load(make_ratings(a={"x": 3, "y": 3}, b={"x": 1, "y": 5}), make_links(("a", "b")))
    graph.rewire(min_shared=2)
    assert (set(read_edges(graph, "TRUSTS")), read_edges(graph, "SIMILAR")) == ({("a", "b")}, {})


def test_previews_and_bad_settings_change_nothing(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b")))
    before = dump_graph(graph)
    preview = graph.rewire(beta=0.5, dry_run=True)
    assert (preview.dropped, preview.added, preview.applied) == (1, 4, False)
    for bad in ({"alpha": 0.9}, {"beta": float("nan")}, {"depth": 4}, {"gamma": 1}):
        with pytest.raises(tg.TrustGraphError, match=next(iter(bad))):
            graph.rewire(**bad)
    assert "no similarity" in graph.cypher("rewire")["outcome"][0]
    assert dump_graph(graph) == before
    graph.cypher("compute_similar")
    assert graph.cypher("rewire")[["dropped", "added", "minutes_since_similarity"]].to_numpy().tolist() == [[1, 4, 0]]
    before = dump_graph(graph)
    pasted = graph.query(load_query("rewire"), alpha=0.9, beta=0.1, min_shared=None, users=None)
    assert "alpha <= beta" in pasted["outcome"][0]
    assert dump_graph(graph) == before


def test_settings_stay_in_the_graph(graph, neo4j_server):
    graph.load(make_two_cluster_ratings())
    graph.rewire(alpha=-0.5, max_similar=None)
    graph.configure(k=7)
    with tg.connect(neo4j_server.uri, neo4j_server.auth) as other:
        assert (other.settings.alpha, other.settings.max_similar, other.settings.k) == (-0.5, None, 7)


def test_plain_statements_replace_links_that_were_dropped_and_added_in_place(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b", 0.5), ("a", "d", 0.5)))
    graph.rewire(in_place=True)
    graph.query("MATCH (a {id: 'a'}), (b {id: 'b'}) CREATE (a)-[:TRUSTS {weight: 0.7}]->(b)")
    graph.query("MATCH (a {id: 'a'}), (o) WHERE o.id IN ['c', 'd'] CREATE (a)-[:DISTRUSTS]->(o)")
    graph.query("MATCH ({id: 'b'})-[link:TRUSTS]->({id: 'd'}) SET link.note = 'agreed'")
    graph.rewire(beta=1)
    assert read_edges(graph, "DROPPED_TRUST") == {("a", "b"): {"weight": 0.7}}
    graph.reset()
    assert read_edges(graph, "TRUSTS") == {
        ("a", "b"): {"weight": 0.7},
        ("a", "d"): {"weight": 0.5},
        ("b", "d"): {"note": "agreed"},
    }


def test_in_place_mode_stays_on_until_restore_and_predicts_as_the_default_does(graph):
    graph.load(generate_demo_dataset())
    stated, results = read_edges(graph, "TRUSTS"), []
    for in_place in (False, True):
        assert graph.rewire(in_place=in_place).in_place == in_place
        assert graph.run(method="papers").rewire.written == 0
        assert (read_edges(graph, "TRUSTS") != stated, graph.status()["in_place"]) == (in_place, in_place)
        tables = graph.trusted("ann"), graph.cypher("recommend", user="ann"), graph.recommend(model="trust")
        results.append(
            [graph.pull(rewired=True).fingerprint, read_edges(graph, "RECOMMENDED"), *map(pd.DataFrame.to_csv, tables)]
        )
    assert results[0] == results[1]
    graph.restore()
    assert not graph.rewire().in_place
    assert read_edges(graph, "TRUSTS") == stated


@pytest.mark.parametrize(("query", "added_type"), [("rewire", "INFERRED_TRUST"), ("rewire_in_place", "TRUSTS")])
def test_concurrent_rewirings_create_no_duplicate_edges(graph, query, added_type):
    data = generate_demo_dataset()
    graph.load(data)
    graph.rewire(beta=1)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: graph.cypher(query, beta=0.3), range(3)))
    expected = tg.rewire(data)
    assert graph.pull(rewired=True).fingerprint == expected.fingerprint
    assert read_edges(graph, added_type).keys() - get_pairs(data.trust) == get_pairs(expected.trust) - get_pairs(
        data.trust
    )
    assert read_edges(graph, "DROPPED_TRUST").keys() == get_pairs(data.trust) - get_pairs(expected.trust)


def test_trust_spreads_by_shortest_distance(graph):
    graph.load(trust=make_links(("a", "b"), ("b", "a"), ("b", "c"), ("a", "c"), ("c", "d")))
    reached = graph.trusted("a", depth=2)
    assert reached[["trustee", "weight"]].to_numpy().tolist() == [["b", 1], ["c", 1], ["d", 0.5]]
    assert graph.trusted(["c", "d", "b"], depth=1)["trustee"].tolist() == ["d", "a", "c"]
    assert graph.trust_between("a", "d") == (0.5, 2, ["a", "c", "d"], ["stated", "stated"])
    assert graph.trust_between("d", "a") == (0, None, [], [])
    with pytest.raises(tg.TrustGraphError, match="depth"):
        graph.trusted("a", depth=4)
    for ask in (graph.trusted, graph.neighbourhood, lambda user: graph.trust_between("a", user)):
        with pytest.raises(tg.TrustGraphError, match="no user 'zed'"):
            ask("zed")
