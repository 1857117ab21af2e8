"""Validation of the arrays in a model file. Kernels do not check bounds, so an invalid index would crash the process.

Each function raises ValueError, which `load_model` reports as a corrupt file.
"""

import numpy as np
from numpy.typing import DTypeLike

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges, pack_pair_keys
from trustgraph.data.ids import IdMap


def require_valid(name: str, is_valid: bool | np.bool_) -> None:
    """Raise ValueError for the array `name` unless `is_valid`."""
    if not is_valid:
        raise ValueError(f"{name} has an invalid dtype, shape or value")


def validate_array(name: str, array: np.ndarray, dtype: DTypeLike, *shape: int | None, finite: bool = True) -> None:
    """Require this `dtype` and `shape`, where None matches any length, and finite values if `finite`."""
    require_valid(name, array.dtype == dtype and array.ndim == len(shape))
    require_valid(name, all(expected in (None, actual) for expected, actual in zip(shape, array.shape, strict=True)))
    require_valid(name, not finite or array.dtype.kind != "f" or np.isfinite(array).all())


def validate_indices(name: str, indices: np.ndarray, count: int) -> None:
    """Require 0 <= index < `count` for all `indices`."""
    require_valid(name, not indices.size or (indices.min() >= 0 and indices.max() < count))


def validate_adjacency(
    name: str, adjacency: Adjacency, row_count: int, column_count: int, *, finite: bool = True
) -> None:
    """Require a CSR matrix of this shape whose column indices strictly increase within each row."""
    indptr, indices, values = adjacency
    validate_array(name, indptr, np.int64, row_count + 1)
    validate_array(name, indices, np.int32, None)
    validate_array(name, values, np.float64, len(indices), finite=finite)
    require_valid(name, indptr[0] == 0 and indptr[-1] == len(indices) and (indptr[1:] >= indptr[:-1]).all())
    validate_indices(name, indices, column_count)
    is_row_start = np.zeros(len(indices) + 1, bool)
    is_row_start[indptr] = True
    require_valid(name, ((indices[1:] > indices[:-1]) | is_row_start[1:-1]).all())


def validate_dataset(data: Dataset) -> None:
    """Require sorted ids, edges between those ids, and adjacencies that contain the same edges."""
    for ids in (data.user_ids, data.item_ids):
        _validate_ids(ids)
    user_count = len(data.user_ids)
    _validate_edges("stated", data.stated, user_count, user_count, finite=True)
    for name, edges, outgoing, incoming, target_count, finite in (
        ("ratings", data.rated, data.by_user, data.by_item, len(data.item_ids), False),  # a like is NaN
        ("links", data.links, data.by_truster, data.by_trustee, user_count, True),
    ):
        _validate_edges(name, edges, user_count, target_count, finite=finite)
        validate_adjacency(name, outgoing, user_count, target_count, finite=finite)
        validate_adjacency(name, incoming, target_count, user_count, finite=finite)
        expected = _compute_checksum(edges.source, edges.target)
        require_valid(name, _compute_checksum(outgoing.sources, outgoing.indices) == expected)
        require_valid(name, _compute_checksum(incoming.indices, incoming.sources) == expected)


def _validate_ids(ids: IdMap) -> None:
    validate_array("ids", ids.integers, np.int64, None)
    require_valid("ids", (ids.integers[1:] > ids.integers[:-1]).all())
    require_valid("ids", isinstance(ids.texts, list) and all(map(str.__lt__, ["", *ids.texts], ids.texts)))


def _validate_edges(name: str, edges: Edges, source_count: int, target_count: int, *, finite: bool) -> None:
    for indices, count in ((edges.source, source_count), (edges.target, target_count)):
        validate_array(name, indices, np.int32, len(edges))
        validate_indices(name, indices, count)
    validate_array(name, edges.value, np.float64, len(edges), finite=finite)
    for column, dtype in ((edges.time, np.float64), (edges.count, np.int64), (edges.first_time, np.float64)):
        if column is not None:
            validate_array(name, column, dtype, len(edges), finite=False)


def _compute_checksum(sources: np.ndarray, targets: np.ndarray) -> tuple[int, int, int]:
    """Return a checksum of the (source, target) pairs that is independent of their order, and so needs no sort."""
    keys = pack_pair_keys(sources, targets).view(np.uint64)
    return len(keys), int(keys.sum()), int(keys @ keys)
