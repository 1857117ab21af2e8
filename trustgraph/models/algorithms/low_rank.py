"""The leading singular vectors of a sparse matrix, by randomized subspace iteration."""

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.runtime.fork_safety import limit_to_one_thread


def compute_singular_vectors(
    rows: Adjacency, column_count: int, rank: int, iterations: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return approximate float32 right singular vectors as columns, and the squared singular values, descending."""
    matrix = rows.to_csr(column_count).astype(np.float32)
    transposed = matrix.T.tocsr()
    vectors = np.random.default_rng(0).standard_normal((column_count, rank), np.float32)
    with limit_to_one_thread("blas"):  # for the same rounding on any number of cores
        for _ in range(iterations):
            vectors = transposed @ (matrix @ vectors)
            squared_norms, basis = np.linalg.eigh((vectors.T @ vectors).astype(float))
            is_nonzero = squared_norms > 1e-6 * squared_norms[-1]
            scales = is_nonzero / np.sqrt(np.where(is_nonzero, squared_norms, 1))
            vectors = vectors @ (basis * scales).astype(np.float32)
    return np.ascontiguousarray(vectors[:, ::-1]), np.sqrt(squared_norms.clip(0))[::-1].astype(np.float32)
