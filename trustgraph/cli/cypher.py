"""The command for the analysts' library of queries."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trustgraph.cli.connection import connect_for_read, connect_for_write, resolve_schema
from trustgraph.cli.options import FormatOption, HomeOption, OutputFormat
from trustgraph.cli.output import print_result, print_table
from trustgraph.errors import InputError

if TYPE_CHECKING:
    from trustgraph.graph_schema import GraphSchema

app = typer.Typer()


@app.command()
def cypher(
    name: Annotated[str | None, typer.Argument(help="A query.", show_default="list them all")] = None,
    parameters: Annotated[
        list[str] | None, typer.Argument(help="NAME=VALUE; repeat a name for a list.", show_default=False)
    ] = None,
    run: Annotated[bool, typer.Option("--run", help="Run it even though no parameter is given.")] = False,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """List the Cypher library, print one query, or run it with parameters."""
    from trustgraph.store.query_library import get_library_query

    if name is None:
        _print_library(output_format)
        return
    query = get_library_query(name)
    if not (run or parameters):
        print_result(get_library_query(name, resolve_schema(home)).text.removesuffix("\n"))
        return
    values = query.bind_parameters(_parse_parameters(parameters or []))
    with connect_for_write(home, create=False) if query.writes else connect_for_read(home) as graph:
        print_table(graph.cypher(name, **values).map(partial(_format_path, schema=graph.schema)), output_format)


def _print_library(output_format: OutputFormat) -> None:
    from trustgraph.store.query_library import load_library

    if output_format is OutputFormat.table:
        for query in load_library().values():
            print_result(f"{query.name} {query.usage}".strip() + f"\n    {query.summary}")
    else:
        import pandas as pd

        rows = [(query.name, query.usage, query.writes, query.summary) for query in load_library().values()]
        print_table(pd.DataFrame(rows, columns=["name", "parameters", "writes", "summary"]), output_format)


def _parse_parameters(arguments: list[str]) -> dict[str, Any]:
    from trustgraph.store.query_library import ID_LIST_PARAMETERS, ID_PARAMETERS

    texts_by_name = defaultdict(list)
    for argument in arguments:
        name, separator, text = argument.partition("=")
        if not separator:
            raise InputError(f"Pass each parameter as NAME=VALUE, such as user=ann, not {argument!r}.")
        if name in texts_by_name and name not in ID_LIST_PARAMETERS:
            raise InputError(f"The parameter {name} expects one value, but is given twice.")
        texts_by_name[name].append(text)
    return {
        name: texts if name in ID_LIST_PARAMETERS else texts[0] if name in ID_PARAMETERS else _parse_number(texts[0])
        for name, texts in texts_by_name.items()
    }


def _parse_number(text: str) -> Any:
    """Return `text` as a number, or unchanged, so that the parameter's validation rejects it."""
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return text


def _format_path(value: Any, schema: "GraphSchema") -> Any:
    """Format a path, or each in a list, as text such as `ann -TRUSTS-> bob`. Other values are returned unchanged."""
    from neo4j.graph import Path

    from trustgraph.client.queries import get_node_id

    if isinstance(value, list):
        return [_format_path(element, schema) for element in value]
    if not isinstance(value, Path):
        return value
    steps = [f" -{edge.type}-> {get_node_id(node, schema)}" for edge, node in zip(value, value.nodes[1:], strict=True)]
    return "".join([str(get_node_id(value.start_node, schema)), *steps])
