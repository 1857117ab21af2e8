"""RatingBlend beside its peers: ratings, top-10 lists, intervals, fake accounts, time and memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import trustgraph as tg
from benchmarks.harness import load_benchmark_data, measure_seconds, run_isolated
from benchmarks.peers import measure_cornac_fold
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.evaluation.baselines import PopularItems
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.splits import Fold, build_fold
from trustgraph.evaluation.tasks import evaluate_fold

FOLD_COUNTS = {"filmtrust": 5, "epinions": 1}
MAX_RANKED_USERS = 3000


class SurpriseSVD:
    def fit(self, data: tg.Dataset) -> "SurpriseSVD":
        import surprise

        reader = surprise.Reader(rating_scale=(data.rated.value.min(), data.rated.value.max()))
        rows = surprise.Dataset.load_from_df(data.ratings[["user", "item", "rating"]], reader).build_full_trainset()
        self.svd = surprise.SVD(random_state=0).fit(rows)
        return self

    def predict(self, users: np.ndarray, items: np.ndarray) -> list[float]:
        return [self.svd.predict(*pair).est for pair in zip(users.tolist(), items.tolist(), strict=True)]


class ImplicitALS:
    regularization, alpha = 100, 20

    def fit(self, data: tg.Dataset) -> "ImplicitALS":
        from implicit.cpu.als import AlternatingLeastSquares
        from scipy.sparse import csr_matrix

        self.data, self.rated = data, csr_matrix(data.rating_matrix()[0] != 0, dtype=np.float32)
        with threadpool_limits(1, "blas"):
            self.als = AlternatingLeastSquares(64, self.regularization, self.alpha, random_state=0)
            self.als.fit(self.rated, show_progress=False)
        return self

    def recommend(self, users: np.ndarray, n: int) -> pd.DataFrame:
        rows = self.data.user_ids.get_indices(users)
        users, rows = users[rows >= 0], rows[rows >= 0]
        items, _ = self.als.recommend(rows, self.rated[rows], n)
        return pd.DataFrame({"user": np.repeat(users, n), "item": self.data.item_ids.ids[items.ravel()]})


class PrefittedModel:
    """Lets one fit serve several of the evaluation's tasks."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __deepcopy__(self, _: dict) -> "PrefittedModel":
        return self

    def fit(self, _: tg.Dataset) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)


def compute_rating_metrics(model: Any, fold: Fold) -> dict[str, Any]:
    all_users, cold, *_ = evaluate_fold(PrefittedModel(model), True, fold)
    errors = {"MAE": all_users["mae"], "RMSE": all_users["rmse"], "cold RMSE": cold["rmse"]}
    return errors | {"in interval": all_users.get("in_interval"), "cold in interval": cold.get("in_interval")}


def compute_ranking_metrics(model: Any, fold: Fold, users: int = MAX_RANKED_USERS) -> dict[str, Any]:
    rankings = replace(fold, config=replace(fold.config, task=Task.items, max_users=users))
    return {"NDCG@10": evaluate_fold(PrefittedModel(model), True, rankings)[0]["ndcg"]}


def _measure_accuracy(name: str) -> pd.DataFrame:
    data, rows = load_benchmark_data(name), []
    for index in range(FOLD_COUNTS[name]):
        fold = build_fold(data, EvaluationConfig(), index)
        models = {
            "RatingBlend": tg.RatingBlend().fit(fold.train),
            "RatingBlend without trust": tg.RatingBlend().fit(fold.train.with_edges(stated=data.stated[:0])),
            "Surprise SVD": SurpriseSVD().fit(fold.train),
            "implicit ALS": ImplicitALS().fit(fold.train),
            "Biases, and popularity": PopularItems().fit(fold.train),
        }
        for label, model in models.items():
            ratings = compute_rating_metrics(model, fold) if hasattr(model, "predict") else {}
            rankings = compute_ranking_metrics(model, fold) if hasattr(model, "recommend") else {}
            rows.append({"model": label} | ratings | rankings)
    return pd.DataFrame(rows).groupby("model", sort=False).mean().astype(float).reset_index()


def _measure_cold_start() -> pd.DataFrame:
    fold = build_fold(
        load_benchmark_data("epinions"),
        EvaluationConfig.from_keywords(task="items", split="newcomers", max_users=MAX_RANKED_USERS),
    )
    blend, popular = (evaluate_fold(model, True, fold)[0]["ndcg"] for model in (tg.RatingBlend(), PopularItems()))
    return pd.DataFrame([{"RatingBlend": blend, "Popularity": popular, "ratio": blend / popular}])


def _measure_attack_shift(model: Any, folds: list[Fold]) -> tuple[float, float]:
    """Return the mean absolute shift of the target item's rating, and of the fraction of lists that contain it."""
    rows = pd.DataFrame(evaluate_fold(model, True, fold)[0] for fold in folds)
    return rows["shift"].abs().mean(), (rows["listed_after"] - rows["listed_before"]).abs().mean()


def _measure_attacks() -> Iterator[dict]:
    for name, attack, items in (("filmtrust", "copy", 3), ("filmtrust", "mimic", 3), ("epinions", "copy", 1)):
        config = EvaluationConfig.from_keywords(task="attack", attack=attack, max_users=1000)
        folds = [build_fold(load_benchmark_data(name), config, index) for index in range(items)]
        shifts = zip(
            _measure_attack_shift(tg.RatingBlend(), folds), _measure_attack_shift(tg.PearsonKNN(), folds), strict=True
        )
        for quantity, (blend, pearson) in zip(("rating", "share of lists"), shifts, strict=True):
            metrics = {"RatingBlend": blend, "PearsonKNN": pearson, "ratio": blend / pearson}
            yield {"data": name, "attack": attack, "shift in": quantity} | metrics


def _measure_durations() -> dict[str, float]:
    train = build_fold(load_benchmark_data("epinions"), EvaluationConfig()).train
    model = tg.RatingBlend()
    model.fit(generate_demo_dataset()).recommend("ann")  # warm, as the peer is
    changed = train.with_edges(rated=train.rated[100:])
    return {
        "fit": measure_seconds(lambda: model.fit(train)),
        "top 10 for everyone": measure_seconds(model.recommend),
        "refresh after 100 changes": measure_seconds(lambda: model.refreshed(changed)),
    }


def _measure_peer_durations(peer: type) -> dict[str, float]:
    train, model = build_fold(load_benchmark_data("epinions"), EvaluationConfig()).train, peer()
    times = {"fit": measure_seconds(lambda: model.fit(train))}
    if hasattr(model, "recommend"):
        times["top 10 for everyone"] = measure_seconds(lambda: model.recommend(train.user_ids.ids, 10))
    return times


def _measure_costs() -> pd.DataFrame:
    runs = {
        "RatingBlend": run_isolated(_measure_durations),
        "implicit ALS": run_isolated(_measure_peer_durations, ImplicitALS),
        "Surprise SVD": run_isolated(_measure_peer_durations, SurpriseSVD),
    }
    cornac = measure_cornac_fold("epinions").seconds
    rows = {name: times | {"peak MB": peak_mb} for name, (times, peak_mb) in runs.items()}
    rows["One and two of Cornac's KNN folds"] = {"fit": cornac, "top 10 for everyone": 2 * cornac}
    return pd.DataFrame(rows).T.reset_index(names="model")


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "RatingBlend on FilmTrust, mean of 5 folds", _measure_accuracy("filmtrust")
    yield "RatingBlend on Epinions, fold 0", _measure_accuracy("epinions")
    yield "NDCG@10 for Epinions users with trust but all ratings hidden", _measure_cold_start()
    yield "An item pushed by 5% fake accounts", pd.DataFrame(_measure_attacks())
    yield "Rating models on Epinions, in seconds", _measure_costs()
