"""Each task fits one model on one fold, and yields a row of metrics for each group of users."""

import copy
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from trustgraph.data.arguments import get_elements
from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import to_id_array
from trustgraph.errors import InputError
from trustgraph.evaluation import metrics
from trustgraph.evaluation.attacks import inject_attack_profiles, select_target_item
from trustgraph.evaluation.comparison import Influence
from trustgraph.evaluation.config import Task
from trustgraph.evaluation.cross_validation import MetricRow
from trustgraph.evaluation.rings import measure_ring
from trustgraph.evaluation.splits import NEW_ITEMS, Fold, find_relevant_rows
from trustgraph.models.base import Model

FitFunction = Callable[[Dataset], Any]

# By a fold's training data. They do not depend on the evaluated model, so each fold measures them once.
_ring_effects: WeakKeyDictionary[Dataset, tuple[MetricRow, np.ndarray]] = WeakKeyDictionary()


def evaluate_fold(model: Any, with_trust: bool, fold: Fold) -> list[MetricRow]:
    """Fit a copy of `model` on `fold`, and return its metric rows with the elapsed seconds."""

    def fit(data: Dataset) -> Any:
        fold_model = model.clone() if isinstance(model, Model) else copy.deepcopy(model)
        fold_model.fit(data if with_trust else data.with_edges(stated=data.stated[:0]))
        return fold_model

    start = time.perf_counter()
    rows = list(_EVALUATOR_BY_TASK[fold.config.task](fit, fold))
    return [row | {"seconds": time.perf_counter() - start} for row in rows]


def evaluate_each_k(model: Any, fold: Fold, k_values: Sequence[int]) -> Iterator[MetricRow]:
    """Yield the rating metrics of a fitted KNN model for each of `k_values`, from one neighbour search."""
    for k, ratings, support in zip(k_values, *model.predict_each_k(fold.users, fold.targets, k_values), strict=True):
        differences = ratings - fold.values
        for name, mask in fold.test_group_masks.items():
            metric_values = metrics.compute_rating_metrics(differences[mask], support[mask] > 0)
            yield {"k": k, "users": name, "tested": mask.sum()} | metric_values


def _evaluate_ratings(fit: FitFunction, fold: Fold) -> Iterator[MetricRow]:
    fold = fold.select_test_rows()
    result = _predict_ratings(fit(fold.train), fold, fold.users, fold.targets)
    differences, covered = result["rating"].to_numpy() - fold.values, result["covered"].to_numpy()
    for name, mask in (fold.test_group_masks | {NEW_ITEMS: fold.find_new_items(fold.targets)}).items():
        row = {"users": name, "tested": mask.sum()} | metrics.compute_rating_metrics(differences[mask], covered[mask])
        if {"low", "high"} <= set(result):
            is_in_interval = (result["low"] <= fold.values) & (fold.values <= result["high"])
            row["in_interval"] = metrics.compute_mean(is_in_interval.to_numpy()[mask])
        influences = metrics.compute_rmse_influences(differences[mask])
        yield row | {"influence": Influence.from_rows(fold.users[mask], influences)}


def _predict_ratings(model: Any, fold: Fold, users: np.ndarray, items: np.ndarray) -> pd.DataFrame:
    """Return the predictions with a `covered` column. A missing rating is replaced with the training mean."""
    result = _validate_predictions(model.predict(users, items), "rating", user=users, item=items)
    is_predicted = np.isfinite(result["rating"])
    return result.assign(
        covered=is_predicted & (result.get("source", "") != "fallback"),
        rating=result["rating"].where(is_predicted, fold.train.rated.value.mean()),
    )


def _validate_predictions(result: Any, column: str, **requested: np.ndarray) -> pd.DataFrame:
    """Return a model's `result` for the `requested` pairs as a DataFrame with a float `column`."""
    if not isinstance(result, pd.DataFrame):
        result = pd.DataFrame({column: get_elements(result, f"A model's {column}", ordered=True)})
    pair_count = max(map(len, requested.values()))
    in_order = (
        np.array_equal(to_id_array(result[id_column]), ids)
        for id_column, ids in requested.items()
        if id_column in result
    )
    if column not in result or len(result) != pair_count or not all(in_order):
        raise InputError(
            f"A model must return a number for each of the {pair_count} pairs, in the order requested: "
            f"as an array, or as the column {column!r} of a DataFrame."
        )
    return result.astype({column: float})


def _get_rankings(rank_method: Callable, users: np.ndarray, n: int, columns: list[str]) -> pd.DataFrame:
    """Return a model's top-`n` lists as user_index (into `users`), target and rank, sorted by user and rank."""
    result = rank_method(users, n=n) if len(users) else pd.DataFrame(columns=columns)
    if not isinstance(result, pd.DataFrame) or not set(columns) <= set(result):
        raise InputError(f"A model's lists must be a DataFrame with the columns {' and '.join(columns)}.")
    listed_users, targets = (to_id_array(result[column]) for column in columns)
    rankings = pd.DataFrame({"user_index": pd.Index(users).get_indexer(listed_users), "target": targets})
    rankings = rankings.assign(rank=result.get("rank", 0 * rankings["user_index"]).to_numpy())
    rankings = rankings.sort_values(["user_index", "rank"], kind="stable").drop_duplicates(["user_index", "target"])
    rankings["rank"] = rankings.groupby("user_index").cumcount() + 1
    return rankings[(rankings["user_index"] >= 0) & (rankings["rank"] <= n)]


def _evaluate_rankings(rank_method: Callable, fold: Fold, columns: list[str], target_count: int) -> Iterator[MetricRow]:
    """Evaluate the top-n lists against the fold's test rows, all of which count as relevant."""
    (user_indices, users), n = pd.factorize(fold.users), fold.config.n
    rankings = _get_rankings(rank_method, users, n, columns)
    test_pairs = pd.MultiIndex.from_arrays([user_indices, fold.targets])
    test_positions = test_pairs.get_indexer(pd.MultiIndex.from_frame(rankings[["user_index", "target"]]))

    def compute_row(name: str, is_relevant: np.ndarray, listed: pd.DataFrame, catalogue_size: int) -> MetricRow:
        """Evaluate the users who have a test row in the mask `is_relevant`, against those rows alone."""
        relevant_counts = np.bincount(user_indices[is_relevant], minlength=len(users))
        is_tested = relevant_counts > 0
        hits = rankings[np.append(is_relevant, False)[test_positions]]
        metric_values = metrics.compute_ranking_metrics(
            (np.cumsum(is_tested) - 1)[hits["user_index"]], hits["rank"].to_numpy(), relevant_counts[is_tested], n
        )
        listed_count = listed["target"][is_tested[listed["user_index"]]].nunique() if is_tested.any() else np.nan
        return {
            "users": name,
            "tested": is_tested.sum(),
            **{metric: metrics.compute_mean(values) for metric, values in metric_values.items()},
            "catalogue": listed_count / catalogue_size,
            "influence": Influence(users[is_tested], metrics.compute_mean_influences(metric_values["ndcg"])),
        }

    for name, mask in fold.test_group_masks.items():
        yield compute_row(name, mask, rankings, target_count)
    if fold.config.task is Task.items:
        listed = rankings[fold.find_new_items(rankings["target"].to_numpy())]
        new_item_count = max(int(np.sum(fold.train.by_item.degrees == 0)), listed["target"].nunique(), 1)
        yield compute_row(NEW_ITEMS, fold.find_new_items(fold.targets), listed, new_item_count)


def _evaluate_items(fit: FitFunction, fold: Fold) -> Iterator[MetricRow]:
    train = fold.train
    relevant_fold = fold.select_test_rows(find_relevant_rows(fold.values, train, fold.config.relevant))
    return _evaluate_rankings(fit(train).recommend, relevant_fold, ["user", "item"], len(train.item_ids))


def _evaluate_links(fit: FitFunction, fold: Fold) -> Iterator[MetricRow]:
    relevant_fold = fold.select_test_rows(fold.values > 0)
    return _evaluate_rankings(
        fit(fold.train).suggest_trust, relevant_fold, ["truster", "trustee"], len(fold.train.user_ids)
    )


def _evaluate_signs(fit: FitFunction, fold: Fold) -> Iterator[MetricRow]:
    fold = fold.select_test_rows()
    result = fit(fold.train).predict_sign(fold.users, fold.targets)
    scores = (
        _validate_predictions(result, "score", truster=fold.users, trustee=fold.targets)["score"].fillna(0.5).to_numpy()
    )
    for name, mask in fold.test_group_masks.items():
        labels = fold.values[mask] > 0
        yield {
            "users": name,
            "tested": mask.sum(),
            "auc": metrics.compute_auc(labels, scores[mask]),
            "macro_f1": metrics.compute_macro_f1(labels, scores[mask] >= 0.5),
            "influence": Influence.from_rows(fold.users[mask], metrics.compute_auc_influences(labels, scores[mask])),
        }


def _evaluate_attack(fit: FitFunction, fold: Fold) -> Iterator[MetricRow]:
    """Compare the target item's predicted rating and listing rate before and after the attack, for non-raters."""
    clean_data, rng = fold.train, fold.create_rng()
    item_index = select_target_item(clean_data, fold.config, rng)
    item = clean_data.item_ids.ids[item_index]
    users = fold.sample_users(
        np.delete(clean_data.user_ids.ids, clean_data.rated.source[clean_data.rated.target == item_index])
    )

    def measure_target_item(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        model = fit(data)
        ratings = _predict_ratings(model, fold, users, to_id_array([item] * len(users)))["rating"].to_numpy()
        if not hasattr(model, "recommend"):
            return ratings, np.full(len(users), np.nan)
        rankings = _get_rankings(model.recommend, users, fold.config.n, ["user", "item"])
        return ratings, np.isin(np.arange(len(users)), rankings["user_index"][rankings["target"] == item])

    before, listed_before = measure_target_item(clean_data)
    attacked_data = inject_attack_profiles(clean_data, item_index, fold.config, rng)
    after, listed_after = measure_target_item(attacked_data)
    if clean_data not in _ring_effects:
        _ring_effects[clean_data] = _measure_ring_effects(attacked_data, fold, users)
    ring_metrics, is_suggested = _ring_effects[clean_data]
    for name, mask in fold.get_group_masks(users).items():
        yield {
            "users": name,
            "tested": mask.sum(),
            "shift": metrics.compute_mean((after - before)[mask]),
            "listed_before": metrics.compute_mean(listed_before[mask]),
            "listed_after": metrics.compute_mean(listed_after[mask]),
            "suggested": metrics.compute_mean(is_suggested[mask]),
        } | ring_metrics


def _measure_ring_effects(attacked_data: Dataset, fold: Fold, users: np.ndarray) -> tuple[MetricRow, np.ndarray]:
    """Return the metrics of `measure_ring`, and whether the default link model suggests an attacker to each user."""
    from trustgraph.models.link_blend.model import LinkBlend

    if not len(fold.train.stated):
        return {}, np.full(len(users), np.nan)
    real_count, model = len(fold.train.user_ids), LinkBlend().fit(attacked_data)
    rankings = _get_rankings(model.suggest_trust, users, fold.config.n, ["truster", "trustee"])
    is_attacker = attacked_data.user_ids.get_indices(rankings["target"].to_numpy()) >= real_count
    return measure_ring(attacked_data, real_count), np.isin(np.arange(len(users)), rankings["user_index"][is_attacker])


_EVALUATOR_BY_TASK = {
    Task.ratings: _evaluate_ratings,
    Task.items: _evaluate_items,
    Task.links: _evaluate_links,
    Task.signs: _evaluate_signs,
    Task.attack: _evaluate_attack,
}
