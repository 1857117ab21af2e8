"""Neo4j Graph Data Science as a peer on the same server: each user's 50 most similar users, written to the graph."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

import trustgraph as tg
from benchmarks.harness import load_benchmark_data, measure_seconds
from benchmarks.protocol import compute_metrics
from benchmarks.rating_blend import MAX_RANKED_USERS
from trustgraph.client.graph import Graph
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.splits import build_fold
from trustgraph.server.config import PINS_FILE, Release
from trustgraph.server.jars import fetch_jars
from trustgraph.server.local import LocalServer

GDS_PINS_FILE = Path(__file__).with_name("gds_jars.txt")
NEIGHBOR_COUNT = 50
PROJECT_QUERY = "CALL gds.graph.project('ratings', ['User', 'Item'], 'RATED')"
WRITE_QUERY = """CALL gds.nodeSimilarity.write('ratings',
{topK: $count, writeRelationshipType: 'GDS_SIMILAR', writeProperty: 'similarity'})"""
READ_QUERY = """MATCH (user:User)-[edge:%s]->(neighbor) WHERE coalesce(edge.best, true)
WITH user, collect(neighbor.id) AS neighbors, collect(edge.similarity) AS similarities
RETURN user.id AS user, neighbors AS neighbor, similarities AS similarity"""


class NeighborVote:
    """Ranks a user's unrated items by the summed similarity of the neighbors who rated them."""

    def __init__(self, neighbors: pd.DataFrame, data: tg.Dataset) -> None:
        self.neighbors, self.ratings = neighbors, data.ratings[["user", "item"]]

    def recommend(self, users: np.ndarray, n: int) -> pd.DataFrame:
        votes = self.neighbors[self.neighbors["user"].isin(users)].merge(
            self.ratings.rename(columns={"user": "neighbor"})
        )
        scores = votes.groupby(["user", "item"])["similarity"].sum()
        scores = scores[~scores.index.isin(pd.MultiIndex.from_frame(self.ratings))].reset_index()
        return scores.sort_values(["user", "similarity"], ascending=[True, False]).groupby("user").head(n)


@contextmanager
def start_server_with_gds() -> Iterator[LocalServer]:
    """GDS needs all its jars on the class path, and its own also in plugins/."""
    with tempfile.TemporaryDirectory(prefix="trustgraph-benchmark-") as home:
        pins_file = Path(home, "jars.txt")
        pins_file.write_text(PINS_FILE.read_text() + GDS_PINS_FILE.read_text())
        server = LocalServer(home, Release(pins_file, settings={"dbms.security.procedures.unrestricted": "gds.*"}))
        server.create_home()
        (server.directory / "plugins").mkdir()
        pins = [line for line in GDS_PINS_FILE.read_text().splitlines() if not line.startswith("#")]
        for pin, jar in zip(pins, fetch_jars(GDS_PINS_FILE), strict=True):
            if pin.startswith("org.neo4j.gds:"):
                (server.directory / "plugins" / jar.name).symlink_to(jar)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def _write_with_gds(graph: Graph) -> None:
    graph.query(PROJECT_QUERY)
    graph.query(WRITE_QUERY, count=NEIGHBOR_COUNT)


def _measure_durations(function: Callable[[], Any], server: LocalServer) -> dict[str, float]:
    processes = [psutil.Process(), psutil.Process(next(filter(server.java.is_server_process, psutil.pids())))]

    def get_cpu_seconds() -> float:
        return sum(times.user + times.system for times in map(psutil.Process.cpu_times, processes))

    start_cpu_seconds = get_cpu_seconds()
    return {"seconds": measure_seconds(function), "CPU seconds": get_cpu_seconds() - start_cpu_seconds}


def measure_data_set(data_name: str) -> pd.DataFrame:
    fold = build_fold(load_benchmark_data(data_name), EvaluationConfig(Task.items, max_users=MAX_RANKED_USERS))
    tg.rewire(load_benchmark_data("filmtrust"))  # loads the kernels
    rows = []
    with start_server_with_gds() as server, tg.connect(home=server.home) as graph:
        graph.load(fold.train)
        # These thresholds drop and add no link, so the job only writes SIMILAR.
        write_with_trustgraph = partial(graph.rewire, alpha=-1, beta=1, max_similar=NEIGHBOR_COUNT)
        for method, write, edge_type in (
            ("trustgraph, Pearson", write_with_trustgraph, "SIMILAR"),
            ("GDS, Jaccard", partial(_write_with_gds, graph), "GDS_SIMILAR"),
        ):
            row = {"data": data_name, "method": method} | _measure_durations(write, server)
            row["edges"] = graph.query(f"MATCH ()-[:{edge_type}]->() RETURN count(*) AS edges")["edges"][0]
            neighbors = graph.query(READ_QUERY % edge_type).explode(["neighbor", "similarity"]).infer_objects()
            rows.append(row | {"NDCG@10": compute_metrics(NeighborVote(neighbors, fold.train), fold)["ndcg"]})
    table = pd.DataFrame(rows)
    table["times faster than GDS"] = table["seconds"].iloc[-1] / table["seconds"].iloc[:-1]
    return table


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Similar users, written to the graph", pd.concat(map(measure_data_set, ("filmtrust", "epinions")))
