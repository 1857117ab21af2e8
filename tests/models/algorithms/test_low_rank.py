import numpy as np
import pytest
from scipy.sparse import csr_array

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.low_rank import compute_singular_vectors


def test_matches_dense_svd_when_rank_exceeds_that_of_the_matrix():
    matrix = np.random.default_rng(0).random((3, 8))
    vectors, squared_values = compute_singular_vectors(Adjacency.from_csr(csr_array(matrix)), 8, rank=5, iterations=4)
    _, expected_values, expected_vectors = np.linalg.svd(matrix, full_matrices=False)
    assert squared_values == pytest.approx([*expected_values**2, 0, 0], abs=1e-2)
    assert np.abs(expected_vectors @ vectors) == pytest.approx(np.eye(3, 5), abs=1e-3)
