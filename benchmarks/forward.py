"""Forward in time: the default models, the recency baselines and tuned peers, over three rolling windows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import load_benchmark_data
from benchmarks.protocol import (
    Row,
    Selection,
    build_table,
    compute_metrics,
    describe_checkout,
    describe_peer,
    tune_peer,
)
from benchmarks.ranking_peers import PeerModel
from trustgraph.evaluation.baselines import PopularItems, PopularUsers
from trustgraph.evaluation.config import EvaluationConfig, Split, Task
from trustgraph.evaluation.recency_baselines import HALF_LIFE_DAYS, SECONDS_PER_DAY, RecentItems, RecentUsers
from trustgraph.evaluation.splits import Fold, build_time_fold, get_task_edges

TIME_QUANTILES = (0.80, 0.85, 0.90, 0.95, 1)  # the bounds of the validation window and of the three test windows
MAX_RANKED_USERS = 2000
DISTRUST_HALF_LIFE_DAYS = 30
BASELINES = ["Popularity", "Recent popularity"]
MODELS_BY_DATA = {
    "bitcoin-otc": ["LinkBlend", *BASELINES, "Recent distrust"],
    "ml-latest-small": ["RatingBlend", *BASELINES],
    "movietweetings": ["RatingBlend", *BASELINES],
    "ciao": ["RatingBlend", "RatingBlend without trust", *BASELINES],
}
TITLES = {
    "bitcoin-otc": "Bitcoin OTC, links",
    "ml-latest-small": "ml-latest-small",
    "movietweetings": "MovieTweetings",
    "ciao": "Ciao",
}
GRIDS = {
    "RP3beta": {"beta": [0, 0.2, 0.4, 0.6], "top_k": [100, 1000], "max_items": [20000]},
    "iALS": {"n_components": [32], "alpha0": [0.03, 0.3], "reg": [0.003, 0.03], "max_items": [20000]},
    "SLIM": {"alpha": [0.003, 0.03, 0.3], "l1_ratio": [0.01], "n_iter": [20], "max_items": [2000]},
    "EASE": {"reg": [100, 1000, 10000], "max_items": [4000]},
    "ALS": {"factors": [32], "regularization": [10, 100], "alpha": [2, 10], "max_items": [20000]},
    "ItemKNN": {"max_nbrs": [20, 200], "save_nbrs": [1000], "max_items": [4000]},
}


@lru_cache(maxsize=1)
def build_windows(data_name: str) -> list[Fold]:
    """Return the validation window and the test windows. Each includes the time at which it ends."""
    data = load_benchmark_data(data_name)
    # The protocol keeps only the latest event of a repeated pair.
    rated, stated = (replace(edges, count=None, first_time=None) for edges in (data.rated, data.stated))
    data = data.with_edges(rated=rated, stated=stated)
    config = EvaluationConfig(Task.items if len(rated) else Task.links, Split.time, max_users=MAX_RANKED_USERS)
    cutoff_times = np.nextafter(np.quantile(get_task_edges(data, config.task).times, TIME_QUANTILES), np.inf)
    return [build_time_fold(data, config, index, *bounds) for index, bounds in enumerate(pairwise(cutoff_times))]


def _select_ranking_rows(fold: Fold) -> Fold:
    """Return `fold` without the test links of which an end does not occur in training."""
    if fold.config.task is Task.items:
        return fold
    is_known = (fold.train.user_ids.get_indices(fold.users) >= 0) & (fold.train.user_ids.get_indices(fold.targets) >= 0)
    return replace(fold, users=fold.users[is_known], targets=fold.targets[is_known], values=fold.values[is_known])


def _compute_ndcg(fitted_model: Any, fold: Fold) -> float:
    return compute_metrics(fitted_model, _select_ranking_rows(fold))["ndcg"]


def _compute_pair_metrics(fitted_model: Any, fold: Fold) -> Row:
    """Return the metrics over all test rows: the sign AUC, or the rating error and the interval's coverage."""
    task = Task.signs if fold.config.task is Task.links else Task.ratings
    metrics = compute_metrics(fitted_model, replace(fold, config=replace(fold.config, task=task, max_users=None)))
    if task is Task.signs:
        return {"sign AUC": metrics["auc"]}
    return {"RMSE": metrics["rmse"], "in interval": metrics["in_interval"]}


def _fit_recency_baseline(fold: Fold, half_life_days: float) -> Any:
    model_class = RecentItems if fold.config.task is Task.items else RecentUsers
    return model_class(half_life=half_life_days * SECONDS_PER_DAY).fit(fold.train)


def _find_best_half_life(folds: list[Fold]) -> tuple[float, int]:
    """Return recent popularity's highest mean NDCG on `folds`, and its half-life in days."""
    return max(
        (float(np.mean([_compute_ndcg(_fit_recency_baseline(fold, days), fold) for fold in folds])), days)
        for days in HALF_LIFE_DAYS
    )


def _measure_peer(name: str, validation_fold: Fold, folds: list[Fold]) -> Row:
    _, days = _find_best_half_life([validation_fold])
    fallback_model = _fit_recency_baseline(validation_fold, days)
    parameters = tune_peer(name, GRIDS[name], _select_ranking_rows(validation_fold), fallback_model)
    ndcg_values = [
        _compute_ndcg(PeerModel(name, _fit_recency_baseline(fold, days), **parameters).fit(fold.train), fold)
        for fold in folds
    ]
    return {"NDCG@10": np.mean(ndcg_values)} | describe_peer(name, GRIDS[name], parameters)


def _measure_window(name: str, fold: Fold) -> Row:
    if name == "Popularity":
        model = PopularItems() if fold.config.task is Task.items else PopularUsers()
        return {"NDCG@10": _compute_ndcg(model.fit(fold.train), fold)}
    if name == "Recent distrust":
        return _compute_pair_metrics(_fit_recency_baseline(fold, DISTRUST_HALF_LIFE_DAYS), fold)
    train = fold.train.with_edges(stated=fold.train.stated[:0]) if name.endswith("without trust") else fold.train
    model = getattr(tg, name.split()[0])().fit(train)
    return {"NDCG@10": _compute_ndcg(model, fold)} | _compute_pair_metrics(model, fold)


def _measure_model(data_name: str, name: str) -> Row:
    validation_fold, *folds = build_windows(data_name)
    if name in GRIDS:
        return _measure_peer(name, validation_fold, folds)
    if name == "Recent popularity":
        ndcg, days = _find_best_half_life(folds)
        return {"NDCG@10": ndcg, "settings": f"half-life {days} days, chosen on the test rows"}
    row = pd.DataFrame(_measure_window(name, fold) for fold in folds).mean().to_dict()
    if name == "Recent distrust":
        return row | {"settings": f"half-life {DISTRUST_HALF_LIFE_DAYS} days"}
    return row if name == "Popularity" else row | describe_checkout()


def generate_tables(selection: Selection) -> Iterator[tuple[str, pd.DataFrame]]:
    for data_name, model_names in MODELS_BY_DATA.items():
        title = TITLES[data_name]
        yield title, build_table("forward", title, [*model_names, *GRIDS], selection, data_name, _measure_model)
