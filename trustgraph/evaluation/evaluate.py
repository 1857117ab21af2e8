"""`tg.evaluate`: compares models on a dataset, with and without trust."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias, Unpack

import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.baselines import create_baselines
from trustgraph.evaluation.comparison import compare_with_baselines, find_best_model
from trustgraph.evaluation.config import EvaluationKeywords, Split, Task, TaskName
from trustgraph.evaluation.cross_validation import MetricRow, run_folds, summarize_folds
from trustgraph.evaluation.inputs import (
    GraphSource,
    build_config,
    get_default_task,
    get_settings,
    get_stated_data,
    log_default_split,
    validate_model,
    validate_task,
)
from trustgraph.evaluation.recency_baselines import create_recency_baselines
from trustgraph.evaluation.splits import Fold, describe_split, get_task_edges
from trustgraph.evaluation.tasks import evaluate_fold
from trustgraph.models.registry import LINK_MODELS, RATING_MODELS, create_model
from trustgraph.settings import Settings

WITHOUT_TRUST = " without trust"


class Fittable(Protocol):
    """A built-in or custom model. It also needs the method of the task that it is evaluated on."""

    def fit(self, data: Dataset, /) -> object:
        """Fit the model on `data`."""


ModelSpec: TypeAlias = str | Fittable | type[Fittable]


class ModelEntry(NamedTuple):
    """A model to evaluate, and whether its training data includes trust."""

    model: Any
    with_trust: bool = True


def evaluate(
    data: Dataset | GraphSource,
    models: ModelSpec | Sequence[ModelSpec] | Mapping[str, ModelSpec] | None = None,
    *,
    task: Task | TaskName | None = None,
    baselines: bool = True,
    settings: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    **options: Unpack[EvaluationKeywords],
) -> pd.DataFrame:
    """Compare models on held-out rows of the stated data. docs/evaluation.md defines the tasks and metrics.

    Args:
        data: A Dataset or a graph.
        models: A model name or unfitted model, a list of them, or a dict by label. By default, all built-in models.
        task: "ratings", "items", "links", "signs" or "attack". By default, the first that suits `data`.
        baselines: Whether to add the task's baselines, and the first model fitted without trust.
        settings: Overrides of the graph's settings, or of the defaults, for the models passed by name.
        scheduler: The address of a Dask scheduler whose workers run the folds.
        **options: `split` ("folds", "holdout", "time" or "newcomers"; by default "time" if the rows have times and
            `folds` is not set, and otherwise "folds"), `folds`, `test_share`, `seed`, `n` (the list length),
            `relevant` (the lowest rating that is a hit) and `max_users` (sampled per fold). For a split by time,
            also `cutoff` (the date from which rows are held out) and `windows` (the number of rolling test
            periods). For the attack task, also `attack` ("copy" or "mimic"), `fake_share`, `item`,
            `ring_density`, `attack_links` and `camouflage_links`.

    Returns:
        One row per model and group, with the columns `model`, `users` ("all", "cold", "new" or "new items"),
        `tested`, each metric's mean over the folds and its standard deviation `<metric>_sd`, `seconds` and `split`.
        With baselines, `gain` is the improvement in the main metric over the group's best `baseline`, and
        `gain_low` and `gain_high` bound its paired 95% confidence interval. The metrics are:

        - ratings: `mae`, `rmse`, `covered_mae`, `covered_rmse`, `coverage`, and `in_interval` if a model has intervals.
        - items and links: `ndcg`, `precision`, `recall`, `map`, `mrr` and `catalogue`.
        - signs: `auc` and `macro_f1`.
        - attack: `shift`, `listed_before` and `listed_after`, and for the ring of attackers `suggested`,
          `reputation_rank`, `pagerank_rank`, `ring_precision` and `ring_recall`.

    Raises:
        InputError: An option is invalid, `data` does not suit the task or split, or a model lacks the task's method
            or returns a malformed result.
        ServerError: The graph's server is unreachable.
        ClusterError: The Dask cluster is unreachable or loses a task.
    """
    active_settings = get_settings(data, settings)
    data = get_stated_data(data)
    config = build_config(data, task or get_default_task(data), options)
    validate_task(data, config.task)
    models_by_label = _label_models(models, config.task, active_settings)
    entries = {label: ModelEntry(model) for label, model in models_by_label.items()}
    baseline_labels: list[str] = []
    recency_labels: list[str] = []
    if baselines:
        if models_by_label and len(data.stated) and not config.task.is_trust_task:
            first_label, model = next(iter(models_by_label.items()))
            entries = {
                first_label: entries[first_label],
                first_label + WITHOUT_TRUST: ModelEntry(model, False),
            } | entries
        baseline_labels = _add_baselines(entries, create_baselines(config.task, data))
    if not entries:
        raise InputError("There is nothing to evaluate. Pass a model, or set baselines=True.")
    description = describe_split(data, config)
    log_default_split(data, config, options)
    if baselines and config.split is Split.time:
        edges = get_task_edges(data, config.task)
        recency_labels = _add_baselines(entries, create_recency_baselines(config.task, edges, config.relevant))

    rows = run_folds(f"Evaluating {config.task}", _evaluate_entries, entries, data, config, scheduler)
    table = summarize_folds(rows, ["model", "users"])
    if recency_labels:  # only the best half-life is shown
        recency_labels.remove(best_label := find_best_model(table, recency_labels, config.task) or recency_labels[0])
        table = table[~table["model"].isin(recency_labels)].reset_index(drop=True)
        baseline_labels.append(best_label)
    if baselines and config.task is not Task.attack:
        table = table.join(compare_with_baselines(table, rows, baseline_labels, config.task))
    table["split"] = str(config.split)
    table.attrs = {"split": description, "baselines": baseline_labels}  # for the report
    return table


def _add_baselines(entries: dict[str, ModelEntry], baselines: Mapping[str, Any]) -> list[str]:
    """Add `baselines` to `entries` without replacing a model of the same label, and return their labels."""
    labels = [f"{label} (baseline)" if label in entries else label for label in baselines]
    entries.update(zip(labels, map(ModelEntry, baselines.values()), strict=True))
    return labels


def _evaluate_entries(entries: dict[str, ModelEntry], fold: Fold) -> list[MetricRow]:
    return [{"model": label} | row for label, entry in entries.items() for row in evaluate_fold(*entry, fold)]


def _label_models(models: Any, task: Task, settings: Settings) -> dict[str, Any]:
    """Return the unfitted models by unique label, after validating that each supports `task`."""
    choices = LINK_MODELS if task.is_trust_task else RATING_MODELS

    def resolve_model(model: Any) -> Any:
        if isinstance(model, str):
            return create_model(model, settings, choices)
        model = model() if isinstance(model, type) else model
        validate_model(model, task)
        return model

    if isinstance(models, Mapping):
        return {str(label): resolve_model(model) for label, model in models.items()}
    if not isinstance(models, list | tuple):
        models = list(choices) if models is None else [models]
    models = [resolve_model(model) for model in models]
    labels = [_build_label(model, models) for model in models]
    return {
        label if labels.count(label) == 1 else f"{label} {labels[: index + 1].count(label)}": model
        for index, (label, model) in enumerate(zip(labels, models, strict=True))
    }


def _build_label(model: Any, models: list[Any]) -> str:
    """Return the model's class name, with the options that distinguish it from other `models` of that class."""
    model_options, *other_options = (
        getattr(candidate, "options", {}) for candidate in (model, *models) if type(candidate) is type(model)
    )
    differences = [
        f"{key}={value}"
        for key, value in model_options.items()
        if any(other.get(key) != value for other in other_options)
    ]
    return type(model).__name__ + (f"({', '.join(differences)})" if differences else "")
