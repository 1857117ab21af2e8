"""Edges as the parameters of a write: grouped by user, in parallel lists."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

EDGES_PER_BATCH = 10_000  # an application's write to one of a batch's nodes may wait until it commits


def iter_batches(sources: np.ndarray, batch_size: int | None = None) -> Iterator[slice]:
    """Yield slices of the sorted `sources`, each of about `batch_size` edges, that never split one user's edges."""
    start = 0
    while start < len(sources):
        last_source = sources[min(start + (batch_size or EDGES_PER_BATCH), len(sources)) - 1]
        stop = int(np.searchsorted(sources, last_source, side="right"))
        yield slice(start, stop)
        start = stop


def to_nullable_list(column: np.ndarray) -> list[Any]:
    """Convert `column` to a list with None for NaN, which Neo4j stores as no property."""
    if column.dtype.kind == "f" and (is_missing := np.isnan(column)).any():
        return np.where(is_missing, None, column).tolist()  # type: ignore[call-overload]
    return column.tolist()


def group_by_user(sources: np.ndarray, targets: np.ndarray, columns: Mapping[str, np.ndarray | None]) -> dict[str, Any]:
    """Build query parameters in which `users[row]` has the edges `indptr[row]:indptr[row + 1]`.

    A column of None is null for every edge.
    """
    starts = np.flatnonzero(np.append(True, sources[1:] != sources[:-1]))
    return {
        "users": sources[starts].tolist(),
        "indptr": [*starts.tolist(), len(sources)],
        "targets": targets.tolist(),
        **{name: None if column is None else to_nullable_list(column) for name, column in columns.items()},
    }
