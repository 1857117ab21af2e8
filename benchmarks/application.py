"""Epinions as an application's graph: another schema, unrelated writes, filters, and writes during a job."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from neo4j.exceptions import TransientError
from scipy.stats import bootstrap

import trustgraph as tg
from benchmarks.graphs import create_temporary_home
from benchmarks.harness import load_benchmark_data, measure_seconds
from benchmarks.live import WRITES_PER_SECOND, sample_pairs
from trustgraph.client.graph import Graph
from trustgraph.store.query_library import get_library_query
from trustgraph.store.query_loader import load_query

SCHEMA = tg.GraphSchema("Shop Customer", "key", "Product", "sku", "REVIEWED", "stars", "FOLLOWS", "BLOCKS", "w", "at")
QUERY_USER_COUNT, WARM_UP_USER_COUNT, PROFILED_USER_COUNT = 200, 40, 10
IDLE_SECONDS, BUSY_SECONDS = 20, 150  # the latter spans a full comparison
WRITE_PAUSE_SECONDS = 0.05
MATCH_PAIR = "MATCH (user:`Shop Customer` {key: $user}), (item:Product {sku: $item}) "
APPLICATION_WRITES = {
    "a property of a user": MATCH_PAIR + "SET user.seen = timestamp()",
    "an edge from a user to an item": MATCH_PAIR + "CREATE (user)-[:VIEWED]->(item)",
}


def measure_query_pairs(graphs: list[Graph], name: str, users: list[int]) -> np.ndarray:
    """Return the seconds of each user's query on each graph. The order alternates, so that neither gains by it."""
    durations = np.empty((len(users), len(graphs)))
    for row, user in enumerate(users):
        for column in (0, 1) if row % 2 else (1, 0):
            durations[row, column] = measure_seconds(partial(graphs[column].cypher, name, user=user))
    return durations


def count_db_hits(graph: Graph, name: str, users: list[int]) -> int:
    """The storage operations of the query for `users`, which unlike its time do not vary between servers."""

    def sum_hits(operator: dict[str, Any]) -> int:
        return operator["dbHits"] + sum(map(sum_hits, operator.get("children", [])))

    text, query = f"PROFILE {load_query(name, graph.schema)}", get_library_query(name)
    with graph._database.open_session() as session:
        results = (session.run(text, query.bind_parameters({"user": user})) for user in users)
        return sum(sum_hits(dict(result.consume().profile or {})) for result in results)


def build_schema_table(graphs: dict[str, Graph]) -> pd.DataFrame:
    """A query's ratio is the median of each user's, with a bootstrap interval."""
    data, pairs = load_benchmark_data("epinions"), sample_pairs(WARM_UP_USER_COUNT + QUERY_USER_COUNT, seed=0)
    users, both_graphs = [user for user, _ in pairs], list(graphs.values())
    tg.RatingBlend().fit(load_benchmark_data("filmtrust")).recommend(1)  # loads the kernels
    for graph in both_graphs:  # an application's graph exists before the job, so neither run is an offline import
        graph.load(data)
    our_seconds, other_seconds = (measure_seconds(graph.run) for graph in both_graphs)
    rows: list[tuple] = [("run", our_seconds, other_seconds, other_seconds / our_seconds)]
    for name in ("trusted", "recommend"):
        durations = measure_query_pairs(both_graphs, name, users)[WARM_UP_USER_COUNT:]
        ratios = durations[:, 1] / durations[:, 0]
        interval = bootstrap([ratios], np.median, method="percentile", rng=0).confidence_interval
        our_hits, other_hits = (count_db_hits(graph, name, users[:PROFILED_USER_COUNT]) for graph in both_graphs)
        medians = np.median(durations, axis=0)
        rows.append((f"Cypher {name}", *medians, np.median(ratios), *interval, other_hits / our_hits))
    ratio_columns = ["ratio", "95% from", "95% to", "ratio of db hits"]
    return pd.DataFrame(rows, columns=["work", *(f"{name} (s)" for name in graphs), *ratio_columns])


def write_unrelated_nodes(home: Path, ready_event: Any, stop_event: Any) -> None:
    with tg.connect(home=home) as graph:
        ready_event.set()
        start_time, write_count = time.monotonic(), 0
        while not stop_event.wait(start_time + write_count / WRITES_PER_SECOND - time.monotonic()):
            graph.query("CREATE (:Order {number: $number})", number=write_count)
            write_count += 1


def measure_recommendations(graph: Graph, duration_seconds: float) -> tuple[np.ndarray, float]:
    """Return latencies in milliseconds (unfiltered, 50% and 1% of the items), and the refreshes' share of a core."""

    def get_other_threads_seconds() -> float:
        return time.process_time() - time.thread_time()

    filters, users = [None, {"half": True}, {"rare": True}], [user for user, _ in sample_pairs(100_000, seed=3)]
    durations, cpu_seconds, deadline = [], get_other_threads_seconds(), time.monotonic() + duration_seconds
    while time.monotonic() < deadline:
        user = users.pop()
        durations.append([measure_seconds(partial(graph.recommend, user, where=where)) * 1000 for where in filters])
        time.sleep(0.02)
    return np.array(durations), (get_other_threads_seconds() - cpu_seconds) / duration_seconds


def build_traffic_table(graph: Graph) -> pd.DataFrame:
    graph.query(
        "MATCH (item:Product) CALL (item) { SET item.half = item.sku % 2 = 0, item.rare = item.sku % 100 = 0 } "
        "IN TRANSACTIONS"
    )
    graph.fit()
    measure_recommendations(graph, IDLE_SECONDS)  # warms the JVM
    results = {"idle": measure_recommendations(graph, IDLE_SECONDS)}
    spawn_context = multiprocessing.get_context("spawn")
    ready_event, stop_event = spawn_context.Event(), spawn_context.Event()
    writer = spawn_context.Process(target=write_unrelated_nodes, args=(graph.home, ready_event, stop_event))
    writer.start()
    ready_event.wait()
    measure_recommendations(graph, IDLE_SECONDS / 2)
    results[f"{WRITES_PER_SECOND} unrelated writes a second"] = measure_recommendations(graph, BUSY_SECONDS)
    stop_event.set()
    writer.join()
    idle_p99, rows = np.percentile(results["idle"][0][:, 0], 99), []
    for load, (durations, core_share) in results.items():
        (median, *filtered), p99 = np.median(durations, axis=0), np.percentile(durations[:, 0], 99)
        rows.append((load, median, p99, p99 / idle_p99, 100 * core_share, *np.divide(filtered, median)))
    ratios = ["99% against idle", "refresh, % of a core"]
    filter_ratios = [f"filter to {share}, against none" for share in ("50%", "1%")]
    return pd.DataFrame(rows, columns=["graph", "median (ms)", "99% (ms)", *ratios, *filter_ratios])


def write_with_retries(write: Callable[[], Any]) -> int:
    """Call `write` again after each deadlock, as a driver's managed transaction does. Return the number of retries."""
    retry_count = 0
    while True:
        try:
            write()
            return retry_count
        except tg.ServerError as error:
            if not isinstance(error.__cause__, TransientError):
                raise
            retry_count += 1


def measure_writes(home: Path, ready_event: Any, stop_event: Any) -> dict[str, np.ndarray]:
    """Return the milliseconds and the retries of each write until `stop_event`. Each kind has its own thread."""
    pairs = sample_pairs(100_000, seed=4)

    def repeat_write(write: Callable[..., Any]) -> np.ndarray:
        samples = []
        while not stop_event.wait(WRITE_PAUSE_SECONDS):
            (user, item), start_time = pairs.pop(), time.perf_counter()
            retry_count = write_with_retries(partial(write, user=user, item=item))
            samples.append((1000 * (time.perf_counter() - start_time), retry_count))
        return np.array(samples).T

    with tg.connect(home=home, refresh=False) as graph:
        writes: dict[str, Callable[..., Any]] = {
            name: partial(graph.query, text) for name, text in APPLICATION_WRITES.items()
        }
        writes["the client's `rate`"] = partial(graph.rate, rating=3)
        for write in writes.values():
            write(user=pairs[0][0], item=pairs[0][1])  # caches the query plan
        ready_event.set()
        with ThreadPoolExecutor(len(writes)) as pool:
            return dict(zip(writes, pool.map(repeat_write, writes.values()), strict=True))


def build_write_wait_table(graph: Graph) -> pd.DataFrame:
    """The job's new threshold and refit make it delete, create and update edges of nearly every user."""
    activities = {"idle": partial(time.sleep, IDLE_SECONDS / 2), "`run`": partial(graph.run, beta=0.5, refit=True)}
    spawn_context, rows = multiprocessing.get_context("spawn"), []
    with spawn_context.Manager() as manager, ProcessPoolExecutor(1, spawn_context) as pool:
        for activity, perform in activities.items():
            ready_event, stop_event = manager.Event(), manager.Event()
            pending = pool.submit(measure_writes, Path(str(graph.home)), ready_event, stop_event)
            pending.add_done_callback(lambda _, event=ready_event: event.set())  # type: ignore[misc]
            ready_event.wait()
            try:
                perform()
            finally:
                stop_event.set()
            for name, (durations, retry_counts) in pending.result().items():
                percentiles = np.percentile(durations, [50, 99, 100])
                rows.append((activity, name, len(durations), *percentiles, int(retry_counts.sum())))
    return pd.DataFrame(
        rows, columns=["graph", "write", "count", "median (ms)", "99% (ms)", "longest (ms)", "deadlocks"]
    )


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    with ExitStack() as stack:
        graphs = {
            name: stack.enter_context(tg.connect(home=stack.enter_context(create_temporary_home()), schema=schema))
            for name, schema in (("our names", None), ("other names", SCHEMA))
        }
        yield "Epinions under another schema", build_schema_table(graphs)
        yield "One user's recommendations beside an application", build_traffic_table(graphs["other names"])
        yield "An application's writes during a job", build_write_wait_table(graphs["other names"])
