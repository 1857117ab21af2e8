"""What trust adds to RatingBlend for each group of users, with a paired confidence interval."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

import trustgraph as tg
from benchmarks.forward import build_windows
from benchmarks.harness import load_benchmark_data
from benchmarks.rating_blend import MAX_RANKED_USERS, PrefittedModel
from trustgraph.evaluation.comparison import compare_with_baselines
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.splits import Fold, build_fold
from trustgraph.evaluation.tasks import evaluate_fold

WITH_TRUST, WITHOUT_TRUST = "with trust", "without trust"


def _compare_groups(folds: list[Fold]) -> Iterator[pd.DataFrame]:
    rows = {Task.items: [], Task.ratings: []}
    for fold in folds:
        without_trust = fold.train.with_edges(stated=fold.train.stated[:0])
        for label, train in ((WITH_TRUST, fold.train), (WITHOUT_TRUST, without_trust)):
            model = PrefittedModel(tg.RatingBlend().fit(train))
            for task, max_users in ((Task.items, MAX_RANKED_USERS), (Task.ratings, None)):
                task_fold = replace(fold, config=replace(fold.config, task=task, max_users=max_users))
                rows[task] += [row | {"model": label} for row in evaluate_fold(model, True, task_fold)]
    for task, task_rows in rows.items():
        metric = task.metrics[0]
        table = pd.DataFrame(task_rows).groupby(["model", "users"], sort=False)[metric].mean().dropna().reset_index()
        table = table.join(compare_with_baselines(table, task_rows, [WITHOUT_TRUST], task).drop(columns="baseline"))
        table = table[table.pop("model") == WITH_TRUST].rename(columns={metric: WITH_TRUST})
        yield table.assign(metric=metric)[["metric", *table]]


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Ciao, forward in time", pd.concat(_compare_groups(build_windows("ciao")[1:]))
    epinions_fold = build_fold(load_benchmark_data("epinions"), EvaluationConfig())
    yield "Epinions, fold 0", pd.concat(_compare_groups([epinions_fold]))
