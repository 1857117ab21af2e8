"""Every one-user query of the library on rewired Epinions, and trust to depth 3 against listing all paths."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.graphs import connect_to_rewired_epinions
from benchmarks.harness import measure_seconds
from benchmarks.page import format_table
from trustgraph.client.graph import Graph
from trustgraph.store.query_library import load_library
from trustgraph.store.query_loader import load_query

TYPICAL, BEST_CONNECTED = "typical", "best connected"
UNKNOWN_USER_ID = -1
FAST_QUERY_MS = 100
MATCH_ALL_PATHS = "MATCH path = (user:User {id: $user})-[:TRUSTS|INFERRED_TRUST*1..3]->(other) "
EVERY_PATH_QUERY = MATCH_ALL_PATHS + "RETURN [node IN nodes(path) | node.id] AS ids"
PATH_WEIGHTS_QUERY = MATCH_ALL_PATHS + "RETURN other.id AS trustee, max(1.0 / length(path)) AS weight"

QueryParameters = dict[str, Any]


def sample_parameters(graph: Graph) -> dict[str, list[QueryParameters]]:
    """Typical users are drawn from those who rate and trust, and items as often as they are rated."""
    data, rng = graph.pull(rewired=True), np.random.default_rng(0)
    user_ids, out_degrees = data.user_ids.ids, data.by_truster.degrees
    active_users = user_ids[(out_degrees > 0) & (data.by_user.degrees > 0)]

    def build_parameters(user: int) -> QueryParameters:
        other_user, item = int(rng.choice(active_users)), int(data.item_ids.ids[rng.choice(data.rated.target)])
        user_parameters = {"user": user, "users": [user], "truster": user}
        return user_parameters | {"other": other_user, "trustee": other_user, "item": item, "items": [item]}

    groups = {
        TYPICAL: rng.choice(active_users, 15, replace=False),
        BEST_CONNECTED: user_ids[np.argsort(-out_degrees)[:10]],
    }
    return {group: [build_parameters(user) for user in users.tolist()] for group, users in groups.items()}


def measure_median_ms(run_query: Callable[[QueryParameters], Any], parameter_sets: list[QueryParameters]) -> float:
    return 1000 * statistics.median(measure_seconds(partial(run_query, parameters)) for parameters in parameter_sets)


def build_all_paths_table(graph: Graph, groups: dict[str, list[QueryParameters]]) -> pd.DataFrame:
    def measure_query_ms(query_text: str, parameter_sets: list[QueryParameters]) -> float:
        graph.query(query_text, user=UNKNOWN_USER_ID, depth=3)  # caches the query plan
        return measure_median_ms(
            lambda parameters: graph.query(query_text, user=parameters["user"], depth=3), parameter_sets
        )

    trusted_query = load_query("trusted")
    counting_queries = [
        f"CALL () {{ {query_text} }} RETURN count(*)" for query_text in (PATH_WEIGHTS_QUERY, trusted_query)
    ]
    # Sending the paths of one well-connected user would take minutes.
    cases = [
        ("every path sent to the client", f"five {TYPICAL}", groups[TYPICAL][:5], [EVERY_PATH_QUERY, trusted_query])
    ]
    cases += [("weights from all paths, no rows sent", *group, counting_queries) for group in groups.items()]
    table = pd.DataFrame(
        [
            (name, users, *(measure_query_ms(query_text, parameter_sets) for query_text in query_texts))
            for name, users, parameter_sets, query_texts in cases
        ],
        columns=["baseline", "users", "baseline ms", "trusted ms"],
    )
    return table.assign(ratio=table["baseline ms"] / table["trusted ms"])


def measure_one_user_queries(graph: Graph, groups: dict[str, list[QueryParameters]]) -> pd.DataFrame:
    def run_query(name: str, parameters: QueryParameters) -> None:
        graph.cypher(name, **{key: parameters[key] for key in parameters.keys() & load_library()[name].example})

    rows = {}
    for name, query in sorted(load_library().items(), key=lambda entry: entry[1].writes):
        if query.example.keys() & {"user", "users", "truster"}:
            run_query(name, groups[TYPICAL][0])  # caches the query plan
            rows[name] = {
                group: measure_median_ms(partial(run_query, name), parameter_sets)
                for group, parameter_sets in groups.items()
            }
    return pd.DataFrame(rows).T


def summarize_query_times(milliseconds: pd.DataFrame) -> pd.DataFrame:
    """One row for each slow query, and one with the maximum of all the fast ones."""
    is_fast = milliseconds.max(axis=1) < FAST_QUERY_MS
    summary = milliseconds[~is_fast].copy()
    summary.loc[f"the slowest of {is_fast.sum()} others"] = milliseconds[is_fast].max()
    table = summary.add_suffix(" ms")
    table["largest ratio to trusted"] = (summary / milliseconds.loc["trusted"]).max(axis=1)
    return table.reset_index(names="query")


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    with connect_to_rewired_epinions() as graph:
        groups = sample_parameters(graph)
        yield "Rewired Epinions: trust to depth 3, medians", build_all_paths_table(graph, groups)
        milliseconds = measure_one_user_queries(graph, groups)
    print(format_table("Every one-user query, in milliseconds", milliseconds.reset_index(names="query")))
    yield "Rewired Epinions: one-user queries through the client, medians", summarize_query_times(milliseconds)
