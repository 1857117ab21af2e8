"""Runs a function on every fold, locally or on a cluster, and aggregates its metrics."""

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.splits import Fold, build_fold
from trustgraph.models.runtime.dask_backend import on_cluster
from trustgraph.models.runtime.parallel import active_cluster, map_blocks
from trustgraph.progress import track

MetricRow = dict[str, Any]
FoldFunction = Callable[[Any, Fold], Iterable[MetricRow]]


def run_folds(
    description: str,
    function: FoldFunction,
    context: Any,
    data: Dataset,
    config: EvaluationConfig,
    scheduler: str | None = None,
) -> list[MetricRow]:
    """Return the concatenated rows of `function(context, fold)` over all folds.

    Locally the folds run sequentially: a model already uses every core, and concurrent folds would distort its time.
    """
    rows: list[MetricRow] = []
    fold_context = (function, context, data, config)
    with on_cluster(scheduler), track(description, config.fold_count) as advance:
        indices = range(config.fold_count)
        sequential_results = (_run_fold(fold_context, index) for index in indices)
        for fold_rows in map_blocks(_run_fold, fold_context, indices) if active_cluster.get() else sequential_results:
            rows += fold_rows
            advance(1)
    return rows


def _run_fold(fold_context: tuple[FoldFunction, Any, Dataset, EvaluationConfig], index: int) -> list[MetricRow]:
    function, context, data, config = fold_context
    return list(function(context, build_fold(data, config, index)))


def summarize_folds(rows: list[MetricRow], keys: list[str]) -> pd.DataFrame:
    """Group `rows` by `keys`, and return each metric's mean and standard deviation (`<metric>_sd`), skipping NaN."""
    frame = pd.DataFrame(rows)
    groups = frame.groupby(keys, sort=False)
    columns = {"tested": groups["tested"].sum()} if "tested" in frame else {}
    for metric in frame.select_dtypes("number").columns.drop([*keys, "tested", "seconds"], errors="ignore"):
        columns |= {metric: groups[metric].mean(), f"{metric}_sd": groups[metric].std()}
    if "seconds" in frame:
        columns["seconds"] = groups["seconds"].median()  # the first fold may wait for kernels to compile
    return pd.DataFrame(columns).reset_index()
