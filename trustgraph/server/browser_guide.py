"""Renders the Browser guide, whose buttons run the library's queries and format their results for reading."""

import re
from functools import partial
from importlib.resources import files
from textwrap import indent

from jinja2 import Environment, StrictUndefined

from trustgraph.graph_schema import GraphSchema
from trustgraph.store.query_library import get_library_query
from trustgraph.store.query_loader import load_query

GUIDE_PARAMETERS = ("user", "other", "item", "group", "alpha", "beta")
NULL_PARAMETERS = ", ".join(f"{name}: null" for name in GUIDE_PARAMETERS)
_VARIABLE_BY_PARAMETER = {"user": "chosen_user", "truster": "chosen_user", "trustee": "chosen_other"}


def render_guide(schema: GraphSchema) -> str:
    """Return the guide's HTML under the names of `schema`."""
    text = files("trustgraph.cypher").joinpath("browser", "guide.html").read_text(encoding="utf-8")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(text)
    return template.render(
        schema=schema,
        reset_command=f":param {{{NULL_PARAMETERS}}}",
        select=partial(_build_selection, schema),
        build_write=partial(_build_write, schema),
    )


def _bind_parameters(schema: GraphSchema, name: str, variables: dict[str, str]) -> str:
    """Return a library query in which each parameter is one of `variables`, one of the guide's, or its default."""
    query = get_library_query(name, schema)
    values = {key: "null" if value is None else str(value) for key, value in query.defaults.items()}
    values |= {key: f"${key}" for key in GUIDE_PARAMETERS} | variables
    # The first alternatives skip comments, strings and quoted names, which may contain a dollar sign.
    pattern = r"//.*|'(?:\\.|[^'\\])*'|`[^`]*`|\$(\w+)"
    return re.sub(pattern, lambda match: values[match[1]] if match[1] else match[0], query.body)


def _build_selection(schema: GraphSchema, name: str, clauses: str, user_parameter: str = "chosen_user") -> str:
    """Return a query that applies `clauses` to the rows of the library's query `name`.

    Its `$user` is `user_parameter`. The variables `chosen_user` and `chosen_other` exist where the query needs them.
    """
    variables = _VARIABLE_BY_PARAMETER | {"user": user_parameter}
    used = {variables[key] for key in get_library_query(name).example if key in variables}
    choices = ["user", "other"] if "chosen_other" in used else ["user"] if used else []
    scope = ", ".join(f"chosen_{choice}" for choice in choices)
    body = f"CALL () {{\n{indent(_bind_parameters(schema, name, variables), '  ')}\n}}"
    if scope:  # a parameter is visible in every subquery, but a variable must be imported
        body = re.sub(r"\bCALL \((?=(\))?)", lambda match: f"CALL ({scope}{'' if match[1] else ', '}", body)
    preamble = "".join(load_query(f"browser/choose_{choice}", schema) for choice in choices)
    return f"{preamble}{body}\n{clauses}"


def _build_write(schema: GraphSchema, name: str, clauses: str) -> str:
    """Return the library's query `name`, continued by `clauses`. One that commits in batches cannot be a subquery."""
    head, _, columns = _bind_parameters(schema, name, {}).rpartition("\nRETURN ")
    return f"{head}\nWITH {columns}\n{clauses}"
