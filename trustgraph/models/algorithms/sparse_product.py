"""Selected entries of the product of two sparse matrices, computed without storing the product."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.csr import build_unit_adjacency
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.runtime.jit import kernel
from trustgraph.models.runtime.prefetch import prefetch_elements, prefetch_rows


class SparseProduct(NamedTuple):
    """The matrix `left @ right`. Entry (q, t) sums the weights of all two-step paths from query q to user t."""

    left: Adjacency
    right: Adjacency
    column_count: int

    def compute_entries(self, pairs: Adjacency) -> np.ndarray:
        """Return the entry for each edge (q, t) of `pairs`, or 0 where t is UNKNOWN."""
        return _compute_entries(*self.left, *self.right, pairs.indptr, pairs.indices, self.column_count)

    def select_top_k(self, k: int, excluded: Adjacency) -> Adjacency:
        """Return each row's `k` highest positive entries that are not in `excluded`, in descending order."""
        return Adjacency(
            *_select_top_entries(*self.left, *self.right, excluded.indptr, excluded.indices, k, self.column_count)
        )

    def compute_terms(self, column: int) -> np.ndarray:
        """Return what each edge of `left` contributes to the product's `column`."""
        indptr = np.arange(len(self.left.indices) + 1)
        one_edge_per_row = self._replace(left=Adjacency(indptr, self.left.indices, self.left.values))
        return one_edge_per_row.compute_entries(build_unit_adjacency(indptr, np.full_like(self.left.indices, column)))


# Plain arrays are cheaper to pass to a kernel than tuples, and an unsigned index skips the wraparound check.


@kernel
def _prefetch_csr_rows(rows: np.ndarray, indptr: np.ndarray, indices: np.ndarray, values: np.ndarray) -> None:
    prefetch_elements(indptr, rows)
    prefetch_rows(indptr, indices, rows)
    prefetch_rows(indptr, values, rows)


@kernel
def _compute_entries(
    left_indptr: np.ndarray, left_indices: np.ndarray, left_values: np.ndarray,
    right_indptr: np.ndarray, right_indices: np.ndarray, right_values: np.ndarray,
    pair_indptr: np.ndarray, pair_columns: np.ndarray, column_count: int,
) -> np.ndarray:  # fmt: skip
    entries, sums = np.empty(len(pair_columns)), np.empty(column_count + 1)  # only the pairs' sums are cleared and read
    for row in range(len(pair_indptr) - 1):
        pairs = range(pair_indptr[row], pair_indptr[row + 1])
        if not len(pairs):
            continue
        for pair in pairs:
            sums[pair_columns[pair]] = 0
        start, end = left_indptr[row], left_indptr[row + 1]
        _prefetch_csr_rows(left_indices[start:end], right_indptr, right_indices, right_values)
        for left_edge in range(start, end):
            right_row, weight = left_indices[left_edge], left_values[left_edge]
            for edge in range(np.uint64(right_indptr[right_row]), np.uint64(right_indptr[right_row + 1])):
                sums[np.uint32(right_indices[edge])] += weight * right_values[edge]
        for pair in pairs:
            entries[pair] = sums[pair_columns[pair]]
    return entries


@kernel
def _select_top_entries(
    left_indptr: np.ndarray, left_indices: np.ndarray, left_values: np.ndarray,
    right_indptr: np.ndarray, right_indices: np.ndarray, right_values: np.ndarray,
    excluded_indptr: np.ndarray, excluded_columns: np.ndarray, k: int, column_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    row_count = len(left_indptr) - 1
    top_indptr = np.zeros(row_count + 1, np.int64)
    top_columns, top_sums = np.empty(row_count * k, np.int32), np.empty(row_count * k)
    sums = np.empty(column_count)
    if row_count > 1:
        sums[:] = 0
    else:  # a single query must not cost a pass over all columns
        _prefetch_csr_rows(left_indices, right_indptr, right_indices, right_values)
        for right_row in left_indices:
            for edge in range(np.uint64(right_indptr[right_row]), np.uint64(right_indptr[right_row + 1])):
                sums[np.uint32(right_indices[edge])] = 0
    positive_columns, positive_sums = np.empty(column_count + 1, np.int32), np.empty(column_count + 1)
    size = 0
    for row in range(row_count):
        start, end = left_indptr[row], left_indptr[row + 1]
        _prefetch_csr_rows(left_indices[start:end], right_indptr, right_indices, right_values)
        for left_edge in range(start, end):
            right_row, weight = left_indices[left_edge], left_values[left_edge]
            for edge in range(np.uint64(right_indptr[right_row]), np.uint64(right_indptr[right_row + 1])):
                sums[np.uint32(right_indices[edge])] += weight * right_values[edge]
        for edge in range(excluded_indptr[row], excluded_indptr[row + 1]):
            sums[excluded_columns[edge]] = 0
        # The second pass hits the CPU cache. Collecting columns in the first would serialize its memory accesses.
        positive_count = 0
        for right_row in left_indices[start:end]:
            for edge in range(np.uint64(right_indptr[right_row]), np.uint64(right_indptr[right_row + 1])):
                column, slot = np.uint32(right_indices[edge]), np.uint32(positive_count)
                total, sums[column] = sums[column], 0
                positive_columns[slot], positive_sums[slot] = column, total
                positive_count += total > 0
        for slot in select_top_k(positive_columns[:positive_count], positive_sums[:positive_count], k):
            top_columns[size], top_sums[size] = positive_columns[slot], positive_sums[slot]
            size += 1
        top_indptr[row + 1] = size
    return top_indptr, top_columns[:size], top_sums[:size]
