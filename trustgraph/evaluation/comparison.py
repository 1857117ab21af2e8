"""Each model's gain over the best baseline, with a paired confidence interval.

A metric's sampling error is, to first order, the sum of its test rows' influences (the delta method). The rows of one
user are correlated, within a fold and across folds, so the variance is estimated from each user's total.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from trustgraph.evaluation.config import Task
from trustgraph.evaluation.cross_validation import MetricRow

CONFIDENCE_LEVEL = 0.95


@dataclass(frozen=True)
class Influence:
    """Each user's total influence on the main metric of one fold and group."""

    users: np.ndarray
    values: np.ndarray

    @classmethod
    def from_rows(cls, users: np.ndarray, row_influences: np.ndarray) -> "Influence":
        user_indices, unique_users = pd.factorize(users)
        return cls(unique_users, np.bincount(user_indices, row_influences))


def find_best_model(table: pd.DataFrame, labels: Collection[str], task: Task, group: str = "all") -> str | None:
    """Return which of `labels` has the best main metric for `group`, or None if it is undefined for all."""
    values = table[(table["users"] == group) & table["model"].isin(labels)].set_index("model")[task.metrics[0]].dropna()
    return None if values.empty else str(values.idxmin() if task.lower_is_better else values.idxmax())


def compare_with_baselines(
    table: pd.DataFrame, rows: list[MetricRow], baseline_labels: Collection[str], task: Task
) -> pd.DataFrame:
    """Return `baseline`, `gain`, `gain_low` and `gain_high` for each row of `table`, which summarizes `rows`."""
    metric, sign = task.metrics[0], -1 if task.lower_is_better else 1
    influences = defaultdict(list)
    for row in rows:
        if not np.isnan(row[metric]):
            influences[row["model"], row["users"]].append(row["influence"])
    means = table.set_index(["model", "users"])[metric].to_dict()
    baselines = {group: find_best_model(table, baseline_labels, task, group) for group in table["users"].unique()}
    comparisons = []
    for model, group in means:
        gain = margin = np.nan
        if (baseline := baselines[group]) is not None:
            gain = sign * (means[model, group] - means[baseline, group]) + 0.0  # adding zero converts -0.0 to 0.0
            margin = _compute_margin(influences[model, group], influences[baseline, group])
        comparisons.append((baseline, gain, gain - margin, gain + margin))
    return pd.DataFrame(comparisons, table.index, ["baseline", "gain", "gain_low", "gain_high"])


def _compute_margin(model_folds: list[Influence], baseline_folds: list[Influence]) -> float:
    """Return the interval's half-width, or NaN with fewer than two users. Both lists have the same users."""
    if len(model_folds) != len(baseline_folds):
        return np.nan
    differences = Influence.from_rows(
        np.concatenate([fold.users for fold in model_folds]),
        np.concatenate([a.values - b.values for a, b in zip(model_folds, baseline_folds, strict=True)]),
    ).values / len(model_folds)
    if (user_count := len(differences)) < 2:
        return np.nan
    standard_error = np.sqrt(np.sum(differences**2) * user_count / (user_count - 1))
    return float(stdtrit(user_count - 1, (1 + CONFIDENCE_LEVEL) / 2) * standard_error)
