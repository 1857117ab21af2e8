"""The paired confidence interval, against SciPy's t test and a jackknife."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trustgraph.evaluation import metrics
from trustgraph.evaluation.comparison import Influence, compare_with_baselines
from trustgraph.evaluation.config import Task
from trustgraph.evaluation.cross_validation import summarize_folds


@pytest.mark.parametrize("fold_count", [1, 3])
def test_interval_equals_paired_t_test_and_repeated_users_do_not_narrow_it(fold_count):
    values = dict(zip(["model", "weak", "strong"], np.random.default_rng(0).random((3, 30)), strict=True))
    values["strong"] += 0.5
    rows = fold_count * [
        {"model": label, "users": "all", "ndcg": ndcg.mean()}
        | {"influence": Influence(np.arange(30), metrics.compute_mean_influences(ndcg))}
        for label, ndcg in values.items()
    ]
    table = summarize_folds(rows, ["model", "users"])
    row = compare_with_baselines(table, rows, ["weak", "strong"], Task.items).iloc[0]
    expected = stats.ttest_rel(values["model"], values["strong"]).confidence_interval()
    assert row["baseline"] == "strong" and [row["gain_low"], row["gain_high"]] == pytest.approx(list(expected))


@pytest.mark.parametrize(
    ("compute_metric", "compute_influences"),
    [
        (metrics.compute_auc, metrics.compute_auc_influences),
        (
            lambda _, errors: metrics.compute_errors(errors)["rmse"],
            lambda _, errors: metrics.compute_rmse_influences(errors),
        ),
    ],
)
def test_influence_approximates_effect_of_deleting_row(compute_metric, compute_influences):
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.6
    scores = np.round(labels + rng.normal(size=200), 1)
    deleted = pd.Series(compute_metric(np.delete(labels, row), np.delete(scores, row)) for row in range(200))
    expected = compute_metric(labels, scores) - deleted
    assert compute_influences(labels, scores) == pytest.approx(expected.to_numpy(), rel=0.03, abs=1e-6)
