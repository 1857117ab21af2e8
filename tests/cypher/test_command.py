"""`trustgraph cypher`, and running the library by name."""

import json

import numpy as np
import pytest

from tests.graphs import make_links, make_ratings
from tests.other_schema import translate
from trustgraph.errors import InputError
from trustgraph.store.query_library import get_library_query, load_library


def test_command_lists_and_prints_without_server(cli, tmp_path):
    listing = cli("cypher").stdout
    assert all(query.summary in listing for query in load_library().values())
    assert "trusted user [depth]\n" in listing
    assert cli("cypher", "trust-between").stdout == load_library()["trust_between"].text
    assert not list(tmp_path.iterdir())


def test_command_runs_query_with_ids_lists_and_numbers(cli, graph, server_env):
    graph.load(make_ratings(b={"Up, Up=Away": 5, 7: 1}), make_links(("007", "b"), (7, "c")))

    def run_query(*arguments):
        return json.loads(cli("cypher", *arguments, "--format", "json", env=server_env).stdout)

    predictions = run_query("predict_rating", "user=007", "items=Up, Up=Away", "items=7", "depth=1")
    assert [(row["item"], row["rating"]) for row in predictions] == [("Up, Up=Away", 5), (7, 1)]
    assert [row["path"] for row in run_query("neighbourhood", "user=7")] == ["7", translate(graph, "7 -TRUSTS-> c")]
    assert run_query("restore", "--run") == [{"returned": 0, "removed": 0}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["ann"], "NAME=VALUE"), (["user=ann", "user=bob"], "given twice")],
)
def test_command_reports_malformed_argument(cli, arguments, message):
    assert message in cli("cypher", "trusted", *arguments, fails=True).stderr


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("trustd", {}, "no query 'trustd'. The queries are .* trusted, "),
        ("internal/forget", {}, "no query"),
        ("trusted", {}, r"requires user. Its parameters: user \[depth\]"),
        ("trusted", {"user": "ann", "hops": 2}, "no parameter 'hops'"),
        ("trusted", {"user": 1.5}, "An id is"),
        ("most_trusted", {"n": 0}, "n must be an integer"),
        ("state_trust", {"truster": 1, "trustee": 2, "weight": "much"}, "weight must be a number"),
    ],
)
def test_invalid_name_or_parameter_raises_input_error(name, arguments, message):
    with pytest.raises(InputError, match=message):
        get_library_query(name).bind_parameters(arguments)


def test_bind_parameters_fills_defaults_and_canonicalizes_ids():
    values = get_library_query("recommend").bind_parameters({"user": "7", "among": np.array([1, 2]), "exclude": "x"})
    assert values == dict.fromkeys(["k", "depth", "newcomer"]) | {"user": 7, "n": 10, "among": [1, 2], "exclude": ["x"]}
