"""Options that several commands share."""

import functools
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from trustgraph.data.io.options import BOOLEAN_OPTIONS, ReadOptions
from trustgraph.errors import InputError
from trustgraph.settings import Settings, is_number

Command = Callable[..., None]
_SOURCE_KINDS = ("ratings", "trust", "users", "items")


class OutputFormat(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


FormatOption = Annotated[OutputFormat, typer.Option("--format", help="How results are printed.")]
HomeOption = Annotated[
    Path | None,
    typer.Option(help="The local server's directory.", show_default="TRUSTGRAPH_HOME, or ./.trustgraph"),
]
RatingsFileOption = Annotated[Path | None, typer.Option(help="The ratings file.")]
TrustFileOption = Annotated[Path | None, typer.Option(help="The trust links file.")]
SchedulerOption = Annotated[str | None, typer.Option(help="A Dask scheduler's address, to compute on its workers.")]
ListLengthOption = Annotated[int, typer.Option("--n", "-n", help="The length of each list.")]
RatingModelOption = Annotated[str | None, typer.Option(help="blend, pearson, trust or uptrust.", show_default="blend")]
LinkModelOption = Annotated[str | None, typer.Option(help="blend or rrmc.", show_default="blend")]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(
        help="PROPERTY=VALUE that an item must have; repeat a property for any of its values.", show_default=False
    ),
]

SETTING_TYPE_AND_HELP: dict[str, tuple[type, str]] = {
    "alpha": (float, "Drop a stated link whose similarity is below this."),
    "beta": (float, "Add a link whose similarity is above this."),
    "min_shared": (int, "The shared items needed to drop a link."),
    "max_similar": (str, "How many of each user's most similar users count, or 'all'."),
    "k": (int, "The number of neighbours in a KNN prediction."),
    "depth": (int, "The trust propagation depth in hops: 1, 2 or 3."),
    "rank": (int, "The rank of RRMC."),
}


def parse_where(arguments: list[str] | None) -> dict[str, list[Any]] | None:
    """Convert PROPERTY=VALUE arguments to a filter. A value matches as text, and as any number or boolean."""
    if not arguments:
        return None
    where: dict[str, list[Any]] = {}
    for argument in filter(None, arguments):  # an empty argument alone is the empty filter
        name, separator, text = argument.partition("=")
        if not separator:
            raise InputError(f"Pass --where as PROPERTY=VALUE, such as category=Drama, not {argument!r}.")
        where.setdefault(name, []).append(text)
        with suppress(ValueError):
            if isinstance(value := json.loads(text.lower()), bool) or is_number(value, -(2**63), 2**63 - 1):
                where[name].append(value)
    return where


def expand_output_path(path: Path | None) -> Path | None:
    """A parameter callback that expands `~`, and reports an unknown `~user` before any work is done."""
    try:
        return path and path.expanduser()
    except RuntimeError:
        raise InputError(f"Cannot write {path}: there is no home directory {path and path.parts[0]}.") from None


def build_option_group_decorator(
    group_name: str,
    options: dict[str, tuple[Any, Any]],
    convert: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Callable[[Command], Command]:
    """Build a decorator that adds `options`, as name: (annotation, default), to a command.

    The command receives those with a non-default value as one dict, in its parameter `group_name`.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            values = {name: arguments.pop(name) for name in options}
            non_default_values = {name: value for name, value in values.items() if value != options[name][1]}
            command(**arguments, **{group_name: convert(non_default_values)})

        keyword_only = inspect.Parameter.KEYWORD_ONLY
        command_parameters = [
            parameter for name, parameter in inspect.signature(command).parameters.items() if name != group_name
        ]
        option_parameters = [
            inspect.Parameter(name, keyword_only, annotation=annotation, default=default)
            for name, (annotation, default) in options.items()
        ]
        vars(wrapper)["__signature__"] = inspect.Signature(command_parameters + option_parameters)
        wrapper.__annotations__ = {
            parameter.name: parameter.annotation for parameter in command_parameters + option_parameters
        }
        return wrapper

    return decorate


def _parse_source_options(options: dict[str, Any]) -> dict[str, Any]:
    """Convert each `--KIND-option NAME=VALUE` to an entry of the keyword `KIND_options`."""
    for kind in _SOURCE_KINDS:
        for argument in options.pop(f"{kind}_option", []):
            name, separator, text = argument.partition("=")
            if not separator:
                raise InputError(f"Pass --{kind}-option as NAME=VALUE, such as header=false, not {argument!r}.")
            name = name.lstrip("-").replace("-", "_")
            value = {"true": True, "false": False}.get(text.lower(), text) if name in BOOLEAN_OPTIONS else text
            options.setdefault(f"{kind}_options", {})[name] = value
    return options


add_read_options = build_option_group_decorator(
    "read_options",
    {
        field.name: (
            Annotated[field.type, typer.Option(help=field.metadata["help"], show_default=False)],
            field.default,
        )
        for field in fields(ReadOptions)
    }
    | {
        f"{kind}_option": (
            Annotated[
                list[str] | None,
                typer.Option(help=f"NAME=VALUE: a reading option for the {kind} file alone.", show_default=False),
            ],
            None,
        )
        for kind in _SOURCE_KINDS
    },
    _parse_source_options,
)


def add_setting_options(*names: str) -> Callable[[Command], Command]:
    """Build a decorator that adds an option for each setting in `names`, or for all settings."""
    options = {}
    for name in names or SETTING_TYPE_AND_HELP:
        value_type, text = SETTING_TYPE_AND_HELP[name]
        initial_value = getattr(Settings, name)
        option = typer.Option(help=text, show_default=f"the graph's, initially {initial_value or 'automatic'}")
        options[name] = (Annotated[value_type | None, option], None)
    return build_option_group_decorator("settings", options, _parse_settings)


def _parse_settings(settings: dict[str, Any]) -> dict[str, Any]:
    if (text := settings.get("max_similar")) is not None:
        try:
            settings["max_similar"] = None if text.lower() in ("all", "none") else int(text)
        except ValueError:
            raise InputError(f"max_similar must be an integer or 'all', got {text!r}.") from None
    return settings
