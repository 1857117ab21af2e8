"""Ablation of RatingBlend's feature groups, on validation rows. It is slow, so it runs only when named."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.forward import build_windows
from benchmarks.harness import load_benchmark_data
from benchmarks.published import VALIDATION_CONFIG, load_test_fold
from benchmarks.rating_blend import compute_ranking_metrics, compute_rating_metrics
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.splits import Fold, build_fold
from trustgraph.models.feature_groups import encode_group_names
from trustgraph.models.rating_blend.model import RatingBlend
from trustgraph.models.rating_blend.ranker import RANKER_KEY_PREFIX
from trustgraph.models.rating_blend.training import fit_task

FOLD_COUNTS = {"filmtrust": 2, "epinions": 1}
DATA_NAMES_BY_TASK = {"ranking": [*FOLD_COUNTS, "movietweetings", "douban-book"], "rating": list(FOLD_COUNTS)}


class RecordingBlend(RatingBlend):
    """Records the feature group of each column."""

    def _stack_features(self, features):
        task = "ranking" if "similar raters" in features else "rating"
        self.groups[task] = np.repeat(list(features), [group.shape[1] for group in features.values()])
        return super()._stack_features(features)


def _build_validation_folds(name: str) -> list[Fold]:
    if name == "movietweetings":
        return build_windows(name)[:1]
    if name == "douban-book":
        return [build_fold(load_test_fold(name).train, replace(VALIDATION_CONFIG, n=10))]
    folds = (build_fold(load_benchmark_data(name), EvaluationConfig(), index) for index in range(FOLD_COUNTS[name]))
    return [build_fold(fold.train, EvaluationConfig(seed=1)) for fold in folds]


def _ablate_features(task: str, name: str, validation: Fold) -> Iterator[dict]:
    recording = RecordingBlend()
    recording.data, recording.groups = validation.train, {}
    statistics, examples = recording._build_training_examples()
    groups, config = recording.groups[task], recording.config
    full_params = statistics | fit_task((examples, config, 0), "rating") | fit_task((examples, config, 0), "ranking")
    full_params |= encode_group_names(RANKER_KEY_PREFIX, dict.fromkeys(recording.groups["ranking"]))
    for left_out in ["nothing", *dict.fromkeys(groups.tolist())]:
        is_kept = groups != left_out  # a constant column gets no weight and no split
        ablated_examples = {f"{task}_features": examples[f"{task}_features"] * is_kept}
        if task == "rating":
            ablated_examples["prior_weights"] = examples["prior_weights"] * is_kept
        model = RatingBlend()
        model.data = validation.train
        model.fitted_params = full_params | fit_task((examples | ablated_examples, config, 0), task)
        if task == "rating":
            metrics = {key: value for key, value in compute_rating_metrics(model, validation).items() if "RMSE" in key}
        else:
            metrics = compute_ranking_metrics(model, validation, 6000)
        yield {"left out": left_out} | {f"{name} {key}": metrics[key] for key in metrics}


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    for task, names in DATA_NAMES_BY_TASK.items():
        rows = [
            row
            for name in names
            for fold in _build_validation_folds(name)
            for row in _ablate_features(task, name, fold)
        ]
        means = pd.DataFrame(rows).groupby("left out", sort=False).mean()
        changes = pd.concat([means[:1], means[1:] - means.iloc[0]])
        yield f"RatingBlend's {task} task: in full, then the change without each input", changes.reset_index()
