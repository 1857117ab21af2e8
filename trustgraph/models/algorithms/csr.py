"""Operations on CSR adjacencies."""

import numpy as np

from trustgraph.data.edges import Adjacency, expand_ranges, pack_pair_keys
from trustgraph.data.ids import sort_unique

MAX_DEGREE = 512  # edges followed from any one user or item, which keeps all work linear in the data


def build_unit_adjacency(indptr: np.ndarray, indices: np.ndarray) -> Adjacency:
    """Return these edges, each with the value 1."""
    return Adjacency(indptr, indices, np.ones(len(indices)))


def convert_to_signs(links: Adjacency) -> Adjacency:
    """Return `links` with the value 1 for trust and -1 for distrust."""
    return links._replace(values=np.where(links.values < 0, -1.0, 1.0))


def subsample_rows(adjacency: Adjacency, max_degree: int = MAX_DEGREE) -> Adjacency:
    """Limit each row of `adjacency` to `max_degree` edges by strided sampling.

    Keeps every k-th edge, k = ceil(degree / max_degree), and multiplies its value by k to approximate the row sum.
    """
    degrees = adjacency.degrees
    if degrees.max(initial=0) <= max_degree:
        return adjacency
    strides = np.maximum(-(-degrees // max_degree), 1)
    kept_degrees = -(-degrees // strides)
    indptr, positions = expand_ranges(kept_degrees)
    positions *= strides.repeat(kept_degrees)
    positions += adjacency.indptr[:-1].repeat(kept_degrees)
    return Adjacency(indptr, adjacency.indices[positions], adjacency.values[positions] * strides.repeat(kept_degrees))


def weight_and_subsample(adjacency: Adjacency, column_weights: np.ndarray) -> Adjacency:
    """Multiply each value by the weight of its column, and then apply `subsample_rows`."""
    return subsample_rows(adjacency._replace(values=adjacency.values * column_weights[adjacency.indices]))


def union_edges(*adjacencies: Adjacency) -> Adjacency:
    """Return the edges of all `adjacencies`, each once and with the value 1."""
    keys = sort_unique(
        np.concatenate([pack_pair_keys(adjacency.sources, adjacency.indices) for adjacency in adjacencies])
    )
    indptr = np.searchsorted(keys, np.arange(len(adjacencies[0].indptr)) << 32)
    return build_unit_adjacency(indptr, keys.astype(np.int32))


def look_up_values(adjacency: Adjacency, pairs: Adjacency, default: float = 0) -> np.ndarray:
    """Return the value in `adjacency` of each edge of `pairs`, or `default` if it is absent."""
    keys = np.append(pack_pair_keys(adjacency.sources, adjacency.indices), np.iinfo(np.int64).max)
    requested_keys = pack_pair_keys(pairs.sources, pairs.indices)
    indices = np.searchsorted(keys, requested_keys)
    return np.where(keys[indices] == requested_keys, np.append(adjacency.values, 0)[indices], default)


def sum_rows(adjacency: Adjacency) -> np.ndarray:
    """Return the sum of each row's values."""
    return np.bincount(adjacency.sources, adjacency.values, len(adjacency.indptr) - 1)


def get_degrees(adjacency: Adjacency, rows: np.ndarray) -> np.ndarray:
    """Return the number of edges in each of `rows`, or 0 for a negative row."""
    return np.where(rows < 0, 0, adjacency.indptr[rows + 1] - adjacency.indptr[rows])


def build_identity(size: int) -> Adjacency:
    """Return the identity matrix of this size."""
    return build_unit_adjacency(np.arange(size + 1), np.arange(size, dtype=np.int32))


def keep_largest_per_row(adjacency: Adjacency, count: int, priorities: np.ndarray | None = None) -> Adjacency:
    """Keep each row's `count` edges of highest `priorities`, by default their values. Ties go to the lower column."""
    priorities = adjacency.values if priorities is None else priorities
    sources, is_kept = adjacency.sources, np.ones(len(adjacency.indices), bool)
    degrees = adjacency.degrees
    edges = np.flatnonzero(degrees[sources] > count)
    order = np.lexsort((-priorities[edges], sources[edges]))
    is_kept[edges[order]] = expand_ranges(degrees[degrees > count])[1] < count
    return adjacency.filter_edges(is_kept)
