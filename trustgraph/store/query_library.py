"""The query library: the files directly in `cypher/`, and their parsed headers."""

import json
import re
from dataclasses import dataclass, fields
from functools import lru_cache
from importlib.resources import files
from typing import Any

from propcache import cached_property

from trustgraph.data.ids import canonicalize_id, to_id_array
from trustgraph.errors import InputError
from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema
from trustgraph.settings import DEFAULT_LIST_LENGTH, Settings, is_number, validate_list_length
from trustgraph.store.query_loader import read_query_file

# A parameter's name determines its type. Any other parameter is a number.
USER_PARAMETERS = {"user", "other", "truster", "trustee"}
ID_PARAMETERS = USER_PARAMETERS | {"item"}
ID_LIST_PARAMETERS = {"users", "items", "among", "exclude"}
_SETTING_NAMES = {setting.name for setting in fields(Settings)}
_FILE_PATTERN = re.compile(r"(?P<description>(?://(?! :param).*\n)+)(?:// :param (?P<example>.*)\n)?(?P<body>[\s\S]*)")


@dataclass(frozen=True)
class Query:
    name: str
    text: str  # the whole file, as it is pasted into Browser
    description: str  # the header comment; its first line is the summary
    example: dict[str, Any]  # a value for each parameter
    body: str  # the text without its header

    @classmethod
    def parse(cls, name: str, text: str) -> "Query":
        match = _FILE_PATTERN.fullmatch(text)
        assert match, f"{name}.cypher must start with a comment that describes it"
        example_map = re.sub(r"(?:; :param )?(\w+) =>", r", \1:", match["example"] or "").strip("{},; ")
        example = "{" + re.sub(r"(\w+):", r'"\1":', example_map).replace("'", '"') + "}"
        description = re.sub(r"^// ?", "", match["description"], flags=re.MULTILINE)
        return cls(name, text, description.strip(), json.loads(example), match["body"].strip())

    @property
    def summary(self) -> str:
        return self.description.splitlines()[0]

    @cached_property
    def writes(self) -> bool:
        return bool(re.search(r"\b(CREATE|MERGE|SET|DELETE)\b", self.body))

    @property
    def has_rows_only_for_known_user(self) -> bool:
        """Whether rows prove that `user` exists, unless the parameter `newcomer` is set."""
        return "newcomer" in self.example

    @property
    def defaults(self) -> dict[str, Any]:
        """The default of each optional parameter. A null setting means the graph's active one."""
        return {
            name: DEFAULT_LIST_LENGTH if name == "n" else None
            for name, value in self.example.items()
            if name == "n" or name in _SETTING_NAMES or value is None
        }

    @property
    def usage(self) -> str:
        """The parameters' names, with the optional ones in brackets."""
        return " ".join(f"[{name}]" if name in self.defaults else name for name in self.example)

    def bind_parameters(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Validate `arguments` and fill in the defaults. Raises InputError for an unknown or missing parameter."""
        values = self.defaults | {name: value for name, value in arguments.items() if value is not None}
        usage_hint = f"Its parameters: {self.usage or 'none'}."
        if unknown := sorted(arguments.keys() - self.example.keys()):
            raise InputError(f"The query {self.name} has no parameter {unknown[0]!r}. {usage_hint}")
        if missing := [name for name in self.example if name not in values]:
            raise InputError(f"The query {self.name} requires {' and '.join(missing)}. {usage_hint}")
        return {name: None if value is None else _convert_argument(name, value) for name, value in values.items()}


def _convert_argument(name: str, value: Any) -> Any:
    if name in ID_PARAMETERS:
        return canonicalize_id(value, name)
    if name in ID_LIST_PARAMETERS:
        return to_id_array(value, name).tolist()
    if name == "n":
        return validate_list_length(value)
    if not is_number(value):
        raise InputError(f"{name} must be a number, not {value!r}.")
    return value


@lru_cache(maxsize=8)
def load_library(schema: GraphSchema = DEFAULT_SCHEMA) -> dict[str, Query]:
    """Parse every query of the library, and return them by name."""
    paths = files("trustgraph.cypher").iterdir()
    names = sorted(path.name.removesuffix(".cypher") for path in paths if path.name.endswith(".cypher"))
    return {name: Query.parse(name, read_query_file(name, schema)) for name in names}


def get_library_query(name: str, schema: GraphSchema = DEFAULT_SCHEMA) -> Query:
    """Return the query `name`, which may be written with hyphens. Raises InputError if there is none."""
    query = load_library().get(str(name).removesuffix(".cypher").replace("-", "_"))
    if query is None:
        raise InputError(f"There is no query {name!r}. The queries are {', '.join(load_library())}.")
    return query if schema == DEFAULT_SCHEMA else Query.parse(query.name, read_query_file(query.name, schema))
