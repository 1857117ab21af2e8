"""Ablation of LinkBlend's feature groups, on validation links within the training links. Run it by name."""

import copy
from collections.abc import Iterator

import pandas as pd

import trustgraph as tg
from benchmarks.harness import load_benchmark_data
from benchmarks.link_blend import DATA_NAMES, METRICS, compute_metric
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.splits import build_fold
from trustgraph.models.link_blend import training

MAX_USERS = {Task.links: 8000, Task.signs: None}


def _ablate_features(name: str, task: Task) -> dict[str, float]:
    config, classifier = EvaluationConfig(task), training.Task.LINK if task is Task.links else training.Task.SIGN
    fold = build_fold(build_fold(load_benchmark_data(name), config).train, config)
    model = tg.LinkBlend().fit(fold.train)
    features, labels = training.concatenate_examples(model._iter_training_examples(classifier))
    metrics = {"nothing": compute_metric(model, fold, MAX_USERS[task])}
    for group, columns in features.items():
        if columns.any():
            ablated_model = copy.copy(model)  # no tree splits on a column of zeros
            trees = training.fit_trees(classifier, features | {group: 0 * columns}, labels, model.config)
            ablated_model.fitted_params = model.fitted_params | trees
            metrics[group] = compute_metric(ablated_model, fold, MAX_USERS[task])
    return metrics


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    for task, data_names in DATA_NAMES.items():
        table = pd.DataFrame({name: _ablate_features(name, task) for name in data_names})
        yield f"LinkBlend's {METRICS[task]} without each input", table.reset_index(names="left out")
