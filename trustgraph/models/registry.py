"""Model classes by name, for the command line, the client and model files."""

import inspect
from dataclasses import asdict
from os import PathLike
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from trustgraph.errors import InputError
from trustgraph.settings import Settings

if TYPE_CHECKING:
    from trustgraph.models.base import LinkModel, RatingModel

# The values are module:class, so that a command imports only the model that it uses.
RATING_MODELS = {
    "rating-blend": "rating_blend.model:RatingBlend",
    "pearson": "knn.model:PearsonKNN",
    "trust": "knn.model:TrustKNN",
    "uptrust": "knn.model:UpTrust",
}
LINK_MODELS = {"link-blend": "link_blend.model:LinkBlend", "rrmc": "rrmc.model:RRMC"}
ASSESSMENT_MODELS = {"assessor": "assessment.model:TrustAssessor"}  # which only the client fits
ALL_MODELS = RATING_MODELS | LINK_MODELS


def get_model_class(name: str, choices: dict[str, str] = ALL_MODELS) -> "type[RatingModel | LinkModel]":
    """Return the class with this model name or class name, ignoring case. "blend" selects the first of `choices`."""
    requested_name = str(name).lower()
    for model_name, import_path in choices.items():
        if requested_name in (model_name, import_path.partition(":")[2].lower(), model_name.rpartition("-")[2]):
            return resolve_name(f"trustgraph.models.{import_path}")
    raise InputError(f"There is no model {name!r} for this task. Choose from {', '.join(choices)}.")


def create_model(name: str, settings: Settings, choices: dict[str, str] = ALL_MODELS) -> Any:
    """Return an unfitted model of one of `choices`, with those `settings` that its constructor accepts."""
    model_class = get_model_class(name, choices)
    parameters = inspect.signature(model_class).parameters
    return model_class(**{key: value for key, value in asdict(settings).items() if key in parameters})


def load_model(path: str | PathLike[str]) -> "RatingModel | LinkModel":
    """Load a model that `model.save` wrote. No code in the file is executed.

    Args:
        path: The model file.

    Returns:
        The fitted model, of the class that was saved.

    Raises:
        InputError: The file is unreadable, corrupt, or in a newer format.
    """
    from trustgraph.models.serialization import open_model_file  # deferred: `--help` must not import pandas

    with open_model_file(path) as file:
        return file.read_model(get_model_class(file.model_name, ALL_MODELS | ASSESSMENT_MODELS))
