from dataclasses import fields
from types import SimpleNamespace
from typing import get_args, get_type_hints

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from trustgraph.evaluation.config import EvaluationConfig, EvaluationKeywords, Task, TaskName
from trustgraph.evaluation.reporting.summaries import build_evaluation_section
from trustgraph.evaluation.splits import build_fold
from trustgraph.evaluation.tune import TuningKeywords


def drop_seconds(table):
    return table.drop(columns="seconds")


def get_overall_metric(table, metric):
    return table[table["users"] == "all"].set_index("model")[metric]


class Spy:
    """Records the fingerprint of each training set."""

    def __init__(self):
        self.fingerprints = []

    def __deepcopy__(self, memo):
        return self

    def fit(self, data):
        self.fingerprints.append(data.fingerprint)

    def predict(self, users, targets):
        return np.full(len(users), 0.5)

    def recommend(self, users, n):
        return pd.DataFrame(columns=["user", "item", "truster", "trustee"])

    predict_sign, suggest_trust = predict, recommend


@pytest.mark.parametrize("task", ["ratings", "items", "links", "signs", "attack"])
def test_training_data_is_independent_of_test_rows(demo_data, task):
    ratings, trust = demo_data.ratings, demo_data.trust
    rows, value = (trust, "weight") if task in ("links", "signs") else (ratings, "rating")
    is_held_out = np.random.default_rng(0).permutation(len(rows)) % 5 == 0
    rows.loc[is_held_out, value] *= -10
    rows.loc[is_held_out, rows.columns[1]] += " (changed)"

    spies = Spy(), Spy()
    for spy, data in zip(spies, (demo_data, tg.rewire(tg.Dataset(ratings, trust))), strict=True):
        tg.evaluate(data, spy, task=task, split="holdout", baselines=False)
    assert spies[0].fingerprints and spies[0].fingerprints == spies[1].fingerprints


def test_graph_metrics_are_independent_of_rewiring(graph, demo_data):
    graph.load(ratings=demo_data.ratings, trust=demo_data.trust)
    models = [tg.TrustKNN(), tg.UpTrust()]
    before = tg.evaluate(graph, models, folds=2)
    graph.rewire()
    assert len(graph.pull(rewired=True).trust) > len(demo_data.trust)
    assert_frame_equal(drop_seconds(tg.evaluate(graph, models, folds=2)), drop_seconds(before))


def test_graph_metrics_are_independent_of_row_order(demo_data):
    shuffled = tg.Dataset(demo_data.ratings.sample(frac=1, random_state=1), demo_data.trust[::-1])
    tables = [tg.evaluate(SimpleNamespace(pull=lambda data=data: data), "trust") for data in (demo_data, shuffled)]
    assert_frame_equal(*map(drop_seconds, tables))


def test_default_table_has_models_baselines_and_no_trust_ablation(demo_data):
    table = tg.evaluate(demo_data, split="holdout")
    rmse = get_overall_metric(table, "rmse")
    assert {"PearsonKNN", "TrustKNN", "UpTrust", "User mean", "Item mean"} <= set(rmse.index)
    assert rmse["RatingBlend"] < rmse["RatingBlend without trust"]
    assert rmse["RatingBlend"] < rmse["Biases"] < rmse["Global mean"]
    assert 0.7 < get_overall_metric(table, "in_interval")["RatingBlend"] < 0.9
    assert table["users"].unique().tolist() == ["all", "cold", "new", "new items"]


def test_standard_deviation_is_across_folds(demo_data):
    folds = [build_fold(demo_data, EvaluationConfig(), index) for index in range(5)]
    errors = [np.abs(fold.values - fold.train.ratings["rating"].mean()).mean() for fold in folds]
    row = tg.evaluate(demo_data, []).set_index(["model", "users"]).loc["Global mean", "all"]
    assert row[["mae", "mae_sd", "tested"]].tolist() == pytest.approx(
        [np.mean(errors), np.std(errors, ddof=1), len(demo_data.ratings)]
    )


class ItemMean:
    def fit(self, data):
        self.means = data.ratings.groupby("item")["rating"].mean()

    def predict(self, users, items):
        return self.means.reindex(items).to_numpy()


def test_custom_model_is_copied_and_scored_like_baseline():
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame({"user": range(60), "item": rng.integers(30, size=60), "rating": rng.random(60)})
    model = ItemMean()
    table = tg.evaluate(tg.Dataset(ratings), model)
    assert get_overall_metric(table, "rmse")["ItemMean"] == pytest.approx(
        get_overall_metric(table, "rmse")["Item mean"]
    )
    assert 0 < get_overall_metric(table, "coverage")["ItemMean"] < 1
    assert not vars(model)


class UserMean:
    def fit(self, data):
        self.means = data.ratings.groupby("user")["rating"].mean()

    def predict(self, users, items):
        return self.means.reindex(users)


class GlobalMean:
    def fit(self, data):
        self.mean = data.ratings["rating"].mean()

    def predict(self, users, items):
        return np.full(len(users), self.mean)


def test_baseline_has_same_metrics_and_coverage_as_identical_custom_model():
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame(rng.integers(1, 40, (60, 3)), columns=["user", "item", "rating"])
    data = tg.Dataset(ratings, pd.DataFrame({"truster": range(40), "trustee": 99}))
    table = drop_seconds(tg.evaluate(data, [ItemMean, UserMean, GlobalMean])).set_index(["model", "users"])
    for name in ("Item", "User", "Global"):
        assert_frame_equal(table.loc[f"{name} mean"], table.loc[f"{name}Mean"])
    coverage = table["coverage"].xs("all", level="users")
    assert max(coverage["Item mean"], coverage["User mean"]) < coverage["Biases"] < coverage["Global mean"] == 1


@pytest.mark.parametrize("task", ["ratings", "items", "links", "signs", "attack"])
def test_baseline_metrics_do_not_depend_on_rating_or_weight_scale(demo_data, task):
    scale = 2.0**-30  # a power of two adds no rounding error
    ratings, trust = demo_data.ratings, demo_data.trust
    scaled = tg.Dataset(ratings.assign(rating=ratings["rating"] * scale), trust.assign(weight=trust["weight"] * scale))
    expected, actual = (drop_seconds(tg.evaluate(data, [], task=task, split="holdout")) for data in (demo_data, scaled))
    actual[actual.filter(regex="mae|rmse|shift|gain" if task == "ratings" else "shift").columns] /= scale
    assert_frame_equal(actual, expected)


def test_summary_distinguishes_metrics_on_tiny_rating_scale(demo_data):
    scaled = tg.Dataset(demo_data.ratings.assign(rating=demo_data.ratings["rating"] * 1e-9))
    table = tg.evaluate(scaled, [], split="holdout")
    assert (
        f"is {get_overall_metric(table, 'rmse').min():.3e}, from"
        in build_evaluation_section(table, EvaluationConfig()).description
    )


class Oracle:
    """Recommends each user's held-out 5-star items, unsorted and with duplicates."""

    def __init__(self, all_ratings):
        self.top_rated = all_ratings.query("rating == 5")

    def fit(self, data):
        self.top_rated = self.top_rated.merge(data.ratings, how="left", indicator=True).query("_merge == 'left_only'")

    def recommend(self, users, n):
        irrelevant_rows = pd.DataFrame({"user": users, "item": "no such film", "rank": 99})
        return pd.concat([irrelevant_rows, self.top_rated.assign(rank=1), self.top_rated.assign(rank=2)])


def test_perfect_lists_score_one(demo_data):
    row = tg.evaluate(demo_data, Oracle(demo_data.ratings), task="items", relevant=5, n=3).iloc[0]
    assert row[["ndcg", "map", "mrr"]].tolist() == pytest.approx([1, 1, 1])


def test_new_user_is_predicted_through_trust():
    ratings = pd.DataFrame({"user": ["a", "a", "c"], "item": ["x", "y", "x"], "rating": [5, 1, 5]})
    ratings["time"] = ["2020-01-01", "2020-01-02", "2020-01-03"]
    data = tg.Dataset(ratings, pd.DataFrame({"truster": ["c"], "trustee": ["a"]}))
    table = tg.evaluate(data, "trust", split="time").set_index(["model", "users"])
    assert table.loc[("TrustKNN", "new"), ["tested", "coverage", "mae"]].tolist() == [1, 1, 0]
    assert np.isnan(table.loc[("TrustKNN without trust", "new"), "covered_mae"])


def test_link_and_sign_baselines_detect_generated_structure(demo_data):
    ndcg = get_overall_metric(tg.evaluate(demo_data, [], task="links", split="holdout"), "ndcg")
    assert ndcg.drop("Popularity").min() > 3 * ndcg["Popularity"]
    auc = get_overall_metric(tg.evaluate(demo_data, [], task="signs"), "auc")
    assert auc["Trusting back"] > 0.7 and auc["Commoner sign"] == 0.5


def test_default_task_suits_data_and_max_users_applies(demo_data):
    likes = tg.Dataset(demo_data.ratings[["user", "item"]], likes=True)
    for data in (likes, tg.Dataset(trust=demo_data.trust)):
        row = tg.evaluate(data, [], split="holdout", max_users=20).iloc[0]
        assert row["tested"] == 20 and 0 <= row["ndcg"] <= 1


def test_metrics_are_nan_without_relevant_rows(demo_data):
    table = tg.evaluate(demo_data, [], task="items", relevant=6)
    assert table[["ndcg", "recall", "catalogue"]].isna().all(axis=None)


def test_models_of_same_class_get_unique_labels(demo_data):
    models = [tg.TrustKNN(depth=1), tg.TrustKNN(depth=2), ItemMean(), ItemMean()]
    table = tg.evaluate(demo_data, models, split="holdout", baselines=False)
    labels = ["TrustKNN(depth=1)", "TrustKNN(depth=2)", "ItemMean 1", "ItemMean 2"]
    assert table["model"].unique().tolist() == labels


def test_cluster_metrics_equal_local_metrics(demo_data):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, processes=False, host="127.0.0.1", protocol="tcp", dashboard_address="127.0.0.1:0"
    ) as cluster:
        cluster_table = tg.evaluate(demo_data, "uptrust", folds=2, scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 2
    assert_frame_equal(drop_seconds(cluster_table), drop_seconds(tg.evaluate(demo_data, "uptrust", folds=2)))


def test_keyword_types_match_config_and_grid():
    option_names = {field.name for field in fields(EvaluationConfig)} - {"task"}
    hints = get_type_hints(EvaluationKeywords)
    assert hints.keys() == option_names
    assert all(f"`{name}`" in tg.evaluate.__doc__ for name in option_names)
    assert get_type_hints(TuningKeywords).keys() - option_names == {"alpha", "beta", "k", "depth", "rank"}
    for enum, literal in (get_args(hints["split"])[:2], get_args(hints["attack"]), (Task, TaskName)):
        assert list(enum) == list(get_args(literal))


class WrongLengthModel(ItemMean):
    def predict(self, users, items):
        return [3]


class WrongOrderModel(ItemMean):
    def predict(self, users, items):
        return pd.DataFrame({"user": users[::-1], "item": items, "rating": 3})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 9}, "Too few rows.*6 ratings.*9 folds"),
        ({"split": "time"}, "needs a time column"),
        ({"windows": 2}, "needs a time column"),
        ({"windows": 2, "split": "holdout"}, "windows=2 requires split='time'"),
        ({"cutoff": "01/02/2024"}, "cutoff must be an unambiguous date.*01/02/2024"),
        ({"cutoff": [1]}, "cutoff must be an unambiguous date"),
        ({"task": "signs"}, "one class only: all 5 links are trust"),
        ({"task": "rating"}, "task must be one of ratings, items"),
        ({"folds": 1}, "folds must be an integer of at least 2"),
        ({"test_share": 20}, "test_share must be a number above 0 and below 1"),
        ({"fold": 1}, "no option 'fold'"),
        ({"task": "attack", "item": "z"}, "'z' has no rating"),
        ({"task": "attack", "item": ["x", "y"]}, "item: An id is"),
        ({"settings": ["k"]}, "settings must be a mapping"),
        ({"models": "rrmc"}, "no model 'rrmc' for this"),
        ({"models": ItemMean(), "task": "items"}, "needs a model with fit and recommend"),
        ({"models": WrongLengthModel(), "folds": 2}, "a number for each of the 3 pairs"),
        ({"models": WrongOrderModel(), "folds": 2}, "in the order requested"),
        ({"settings": {"kk": 1}}, "no setting 'kk'"),
        ({"baselines": False}, "nothing to evaluate"),
        ({"data": "ratings.csv"}, "data must be a tg.Dataset"),
    ],
)
def test_invalid_input_error_names_cause(options, message):
    ratings = pd.DataFrame({"user": range(6), "item": "x", "rating": range(6)})
    data = tg.Dataset(ratings, pd.DataFrame({"truster": range(5), "trustee": 5}))
    with pytest.raises(tg.TrustGraphError, match=message):
        tg.evaluate(**{"data": data, "models": []} | options)
