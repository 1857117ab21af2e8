"""Evaluation metrics. An undefined metric is NaN, never 0."""

import numpy as np


def compute_mean(values: np.ndarray) -> float:
    return float(np.mean(values)) if len(values) else np.nan


def compute_errors(differences: np.ndarray) -> dict[str, float]:
    return {"mae": compute_mean(np.abs(differences)), "rmse": compute_mean(differences**2) ** 0.5}


def compute_rating_metrics(differences: np.ndarray, covered: np.ndarray) -> dict[str, float]:
    """Return the errors over all pairs and over the `covered` pairs, and the fraction that is covered."""
    covered_errors = {f"covered_{name}": value for name, value in compute_errors(differences[covered]).items()}
    return compute_errors(differences) | covered_errors | {"coverage": compute_mean(covered)}


def compute_ranking_metrics(hit_users: np.ndarray, hit_ranks: np.ndarray, relevant_counts: np.ndarray, n: int) -> dict:
    """Return each user's metrics, from hits sorted by user and rank. User u has `relevant_counts[u]` relevant rows.

    ndcg = sum(1 / log2(rank + 1)) / ideal DCG                 precision = hits / n
    map  = sum(cumulative hits / rank) / min(relevant, n)      recall    = hits / relevant
    mrr  = 1 / the rank of the first hit
    """

    def sum_by_user(values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(hit_users, values, minlength=len(relevant_counts))

    cumulative_hits = np.arange(1, len(hit_users) + 1) - np.searchsorted(hit_users, hit_users)
    max_hit_counts = np.minimum(relevant_counts, n)
    ideal_dcg = np.cumsum(1 / np.log2(np.arange(2, max_hit_counts.max(initial=0) + 2)))
    return {
        "ndcg": sum_by_user(1 / np.log2(hit_ranks + 1)) / ideal_dcg[max_hit_counts - 1],
        "precision": sum_by_user() / n,
        "recall": sum_by_user() / relevant_counts,
        "map": sum_by_user(cumulative_hits / hit_ranks) / max_hit_counts,
        "mrr": sum_by_user((cumulative_hits == 1) / hit_ranks),
    }


def compute_auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return the probability that a positive row scores above a negative one. A tie counts as half."""
    if labels.all() or not labels.any():
        return np.nan
    return compute_mean(_compute_win_rates(scores[labels], scores[~labels]))


def compute_macro_f1(labels: np.ndarray, predictions: np.ndarray) -> float:
    """Return the mean over both classes of 2 * true positives / (actual count + predicted count)."""
    if labels.all() or not labels.any():
        return np.nan
    classes = ((labels, predictions), (~labels, ~predictions))
    return sum((actual & predicted).sum() / (actual.sum() + predicted.sum()) for actual, predicted in classes)


def compute_mean_influences(values: np.ndarray) -> np.ndarray:
    """Return each row's first-order contribution to the sampling error of the mean of `values`."""
    return (values - compute_mean(values)) / len(values)


def compute_rmse_influences(differences: np.ndarray) -> np.ndarray:
    """Return each row's first-order contribution to the sampling error of the RMSE."""
    return compute_mean_influences(differences**2) / (2 * compute_errors(differences)["rmse"] or 1)


def compute_auc_influences(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each row's first-order contribution to the sampling error of the AUC (DeLong's placement values)."""
    influences = np.zeros(len(labels))
    if labels.any() and not labels.all():
        influences[labels] = compute_mean_influences(_compute_win_rates(scores[labels], scores[~labels]))
        influences[~labels] = -compute_mean_influences(_compute_win_rates(scores[~labels], scores[labels]))
    return influences


def _compute_win_rates(scores: np.ndarray, other_scores: np.ndarray) -> np.ndarray:
    """Return the fraction of `other_scores` below each of `scores`. A tie counts as half."""
    other_scores = np.sort(other_scores)
    doubled_counts = np.searchsorted(other_scores, scores, "left") + np.searchsorted(other_scores, scores, "right")
    return doubled_counts / (2 * len(other_scores))
