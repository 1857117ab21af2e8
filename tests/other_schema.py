"""Runs tests that are written with the default names under a schema in which every name differs.

`pytest --other-schema tests/graph tests/cypher` does that for the store, the client and the library.
"""

import json
import re
from dataclasses import asdict
from functools import partial

import pytest

import trustgraph as tg
from trustgraph.store.query_templates import escape_name

SCHEMA = tg.GraphSchema(
    user_label="Shop `Customer`",
    user_id="the key",
    item_label="Produit é",
    item_id="the key",
    rating_type="WROTE A 'REVIEW'",
    rating_property="stars.given",
    trust_type="FOLLOWS\\",
    distrust_type="BLOCKS",
    weight_property="how much",
    time_property="$at",
)
OTHER_NAMES = dict(zip(asdict(tg.GraphSchema()).values(), asdict(SCHEMA).values(), strict=True))
DEFAULT_NAMES = {other: default for default, other in OTHER_NAMES.items()}
NAME_PATTERN = re.compile(
    r"(?<=[:|])(?:User|Item|RATED|TRUSTS|DISTRUSTS)\b|(?<=\.)(?:id|rating|weight|time)\b"
    r"|(?:(?<=\{)|(?<=, ))(?:id|rating|weight|time)(?=:)"
)


def rename(value, new_names):
    """Replace the names among the keys and strings of a parameter or a result."""
    if isinstance(value, dict):
        return {rename(key, new_names): rename(each, new_names) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [rename(each, new_names) for each in value]
    return new_names.get(value, value) if isinstance(value, str) else value


def translate(graph, text):
    """Return an expected message or path with the names of the graph's schema."""
    if graph.schema != SCHEMA:
        return text
    return re.sub(
        r"\b(?:User|Item|RATED|TRUSTS)\b|(?<=the )id\b|(?<=whose )id\b", lambda match: OTHER_NAMES[match[0]], text
    )


def use_other_schema(monkeypatch):
    """Make `tg.connect` use SCHEMA, and translate the text, parameters and results of `Graph.query`."""
    query = tg.Graph.query

    def run_translated(graph, cypher, /, **parameters):
        if SCHEMA.user_id not in cypher and "TrustGraphLock" not in cypher:  # or it has the right names already
            cypher = NAME_PATTERN.sub(lambda match: escape_name(OTHER_NAMES[match[0]]), cypher)
        parameters = {key: rename(value, OTHER_NAMES) for key, value in parameters.items()}
        if "CREATE (:TrustGraph {" in cypher:
            cypher = cypher.replace("CREATE (:TrustGraph {", "CREATE (:TrustGraph {schema: $schema, ")
            parameters["schema"] = json.dumps(asdict(SCHEMA))
        frame, to_default_names = query(graph, cypher, **parameters), partial(rename, new_names=DEFAULT_NAMES)
        return frame.apply(lambda column: column if column.dtype.kind != "O" else column.map(to_default_names))

    monkeypatch.setattr(tg.Graph, "query", run_translated)
    monkeypatch.setitem(vars(tg), "connect", partial(tg.connect, schema=SCHEMA))


def pytest_addoption(parser):
    parser.addoption("--other-schema", action="store_true", help="run under an application's names")


def pytest_configure(config):
    config.addinivalue_line("markers", "default_schema: tests what holds only under the default names")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--other-schema"):
        items[:] = [item for item in items if not item.get_closest_marker("default_schema")]


@pytest.fixture(scope="session", autouse=True)
def apply_schema_option(request):
    with pytest.MonkeyPatch.context() as monkeypatch:
        if request.config.getoption("--other-schema"):
            use_other_schema(monkeypatch)
        yield
