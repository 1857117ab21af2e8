"""Edges between indices, as an edge list and in compressed sparse row (CSR) form."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.ids import IdMap

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Adjacency(NamedTuple):
    """A CSR matrix: row r has the edges `indices[indptr[r]:indptr[r + 1]]`, sorted, with their `values`."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    values: np.ndarray  # float64

    @classmethod
    def from_csr(cls, matrix: "csr_array") -> "Adjacency":
        return cls(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)

    @classmethod
    def empty(cls, row_count: int) -> "Adjacency":
        return cls(np.zeros(row_count + 1, np.int64), np.empty(0, np.int32), np.empty(0))

    @property
    def degrees(self) -> np.ndarray:
        return self.indptr[1:] - self.indptr[:-1]

    @property
    def sources(self) -> np.ndarray:
        """The source index of each edge."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), self.degrees)

    @property
    def edges(self) -> "Edges":
        """The edge list, sorted by source and target."""
        return Edges(self.sources, self.indices, self.values)

    def transpose(self, target_count: int) -> "Adjacency":
        """Return the transpose, which has `target_count` rows."""
        return Adjacency.from_csr(self.to_csr(target_count).T.tocsr())

    def take_rows(self, row_indices: np.ndarray) -> "Adjacency":
        """Return the rows at `row_indices`, in that order. A negative index gives an empty row."""
        row_starts = self.indptr[row_indices]
        degrees = np.where(row_indices < 0, 0, self.indptr[row_indices + 1] - row_starts)
        indptr, positions = expand_ranges(degrees, row_starts)
        return Adjacency(indptr, self.indices[positions], self.values[positions])

    def filter_edges(self, mask: np.ndarray) -> "Adjacency":
        """Return the same rows with only the edges for which `mask` is true."""
        return Adjacency(_compute_offsets(mask)[self.indptr], self.indices[mask], self.values[mask])

    def to_csr(self, column_count: int) -> "csr_array":
        """Return a SciPy matrix that shares this one's targets and values."""
        from scipy.sparse import csr_array

        # With 64-bit indptr, SciPy would copy the targets to that width too.
        indptr = self.indptr.astype(np.int32) if len(self.indices) < 2**31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(len(indptr) - 1, column_count))


def _compute_offsets(degrees: np.ndarray) -> np.ndarray:
    indptr = np.zeros(len(degrees) + 1, dtype=np.int64)
    np.cumsum(degrees, out=indptr[1:])
    return indptr


def expand_ranges(lengths: np.ndarray, range_starts: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return CSR offsets for `lengths`, and the concatenated ranges, counting up from `range_starts`."""
    indptr = _compute_offsets(lengths)
    return indptr, np.repeat(range_starts - indptr[:-1], lengths) + np.arange(indptr[-1])


def pack_pair_keys(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Pack each (source, target) into an int64 key with the same sort order."""
    keys = np.left_shift(source, 32, dtype=np.int64)
    keys |= target
    return keys


def unpack_pair_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Invert `pack_pair_keys`."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def find_key_positions(keys: np.ndarray, query_keys: np.ndarray) -> np.ndarray:
    """Return the index of each of `query_keys` in the unique `keys`, or -1."""
    if not (len(keys) and _is_sorted(keys) and _is_sorted(query_keys)):
        return pd.Index(keys).get_indexer(query_keys)
    positions = np.searchsorted(keys, query_keys).clip(max=len(keys) - 1)  # several times as fast as a hash table
    return np.where(keys[positions] == query_keys, positions, -1)


def _is_sorted(keys: np.ndarray) -> bool:
    return keys.dtype == np.int64 and bool((keys[:-1] <= keys[1:]).all())


@dataclass(frozen=True)
class Edges:
    """An edge list with one edge per pair, in input order.

    `value` and `time` are those of a pair's latest event. `count` and `first_time` are both None if no pair repeats.
    """

    source: np.ndarray  # int32
    target: np.ndarray  # int32
    value: np.ndarray  # float64: a rating (NaN for a like), or a weight (negative for distrust)
    time: np.ndarray | None = None  # float64 seconds since 1970, NaN where a row has none
    count: np.ndarray | None = None  # int64: the number of events, at least 1
    first_time: np.ndarray | None = None  # float64: the earliest event's time, which is `time` where `count` is 1

    @classmethod
    def empty(cls) -> "Edges":
        return cls(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))

    @classmethod
    def concatenate(cls, *parts: "Edges") -> "Edges":
        """Concatenate edge lists."""
        source, target, value = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("source", "target", "value")
        )
        has_times = any(part.time is not None for part in parts)
        time = np.concatenate([part.times for part in parts]) if has_times else None
        if all(part.count is None for part in parts):
            return cls(source, target, value, time)
        count = np.concatenate([part.counts for part in parts])
        return cls(source, target, value, time, count, np.concatenate([part.first_times for part in parts]))

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, selector: Any) -> "Edges":
        optional_columns = (
            None if column is None else column[selector] for column in (self.time, self.count, self.first_time)
        )
        return Edges(self.source[selector], self.target[selector], self.value[selector], *optional_columns)

    @property
    def pairs(self) -> np.ndarray:
        return pack_pair_keys(self.source, self.target)

    @property
    def times(self) -> np.ndarray:
        """`time`, or all NaN if it is None."""
        return np.full(len(self), np.nan) if self.time is None else self.time

    @property
    def counts(self) -> np.ndarray:
        """`count`, or all 1 if it is None."""
        return np.ones(len(self), np.int64) if self.count is None else self.count

    @property
    def first_times(self) -> np.ndarray:
        """`first_time`, or `times` if it is None."""
        return self.times if self.first_time is None else self.first_time

    def reindex(self, old_maps: tuple[IdMap, IdMap], new_maps: tuple[IdMap, IdMap]) -> "Edges":
        """Convert indices from `old_maps` to `new_maps`, each (sources, targets). A missing id gives UNKNOWN."""
        source, target = (
            new_maps[0].reindex(self.source, old_maps[0]),
            new_maps[1].reindex(self.target, old_maps[1]),
        )
        return replace(self, source=source, target=target)

    def to_adjacency(self, source_count: int) -> Adjacency:
        """Convert to CSR form with `source_count` rows."""
        from scipy.sparse import coo_array

        shape = source_count, self.target.max(initial=0) + 1
        return Adjacency.from_csr(coo_array((self.value, (self.source, self.target)), shape=shape).tocsr())
