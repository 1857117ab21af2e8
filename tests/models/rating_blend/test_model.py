import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.models.reference import build_dataset, parse_dataset, random_datasets
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.evaluation.attacks import inject_attack_profiles
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.splits import build_fold
from trustgraph.models.rating_blend.shilling_filter import filter_shilling_ratings, find_verified_users

FOLD = build_fold(generate_demo_dataset(), EvaluationConfig())
DATA = FOLD.train
CONFIG = tg.RatingBlend.config
MAX_RATER_COUNT = CONFIG.features.max_rater_count


def fit_model(data):
    return tg.RatingBlend().fit(parse_dataset(data) if isinstance(data, str) else data)


def filter_ratings(data):
    return filter_shilling_ratings(data.rated, find_verified_users(data, CONFIG.shilling), CONFIG.shilling)


@pytest.fixture(scope="module")
def model():
    return fit_model(DATA)


def test_rmse_is_below_pearson_and_interval_coverage_is_near_80_percent(model):
    blend_predictions, pearson_predictions = (
        each_model.predict(FOLD.users, FOLD.targets) for each_model in (model, tg.PearsonKNN().fit(DATA))
    )
    assert np.mean((blend_predictions["rating"] - FOLD.values) ** 2) < np.mean(
        (pearson_predictions["rating"] - FOLD.values) ** 2
    )
    assert 0.75 < np.mean((blend_predictions["low"] <= FOLD.values) & (FOLD.values <= blend_predictions["high"])) < 0.87


def test_unknown_user_gets_shrunk_item_mean_with_source_fallback():
    prediction = fit_model("a:x=5,y=1 b:x=5").predict("unknown", "x").iloc[0]
    assert 11 / 3 < prediction["rating"] < 5
    assert (prediction["source"], prediction["support"]) == ("fallback", 0)


def test_trustees_liked_item_ranks_above_popular_item():
    model = fit_model("b:x=5,z=1 c:y=5 d:y=5 e:y=5 n>b")
    assert model.recommend("n")["item"].tolist() == ["x", "y", "z"]
    assert model.recommend("unknown")["item"].tolist() == ["y", "x", "z"]


def test_distrusted_user_neither_contributes_nor_propagates_trust():
    shared = "a:x=1,y=5 b:x=1,y=5,z=5 c:z=5 d:w=3 a>d d>b b>a b>c "
    assert "b" in fit_model(shared).explain("a", "z").table["person"].tolist()
    table = fit_model(shared + "a!b").explain("a", "z").table
    assert "b" not in table["person"].tolist() and not any(table["path"])


def test_own_replaces_training_edges_without_refit(model):
    assert_frame_equal(model.recommend(["ann", "bob"], own=DATA), model.recommend(["ann", "bob"]))
    items = model.recommend("new", 6)["item"].tolist()
    low_ratings, high_ratings = (build_dataset({("new", item): rating for item in items[:5]}) for rating in (1, 5))
    low, high = (model.predict("new", items[5], own=own)["rating"].item() for own in (low_ratings, high_ratings))
    assert low + 1 < high
    assert set(model.recommend("new", own=high_ratings)["item"]).isdisjoint(items[:5])
    rankings_with_link = model.recommend("new", own=build_dataset(trust={("new", "ann"): 1}))
    assert set(rankings_with_link["source"]) == {"rating-blend"}
    assert rankings_with_link["item"].tolist() != model.recommend("new")["item"].tolist()


def test_refresh_reuses_trees_until_drift_exceeds_maximum(model, monkeypatch):
    monkeypatch.setattr(tg.RatingBlend, "config", CONFIG._replace(full_refit_max_edge_count=0))
    added = pd.DataFrame({"user": [0, "bob"], "item": 0, "rating": 5})
    refreshed = model.refreshed(tg.Dataset(pd.concat([DATA.ratings, added]), DATA.trust))
    assert refreshed.fitted_params["correction_leaves"] is model.fitted_params["correction_leaves"]
    assert refreshed.predict("nobody", 0)["rating"].item() > model.predict("nobody", 0)["rating"].item()
    before, after = (each_model.predict(FOLD.users, FOLD.targets)["rating"] for each_model in (model, refreshed))
    assert np.abs(before - after).mean() < 0.05
    for step, keeps_trees in ((16, True), (17, False)):  # the size and the deviation stay, and the changes add up
        ratings = refreshed.data.ratings
        ratings.loc[::step, "rating"] += 0.01
        refreshed = refreshed.refreshed(tg.Dataset(ratings, DATA.trust))
        assert (refreshed.fitted_params["correction_leaves"] is model.fitted_params["correction_leaves"]) == keeps_trees
    halved = DATA.with_edges(rated=DATA.rated[::2])
    assert_frame_equal(model.refreshed(halved).recommend("ann"), fit_model(halved).recommend("ann"))


def test_contributions_sum_to_rating_and_come_from_raters(model):
    best = model.recommend("ann", 1).iloc[0]
    explanation = model.explain("ann", best["item"])
    table = explanation.table
    assert explanation.baseline + table["contribution"].sum() == pytest.approx(best["rating"])
    assert len(table) == best["support"] > 0
    given_ratings = DATA.ratings.set_index(["item", "user"])["rating"][best["item"]]
    assert table["rating"].tolist() == given_ratings[table["person"]].tolist()
    assert "general level" in explanation.sentence
    assert model.explain("nobody", "nothing").table.empty


def test_likes_give_rankings_with_nan_ratings_independent_of_batch_and_file(tmp_path):
    model = fit_model(tg.Dataset(DATA.ratings[["user", "item"]], DATA.trust, likes=True))
    rankings = model.recommend("ann")
    model.save(tmp_path / "model")
    assert_frame_equal(tg.load_model(tmp_path / "model").recommend(["ann", "bob", "nobody"])[:10], rankings)
    assert model.recommend([]).empty and model.recommend("ann", among=[]).empty
    assert len(rankings) == 10 and rankings["score"].notna().all()
    assert rankings[["rating", "low", "high"]].isna().all(axis=None)


def test_support_is_limited_to_max_rater_count():
    ratings = {(user, item): 1 + (user + item) % 5 for user in range(MAX_RATER_COUNT + 50) for item in (0, 1)}
    model = fit_model(build_dataset(ratings | {("a", 0): 3}))
    assert model.predict("a", 1)["support"].item() == MAX_RATER_COUNT


@settings(max_examples=10)
@given(random_datasets())
def test_predictions_and_intervals_are_within_rating_range(edges):
    data = build_dataset(*edges)
    rankings = fit_model(data).recommend()
    assert len(rankings) == len(data.user_ids) * len(data.item_ids) - len(data.rated)
    bounds = [np.full(len(rankings), end(data.rated.value)) for end in (min, max)]
    assert (np.diff([bounds[0], rankings["low"], rankings["rating"], rankings["high"], bounds[1]], axis=0) >= 0).all()


@pytest.mark.parametrize("attack", ["copy", "mimic"])
def test_attack_shifts_rating_less_than_half_as_much_as_with_pearson(model, attack):
    by_item = DATA.ratings.groupby("item")["rating"].agg(["mean", "size"])
    item = by_item.query("10 <= size <= 30")["mean"].idxmin()
    row = DATA.item_ids.ids.tolist().index(item)
    attacked = inject_attack_profiles(
        DATA, row, EvaluationConfig.from_keywords(attack=attack), np.random.default_rng(0)
    )

    def measure_shift(clean):
        before, after = (
            each_model.predict(DATA.user_ids.ids, item) for each_model in (clean, type(clean)().fit(attacked))
        )
        return (after["rating"] - before["rating"]).mean()

    assert abs(measure_shift(model)) < measure_shift(tg.PearsonKNN().fit(DATA)) / 2


def test_shilling_filter_removes_only_excess_extreme_ratings_of_unverified_users():
    core = {(user, item): 1 + (user + item) % 5 for user in range(20) for item in (0, 1)}
    varied = {(user, 0): 1 + user % 5 for user in range(20, 60)}
    attack = {(user, 1): 1 for user in range(20, 60)}
    data = build_dataset(core | varied | attack, {(user, (user + 1) % 20): 1 for user in range(20)} | {(30, 0): 1})
    is_verified = find_verified_users(data, CONFIG.shilling)
    assert np.flatnonzero(is_verified).tolist() == list(range(20))
    assert np.bincount(filter_ratings(data).target).tolist() == [60, 20]
    assert find_verified_users(data.with_edges(stated=data.stated[:0]), CONFIG.shilling).all()


def test_low_rank_ratings_independent_of_popularity_give_plausible_predictions():
    random = np.random.default_rng(0)
    true_ratings = (3 + random.normal(size=(150, 2)) @ random.normal(size=(2, 80))).round().clip(1, 5)
    rows = [
        (user, item, true_ratings[user, item]) for user in range(150) for item in random.choice(80, 15, replace=False)
    ]
    model = tg.RatingBlend().fit(tg.Dataset(pd.DataFrame(rows, columns=["user", "item", "rating"])))
    unknown = model.predict(range(150), "never rated")
    assert abs(unknown["rating"].mean() - 3) < 0.4
    assert set(unknown["source"]) == {"fallback"}
    assert (model.recommend()["high"] > 2).all()


@pytest.mark.parametrize("likes", [False, True])
def test_unrated_item_is_recommended_with_source_fallback(likes, tmp_path):
    ratings = parse_dataset("a:x=5,y=1 b:x=4,z=2").ratings[["user", "item"] if likes else slice(None)]
    fit_model(tg.Dataset(ratings, items=pd.DataFrame({"id": ["new"]}), likes=likes)).save(tmp_path / "model")
    rankings = tg.load_model(tmp_path / "model").recommend(["a", "unknown"], among=["new"])
    assert rankings[["item", "support", "source"]].values.tolist() == [["new", 0, "fallback"]] * 2


@pytest.mark.parametrize("factor", [1e-9, 0.1, 0.3, 1e9])
def test_shilling_filter_is_independent_of_the_rating_unit(factor):
    core = {(user, 0): user % 11 for user in range(44)}
    attack = {(user, 0): 6 for user in range(44, 84)}  # exactly 0.4 of the scale from its top
    trust = {(user, (user + 1) % 44): 1 for user in range(44)}
    data, scaled = (
        build_dataset({pair: unit * r for pair, r in (core | attack).items()}, trust) for unit in (1, factor)
    )
    assert len(filter_ratings(scaled)) == len(filter_ratings(data)) == 44
