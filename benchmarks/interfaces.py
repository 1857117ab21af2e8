"""The whole run, and then every feature through each interface that has it, on real and generated data."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import trustgraph as tg
from benchmarks.features import build_feature_calls
from benchmarks.graphs import create_temporary_home
from benchmarks.harness import COPIES_SHAPE, get_peak_mb, load_benchmark_data, measure_seconds, run_isolated
from benchmarks.job import CREATE_EDGES_QUERY, WHOLE_RUN, measure_run_steps
from benchmarks.page import format_table
from benchmarks.shapes import BASE_SHAPE, LARGE_SHAPE, SHAPES
from trustgraph.server.local import LocalServer
from trustgraph.store.batches import group_by_user, iter_batches

DATA_NAMES = ("filmtrust", "epinions", *SHAPES, COPIES_SHAPE)
RAW_EDGE_COUNT = 300_000
MAX_GROWTH = 15  # the target for ten times the data; only the steps that exceed it appear in the summary
SUMMARY_HEADINGS = {"Python": "Python, ms", "Cypher": "Cypher, ms", "command": "command, s", "memory": "memory, MB"}
DETAIL_TITLES = {
    "run": "`run` from files, in seconds",
    "Python": "Features in Python, in milliseconds",
    "command": "Features as commands, in seconds",
    "memory": "Peak memory of those commands, in MB",
    "Cypher": "Features in Cypher, in milliseconds",
}


def _write_files(name: str, home: Path) -> dict[str, Any]:
    """Write the data, and return the ids to query: users and an item of median activity."""
    data = load_benchmark_data(name)
    data.ratings.to_csv(home / "ratings.csv", index=False)
    data.trust.to_csv(home / "trust.csv", index=False)
    activity = data.by_user.degrees * data.by_truster.degrees
    users_by_activity = np.argsort(activity, kind="stable")[np.sum(activity == 0) :]
    user, other_user = data.user_ids.ids[users_by_activity[len(users_by_activity) // 2 :][:2]].tolist()
    item_degrees = np.sort(data.by_item.degrees[data.rated.target])
    item = np.argmax(data.by_item.degrees == item_degrees[len(item_degrees) // 2])
    return {"user": user, "other_user": other_user, "item": data.item_ids.ids.tolist()[item]}


def _measure_warm_ms(call: Callable[[], Any]) -> float:
    """The median of a few more calls after the first, or one more if it is slow."""
    return 1000 * measure_seconds(call, repeats=1 if measure_seconds(call) > 1 else 5)


def _measure_command(arguments: list[Any]) -> tuple[float, float]:
    results: list[subprocess.CompletedProcess] = []
    command = [sys.executable, "-m", "benchmarks.command", *map(str, arguments)]
    duration = measure_seconds(lambda: results.append(subprocess.run(command, check=True, capture_output=True)))
    return duration, float(results[0].stderr.split()[-1])


def _measure_features(home: Path, query_ids: dict[str, Any]) -> pd.DataFrame:
    rows: dict[str, dict[str, float]] = {}
    with tg.connect(home=home, refresh=False) as graph:
        for name, (python, command, cypher) in build_feature_calls(graph, **query_ids).items():
            row = rows[name] = {
                interface: _measure_warm_ms(call)
                for interface, call in (("Python", python), ("Cypher", cypher))
                if call
            }
            if command:
                row["command"], row["memory"] = _measure_command([*command, "--home", home])
    return pd.DataFrame(rows).T


def _measure_raw_write_rate(home: Path) -> float:
    """The edges per second that one writer creates in this graph, with one property, no lock and no check."""
    ratings = pd.read_csv(home / "ratings.csv").iloc[:, :3].sort_values(["user", "item"])[:RAW_EDGE_COUNT]
    users, items, values = (column.to_numpy() for _, column in ratings.items())
    batches = [
        group_by_user(users[batch_indices], items[batch_indices], {"rating": values[batch_indices]})
        for batch_indices in iter_batches(users)
    ]
    with tg.connect(home=home) as graph:
        create = partial(graph.query, CREATE_EDGES_QUERY % ("Item", "BARE", "rating: $rating[at]"))
        return len(ratings) / measure_seconds(lambda: [create(**batch) for batch in batches])


def _measure_run(home: Path) -> pd.Series:
    (steps, _), python_mb = run_isolated(
        measure_run_steps, home, {kind: home / f"{kind}.csv" for kind in ("ratings", "trust")}
    )
    server = LocalServer(home)
    with tg.connect(home=home) as graph:
        edge_count = graph.query("MATCH ()-->() RETURN count(*) AS edges")["edges"][0]
    costs = {
        "Peak MB of Python": python_mb,
        "Peak MB of the server": get_peak_mb(next(filter(server.java.is_server_process, psutil.pids()))),
        "MB on disk": sum(path.stat().st_size for path in (server.data_directory / "databases").rglob("*")) / 2**20,
        "Thousands of edges": edge_count / 1000,
        "Thousands of edges a second": edge_count / 1000 / steps.loc[WHOLE_RUN, "seconds"],
    }
    return pd.concat([steps["seconds"], pd.Series(costs)])


def measure_data_set(name: str) -> dict[str, pd.Series]:
    """Measure the data set `name`, and return one column for each key of `DETAIL_TITLES`."""
    with create_temporary_home() as home:
        query_ids = run_isolated(_write_files, name, home).result
        run_costs = _measure_run(home)
        feature_costs = run_isolated(_measure_features, home, query_ids).result
        run_costs["Thousands of raw edges a second"] = run_isolated(_measure_raw_write_rate, home).result / 1000
    return {"run": run_costs} | {interface: column.dropna() for interface, column in feature_costs.items()}


def summarize_costs(details: dict[str, pd.DataFrame]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Condense the tables of `DETAIL_TITLES`, which have one column per data set, into two on the synthetic data."""
    run_costs = details["run"][list(SHAPES)].dropna()
    growth = run_costs[LARGE_SHAPE] / run_costs[BASE_SHAPE]
    run_costs.insert(2, "growth", growth)
    copies_growth = (details["run"][COPIES_SHAPE] / details["run"]["epinions"]).reindex(run_costs.index)
    run_costs.insert(3, f"growth to {COPIES_SHAPE}", copies_growth)
    is_total = np.arange(len(run_costs)) >= run_costs.index.get_loc(WHOLE_RUN)
    yield (
        "`run` from files, in seconds unless stated",
        _round_table(run_costs[is_total | (growth > MAX_GROWTH) | (copies_growth > MAX_GROWTH)], "cost"),
    )

    columns = {}
    for interface, heading in SUMMARY_HEADINGS.items():
        costs = details[interface]
        columns[heading] = costs[BASE_SHAPE]
        columns[f"{interface} growth"] = costs[LARGE_SHAPE] / costs[BASE_SHAPE]
        if interface in ("Python", "Cypher"):
            columns[f"{interface} worst shape, ms"] = costs[list(SHAPES)].drop(columns=LARGE_SHAPE).max(axis=1)
    yield f"Features on the shape {BASE_SHAPE!r}", _round_table(pd.concat(columns, axis=1), "feature")


def _round_table(table: pd.DataFrame, index_name: str) -> pd.DataFrame:
    return table.map(lambda value: float(f"{value:.3g}")).reset_index(names=index_name)


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    measurements = {name: measure_data_set(name) for name in DATA_NAMES}
    details = {}
    for key, title in DETAIL_TITLES.items():
        details[key] = pd.concat({name: columns[key] for name, columns in measurements.items()}, axis=1)
        print(format_table(title, _round_table(details[key], "")))
    yield from summarize_costs(details)
