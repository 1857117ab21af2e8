"""The contract of every model in the registry."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.models.reference import build_dataset, parse_dataset
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.models.registry import LINK_MODELS, RATING_MODELS, get_model_class

parametrize_all_models = pytest.mark.parametrize("name", RATING_MODELS | LINK_MODELS)
parametrize_rating_models = pytest.mark.parametrize("name", RATING_MODELS)
parametrize_link_models = pytest.mark.parametrize("name", LINK_MODELS)

DEMO = generate_demo_dataset()
USERS = ["ann", "bob", "cara", "nobody"]


def fit_model(name, data):
    return get_model_class(name)().fit(data)


@cache
def get_demo_model(name):
    return fit_model(name, DEMO)


def rank_targets(model, users=None, n=10):
    return model.recommend(users, n) if model.name in RATING_MODELS else model.suggest_trust(users, n)


def predict_pairs(model, users, targets):
    return model.predict(users, targets) if model.name in RATING_MODELS else model.score(users, targets)


def assert_same_results(first, second):
    assert_frame_equal(rank_targets(first, USERS), rank_targets(second, USERS), check_exact=True)
    targets = "Alien" if first.name in RATING_MODELS else "dev"
    assert_frame_equal(predict_pairs(first, USERS, targets), predict_pairs(second, USERS, targets), check_exact=True)


@parametrize_all_models
def test_fit_is_independent_of_row_order(name):
    ratings, trust = (rows.sample(frac=1, random_state=0) for rows in (DEMO.ratings, DEMO.trust))
    assert_same_results(get_demo_model(name), fit_model(name, tg.Dataset(ratings, trust)))


@parametrize_all_models
def test_loaded_model_predicts_same_as_saved_model(name, tmp_path):
    get_demo_model(name).save(tmp_path / "model")
    loaded = tg.load_model(tmp_path / "model")
    assert repr(loaded) == repr(get_demo_model(name))
    assert_same_results(get_demo_model(name), loaded)


@parametrize_all_models
def test_rankings_are_sorted_exclude_known_pairs_and_are_independent_of_batch(name):
    ranked = rank_targets(get_demo_model(name), n=5)
    user, target = ranked.columns[:2]
    known = DEMO.ratings if name in RATING_MODELS else DEMO.trust
    assert ranked.merge(known, on=[user, target]).empty
    assert not ranked.duplicated([user, target]).any() and (ranked[user] != ranked[target]).all()
    assert (ranked["rank"] == ranked.groupby(user).cumcount() + 1).all() and ranked["rank"].max() == 5
    assert ranked["score"].notna().all() and not (ranked.groupby(user)["score"].diff() > 0).any()
    assert_frame_equal(
        ranked[ranked[user] == "zoe"].reset_index(drop=True), rank_targets(get_demo_model(name), "zoe", 5)
    )


@parametrize_all_models
def test_predictions_keep_input_order_including_unknown_ids(name):
    known = "Alien" if name in RATING_MODELS else "dev"
    pairs = [["bob", known], ["nobody", known], ["ann", "nothing"], ["nobody", "nothing"], ["bob", known]]
    table = predict_pairs(get_demo_model(name), *zip(*pairs, strict=True))
    assert table.iloc[:, :2].values.tolist() == pairs
    assert np.isfinite(table.iloc[:, 2]).all()
    assert table.iloc[0, 2] == table.iloc[4, 2]


@parametrize_all_models
def test_empty_query_returns_all_columns(name):
    assert list(rank_targets(get_demo_model(name), [])) == list(rank_targets(get_demo_model(name), "ann"))
    assert list(predict_pairs(get_demo_model(name), [], [])) == list(predict_pairs(get_demo_model(name), "ann", "x"))


@parametrize_all_models
@pytest.mark.parametrize("text", ["", "a>b", "a:x=1"])
def test_almost_empty_data_gives_empty_rankings(name, text):
    assert rank_targets(fit_model(name, parse_dataset(text)), "a").empty


@parametrize_all_models
def test_results_contain_original_ids(name):
    ratings = {(7, "x"): 4, ("007", "x"): 1, (62, 0): 5, (62, "x"): 3, (0, "NA"): 2, (0, 0): 4}
    model = fit_model(name, build_dataset(ratings, {(7, 62): 1, (62, 0): 1, ("007", 0): 1, (0, 7): 1}))
    assert_frame_equal(rank_targets(model, 7), rank_targets(model, "7"))
    rankings = rank_targets(model)
    users, targets = rankings.iloc[:, 0], rankings.iloc[:, 1]
    assert {7, "007"} <= set(users) <= {7, "007", 62, 0}
    assert set(targets) <= ({"x", 0, "NA"} if name in RATING_MODELS else {7, "007", 62, 0})
    assert predict_pairs(model, users, targets).iloc[:, :2].values.tolist() == rankings.iloc[:, :2].values.tolist()


@parametrize_all_models
def test_invalid_call_raises_descriptive_error(name):
    for invalid_call, message in [
        (lambda: rank_targets(get_model_class(name)(), "ann"), "not fitted"),
        (lambda: fit_model(name, DEMO.ratings), "takes a tg.Dataset"),
        (lambda: get_model_class(name)().refreshed(DEMO), "not fitted"),
        (lambda: rank_targets(get_demo_model(name), "ann", 0), "n must be"),
        (lambda: predict_pairs(get_demo_model(name), ["a", "b"], ["x", "y", "z"]), "one length"),
        (lambda: predict_pairs(get_demo_model(name), 1.5, "x"), "An id is"),
    ]:
        with pytest.raises(tg.TrustGraphError, match=message):
            invalid_call()


@parametrize_rating_models
def test_unknown_user_gets_ranking_and_unknown_item_has_source_fallback(name):
    assert len(get_demo_model(name).recommend("nobody", 3)) == 3
    assert get_demo_model(name).predict("nobody", "nothing")["source"].tolist() == ["fallback"]


@parametrize_rating_models
def test_items_are_recommended_without_a_rating_if_there_are_no_ratings(name):
    data = tg.Dataset(trust=parse_dataset("a>b").trust, items=pd.DataFrame({"id": ["new"]}))
    (row,) = fit_model(name, data).recommend("a", among=["new"]).itertuples()
    assert (row.item, row.source) == ("new", "fallback") and np.isnan(row.rating)


@parametrize_rating_models
def test_recommend_applies_among_and_exclude(name):
    model = get_demo_model(name)
    best = model.recommend("ann", 6)["item"].tolist()
    rated = DEMO.ratings.query("user == 'ann'")["item"].iloc[0]
    assert set(model.recommend("ann", among=[*best[2:5], rated, "nothing"])["item"]) == set(best[2:5])
    remaining = set(model.recommend("ann", 6, exclude=best[:2])["item"])
    assert len(remaining) == 6 and remaining & set(best) == set(best[2:])
    assert model.recommend("ann", among=best[0], exclude=best[0]).empty


@parametrize_rating_models
def test_predictions_follow_affine_change_of_rating_scale(name):
    scaled = fit_model(name, tg.Dataset(DEMO.ratings.eval("rating = 25 * rating - 100"), DEMO.trust))
    users, items = DEMO.ratings["user"], DEMO.ratings["item"][::-1]
    ratings = scaled.predict(users, items)["rating"]
    assert ratings.between(-75, 25).all()
    assert np.abs((ratings + 100) / 25 - get_demo_model(name).predict(users, items)["rating"]).mean() < 0.05


@parametrize_rating_models
def test_user_without_ratings_is_recommended_trustees_item(name):
    model = fit_model(name, parse_dataset("b:x=5 n>b"))
    assert model.recommend("n")["item"].tolist() == ["x"]
    assert model.predict("n", "x")["rating"].tolist() == [5]


@parametrize_rating_models
def test_similar_users_and_items_are_ranked_by_shrunk_similarity(name):
    model = fit_model(name, parse_dataset("a:x=1,y=2,z=5 b:x=2,y=3,z=6 c:x=4,y=5 d:x=5,y=4,z=1"))
    expected = {"user": "a", "similar": ["b", "c"], "rank": [1, 2], "similarity": 1.0, "shared": [3, 2]}
    assert_frame_equal(model.similar_users(["a", "nobody"]), pd.DataFrame(expected), check_dtype=False)
    assert model.similar_items("x", 1)["similar"].tolist() == ["y"]


@parametrize_rating_models
def test_include_rated_adds_the_users_own_items(name):
    model = fit_model(name, parse_dataset("a:x=5,y=1 b:x=5,y=1,z=4 a>b"))
    assert model.recommend("a")["item"].tolist() == ["z"]
    rankings = model.recommend("a", include_rated=True, exclude="y")
    assert sorted(rankings["item"]) == ["x", "z"]
    assert_frame_equal(next(model.recommend_in_blocks("a", include_rated=True, exclude="y")), rankings)
    with pytest.raises(tg.InputError, match="include_rated must be True or False, not 'no'"):
        model.recommend("a", include_rated="no")


@parametrize_link_models
def test_predict_sign_is_between_0_and_1(name):
    assert get_demo_model(name).predict_sign("ann", DEMO.user_ids.ids)["score"].between(0, 1).all()


@parametrize_link_models
@pytest.mark.parametrize("method", ["score", "predict_sign"])
def test_pair_with_an_unknown_user_has_source_fallback(name, method):
    predict = getattr(get_demo_model(name), method)
    sources = predict(["ann", "ann", "typo", "typo"], ["bob", "typo", "bob", "other"])["source"]
    assert sources.tolist() == [name, "fallback", "fallback", "fallback"]
    new_user_source = predict("new", "bob", own=parse_dataset("new>ann"))["source"].item()
    assert new_user_source == {"link-blend": name, "rrmc": "fallback"}[name]  # RRMC's scores ignore `own`
    assert "fallback" in get_demo_model(name).explain("ann", trustee="typo").sentence
    assert "fallback" not in get_demo_model(name).explain("ann", trustee="bob").sentence


@pytest.mark.parametrize("name", ["rating-blend", *LINK_MODELS])
@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_rankings_are_independent_of_the_unit_of_ratings_and_weights(name, factor):
    ratings, trust = DEMO.ratings.eval("rating = rating * @factor"), DEMO.trust.eval("weight = weight * @factor")
    assert_frame_equal(
        rank_targets(fit_model(name, tg.Dataset(ratings, trust))).iloc[:, :4],
        rank_targets(get_demo_model(name)).iloc[:, :4],
    )


@parametrize_all_models
def test_subclass_keeps_its_class_and_attributes_and_cannot_be_saved(name, tmp_path):
    class Subclass(get_model_class(name)):
        def __init__(self, label):
            super().__init__()
            self.label = label

    class FitOverride(Subclass):
        def fit(self, data):
            self.rating_count = len(data.rated)
            return super().fit(data)

    data = parse_dataset("a:x=1 a>b")
    model = Subclass("custom").fit(data)
    for other in (model, model.clone(), model.refreshed(data)):
        assert (type(other), other.label) == (Subclass, "custom")
    assert not hasattr(model.clone(), "data")
    assert repr(model) == repr(Subclass("custom")) != repr(Subclass("other"))
    assert FitOverride("custom").fit(data).refreshed(parse_dataset("a:x=1,y=2")).rating_count == 2
    with pytest.raises(tg.TrustGraphError, match="Cannot save Subclass"):
        model.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


@parametrize_all_models
@pytest.mark.parametrize("text", ["", "a>b", "a:x=1"])
def test_model_fitted_on_almost_no_data_can_be_loaded(name, text, tmp_path):
    fit_model(name, parse_dataset(text)).save(tmp_path / "model")
    assert rank_targets(tg.load_model(tmp_path / "model"), "a").empty
