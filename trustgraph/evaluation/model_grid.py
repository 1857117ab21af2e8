"""Builds the candidates of a user's model and parameter grid for `tg.tune`."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from trustgraph.data.arguments import format_argument, get_elements
from trustgraph.data.dataset import Dataset
from trustgraph.errors import InputError
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.inputs import get_default_task, supports_task, validate_model
from trustgraph.models.registry import ALL_MODELS, LINK_MODELS, RATING_MODELS, create_model, get_model_class
from trustgraph.settings import Settings

MAX_CANDIDATE_COUNT = 10_000


class ModelGrid(NamedTuple):
    """Each combination of parameters in `candidates`, with its unfitted model in `models`."""

    label: str
    task: Task
    candidates: list[dict[str, Any]]
    models: list[Any]
    default_model: Any  # None if a parameter has no default


def build_model_grid(model: Any, grid: Any, task: Any, data: Dataset, settings: Settings) -> ModelGrid:
    """Validate the arguments of `tg.tune`, and create every candidate before any is fitted."""
    task = None if task is None else EvaluationConfig(task).task
    if isinstance(model, str):
        choices = ALL_MODELS if task is None else LINK_MODELS if task.is_trust_task else RATING_MODELS
        model = partial(get_model_class(model, choices), **create_model(model, settings, choices).options)
    if not callable(model):
        raise InputError(
            f"model must be a name, a class or a function that creates a model, got a {type(model).__name__} object."
        )
    candidates = _expand_grid(grid)
    if argument_error := _find_argument_error(model, candidates[0]):
        raise InputError(f"grid does not match the parameters of model: {argument_error}.")
    models = [model(**candidate) for candidate in candidates]
    if task is None:
        default_task = get_default_task(data)
        tasks = [default_task, *([Task.items] if len(data.rated) else []), Task.links, Task.signs]
        task = next((task for task in tasks if supports_task(models[0], task)), default_task)
    validate_model(models[0], task)
    default_model = None if _find_argument_error(model, {}) else model()
    return ModelGrid(type(models[0]).__name__, task, candidates, models, default_model)


def _expand_grid(grid: Any) -> list[dict[str, Any]]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError(f"grid must be a mapping such as {{'k': [10, 30]}}, got {format_argument(grid)}.")
    values_by_name = {name: list(get_elements(values, f"grid[{name!r}]")) for name, values in grid.items()}
    for name, values in values_by_name.items():
        if not values:
            raise InputError(f"grid[{name!r}] must have at least one value.")
    if (candidate_count := math.prod(map(len, values_by_name.values()))) > MAX_CANDIDATE_COUNT:
        raise InputError(f"grid has {candidate_count:,} combinations, and the limit is {MAX_CANDIDATE_COUNT:,}.")
    return [dict(zip(values_by_name, values, strict=True)) for values in product(*values_by_name.values())]


def _find_argument_error(function: Callable[..., Any], arguments: dict[str, Any]) -> TypeError | None:
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError as error:
        return error
    return None
