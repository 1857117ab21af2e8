"""Graphs for the benchmark, each on a local server of its own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import trustgraph as tg
from benchmarks.harness import get_data_files
from trustgraph.client.graph import Graph
from trustgraph.server.local import LocalServer


@contextmanager
def create_temporary_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="trustgraph-benchmark-") as directory:
        server = LocalServer(directory)
        try:
            server.start()
            yield server.home
        finally:
            server.stop()


@contextmanager
def connect_to_rewired_epinions() -> Iterator[Graph]:
    """Epinions after the papers' whole job."""
    with create_temporary_home() as home, tg.connect(home=home) as graph:
        graph.run(**get_data_files("epinions"), method="papers")
        yield graph
