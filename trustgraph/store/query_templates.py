"""Renders the Jinja templates in `cypher/templates/`, which are the source of the query files.

The files for the default names are committed, so a query under those does not import this module.
`make cypher` runs it to regenerate them.
"""

import re
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema, get_names

TEMPLATE_SUFFIX = ".cypher.j2"


def escape_name(name: str) -> str:
    """Return a label, relationship type or property name as a Cypher identifier, quoted if necessary."""
    if name.isascii() and name.isidentifier():
        return name
    # Cypher decodes Unicode escapes even between backticks, and indenting a macro would alter a line break.
    encoded = re.sub(r"\\|[^\S ]", lambda match: f"\\u{ord(match[0]):04X}", name)
    return "`" + encoded.replace("`", "``") + "`"


def escape_text(name: str) -> str:
    """Return a name as a Cypher string literal."""
    return "'" + re.sub(r"[^\S ]", lambda match: f"\\u{ord(match[0]):04X}", re.sub(r"['\\]", r"\\\g<0>", name)) + "'"


@lru_cache(maxsize=8)
def _create_environment(schema: GraphSchema, is_fenced: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("trustgraph.cypher"),
        bytecode_cache=FileSystemBytecodeCache(pattern="trustgraph-%s.cache"),  # compiling would slow each command
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    names = get_names(schema)
    environment.globals |= {variable: escape_name(name) for variable, name in names.items()}
    environment.globals |= {
        "literals": {variable: escape_text(name) for variable, name in names.items()},
        "is_application_schema": schema != DEFAULT_SCHEMA,
        "is_fenced": is_fenced,
    }
    return environment


def _split_param_command(text: str) -> str:
    """Rewrite the header line `:param {a: 1, b: 2}` of `text` as `:param a => 1; :param b => 2`.

    In Browser, a map replaces all parameters, including those of the guide. An arrow sets only its own.
    """

    def format_commands(line: re.Match[str]) -> str:
        commands = re.sub(r"(?:^|, )(\w+):", r"; :param \1 =>", line[1]).removeprefix("; ")
        return f"// {commands}\n" if commands else ""

    return re.sub(r"^// :param \{(.*)\}\n", format_commands, text, count=1, flags=re.MULTILINE)


def render_query(name: str, schema: GraphSchema, is_fenced: bool = False) -> str:
    """Render the query with this path in `cypher/`. With `is_fenced`, each of its writes checks `$fencing_token`."""
    return _split_param_command(_create_environment(schema, is_fenced).get_template(name + TEMPLATE_SUFFIX).render())


def render_queries(schema: GraphSchema = DEFAULT_SCHEMA) -> dict[str, str]:
    """Render every template, and return the texts by name."""
    templates = _create_environment(schema, False).list_templates(
        filter_func=lambda path: path.endswith(TEMPLATE_SUFFIX)
    )
    names = [template.removesuffix(TEMPLATE_SUFFIX) for template in templates]
    return {name: render_query(name, schema) for name in names}


def write_query_files() -> None:
    """Regenerate the files in `cypher/` that have a template."""
    for name, text in render_queries().items():
        Path(str(files("trustgraph.cypher")), f"{name}.cypher").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_query_files()
