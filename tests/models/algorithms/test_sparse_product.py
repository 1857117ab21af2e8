import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trustgraph.data.edges import Edges
from trustgraph.models.algorithms.csr import (
    MAX_DEGREE,
    build_unit_adjacency,
    look_up_values,
    subsample_rows,
    sum_rows,
    union_edges,
)
from trustgraph.models.algorithms.sparse_product import SparseProduct


def build_adjacency(dense):
    rows, columns = np.array(np.nonzero(dense), np.int32)
    return Edges(rows, columns, dense[rows, columns].astype(float)).to_adjacency(len(dense))


def generate_sparse_integers(random, *shape):
    return random.integers(-1, 4, shape) * (random.random(shape) < 0.4)


@given(st.integers(0, 1000))
def test_sparse_product_equals_dense_product(seed):
    random = np.random.default_rng(seed)
    left, right, excluded = (generate_sparse_integers(random, *shape) for shape in ((4, 6), (6, 9), (4, 9)))
    sparse_product, product = SparseProduct(build_adjacency(left), build_adjacency(right), 9), left @ right

    columns = random.integers(-1, 9, (4, 5), np.int32)  # with repeats, and UNKNOWN
    sums = sparse_product.compute_entries(build_unit_adjacency(5 * np.arange(5), columns.ravel())).reshape(4, 5)
    assert np.array_equal(sums, np.take_along_axis(product, columns, 1) * (columns >= 0))
    assert np.array_equal(sparse_product.compute_terms(2), (left * right[:, 2])[left != 0])

    best = sparse_product.select_top_k(3, build_adjacency(excluded))
    for row_index, row in enumerate(product * (excluded == 0)):
        expected = [user for user in np.argsort(-row, kind="stable")[:3] if row[user] > 0]
        assert best.indices[best.sources == row_index].tolist() == expected


@given(st.integers(0, 1000))
def test_union_edges_and_look_up_values_equal_dense_operations(seed):
    first, second = generate_sparse_integers(np.random.default_rng(seed), 2, 4, 6)
    union = union_edges(build_adjacency(first), build_adjacency(second))
    assert np.array_equal(union.to_csr(6).toarray(), (first != 0) | (second != 0))
    assert np.array_equal(look_up_values(build_adjacency(first), union), first[union.sources, union.indices])


def test_subsample_rows_limits_degree_and_preserves_row_sum():
    dense = np.ones((2, 10 * MAX_DEGREE))
    dense[0, 3:] = 0
    subsampled = subsample_rows(build_adjacency(dense))
    assert subsampled.degrees.tolist() == [3, MAX_DEGREE]
    assert sum_rows(subsampled).tolist() == [3, 10 * MAX_DEGREE]
