import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from tests.models.reference import ReferenceKNN, build_dataset, parse_dataset, random_datasets
from trustgraph.models.algorithms.similarity import (
    MAX_CORATER_COUNT,
    MAX_FILTER_SIZE,
    MAX_RATER_COUNT,
    compute_similar_edges,
)


def compute_similarities(data, max_similar=None):
    edges, ids = compute_similar_edges(data, max_similar), data.user_ids.ids.tolist()
    return {(ids[a], ids[b]): tuple(rest) for a, b, *rest in zip(*edges, strict=True)}


@pytest.mark.parametrize("text", ["a:x=1,y=2,z=5 b:x=2,y=4", "a:x=9,y=7 b:x=8,y=7,z=9"])
def test_pearson_is_centered_on_shared_items(text):
    assert compute_similarities(parse_dataset(text))["a", "b"] == (1, 2, True)


@given(random_datasets(), st.sampled_from([1, 3, None]))
def test_similar_edges_equal_the_reference(edges, max_similar):
    reference = ReferenceKNN(*edges)
    best = {(user, other) for user in reference.users for other in reference.find_most_similar(user, max_similar)}
    expected = [pair for pair in sorted(reference.similar) if pair in best or reference.trust.get(pair, 0) > 0]
    assert list(compute_similarities(build_dataset(*edges), max_similar).items()) == [
        (pair, (*reference.similar[pair], pair in best)) for pair in expected
    ]


def test_popular_item_limits_corater_count_but_similarities_stay_exact():
    last = 60 * MAX_CORATER_COUNT
    ratings = {(user, "hit"): 1 + user % 5 for user in range(last + 2)}
    ratings |= {(last, "rare"): 4, (last + 1, "rare"): 5}
    ratings |= {(user, "known"): 5 - user % 5 for user in [*range(MAX_CORATER_COUNT + 9), last]}
    data = build_dataset(ratings, {(last, MAX_CORATER_COUNT + 6): 1})
    model = tg.PearsonKNN().fit(data)
    assert model.similar_users(last, 10**5)["similar"].max() == last + 1  # met through the rare item
    assert len(model.similar_users(last, 10**5)) < MAX_CORATER_COUNT / 2
    assert tg.TrustKNN().fit(data).explain(last, "hit").table["person"].tolist() == [MAX_CORATER_COUNT + 6]


@pytest.mark.parametrize(("item_count", "expected_count"), [(2, 500), (50, 800), (160, 2500)])
def test_corater_limit_grows_with_rating_count(item_count, expected_count):
    users, items = np.indices((MAX_RATER_COUNT + 1, item_count)).reshape(2, -1)
    data = tg.Dataset(pd.DataFrame({"user": users, "item": items, "rating": items % 5}))
    assert len(tg.PearsonKNN().fit(data).similar_users(MAX_RATER_COUNT, 10**5)) == expected_count


@pytest.mark.parametrize("densities", [[0.05] * 6, [1, 0.5, 0.1, 0.01, 0.01, 0.002]], ids=["unbounded", "bounded"])
def test_similarities_are_exact_when_users_collide_in_the_hash_filter(densities):
    rng, shape = np.random.default_rng(0), (MAX_FILTER_SIZE + 10_000, len(densities))
    is_rated, ratings = rng.random(shape) < densities, rng.integers(1, 6, shape)
    is_rated[0], ratings[0] = True, [5, 5, 1, 2, 5, 3]
    users, items = is_rated.nonzero()
    data = tg.Dataset(pd.DataFrame({"user": users, "item": items, "rating": ratings[is_rated]}))
    similar = tg.PearsonKNN().fit(data).similar_users(0, 10**5)
    assert len(similar) > 50
    for user, similarity, shared_count in similar[["similar", "similarity", "shared"]].itertuples(index=False):
        expected = np.corrcoef(ratings[0, is_rated[user]], ratings[user, is_rated[user]])[0, 1]
        assert (similarity, shared_count) == (pytest.approx(expected, abs=1e-9), is_rated[user].sum())
