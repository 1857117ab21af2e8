"""The text of the queries in `cypher/`, under a schema's names."""

import re
from functools import lru_cache
from importlib.resources import files

from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema


def read_query_file(name: str, schema: GraphSchema = DEFAULT_SCHEMA, is_fenced: bool = False) -> str:
    """Return the text of `cypher/<name>.cypher`, rendered from its template unless the committed file is that text."""
    package = files("trustgraph.cypher")
    if (schema != DEFAULT_SCHEMA or is_fenced) and package.joinpath(f"templates/{name}.cypher.j2").is_file():
        from trustgraph.store.query_templates import render_query  # most commands do not wait for Jinja's import

        return render_query(name, schema, is_fenced)
    return package.joinpath(f"{name}.cypher").read_text(encoding="utf-8")


@lru_cache(maxsize=1024)
def load_query(name: str, schema: GraphSchema = DEFAULT_SCHEMA, is_fenced: bool = False) -> str:
    """Return a query as the driver runs it, without the `:auto` that only Browser understands.

    A line `// :include <other>` stands for that query.
    """
    text = read_query_file(name, schema, is_fenced)
    text = re.sub(r"^// :include ([\w/]+)$", lambda line: load_query(line[1], schema), text, flags=re.MULTILINE)
    return re.sub(r"^:auto\b", "", text, flags=re.MULTILINE)
