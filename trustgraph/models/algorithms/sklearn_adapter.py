"""Fits trees with scikit-learn and exports them as arrays. No other module uses its private attributes.

HistGradientBoosting has no public access to its trees, and keeping the estimator would need a pickle in model
files and an import of scikit-learn for each command. So pyproject.toml bounds its version, and a test compares the
exported trees with `predict`.
"""

import numpy as np

from trustgraph.models.algorithms.gradient_boosting import BoostingConfig, TreeEnsemble
from trustgraph.models.runtime.fork_safety import FORK_LOCK, limit_to_one_thread


def fit_tree_ensemble(features: np.ndarray, labels: np.ndarray, config: BoostingConfig) -> TreeEnsemble:
    """Fit a classifier to boolean `labels` of both classes, or else a regressor. `features` must contain no NaN."""
    with FORK_LOCK:  # a deferred import, since it takes a second and prediction does not need it
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    estimator_class = HistGradientBoostingClassifier if labels.dtype == bool else HistGradientBoostingRegressor
    estimator = estimator_class(early_stopping=False, random_state=0, **config._asdict())
    with limit_to_one_thread("openmp"):  # OpenMP threads busy-wait, which is very slow under CPU load
        estimator.fit(features.astype(np.float32, copy=False), labels)
    trees = [_convert_to_complete_tree(tree.nodes, config.max_depth) for (tree,) in estimator._predictors]
    ensemble = TreeEnsemble(*map(np.array, zip(*trees, strict=True)))
    ensemble.leaf_values[0] += estimator._baseline_prediction.item()
    return ensemble


def fit_logistic_regression(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept that convert `scores` to the log-odds of boolean `labels` of both classes."""
    with FORK_LOCK:
        from sklearn.linear_model import LogisticRegression

    with limit_to_one_thread("blas"), limit_to_one_thread("openmp"):
        estimator = LogisticRegression().fit(scores[:, None], labels)
    return estimator.coef_.item(), estimator.intercept_.item()


def _convert_to_complete_tree(nodes: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return split features, thresholds and leaf values in level order. A leaf above `depth` is replicated."""
    children = np.column_stack([nodes["left"], nodes["right"]])
    leaves = np.flatnonzero(nodes["is_leaf"])
    children[leaves] = leaves[:, None]
    levels = [np.zeros(1, np.uint32)]
    for _ in range(depth):
        levels.append(children[levels[-1]].ravel())
    splits = np.concatenate(levels[:-1])
    return nodes["feature_idx"][splits].astype(np.uint32), nodes["num_threshold"][splits], nodes["value"][levels[-1]]
