"""The data, settings, task and split that `evaluate` and `tune` derive from a Dataset or a graph."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from trustgraph.data.arguments import format_argument
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.config import EvaluationConfig, Split, Task
from trustgraph.evaluation.splits import get_task_edges
from trustgraph.evaluation.time_windows import parse_cutoff, supports_time_split
from trustgraph.settings import Settings

logger = logging.getLogger(__name__)

_METHOD_BY_TASK = {
    Task.ratings: "predict",
    Task.items: "recommend",
    Task.links: "suggest_trust",
    Task.signs: "predict_sign",
    Task.attack: "predict",
}


class GraphSource(Protocol):
    """The part of `tg.Graph` that evaluation uses."""

    def pull(self) -> Dataset:
        """Return the graph's stated data."""


def get_stated_data(source: Dataset | GraphSource) -> Dataset:
    """Return the data of `source` without rewiring. A graph's rows are unordered, so they are sorted."""
    if isinstance(source, Dataset):
        return source.as_stated()
    if not hasattr(source, "pull"):
        raise InputError(f"data must be a tg.Dataset or a graph, got {type(source).__name__}.")
    data = source.pull()
    return data.with_edges(
        rated=data.rated[np.argsort(data.rated.pairs)], stated=data.stated[np.argsort(data.stated.pairs)]
    )


def get_settings(source: Dataset | GraphSource, overrides: Mapping[str, Any] | None) -> Settings:
    """Return a graph's active settings, or the defaults for a Dataset, with `overrides` applied."""
    if not isinstance(overrides, Mapping | None):
        raise InputError(f"settings must be a mapping such as {{'k': 10}}, got {format_argument(overrides)}.")
    return getattr(source, "settings", Settings()).with_changes(**overrides or {})


def get_default_task(data: Dataset) -> Task:
    """Return ratings if `data` has any, items if it has only likes, and otherwise links."""
    return Task.items if data.likes else Task.ratings if len(data.rated) else Task.links


def build_config(data: Dataset, task: Task | str, options: Mapping[str, Any]) -> EvaluationConfig:
    """Validate `options`. Without a `split`, use the one that the other options imply, or else that suits `data`."""
    split = options.get("split")
    if (cutoff := options.get("cutoff")) is not None:
        parse_cutoff(cutoff)
    if split is None and (cutoff is not None or "windows" in options):
        split = Split.time
    config = EvaluationConfig.from_keywords(task=task, **{**options, "split": Split.folds if split is None else split})
    if split is not None or "folds" in options or config.task is Task.attack:
        return config
    edges = get_task_edges(data, config.task)
    return replace(config, split=Split.time) if supports_time_split(edges, config.test_share) else config


def log_default_split(data: Dataset, config: EvaluationConfig, options: Mapping[str, Any]) -> None:
    """Log which split `build_config` chose for data with times, unless `options` determined it."""
    is_default = all(options.get(name) is None for name in ("split", "folds", "windows", "cutoff"))
    if not is_default or config.task is Task.attack or get_task_edges(data, config.task).time is None:
        return
    if config.split is Split.time:
        message = "The %s have times, so they are split by time. For random folds, use --split folds (split='folds')."
    else:
        message = "Too many %s have equal or missing times for a split by time, so they are split into random folds."
    logger.info(message, config.task.row_noun)


def validate_task(data: Dataset, task: Task) -> None:
    """Raise InputError if `data` lacks the rows that `task` requires."""
    is_trust = data.stated.value > 0
    if not len(get_task_edges(data, task)):
        raise InputError(f"The task '{task}' needs {task.row_noun}, and the data has none.")
    if data.likes and task in (Task.ratings, Task.attack):
        raise InputError(f"The task '{task}' needs ratings, and the data has only likes. Try the task 'items'.")
    if (task.is_trust_task and not is_trust.any()) or (task is Task.signs and is_trust.all()):
        missing, present = ("distrust", "trust") if is_trust.any() else ("trust", "distrust")
        raise InputError(
            f"The task '{task}' needs some {missing}, and the data has one class only: "
            f"all {len(is_trust)} links are {present}. Distrust is a negative weight."
        )


def supports_task(model: Any, task: Task) -> bool:
    return hasattr(model, "fit") and hasattr(model, _METHOD_BY_TASK[task])


def validate_model(model: Any, task: Task) -> None:
    """Raise InputError if `model` lacks a method that `task` requires."""
    if not supports_task(model, task):
        raise InputError(
            f"The task '{task}' needs a model with fit and {_METHOD_BY_TASK[task]}, which a "
            f"{type(model).__name__} lacks. Choose another model or task: {', '.join(Task)}."
        )
