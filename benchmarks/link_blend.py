"""LinkBlend beside RRMC, `implicit` ALS and the baselines: whom to trust, and trust against distrust."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import load_benchmark_data, measure_seconds, run_isolated
from benchmarks.rating_blend import ImplicitALS, PrefittedModel
from trustgraph.evaluation.baselines import create_baselines
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.splits import Fold, build_fold
from trustgraph.evaluation.tasks import evaluate_fold

DATA_NAMES = {Task.links: ["wiki-vote", "epinions"], Task.signs: ["bitcoin-otc", "signed-slashdot"]}
METRICS = {Task.links: "NDCG@10", Task.signs: "AUC"}
SAMPLES = {Task.links: {"2,000 users": 2000, "all users": None}, Task.signs: {"all links": None}}


class TrustALS(ImplicitALS):
    """Treats each trustee as an item."""

    regularization, alpha = 10, 10

    def fit(self, data: tg.Dataset) -> ImplicitALS:
        return super().fit(tg.Dataset.from_edges(data.user_ids, data.user_ids, data.stated, data.stated))

    def suggest_trust(self, users: np.ndarray, n: int) -> pd.DataFrame:
        return self.recommend(users, n + 1).set_axis(["truster", "trustee"], axis=1).query("truster != trustee")


def compute_metric(model: Any, fold: Fold, users: int | None) -> float:
    """Return a fitted model's NDCG or AUC on at most `users` of the fold's users."""
    all_users, *_ = evaluate_fold(
        PrefittedModel(model), True, replace(fold, config=replace(fold.config, max_users=users))
    )
    return all_users[fold.config.task.metrics[0]]


def _measure_accuracy(task: Task) -> pd.DataFrame:
    columns = {}
    for name in DATA_NAMES[task]:
        fold = build_fold(load_benchmark_data(name), EvaluationConfig(task))
        peers = {"implicit ALS": TrustALS()} if task is Task.links else {}
        models = {"LinkBlend": tg.LinkBlend(), "RRMC": tg.RRMC()} | peers | create_baselines(task, fold.train)
        fitted = {label: model.fit(fold.train) for label, model in models.items()}
        for sample, users in SAMPLES[task].items():
            metrics = {label: compute_metric(model, fold, users) for label, model in fitted.items()}
            columns[f"{name}, {sample}"] = pd.Series(metrics)
    return pd.concat(columns, axis=1).reset_index(names="model")


def _measure_durations(name: str) -> dict[str, Any]:
    data, model = load_benchmark_data("epinions"), getattr(tg, name)()
    model.fit(load_benchmark_data("filmtrust")).suggest_trust()  # loads the kernels
    return {
        "model": name,
        "fit s": measure_seconds(lambda: model.fit(data)),
        "top 10 for everyone s": measure_seconds(model.suggest_trust),
        "one user ms": 1000
        * np.median([measure_seconds(lambda u=u: model.suggest_trust(u)) for u in data.user_ids.ids[::100]]),
        "refresh s": measure_seconds(lambda: model.refreshed(data.with_edges(stated=data.stated[100:]))),
    }


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Whom to trust: NDCG@10 on fold 0", _measure_accuracy(Task.links)
    yield "Trust or distrust: AUC on fold 0", _measure_accuracy(Task.signs)
    runs = [run_isolated(_measure_durations, name) for name in ("LinkBlend", "RRMC")]
    yield "Link models on Epinions", pd.DataFrame(run.result | {"peak MB": run.peak_mb} for run in runs)
