"""The `trustgraph` command."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from trustgraph import __version__
from trustgraph.cli import browser, cypher, demo, evaluation, jobs, mutations, output, queries, server
from trustgraph.cli.connection import add_schema_option
from trustgraph.cli.parsing import StrictCommand
from trustgraph.errors import TrustGraphError

GC_ALLOCATION_THRESHOLD = 200_000

app = typer.Typer(
    help="A trust engine on Neo4j. Try `trustgraph demo`.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"max_content_width": 120},
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        output.print_result(f"trustgraph {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    pass


def _configure_commands(group: typer.Typer) -> None:
    for command in group.registered_commands:
        command.cls = StrictCommand
        command.short_help = command.callback.__doc__  # so that a narrow terminal wraps it instead of truncating it
    for subgroup in group.registered_groups:
        assert subgroup.typer_instance
        _configure_commands(subgroup.typer_instance)


for module in (jobs, queries, mutations, evaluation, cypher, browser):
    for command in module.app.registered_commands:
        if command.callback and "home" in command.callback.__annotations__:
            command.callback = add_schema_option(command.callback)
for module in (demo, jobs, queries, mutations, evaluation, cypher, browser, server):
    app.add_typer(module.app)
_configure_commands(app)


def main() -> None:
    """Run the command in `sys.argv`. A failure prints one message and exits with status 1."""
    # Importing pandas and Numba creates many objects and no garbage, and collections would take a fifth of a query.
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    atexit.register(gc.freeze)
    output.configure_reporting()
    try:
        app()
    except (TrustGraphError, OSError) as error:
        message = f"Error: {error}"
    except UnicodeEncodeError as error:  # an argument or a variable with bytes that the locale cannot decode
        message = f"Error: {error.object[:200]!r} is not valid {error.encoding} text."
    except MemoryError:
        message = "Error: out of memory. The data and the models must fit in this machine's memory."
    except Exception:  # a bug: the traceback is useful, but it may quote data and so must be escaped
        import traceback

        message = traceback.format_exc().rstrip()
    output.print_message(message)
    sys.exit(1)
