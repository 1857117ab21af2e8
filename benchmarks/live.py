"""Query latency on Epinions against `RETURN 1`, rewiring after a small change, and the command line's start-up."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.graphs import create_temporary_home
from benchmarks.harness import load_benchmark_data, measure_seconds
from trustgraph.client.graph import Graph

WRITES_PER_SECOND = 50


def sample_pairs(count: int, seed: int) -> list[tuple[int, int]]:
    """Sample (user, item) pairs, each side in proportion to its number of ratings."""
    ratings, rng = load_benchmark_data("epinions").ratings, np.random.default_rng(seed)
    return list(zip(*(rng.choice(ratings[column], count).tolist() for column in ("user", "item")), strict=True))


def write_at_fixed_rate(home: Path, ready_event: Any, stop_event: Any) -> None:
    pairs = sample_pairs(10_000, seed=1)
    with tg.connect(home=home) as graph:
        ready_event.set()
        start_time = time.monotonic()
        for write_index, pair in enumerate(pairs):
            if stop_event.wait(start_time + write_index / WRITES_PER_SECOND - time.monotonic()):
                return
            graph.rate(*pair, 3)


def measure_latencies(graph: Graph, duration_seconds: float) -> dict[str, np.ndarray]:
    """Each call's latencies in milliseconds. The calls are interleaved, so that all run under the same load."""
    calls: dict[str, Callable[[int, int], Any]] = {
        "RETURN 1": lambda user, item: graph._database.driver.execute_query("RETURN 1", database_="neo4j"),
        "predict": graph.predict,
        "recommend": lambda user, item: graph.recommend(user),
    }
    durations, pairs = [], sample_pairs(100_000, seed=0)
    deadline = time.monotonic() + duration_seconds
    while time.monotonic() < deadline:
        pair = pairs.pop()
        durations.append([measure_seconds(partial(call, *pair)) * 1000 for call in calls.values()])
    return dict(zip(calls, np.array(durations).T, strict=True))


def build_latency_table(graph: Graph) -> pd.DataFrame:
    measure_latencies(graph, 10)  # warms the JVM
    latencies_by_load = {"idle": measure_latencies(graph, 10)}
    spawn_context = multiprocessing.get_context("spawn")
    writer = spawn_context.Process(
        target=write_at_fixed_rate,
        args=(graph.home, ready_event := spawn_context.Event(), stop_event := spawn_context.Event()),
    )
    writer.start()
    ready_event.wait()
    latencies_by_load[f"{WRITES_PER_SECOND} writes a second"] = measure_latencies(graph, 40)
    stop_event.set()
    writer.join()
    baseline_ms = np.median(latencies_by_load["idle"]["RETURN 1"])
    rows = [
        (
            load,
            call,
            *np.percentile(durations, [50, 99]),
            np.median(durations) / baseline_ms,
            None if call == "RETURN 1" else target,
        )
        for (load, latencies_by_call), target in zip(latencies_by_load.items(), (3, 15), strict=True)
        for call, durations in latencies_by_call.items()
    ]
    return pd.DataFrame(rows, columns=["graph", "call", "median (ms)", "99% (ms)", "times an idle RETURN 1", "at most"])


def build_start_up_table(home: Path) -> pd.DataFrame:
    commands = {
        "import pandas": (["-c", "import pandas"], None),
        "trustgraph --help": (["-m", "trustgraph", "--help"], 1),
        "trustgraph recommend USER": (["-m", "trustgraph", "recommend", "1", "--home", str(home)], 5.5),
    }
    run = partial(subprocess.run, check=True, capture_output=True)
    durations = [
        measure_seconds(partial(run, [sys.executable, *arguments]), repeats=9) for arguments, _ in commands.values()
    ]
    targets = [target for _, target in commands.values()]
    return pd.DataFrame(
        {
            "command": list(commands),
            "seconds": durations,
            "times pandas": np.divide(durations, durations[0]),
            "at most": targets,
        }
    )


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    with create_temporary_home() as home, tg.connect(home=home) as graph:
        graph.load(load_benchmark_data("epinions"))
        first_seconds = measure_seconds(graph.rewire)
        graph.rate(*zip(*sample_pairs(100, seed=2), strict=True), 4)
        incremental_seconds = measure_seconds(graph.rewire)
        rewiring = {
            "first (s)": first_seconds,
            "after 100 new ratings (s)": incremental_seconds,
            "fraction": incremental_seconds / first_seconds,
            "at most": 0.2,
        }
        yield "Rewiring Epinions", pd.DataFrame([rewiring])
        graph.fit()
        yield "Start-up, with Epinions fitted", build_start_up_table(home)
        yield "Latency for one user on Epinions", build_latency_table(graph)
