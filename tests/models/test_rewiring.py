import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from tests.models.reference import ReferenceKNN, build_dataset, parse_dataset, random_datasets
from trustgraph.models.algorithms.similarity import compute_similar_edges
from trustgraph.models.rewiring import is_added


def get_links(data):
    return {(a, b): weight for a, b, weight in data.trust.itertuples(index=False)}


@pytest.mark.parametrize("ratings", ["a:x=3,y=3 b:x=1,y=5", "a:w=1,x=.1,y=.1,z=.1 b:x=1,y=5,z=2", "a:x=1 b:x=5"])
def test_undefined_similarity_keeps_the_link(ratings):
    data = parse_dataset(f"{ratings} a>b")
    assert not len(compute_similar_edges(data, None).source)
    assert get_links(tg.rewire(data, min_shared=2)) == {("a", "b"): 1}


@given(random_datasets(), st.sampled_from([(0.1, 0.3), (0, 0), (-1, 1), (0.5, 0.5)]), st.integers(2, 4))
def test_rewire_equals_reference_and_ignores_earlier_rewiring(edges, thresholds, min_shared):
    previous = tg.rewire(build_dataset(*edges), alpha=0.9, beta=0.9, min_shared=2)
    data = tg.rewire(previous, *thresholds, min_shared, 3)
    assert get_links(data) == ReferenceKNN(*edges).rewire(*thresholds, min_shared, 3)
    assert is_added(data, data.links).tolist() == [pair not in edges[1] for pair in get_links(data)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"alpha": 0.5, "beta": 0.2}, "above beta"), ({"max_similar": 0}, "max_similar")],
)
def test_rewire_rejects_invalid_settings(settings, message):
    with pytest.raises(tg.TrustGraphError, match=message):
        tg.rewire(parse_dataset("a>b"), **settings)
