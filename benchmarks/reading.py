"""Time and memory to read and validate a large CSV file, compared with pandas parsing it and factorizing its ids."""

import importlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from benchmarks.harness import get_peak_mb, run_isolated
from trustgraph.data.dataset import Dataset
from trustgraph.data.synthetic import generate_skewed_dataset

ROW_COUNT = 10_000_000


def write_ratings(path: Path, row_count: int, text_ids: bool) -> None:
    rated = generate_skewed_dataset(row_count // 20, row_count // 10, row_count, 0).rated
    rated = rated[np.append(np.arange(row_count - 1000), np.arange(1000))]  # real files repeat some pairs
    columns = {"user": pa.array(rated.source), "item": pa.array(rated.target)}
    if text_ids:
        columns = {name: pc.binary_join_element_wise(name, ids.cast("string"), "_") for name, ids in columns.items()}
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(columns | {"rating": rated.value}), path, options)


def read_with_pandas(path: Path) -> None:
    frame = pd.read_csv(path)
    pd.factorize(frame["user"])
    pd.factorize(frame["item"])


def measure_read(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """Return the elapsed seconds and the increase in peak memory in megabytes."""
    before, start = get_peak_mb(), time.perf_counter()
    read(path)
    return time.perf_counter() - start, get_peak_mb() - before


def measure_fastest_read(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    return min(run_isolated(measure_read, read, path).result for _ in range(3))


def measure_frame_read(library: str, path: Path) -> tuple[float, float]:
    """Measure `Dataset` on a frame that `library` has read, without the frame's own memory."""
    frame = importlib.import_module(library).read_csv(path)
    Dataset(frame.head())
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak to the current size
    return measure_read(lambda _: Dataset(frame), path)


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    speed_rows, memory_rows, frame_rows = [], [], []
    with TemporaryDirectory() as directory:
        path = Path(directory, "ratings.csv")
        for ids in ("integer", "text"):
            write_ratings(path, ROW_COUNT // 4, ids == "text")
            _, quarter_mb = run_isolated(measure_read, Dataset, path).result
            write_ratings(path, ROW_COUNT, ids == "text")
            (trustgraph_seconds, trustgraph_mb), (pandas_seconds, pandas_mb) = (
                measure_fastest_read(read, path) for read in (Dataset, read_with_pandas)
            )
            speed_rows.append((ids, trustgraph_seconds, pandas_seconds, trustgraph_seconds / pandas_seconds))
            memory_rows.append((ids, pandas_mb, trustgraph_mb, quarter_mb, trustgraph_mb / quarter_mb))
            from_pandas, from_polars = (
                np.min([run_isolated(measure_frame_read, library, path).result for _ in range(2)], axis=0)
                for library in ("pandas", "polars")
            )
            frame_rows.append((ids, *from_pandas, *from_polars, *from_polars / from_pandas))
    yield (
        "Reading ten million ratings",
        pd.DataFrame(speed_rows, columns=["ids", "trustgraph, s", "read_csv and factorize, s", "ratio"]),
    )
    yield (
        "Memory while reading",
        pd.DataFrame(
            memory_rows, columns=["ids", "pandas, MB", "trustgraph, MB", "a quarter of the rows, MB", "growth"]
        ),
    )
    columns = ["ids", "pandas, s", "pandas, MB", "Polars, s", "Polars, MB", "time ratio", "memory ratio"]
    yield "Reading a frame", pd.DataFrame(frame_rows, columns=columns)
