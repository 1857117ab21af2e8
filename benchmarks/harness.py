"""Shared by all sections: the public data, its folds, and measurement in a new process."""

import multiprocessing
import os
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

import trustgraph as tg
from benchmarks.shapes import BASE_SHAPE, LARGE_SHAPE, SHAPES, replicate_users

DATA_FILES = {
    "filmtrust": {"ratings": "filmtrust/ratings.txt", "trust": "filmtrust/trust.txt"},
    "epinions": {"ratings": "epinions/ratings.txt.gz", "trust": "epinions/trust.txt.gz"},
    "wiki-vote": {"trust": "wiki-vote/Wiki-Vote.txt"},
    "bitcoin-otc": {"trust": "bitcoin-otc/soc-sign-bitcoinotc.csv.gz"},
    "signed-slashdot": {"trust": "signed-slashdot/soc-sign-Slashdot090221.txt.gz"},
    "ciao": {"ratings": "ciao/ratings.csv.gz", "trust": "ciao/trust.csv.gz", "items": "ciao/items.csv.gz"},
    "ml-latest-small": {"ratings": "ml-latest-small/ratings.csv.gz", "items": "ml-latest-small/movies.csv"},
    "movietweetings": {"ratings": "movietweetings/ratings.dat.gz", "items": "movietweetings/movies.dat.gz"},
    "douban-book": {
        "ratings": "published-splits/douban-book/train.csv.gz",
        "trust": "published-splits/douban-book/trust.csv.gz",
    },
    "yelp": {"ratings": "published-splits/yelp/train.csv.gz", "trust": "published-splits/yelp/trust.csv.gz"},
    "gowalla": {"ratings": "published-splits/gowalla/train.csv.gz"},
}
COPIES_SHAPE = "ten copies"  # of Epinions, so that popularity grows with the data
BASE_BY_LARGE_SHAPE = {LARGE_SHAPE: BASE_SHAPE, COPIES_SHAPE: "epinions"}


def get_data_files(data_name: str) -> dict[str, Path]:
    return {kind: Path(os.environ["TRUSTGRAPH_DATA"]).resolve() / path for kind, path in DATA_FILES[data_name].items()}


def load_benchmark_data(data_name: str) -> "tg.Dataset":
    """Load a public data set, or generate a shape."""
    if data_name == COPIES_SHAPE:
        return replicate_users(load_benchmark_data("epinions"))
    return SHAPES[data_name]() if data_name in SHAPES else tg.Dataset(**get_data_files(data_name))


def select_test_rows(row_count: int, fold_index: int = 0) -> np.ndarray:
    """A boolean mask of the test rows of fold `fold_index`, out of five."""
    return np.random.default_rng(0).permutation(row_count) % 5 == fold_index


def measure_seconds(function: Callable[[], Any], repeats: int = 1) -> float:
    """The median duration of `function()` over `repeats` calls."""
    durations = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations)


class IsolatedResult(NamedTuple):
    result: Any
    peak_mb: float


def get_peak_mb(pid: int | str = "self") -> float:
    """A process's peak resident memory. Unlike `ru_maxrss`, it does not start from the parent's."""
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def _call_and_measure_memory(function: Callable[..., Any], arguments: tuple) -> IsolatedResult:
    return IsolatedResult(function(*arguments), get_peak_mb())


def run_isolated(function: Callable[..., Any], *arguments: Any) -> IsolatedResult:
    """Run a module-level function in a new process, for its result and that process's peak memory."""
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_call_and_measure_memory, function, arguments).result()


def run_with_variable(variable: str, value: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """Return the result of `run_isolated`, with the environment variable `variable` set to `value`."""
    with patch.dict(os.environ, {variable: str(value)}):
        return run_isolated(function, *arguments).result
