import numpy as np
import pytest
import surprise
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

import trustgraph as tg
from trustgraph.evaluation import metrics
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.splits import build_fold

seeds = st.integers(0, 10**6)


@given(seeds)
def test_errors_match_scikit_learn(seed):
    labels, predicted = np.random.default_rng(seed).normal(size=(2, 30))
    covered = np.arange(30) % 3 > 0
    assert metrics.compute_rating_metrics(predicted - labels, covered) == pytest.approx(
        {
            "mae": reference.mean_absolute_error(labels, predicted),
            "rmse": reference.root_mean_squared_error(labels, predicted),
            "covered_mae": reference.mean_absolute_error(labels[covered], predicted[covered]),
            "covered_rmse": reference.root_mean_squared_error(labels[covered], predicted[covered]),
            "coverage": 2 / 3,
        }
    )


@given(seeds)
def test_auc_and_macro_f1_match_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    labels, scores = rng.permutation(20) < rng.integers(1, 20), rng.integers(0, 4, 20) / 3
    assert metrics.compute_auc(labels, scores) == pytest.approx(reference.roc_auc_score(labels, scores))
    expected = reference.f1_score(labels, scores > 0.5, average="macro")
    assert metrics.compute_macro_f1(labels, scores > 0.5) == pytest.approx(expected)


@given(seeds, st.integers(1, 12))
def test_ranking_metrics_match_scikit_learn(seed, n):
    relevant = np.random.default_rng(seed).random((4, 12)) < 0.3
    relevant[:, 7] = True
    scores = np.tile(-np.arange(12), (4, 1))
    users, positions = np.nonzero(relevant[:, :n])
    actual = metrics.compute_ranking_metrics(users, positions + 1, relevant.sum(axis=1), n)
    listed = scores > -n
    assert actual["ndcg"].mean() == pytest.approx(reference.ndcg_score(relevant, scores, k=n))
    assert actual["recall"].mean() == pytest.approx(reference.recall_score(relevant, listed, average="samples"))
    precision = reference.precision_score(relevant, listed, average="samples")
    assert actual["precision"].mean() == pytest.approx(precision)
    if n == 12:
        expected = reference.average_precision_score(relevant, scores, average="samples")
        assert actual["map"].mean() == pytest.approx(expected)


def test_map_and_mrr_match_worked_example():
    actual = metrics.compute_ranking_metrics(np.array([0, 0]), np.array([2, 3]), np.array([5, 1]), n=3)
    assert actual["map"] == pytest.approx([(1 / 2 + 2 / 3) / 3, 0])
    assert actual["mrr"] == pytest.approx([1 / 2, 0])


def test_undefined_metric_is_nan():
    one_class = np.ones(3, bool)
    assert np.isnan(
        [metrics.compute_auc(one_class, np.arange(3)), metrics.compute_macro_f1(one_class, one_class)]
    ).all()
    metric_values = metrics.compute_rating_metrics(np.ones(3), ~one_class)
    assert np.isnan(metric_values["covered_mae"]) and metric_values["coverage"] == 0


def test_pearson_knn_metrics_match_surprise(demo_data):
    data = tg.Dataset(demo_data.ratings)  # Surprise does not support distrust
    fold = build_fold(data, EvaluationConfig(split="holdout"))
    rows = surprise.Dataset.load_from_df(fold.train.ratings, surprise.Reader(rating_scale=(1, 5)))
    all_neighbors = 1000  # no truncation, since the two libraries break ties differently
    peer = surprise.KNNWithMeans(k=all_neighbors, sim_options={"name": "pearson"}, verbose=False)
    predictions = peer.fit(rows.build_full_trainset()).test(zip(fold.users, fold.targets, fold.values, strict=True))
    covered = [prediction for prediction in predictions if prediction.details.get("actual_k")]

    actual = tg.evaluate(data, tg.PearsonKNN(k=all_neighbors), split="holdout").iloc[0]
    assert actual["coverage"] == pytest.approx(len(covered) / len(predictions))
    assert actual["covered_mae"] == pytest.approx(surprise.accuracy.mae(covered, verbose=False))
    assert actual["covered_rmse"] == pytest.approx(surprise.accuracy.rmse(covered, verbose=False))
