"""Graph connections for the commands."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import trustgraph as tg
from trustgraph.cli.options import Command, build_option_group_decorator
from trustgraph.cli.output import print_message

if TYPE_CHECKING:
    from trustgraph.client.graph import Graph
    from trustgraph.graph_schema import GraphSchema

_schema_file: ContextVar[Path | None] = ContextVar("schema_file", default=None)  # the running command's --schema

SchemaOption = Annotated[
    Path | None,
    typer.Option(help="A TOML file with the graph's own labels, types and properties.", show_default="the stored one"),
]


def add_schema_option(command: Command) -> Command:
    """Give `command` the option --schema, which applies to each connection that it makes."""

    @wraps(command)
    def run_with_schema(schema_option: dict[str, Path], **arguments: Any) -> None:
        token = _schema_file.set(schema_option.get("schema"))
        try:
            command(**arguments)
        finally:
            _schema_file.reset(token)

    return build_option_group_decorator("schema_option", {"schema": (SchemaOption, None)})(run_with_schema)


def resolve_schema(home: Path | None) -> "GraphSchema":
    """Return the schema of --schema, else the one stored in a graph that is running, else the default."""
    from trustgraph.client.connection import get_local_server
    from trustgraph.graph_schema import DEFAULT_SCHEMA, read_schema_file

    if schema_file := _schema_file.get():
        return read_schema_file(schema_file)
    if (server := get_local_server(home)) and not (server.exists and server.get_status()):
        return DEFAULT_SCHEMA
    with connect_for_read(home) as graph:
        return graph.schema


@contextmanager
def connect_for_read(home: Path | None) -> Iterator["Graph"]:
    """Connect without creating a home, and afterwards refresh any stale saved model in the background."""
    with tg.connect(home=home, create=False, refresh=False, schema=_schema_file.get()) as graph:
        yield graph
        for model in graph.stale_model_names:
            _spawn_refresh_process(graph, model)


@contextmanager
def connect_for_write(home: Path | None, create: bool = True) -> Iterator["Graph"]:
    """Connect, and print which graph will be modified."""
    with tg.connect(home=home, create=create, refresh=False, schema=_schema_file.get()) as graph:
        print_message(f"Graph: {graph.description}")
        yield graph


def _spawn_refresh_process(graph: "Graph", model: str) -> None:
    """Refresh the saved model in a detached process, because the command exits before a thread could finish."""
    home_arguments = ["--home", str(graph.home)] if graph.home else []
    schema_arguments = ["--schema", str(schema_file)] if (schema_file := _schema_file.get()) else []
    subprocess.Popen(
        [sys.executable, "-P", "-m", "trustgraph", "refresh", model, *home_arguments, *schema_arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
