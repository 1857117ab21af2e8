"""The query files are rendered from their templates, which also work under other names."""

import re
import subprocess
import sys
from dataclasses import asdict, fields
from importlib.resources import files

import pytest
from neo4j.graph import Path, Relationship

from tests.cypher.random_graphs import create_random_graph
from trustgraph import GraphSchema
from trustgraph.store.query_library import load_library
from trustgraph.store.query_templates import escape_name, escape_text, render_queries

OTHER_SCHEMA = GraphSchema(**{field.name: f"`{field.name}` \\u0060\n$é" for field in fields(GraphSchema)})
DEFAULT_NAMES, OTHER_NAMES = asdict(GraphSchema()), asdict(OTHER_SCHEMA)
RENAME_NODES = """
MATCH (node:$($old_label))
SET node:$($new_label), node[$new_id] = node.id
REMOVE node:$($old_label), node.id
"""
RENAME_EDGES = """
MATCH (source)-[old]->(target) WHERE type(old) IN keys($types)
CREATE (source)-[new:$($types[type(old)])]->(target)
FOREACH (key IN keys(old) | SET new[coalesce($properties[key], key)] = old[key])
DELETE old
"""


def test_query_files_are_current():
    assert load_library().keys() <= render_queries().keys()
    for name, text in render_queries().items():
        actual = files("trustgraph.cypher").joinpath(f"{name}.cypher").read_text(encoding="utf-8")
        assert actual == text, f"Edit cypher/templates/{name}.cypher.j2, then run `make cypher`."


def test_templates_contain_no_literal_label_or_type_of_application():
    for name, text in render_queries(OTHER_SCHEMA).items():
        assert not re.findall(r"\b(?:User|Item|RATED|TRUSTS|DISTRUSTS)\b|\.id\b", re.sub("//.*", "", text)), name


def test_loading_queries_does_not_import_jinja():
    program = (
        "import sys, trustgraph as tg; from trustgraph.store import query_library, query_loader; tg.connect; "
        "query_library.load_library(); query_loader.load_query('trusted'); assert 'jinja2' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "name", ["plain", "match", "1st", "a b", "`", "``) //", r"\u0060", "\\", "a\r\n\u2028b", "é", "'"]
)
def test_escaped_name_round_trips(client, name):
    assert client.query(f"RETURN keys({{{escape_name(name)}: 1}}) AS names")["names"][0] == [name]
    assert client.query(f"RETURN {escape_text(name)} AS name")["name"][0] == name


def convert_to_comparable(value):
    """Replace paths and relationships by their nodes' identities, which renaming keeps."""
    if isinstance(value, Path | Relationship):
        return [node.element_id for node in value.nodes]
    return list(map(convert_to_comparable, value)) if isinstance(value, list) else value


@pytest.mark.default_schema
def test_read_queries_give_same_results_under_other_names(graph):
    create_random_graph(graph, seed=0, form="mixed")
    graph.query("CREATE (:TrustGraph {format: 2, alpha: 0, beta: 0, min_shared: 2, k: 30, depth: 3})")
    arguments = {"user": 2, "truster": 2, "other": 7, "trustee": 7, "item": 10, "items": [10, 7]}

    def run_read_queries(names):
        texts, results = render_queries(GraphSchema(**names)), {}
        for name, query in load_library().items():
            if not query.writes:
                parameters = {key: arguments.get(key, example) for key, example in query.example.items()}
                results[name] = graph.query(texts[name], **parameters).map(convert_to_comparable)
        return {name: frame.to_json(orient="values") for name, frame in results.items()}

    expected = run_read_queries(DEFAULT_NAMES)
    assert all(expected[name] != "[]" for name in ("recommend", "behind_recommendation", "most_similar"))
    for entity in ("user", "item"):
        old_label, new_label = DEFAULT_NAMES[f"{entity}_label"], OTHER_NAMES[f"{entity}_label"]
        graph.query(RENAME_NODES, old_label=old_label, new_label=new_label, new_id=OTHER_NAMES[f"{entity}_id"])
    types, properties = (
        {DEFAULT_NAMES[variable]: name for variable, name in OTHER_NAMES.items() if variable.endswith(suffix)}
        for suffix in ("_type", "_property")
    )
    graph.query(RENAME_EDGES, types=types, properties=properties)
    assert run_read_queries(OTHER_NAMES) == expected
