"""`tg.tune`: grid search for the settings with the best validation metric."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from trustgraph.data.arguments import get_elements
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.config import EvaluationKeywords, Split, Task, TaskName
from trustgraph.evaluation.cross_validation import FoldFunction, MetricRow, run_folds, summarize_folds
from trustgraph.evaluation.inputs import (
    GraphSource,
    build_config,
    get_settings,
    get_stated_data,
    log_default_split,
    validate_task,
)
from trustgraph.evaluation.model_grid import ModelGrid, build_model_grid
from trustgraph.evaluation.splits import Fold, build_fold
from trustgraph.evaluation.tasks import evaluate_each_k, evaluate_fold
from trustgraph.models.algorithms.similarity import compute_similar_edges
from trustgraph.models.knn.model import TrustKNN
from trustgraph.models.registry import create_model
from trustgraph.models.rewiring import rewire_from_similar_edges
from trustgraph.models.rrmc.model import RRMC
from trustgraph.settings import Settings

logger = logging.getLogger(__name__)

_SETTING_NAMES = ("alpha", "beta", "k", "depth", "rank")


class Tuning(NamedTuple):
    """The result of `tg.tune`.

    Attributes:
        best: The chosen settings by name, for `graph.configure(**best)` or `tg.evaluate(settings=best)`,
            or for `model(**best)` if a model was passed.
        trials: One row per candidate, each model's best first: `model`, the settings, and the validation metrics
            in the columns that `tg.evaluate` returns.
        check: One row per model: `model`, `metric`, and that metric's value on the test rows with the `current`
            and with the `tuned` settings. The test rows have no influence on the choice.
    """

    best: dict[str, Any]
    trials: pd.DataFrame
    check: pd.DataFrame


class TuningKeywords(EvaluationKeywords, total=False):
    """The keyword arguments of `tune`: the evaluation options, and the candidate values of each setting."""

    alpha: float | Iterable[float] | None
    beta: float | Iterable[float] | None
    k: int | Iterable[int] | None
    depth: int | Iterable[int] | None
    rank: int | Iterable[int | None] | None


class _Grid(NamedTuple):
    current: Settings
    values: dict[str, list[Any]]


class _Search(NamedTuple):
    model: str
    task: Task
    setting_names: list[str]
    run_trials: FoldFunction


def tune(
    data: Dataset | GraphSource,
    model: str | Callable[..., Any] | None = None,
    grid: Mapping[str, Any] | None = None,
    *,
    task: Task | TaskName | None = None,
    settings: Mapping[str, Any] | None = None,
    scheduler: str | None = None,
    **options: Unpack[TuningKeywords],
) -> Tuning:
    """Choose alpha, beta, k and depth by UpTrust's RMSE, and rank by RRMC's NDCG, or the parameters of `model`.

    Test rows are held out first, and the split options divide the rest into training and validation rows. Rows with
    times are split by time by default. UpTrust or RRMC is skipped with a warning if `data` cannot evaluate it.

    Args:
        data: A Dataset or a graph.
        model: A model name, or a class or function that returns an unfitted model for keyword arguments.
        grid: The candidate values of each keyword argument of `model`. Every combination is tried.
        task: The task whose main metric ranks the candidates. By default, the first that suits `data` and `model`.
        settings: Overrides of the current settings, which are the graph's or else the defaults.
        scheduler: The address of a Dask scheduler whose workers run the folds.
        **options: Without `model`: `alpha`, `beta`, `k`, `depth` and `rank`, each one candidate value or a list; by
            default, the current value and a few common ones. The other options are those of `tg.evaluate`.

    Returns:
        A Tuning with the `best` settings, all `trials`, and a `check` of the choice on the test rows.

    Raises:
        InputError: An option or candidate is invalid, or no model can be evaluated on `data`.
        ServerError: The graph's server is unreachable.
        ClusterError: The Dask cluster is unreachable or loses a task.
    """
    current = get_settings(data, settings)
    data = get_stated_data(data)
    split_options = {name: value for name, value in options.items() if name not in _SETTING_NAMES}
    build_config(data, Task.ratings, split_options)  # an invalid option is an error, not a reason to skip a model
    if model is not None:
        if names := [name for name in _SETTING_NAMES if options.get(name) is not None]:
            raise InputError(f"With model, pass the candidates of {names[0]} in grid.")
        return _tune_model(build_model_grid(model, grid, task, data, current), data, split_options, scheduler)
    if grid is not None or task is not None:
        raise InputError(f"{'task' if grid is None else 'grid'} requires model, such as 'uptrust' or a class.")
    settings_grid = _build_grid(data, current, options)

    tunings, errors_by_model = [], {}
    for search in _SEARCHES:
        try:
            tunings.append(_run_search(search, settings_grid, data, split_options, scheduler))
        except InputError as error:
            errors_by_model[search.model] = error
    if not tunings:
        raise InputError(f"Nothing can be tuned. {' '.join(map(str, errors_by_model.values()))}")
    for label, reason in errors_by_model.items():
        logger.warning("The settings of %s stay as they are. %s", label, reason)
    best_settings, trials, checks = zip(*tunings, strict=True)
    best = {name: value for part in best_settings for name, value in part.items()}
    return Tuning(best, pd.concat(trials, ignore_index=True), pd.concat(checks, ignore_index=True))


def _build_grid(data: Dataset, current: Settings, options: Mapping[str, Any]) -> _Grid:
    """Return the candidates for each setting. By default the current value is first, so that it wins a tie."""
    values: dict[str, list[Any]] = {
        "alpha": [current.alpha, -1, 0.1, 0.3],
        "beta": [current.beta, 0.3, 0.7, 1],
        "k": [current.k, 5, 10, 20, 30, 50, 100],
        "depth": [current.depth, 1, 2, 3],
        "rank": [current.rank, *(rank for rank in (4, 8, 16, 32, 64) if 4 * rank <= len(data.user_ids))],
    }
    permissive_settings = Settings(alpha=-1, beta=1)
    for name, defaults in values.items():
        candidates = defaults if options.get(name) is None else options[name]
        candidates = get_elements(candidates, name)
        values[name] = list(
            dict.fromkeys(
                getattr(permissive_settings.with_changes(**{name: candidate}), name) for candidate in candidates
            )
        )
        if not values[name]:
            raise InputError(f"Pass at least one {name} to try.")
    if min(values["alpha"]) > max(values["beta"]):
        raise InputError("No alpha to try is at or below a beta to try. Rewiring requires alpha <= beta.")
    return _Grid(current, values)


def _run_search(
    search: _Search, grid: _Grid, data: Dataset, options: Mapping[str, Any], scheduler: str | None
) -> Tuning:
    test_fold, trials = _run_trials(search.model, search.run_trials, grid, data, search.task, options, scheduler)
    trial_settings = trials.pop("candidate")
    values = pd.DataFrame(map(vars, trial_settings), dtype=object)[search.setting_names]
    current, tuned = (create_model(search.model, settings) for settings in (grid.current, trial_settings[0]))
    return _build_tuning(search.model, values, trials, test_fold, current, tuned)


def _tune_model(model_grid: ModelGrid, data: Dataset, options: Mapping[str, Any], scheduler: str | None) -> Tuning:
    label, models = model_grid.label, model_grid.models
    test_fold, trials = _run_trials(label, _run_model_trials, models, data, model_grid.task, options, scheduler)
    order = trials.pop("candidate").tolist()
    values = pd.DataFrame([model_grid.candidates[index] for index in order], dtype=object)
    return _build_tuning(label, values, trials, test_fold, model_grid.default_model, models[order[0]])


def _run_trials(
    label: str, function: FoldFunction, context: Any, data: Dataset, task: Task, options: Mapping[str, Any],
    scheduler: str | None,
) -> tuple[Fold, pd.DataFrame]:  # fmt: skip
    """Hold out the test rows, and run `function` on the folds of the rest. Its rows must have a `candidate`.

    Returns:
        The test fold, and each candidate's validation metrics, best first.
    """
    config = build_config(data, task, options)
    validate_task(data, task)
    test_split = Split.holdout if config.split is Split.folds else config.split
    test_fold = build_fold(data, replace(config, split=test_split, windows=1))
    log_default_split(data, config, options)
    if config.cutoff is not None:
        config = replace(config, cutoff=None)
    elif config.split is Split.time:  # by default only if the remaining rows support it too
        config = build_config(test_fold.train, task, options)
    rows = run_folds(f"Tuning {label}", function, context, test_fold.train, config, scheduler)
    trials = summarize_folds([row for row in rows if row["users"] == "all"], ["candidate"])
    trials = trials.sort_values(task.metrics[0], ascending=task.lower_is_better, kind="stable", ignore_index=True)
    if trials[task.metrics[0]].isna().all():
        raise InputError(f"The {task.metrics[0]} of {label} is undefined on the validation rows.")
    return test_fold, trials.assign(split=str(config.split))


def _build_tuning(
    label: str, values: pd.DataFrame, trials: pd.DataFrame, test_fold: Fold, current_model: Any, tuned_model: Any
) -> Tuning:
    """Combine the candidates' `values` with their `trials`, and evaluate both models on `test_fold`."""
    metric = test_fold.config.task.metrics[0]
    check = {"model": label, "metric": metric} | {
        name: np.nan if model is None else evaluate_fold(model, True, test_fold)[0][metric]
        for name, model in (("current", current_model), ("tuned", tuned_model))
    }
    # The suffix distinguishes a parameter that has the name of a result column.
    parameters = values.rename(columns={name: f"{name}_value" for name in ["model", *trials]})
    table = pd.concat([pd.Series(label, values.index, name="model"), parameters, trials], axis=1)
    return Tuning(dict(values.loc[0]), table, pd.DataFrame([check]))


def _run_model_trials(models: list[Any], fold: Fold) -> Iterator[MetricRow]:
    for index, model in enumerate(models):
        yield {"candidate": index} | evaluate_fold(model, True, fold)[0]


def _run_uptrust_trials(grid: _Grid, fold: Fold) -> Iterator[MetricRow]:
    """Evaluate the grid. Similarities are computed once, rewiring once per (alpha, beta), search once per depth."""
    fold = fold.select_test_rows()
    similar = compute_similar_edges(fold.train, grid.current.max_similar)
    for alpha, beta in product(grid.values["alpha"], grid.values["beta"]):
        if alpha > beta:
            continue
        settings = grid.current.with_changes(alpha=alpha, beta=beta)
        rewired = rewire_from_similar_edges(fold.train, similar, settings)
        for depth in grid.values["depth"]:
            for row in evaluate_each_k(TrustKNN(depth=depth).fit(rewired), fold, grid.values["k"]):
                yield {"candidate": replace(settings, depth=depth, k=row.pop("k"))} | row


def _run_rrmc_trials(grid: _Grid, fold: Fold) -> Iterator[MetricRow]:
    for rank in grid.values["rank"]:
        for row in evaluate_fold(RRMC(rank), True, fold):
            yield {"candidate": replace(grid.current, rank=rank)} | row


_SEARCHES = [
    _Search("UpTrust", Task.ratings, ["alpha", "beta", "k", "depth"], _run_uptrust_trials),
    _Search("RRMC", Task.links, ["rank"], _run_rrmc_trials),
]
