"""Training of LinkBlend: trees predict a window of links from the earlier ones, or a random fold from the others."""

import math
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.csr import build_unit_adjacency, look_up_values
from trustgraph.models.algorithms.gradient_boosting import TreeEnsemble
from trustgraph.models.algorithms.sklearn_adapter import fit_logistic_regression, fit_tree_ensemble
from trustgraph.models.base import ArrayDict
from trustgraph.models.feature_groups import read_group_names
from trustgraph.models.link_blend.config import LinkBlendConfig, TaskConfig
from trustgraph.models.link_blend.link_features import LinkFeatureExtractor, LinkFeatureGraph, select_trust
from trustgraph.models.link_blend.recency import TRUSTEE_ACTIVITY
from trustgraph.models.link_blend.sign_features import SignFeatureGraph
from trustgraph.models.query import LINK_TIMES, QueryBatch
from trustgraph.models.runtime.parallel import split_into_blocks
from trustgraph.models.timeline import Window, find_windows


class Task(StrEnum):
    """The two classifiers. Each value is the key prefix of its trees in a model file."""

    LINK = "link"
    SIGN = "sign"

    def get_config(self, config: LinkBlendConfig) -> TaskConfig:
        """Return this task's part of `config`."""
        return config.link_task if self is Task.LINK else config.sign_task


class HeldOutLinks(NamedTuple):
    """A block of trusters, with their held-out links."""

    trusters: np.ndarray
    links: Adjacency
    seed: int


Examples = tuple[ArrayDict, np.ndarray]  # feature groups, and boolean labels


def _count_required_folds(data: Dataset, task: Task, config: LinkBlendConfig) -> int:
    target_count = task.get_config(config).target_example_count
    return min(math.ceil(config.fold_count * target_count / max(len(data.links), 1)), config.fold_count)


def find_task_windows(data: Dataset, task: Task, config: LinkBlendConfig) -> list[Window]:
    """Return the windows to train `task` on, or none if they contain too few examples of a class."""
    windows = find_windows(data.links, _count_required_folds(data, task, config), config.windows)
    is_trust = np.concatenate([np.empty(0), *(window.select_labels(data.links).value for window in windows)]) >= 0
    example_count = min(is_trust.sum(), (~is_trust).sum()) if task is Task.SIGN else is_trust.sum()
    return windows if example_count >= config.min_examples_per_class else []


def iter_holdout_splits(
    data: Dataset, task: Task, windows: list[Window], config: LinkBlendConfig, random: np.random.Generator
) -> Iterator[tuple[Dataset, list[HeldOutLinks]]]:
    """Yield (training data, held-out blocks) for each of `windows`, or without any for the required random folds."""
    links, target_count = data.by_truster, task.get_config(config).target_example_count
    link_folds = random.permutation(len(links.indices)) % config.fold_count
    for fold in range(len(windows) or _count_required_folds(data, task, config)):
        if windows:
            training_data = windows[fold].select_past(data)
            held_out = windows[fold].select_labels(data.links).to_adjacency(len(data.user_ids))
        else:
            training_data = data.with_edges(stated=links.edges[link_folds != fold])
            held_out = links.filter_edges(link_folds == fold)
        trusters = random.permutation(np.flatnonzero(held_out.degrees)).astype(np.int32)
        trusters = trusters[: np.searchsorted(np.cumsum(held_out.degrees[trusters]), target_count) + 1]
        blocks = [trusters[block] for block in split_into_blocks(len(trusters), config.training_block_size)]
        yield (
            training_data,
            [HeldOutLinks(block, held_out.take_rows(block), int(random.integers(2**32))) for block in blocks],
        )


def _select_trusters(data: Dataset, held_out: HeldOutLinks, use_times: bool) -> QueryBatch:
    queries = QueryBatch.from_dataset(data, held_out.trusters)
    return queries.with_times(LINK_TIMES, data) if use_times else queries


def build_link_examples(context: tuple[Dataset, LinkFeatureGraph], held_out: HeldOutLinks) -> Examples:
    """Return the features of sampled candidates, labeled with whether each is a held-out trust link."""
    data, graph = context
    extractor = LinkFeatureExtractor(graph, _select_trusters(data, held_out, graph.recency is not None))
    random = np.random.default_rng(held_out.seed)
    indptr = graph.config.random_negative_count * np.arange(len(held_out.trusters) + 1)
    random_negatives = build_unit_adjacency(indptr, random.integers(graph.user_count, size=indptr[-1]))
    candidates = extractor.generate_candidates(1, random_negatives)
    labels = look_up_values(select_trust(held_out.links), candidates) > 0
    is_sampled = labels | (random.random(len(labels)) < graph.config.link_task.negative_fraction)
    return extractor.compute_features(candidates.filter_edges(is_sampled)), labels[is_sampled]


def build_sign_examples(context: tuple[Dataset, SignFeatureGraph], held_out: HeldOutLinks) -> Examples:
    """Return the features of the held-out links, labeled with whether each is trust."""
    data, graph = context
    queries = _select_trusters(data, held_out, graph.recency is not None)
    return graph.compute_features(queries, held_out.links), held_out.links.values >= 0


def concatenate_examples(blocks: Iterable[Examples]) -> Examples:
    """Concatenate the features, as float32, and the labels."""
    features, labels = zip(*blocks, strict=True)
    groups = {name: np.concatenate([block[name] for block in features], dtype=np.float32) for name in features[0]}
    return groups, np.concatenate(labels)


def fit_trees(task: Task, features: ArrayDict, labels: np.ndarray, config: LinkBlendConfig) -> ArrayDict:
    """Return the arrays of a tree ensemble sized for the examples, or no arrays if a class has too few."""
    minority_count = min(labels.sum(), (~labels).sum())
    if minority_count < config.min_examples_per_class:
        return {}
    boosting = task.get_config(config).boosting
    if task is Task.SIGN and TRUSTEE_ACTIVITY in features:
        boosting = config.window_sign_boosting
    tree_count = min(config.trees_per_sqrt_example * math.isqrt(minority_count), boosting.max_iter)
    return fit_tree_ensemble(_stack_features(features), labels, boosting._replace(max_iter=tree_count)).to_arrays(task)


def calibrate_sign_trees(
    trees: ArrayDict, features: ArrayDict, labels: np.ndarray, config: LinkBlendConfig
) -> ArrayDict:
    """Rescale the log-odds of `trees`, given their training examples with the latest window first.

    Other trees are fitted without the latest examples, and a logistic regression (Platt scaling) on those examples
    gives the slope that corrects their overconfidence. Log-odds are scaled around those of the latest examples.
    """
    latest_count = int(config.calibration_fraction * len(labels))
    earlier_features = {name: group[latest_count:] for name, group in features.items()}
    earlier_trees = fit_trees(Task.SIGN, earlier_features, labels[latest_count:], config)
    latest_features, labels = _stack_features(features)[:latest_count], labels[:latest_count]
    if not trees or not earlier_trees or min(labels.sum(), (~labels).sum()) < config.min_examples_per_class:
        return trees
    slope, _ = fit_logistic_regression(
        TreeEnsemble.from_arrays(earlier_trees, Task.SIGN).predict(latest_features), labels
    )
    slope = np.clip(slope, *config.calibration_slope_range)
    ensemble = TreeEnsemble.from_arrays(trees, Task.SIGN)
    leaf_values = slope * ensemble.leaf_values
    leaf_values[0] += (1 - slope) * logit(labels.mean())
    return ensemble._replace(leaf_values=leaf_values).to_arrays(Task.SIGN)


def predict_log_odds(task: Task, fitted_params: ArrayDict, features: ArrayDict, config: LinkBlendConfig) -> np.ndarray:
    """Return the trees' log-odds, corrected for the subsampling of negative examples."""
    features = {name: features[name] for name in read_group_names(fitted_params, task, default=features)}
    log_odds = TreeEnsemble.from_arrays(fitted_params, task).predict(_stack_features(features))
    return log_odds + math.log(task.get_config(config).negative_fraction)


def _stack_features(features: ArrayDict) -> np.ndarray:
    return np.column_stack([group.astype(np.float32, copy=False) for group in features.values()])
