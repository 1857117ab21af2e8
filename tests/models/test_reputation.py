import networkx as nx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.models.reputation import compute_reputation

pairs = st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda pair: pair[0] != pair[1])


def build_dataset(*links):
    return tg.Dataset(trust=pd.DataFrame(links, columns=["truster", "trustee", "weight"]))


def compute_scores(data, seeds=None, method="resistant"):
    return compute_reputation(data, seeds, method).set_index("user").score.to_dict()


@given(st.dictionaries(pairs, st.floats(0.1, 10), min_size=1), st.integers(0, 3))
def test_reputation_equals_pagerank_without_distrust(weights, seed_count):
    links = [(*pair, weight) for pair, weight in weights.items()]
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(links)
    seeds = list(graph)[:seed_count] or None
    expected = nx.pagerank(graph, personalization=seeds and dict.fromkeys(seeds, 1), tol=1e-13, max_iter=1000)
    assert compute_scores(build_dataset(*links), seeds, "pagerank") == pytest.approx(expected, abs=1e-9)


def test_distrust_subtracts_fraction_of_authors_pagerank():
    actual = compute_scores(build_dataset(("a", "b", 3), ("a", "c", -1)), "a")
    assert actual == pytest.approx({"a": 1 / 1.85, "b": 0.85 / 1.85, "c": -0.85 / 4 / 1.85})


def test_users_unreachable_from_seeds_affect_no_score():
    ring = [("x", "y", 1), ("y", "x", 1), ("x", "b", -9), ("y", "a", 9)]
    actual = compute_scores(build_dataset(("a", "b", 1), *ring), ["a"])
    assert actual == pytest.approx(compute_scores(build_dataset(("a", "b", 1)), ["a"]) | {"x": 0, "y": 0})


def test_reputation_ignores_rewired_links():
    data = build_dataset(("a", "b", 1), ("c", "b", 1))
    assert compute_scores(data.with_edges(links=data.by_trustee.edges)) == compute_scores(data)


def test_ties_go_to_the_smaller_id():
    table = compute_reputation(build_dataset(("b", "z", 1), ("a", "z", 1), (7, "z", 1)))
    assert table[["user", "rank"]].to_numpy().tolist() == [["z", 1], [7, 2], ["a", 3], ["b", 4]]


def test_no_users_give_no_rows():
    assert compute_reputation(tg.Dataset()).empty


@pytest.mark.parametrize(("seeds", "message"), [(["a", "nobody"], "'nobody'"), ([], "empty")])
def test_invalid_seeds_are_rejected(seeds, message):
    with pytest.raises(tg.TrustGraphError, match=message):
        compute_reputation(build_dataset(("a", "b", 1)), seeds)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_scores_are_independent_of_the_weight_unit(factor):
    links = [("a", "b", 3), ("a", "c", -1), ("b", "c", 2), ("c", "a", 1)]
    scaled = [(truster, trustee, factor * weight) for truster, trustee, weight in links]
    assert compute_scores(build_dataset(*scaled)) == pytest.approx(compute_scores(build_dataset(*links)))
