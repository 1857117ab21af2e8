"""The whole job on Epinions, against plain Cypher baselines and Neo4j's raw write rate."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.graphs import create_temporary_home
from benchmarks.harness import get_data_files, load_benchmark_data, measure_seconds, run_isolated
from benchmarks.page import format_table
from trustgraph import progress
from trustgraph.client.graph import Graph
from trustgraph.server.java import JavaRunner
from trustgraph.store.batches import EDGES_PER_BATCH, group_by_user, iter_batches
from trustgraph.store.database import Database

WHOLE_RUN = "The whole run"
MERGE_QUERY = """UNWIND $rows AS row MERGE (a:User {id: row.a}) MERGE (b:%s {id: row.b})
MERGE (a)-[e:%s]->(b) SET e.%s = row.value"""
CREATE_EDGES_QUERY = """UNWIND range(0, size($users) - 1) AS row MATCH (a:User {id: $users[row]})
UNWIND range($indptr[row], $indptr[row + 1] - 1) AS at MATCH (b:%s {id: $targets[at]}) CREATE (a)-[:%s {%s}]->(b)"""
RECORD_PER_EDGE_QUERIES = (
    "MATCH (a:User)-[e:RATED]->(b:Item) RETURN a.id, b.id, e.rating",
    "MATCH (a:User)-[e:TRUSTS]->(b:User) RETURN a.id, b.id, e.weight",
)
TARGET_LABEL_BY_TYPE = {"RATED": "Item", "RECOMMENDED": "Item"} | dict.fromkeys(
    ["TRUSTS", "INFERRED_TRUST", "DROPPED_TRUST", "DISTRUSTS", "SIMILAR", "PREDICTED_TRUST"], "User"
)


def measure_run_steps(home: Path, sources: dict[str, Any], method: str = "blend") -> tuple[pd.DataFrame, int]:
    """Each step's seconds, in total and waiting for Neo4j, and the edges that rewiring and publishing wrote.

    Steps on other threads overlap those of the main thread.
    """
    seconds_by_step: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    steps_by_thread: dict[int, list[str]] = defaultdict(list)

    @contextmanager
    def record_step(description: str, total: int | None) -> Iterator[progress.Advance]:
        (steps := steps_by_thread[threading.get_ident()]).append(description)
        start_time = time.perf_counter()
        yield lambda completed_count: None
        steps.pop()
        if not steps:
            seconds_by_step[description][0] += time.perf_counter() - start_time

    def wrap_with_timer(method: Callable[..., Any]) -> Callable[..., Any]:
        def timed_method(*arguments: Any, **keywords: Any) -> Any:
            start_time = time.perf_counter()
            result = method(*arguments, **keywords)
            if threading.current_thread() is threading.main_thread():  # other threads' queries run within these
                step = next(iter(steps_by_thread[threading.get_ident()]), WHOLE_RUN)
                seconds_by_step[step][1] += time.perf_counter() - start_time
            return result

        return timed_method

    database_methods = [(Database, name) for name in ("execute_read", "execute_write", "write_in_batches")]
    for owner, name in [*database_methods, (JavaRunner, "run_admin"), (JavaRunner, "start_server")]:
        setattr(owner, name, wrap_with_timer(getattr(owner, name)))
    progress.listener = record_step
    start_time = time.perf_counter()
    with tg.connect(home=home) as graph:
        report = graph.run(**sources, method=method)
    total = [time.perf_counter() - start_time, sum(times[1] for times in seconds_by_step.values())]
    seconds_by_step.pop(WHOLE_RUN, None)
    table = pd.DataFrame({**seconds_by_step, WHOLE_RUN: total}, index=["seconds", "database"]).T
    table["compute"] = table["seconds"] - table["database"]
    return table.rename_axis("step"), report.rewire.written + report.publish.written


@contextmanager
def connect_to_constrained_graph() -> Iterator[Graph]:
    with create_temporary_home() as home, tg.connect(home=home) as graph:
        for label in ("User", "Item"):
            graph.query(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE")
        yield graph


def measure_raw_create_seconds(finished_graph: Graph) -> float:
    """The time that a new server needs to create the nodes and edges of `finished_graph`, with no lock or check."""
    batches = []
    for label in ("User", "Item"):
        ids = finished_graph.query(f"MATCH (n:{label}) RETURN collect(n.id) AS ids")["ids"][0]
        create = f"UNWIND $ids AS id CREATE (:{label} {{id: id}})"
        batches += [
            (create, {"ids": ids[start_index : start_index + EDGES_PER_BATCH]})
            for start_index in range(0, len(ids), EDGES_PER_BATCH)
        ]
    for relationship_type, label in TARGET_LABEL_BY_TYPE.items():
        property_names = finished_graph.query(
            f"MATCH ()-[e:{relationship_type}]->() UNWIND keys(e) AS key RETURN DISTINCT key"
        )["key"].tolist()
        columns = "".join(f", e.{name} AS {name}" for name in property_names)
        edges = finished_graph.query(
            f"MATCH (a)-[e:{relationship_type}]->(b) RETURN a.id AS a, b.id AS b{columns} ORDER BY a, b"
        )
        create = CREATE_EDGES_QUERY % (
            label,
            relationship_type,
            ", ".join(f"{name}: ${name}[at]" for name in property_names),
        )
        for batch in iter_batches(edges["a"].to_numpy()):
            batch_columns = {name: column.to_numpy()[batch] for name, column in edges.items()}
            batches.append((create, group_by_user(batch_columns.pop("a"), batch_columns.pop("b"), batch_columns)))
    with connect_to_constrained_graph() as graph:
        return measure_seconds(lambda: [graph.query(query, **parameters) for query, parameters in batches])


def _load_with_merge(graph: Graph, ratings: pd.DataFrame, trust: pd.DataFrame) -> None:
    for frame, query_names in ((ratings, ("Item", "RATED", "rating")), (trust, ("User", "TRUSTS", "weight"))):
        rows = frame.set_axis(["a", "b", "value"], axis=1).to_dict("records")
        for start_index in range(0, len(rows), 10_000):
            graph.query(MERGE_QUERY % query_names, rows=rows[start_index : start_index + 10_000])


def build_transfer_table() -> pd.DataFrame:
    """Each method loads Epinions into a new server, and then again under other ids, when Java has warmed up."""
    data = load_benchmark_data("epinions")
    copies = [
        [frame.add([id_offset, id_offset, 0]) for frame in (data.ratings, data.trust)] for id_offset in (0, 10**6)
    ]
    with create_temporary_home() as home, tg.connect(home=home) as graph:
        cold_seconds = measure_seconds(partial(graph.load, *copies[0]))
        pull_seconds = measure_seconds(graph.pull, repeats=3)
        record_per_edge_seconds = measure_seconds(
            lambda: [graph._database.driver.execute_query(query) for query in RECORD_PER_EDGE_QUERIES]
        )
        warm_seconds = measure_seconds(partial(graph.load, *copies[1]))
    with connect_to_constrained_graph() as graph:
        merge_seconds = [measure_seconds(partial(_load_with_merge, graph, *copy)) for copy in copies]
    rows = [
        ("Load into a new server, against batched MERGE", cold_seconds, merge_seconds[0], 2),
        ("Load into a warm server, against batched MERGE", warm_seconds, merge_seconds[1], 2),
        ("Pull, against a record per edge", pull_seconds, record_per_edge_seconds, 10),
    ]
    table = pd.DataFrame(rows, columns=["work", "trustgraph (s)", "baseline (s)", "target"])
    table.insert(3, "times faster", table["baseline (s)"] / table["trustgraph (s)"])
    return table


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Loading and pulling Epinions", build_transfer_table()
    summary = {}
    for method in ("papers", "blend"):
        with create_temporary_home() as home:
            (steps, _), peak_mb = run_isolated(measure_run_steps, home, get_data_files("epinions"), method)
            (rerun_steps, written_edge_count), _ = run_isolated(
                measure_run_steps, home, get_data_files("epinions"), method
            )
            with tg.connect(home=home) as graph:
                raw_create_seconds = measure_raw_create_seconds(graph)
        table = steps.join(rerun_steps["seconds"].rename("run again"))
        print(format_table(f"Steps of `run --method {method}`, in seconds", table.round(1).reset_index()))
        total = table.loc[WHOLE_RUN]
        summary[method] = {
            "The whole run (s)": total["seconds"],
            "Run again on the same files (s)": total["run again"],
            "Raw creation of the same nodes and edges (s)": raw_create_seconds,
            "Database time / raw creation": total["database"] / raw_create_seconds,
            "Compute time / database time": total["compute"] / total["database"],
            "Peak memory of Python (MB)": peak_mb,
            "Edges written when run again": written_edge_count,
        }
    targets = ["", "", "", "at most 1.5", "under 1", "under 2000", "0"]
    yield "`run` on Epinions, by method", pd.DataFrame(summary).assign(target=targets).reset_index(names="measure")
