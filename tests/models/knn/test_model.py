import tracemalloc
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.models.reference import ReferenceKNN, build_dataset, parse_dataset, random_datasets
from trustgraph.data.synthetic import generate_demo_dataset, generate_skewed_dataset
from trustgraph.models.algorithms.bfs import MAX_FOLLOWED_EDGES

UNKNOWN_USER = 999
REWIRING = {"alpha": 0.1, "beta": 0.5, "min_shared": 2, "max_similar": 2}
methods = st.sampled_from([("pearson", 0), *product(["trust", "uptrust"], [3, 2, 1])])


def fit_with_reference(edges, method, k):
    """Our model, and the reference on the links that it should use."""
    (name, depth), reference = method, ReferenceKNN(*edges)
    if name == "uptrust":
        model, reference.trust = tg.UpTrust(k, depth, **REWIRING), reference.rewire(**REWIRING)
    else:
        model = tg.TrustKNN(k, depth) if depth else tg.PearsonKNN(k)
    return model.fit(build_dataset(*edges)), reference


@given(random_datasets(), methods, st.integers(1, 6))
def test_predictions_equal_the_reference(edges, method, k):
    model, reference = fit_with_reference(edges, method, k)
    pairs = list(product([*reference.users, UNKNOWN_USER], range(10)))
    neighbors = {user: reference.find_neighbors(user, method[1]) for user, _ in pairs[::10]}
    ratings, support = zip(*(reference.predict(u, neighbors[u], i, k) for u, i in pairs), strict=True)
    actual = model.predict(*zip(*pairs, strict=True))
    assert actual["rating"].tolist() == pytest.approx(ratings, rel=0, abs=1e-8)
    assert actual["support"].tolist() == list(support)
    assert actual["source"].tolist() == [model.name if count else "fallback" for count in support]


def assert_rankings_equal(model, reference, depth, k, users):
    rankings = model.recommend(users, n=4)
    for user in users:
        expected = reference.recommend(user, reference.find_neighbors(user, depth), k)[:4]
        actual = rankings[rankings["user"] == user]
        assert actual["item"].tolist() == [item for item, _ in expected]
        assert actual["score"].tolist() == pytest.approx([score for _, score in expected], abs=2e-9)
    assert_frame_equal(rankings.drop(columns=["rank", "score"]), model.predict(rankings["user"], rankings["item"]))


@given(random_datasets(), methods, st.integers(1, 6))
def test_rankings_equal_the_reference(edges, method, k):
    model, reference = fit_with_reference(edges, method, k)
    assert_rankings_equal(model, reference, method[1], k, [*reference.users, UNKNOWN_USER])


@pytest.mark.parametrize("method", [("pearson", 0), ("trust", 3)])
def test_ranking_uses_only_top_n_neighbors(method):
    data = generate_skewed_dataset(user_count=260, item_count=40, rating_count=3000, link_count=2500)
    edges = [{(a, b): v for a, b, v in frame.itertuples(index=False)} for frame in (data.ratings, data.trust)]
    model, reference = fit_with_reference(edges, method, 30)
    users = [user for user in reference.users[:40] if len(reference.find_neighbors(user, method[1])) > 100]
    assert len(users) > 2
    assert_rankings_equal(model, reference, method[1], 30, users)


@given(random_datasets(), methods, st.integers(0, 3))
def test_contributions_sum_to_rating_and_paths_use_existing_links(edges, method, item):
    model, reference = fit_with_reference(edges, method, 4)
    for user in reference.users[:3]:
        explanation = model.explain(user, item)
        assert explanation.rating == model.predict(user, item)["rating"][0]
        assert explanation.baseline + explanation.table["contribution"].sum() == pytest.approx(
            explanation.rating, rel=0, abs=1e-8
        )
        raters = [(v, w) for v, w in reference.find_neighbors(user, method[1]) if (v, item) in reference.ratings][:4]
        assert list(zip(explanation.table["person"], explanation.table["weight"], strict=True)) == raters
        for row in explanation.table.itertuples() if method[1] else []:
            hops = list(pairwise(row.path))
            assert (row.path[0], row.path[-1], 1 / len(hops)) == (user, row.person, row.weight)
            assert all(reference.trust[hop] > 0 for hop in hops)
            assert row.links == ["stated" if hop in edges[1] else "added" for hop in hops]


def test_explanation_reports_clipping_and_escapes_html(tmp_path):
    explanation = tg.TrustKNN().fit(parse_dataset("a:y=5 <b:x=5,y=1 a>c c><b")).explain("a", "x")
    assert (explanation.rating, explanation.baseline, explanation.table["contribution"].tolist()) == (5, 5, [0])
    assert "as far as the scale goes" in explanation.sentence
    assert "a > c > <b" in str(explanation)
    assert "from &lt;b" in explanation._repr_html_()
    explanation.save(tmp_path / "why.html")
    assert "<svg" in (tmp_path / "why.html").read_text()


def test_predict_each_k_equals_predict_for_each_k():
    data = generate_demo_dataset()
    users, items = data.ratings["user"], data.ratings["item"][::-1]
    ratings, support = tg.UpTrust(k=2).fit(data).predict_each_k(users, items, [20, 1, 5])
    for row, k in enumerate([20, 1, 5]):
        single = tg.UpTrust(k=k).fit(data).predict(users, items)
        assert (ratings[row] == single["rating"]).all() and (support[row] == single["support"]).all()


@pytest.mark.parametrize("model", [tg.PearsonKNN(), tg.TrustKNN(), tg.UpTrust()], ids=repr)
def test_own_equal_to_training_data_gives_same_results(model):
    data = generate_demo_dataset()
    model.fit(data)
    assert_frame_equal(model.recommend(["ann", "bob"], own=data), model.recommend(["ann", "bob"]))
    assert_frame_equal(model.explain("ann", "Alien", own=data).table, model.explain("ann", "Alien").table)


def test_unknown_user_gets_shrunk_item_mean_with_source_fallback():
    prediction = tg.UpTrust().fit(parse_dataset("a:x=5,y=1 b:x=5")).predict("n", "x").iloc[0]
    assert prediction["rating"] == pytest.approx(11 / 3 + 2 * (5 - 11 / 3) / 12)
    assert (prediction["support"], prediction["source"]) == (0, "fallback")


@pytest.mark.parametrize("model", [tg.PearsonKNN(), tg.TrustKNN(), tg.UpTrust()], ids=repr)
def test_recommend_lists_item_without_ratings(model):
    source, items = (
        parse_dataset("a:x=5,y=1 b:x=5,y=1,good=5,bad=1 a>b"),
        pd.DataFrame({"item": ["new"], "year": [2020]}),
    )
    model.fit(tg.Dataset(source.ratings, source.trust, items=items))
    assert model.recommend("a")["item"].tolist() == ["good", "new", "bad"]
    rankings = model.recommend("a", among=["new"])
    assert rankings[["item", "score", "rating", "support", "source"]].values.tolist() == [["new", 0, 3, 0, "fallback"]]

    rankings = model.fit(tg.Dataset(trust=source.trust, items=items)).recommend("a")
    assert rankings["item"].tolist() == ["new"] and rankings["rating"].isna().all()


@given(random_datasets(), methods, st.sampled_from([1e-9, 1e9]))
def test_results_do_not_depend_on_rating_unit(edges, method, factor):
    ratings, trust = edges
    ratings = {pair: rating % 1e6 if rating > 0 else rating for pair, rating in ratings.items()}  # exact when scaled
    model, _ = fit_with_reference((ratings, trust), method, 3)
    scaled_model, _ = fit_with_reference(
        ({pair: rating * factor for pair, rating in ratings.items()}, trust), method, 3
    )
    scaled = scaled_model.recommend()
    scaled[["score", "rating"]] /= factor
    assert_frame_equal(scaled, model.recommend(), rtol=0, atol=2e-9)
    assert_frame_equal(scaled_model.similar_users(), model.similar_users(), rtol=0, atol=2e-9)


@pytest.mark.parametrize("factor", [1e-15, 1, 1e9])
@pytest.mark.parametrize(
    ("text", "is_clipped"), [("a:y=5 b:x=5,y=1 a>b", True), ("a:y=0.3 b:x=0.1,y=0.1,z=0.1 a>b", False)]
)
def test_explain_detects_clipping_in_any_rating_unit(text, is_clipped, factor):
    source = parse_dataset(text)
    data = tg.Dataset(source.ratings.assign(rating=source.ratings["rating"] * factor), source.trust)
    assert ("as far as the scale goes" in tg.TrustKNN().fit(data).explain("a", "x").sentence) == is_clipped


@pytest.mark.parametrize("factor", [1e-9, 0.1, 0.7, 1, 1e9])
@pytest.mark.parametrize("text", ["a:x=1,y=3 b:y=3,z=5 c:y=3 d:y=3", "a:x=3,y=3 b:y=3 c:y=3,z=3 d:z=3"])
def test_rating_equal_to_global_mean_counts_as_liked(text, factor):
    ratings = parse_dataset(text).ratings
    model = tg.TrustKNN().fit(tg.Dataset(ratings.assign(rating=ratings["rating"] * factor)))
    assert model.recommend("unknown")["item"].tolist() == ["y", "z", "x"]


def test_link_in_own_is_used_without_refit():
    model = tg.TrustKNN().fit(parse_dataset("b:x=5 c:y=5 d:y=5"))
    assert model.recommend("n", 1, own=parse_dataset("n>b"))[["item", "source"]].values.tolist() == [["x", "trust"]]


def test_cycles_count_each_user_once():
    model = tg.TrustKNN(depth=2).fit(parse_dataset("a>b b>a b>c a>c c>d a:x=1 b:x=2 c:x=3 d:x=4"))
    assert model.explain("a", "x").table[["person", "weight"]].values.tolist() == [
        ["b", 1],
        ["c", 1],
        ["d", 0.5],
    ]


def test_likes_are_listed_without_a_rating():
    likes = pd.DataFrame({"user": list("bccd"), "item": list("yyzx")})
    model = tg.UpTrust().fit(tg.Dataset(likes, parse_dataset("a>b b>c").trust, likes=True))
    rankings = model.recommend("a")
    assert rankings[["item", "source"]].values.tolist() == [
        ["y", "uptrust"],
        ["z", "uptrust"],
        ["x", "fallback"],
    ]
    assert rankings["score"].tolist() == pytest.approx([1.5 / 11.5, 0.5 / 10.5, 0])
    assert rankings["rating"].isna().all()
    assert model.similar_users("b").values.tolist() == [["b", "c", 1, pytest.approx(0.5**0.5), 1]]


def test_ranking_uses_only_first_max_followed_ratings_of_neighbor():
    ratings = {("bot", item): 3 for item in range(MAX_FOLLOWED_EDGES + 1)} | {("bot", 7): 4, ("bot", "last"): 5}
    model = tg.TrustKNN().fit(build_dataset(ratings, {("fan", "bot"): 1}))
    assert model.recommend("fan", 1)["item"].tolist() == [7]
    assert model.predict("fan", "last")["support"].tolist() == [1]


def test_high_degree_user_propagates_truncated_links_but_uses_all_own_links():
    last = MAX_FOLLOWED_EDGES + 5
    trust = {("hub", user): 1 for user in range(last + 1)} | {("fan", "hub"): 1}
    model = tg.TrustKNN().fit(build_dataset({(0, "x"): 1, (last, "x"): 5}, trust))
    assert model.predict(["hub", "fan"], "x")["support"].tolist() == [2, 1]


def test_150_000_users_run_in_linear_memory():
    users = np.arange(150_000)
    ratings = pd.DataFrame({"user": np.tile(users, 2), "item": np.r_[users // 30, 5000 + users // 30]})
    ratings["rating"] = np.random.default_rng(0).integers(1, 6, len(ratings))
    trust = pd.DataFrame({"truster": users, "trustee": (users + 30) % len(users)})
    data = tg.Dataset(ratings, trust)
    tg.UpTrust().fit(generate_demo_dataset()).recommend(n=2)  # loads the kernels before memory is traced
    tracemalloc.start()
    try:
        rankings = tg.UpTrust().fit(data).recommend(n=2)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert len(rankings) == 2 * len(users)
    assert peak_bytes < 2000 * len(users)  # one bit for each pair of users would take 18,750 bytes a user


@pytest.mark.parametrize(
    ("model", "mae", "coverage"),
    [
        (tg.PearsonKNN(), 0.6201, 0.920),
        (tg.TrustKNN(depth=3), 0.6963, 0.289),
        (tg.UpTrust(depth=1, alpha=0.2, min_shared=2, max_similar=None), 0.6137, 0.903),
        (tg.UpTrust(depth=3, alpha=0.2, min_shared=2), 0.6185, 0.953),
    ],
    ids=repr,
)
def test_filmtrust_agrees_with_an_independent_implementation(public_data, model, mae, coverage):
    data = tg.Dataset(public_data / "filmtrust/ratings.txt", public_data / "filmtrust/trust.txt")
    folds, errors = np.random.default_rng(0).permutation(len(data.rated)) % 5, []
    for fold in range(5):
        test = data.ratings[folds == fold]
        predictions = model.fit(data.with_edges(rated=data.rated[folds != fold])).predict(test["user"], test["item"])
        errors.extend((predictions["rating"] - test["rating"].to_numpy())[predictions["support"] > 0])
    assert (np.abs(errors).mean(), len(errors) / len(folds)) == pytest.approx((mae, coverage), abs=0.002)
