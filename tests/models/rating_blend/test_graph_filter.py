import numpy as np
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from trustgraph.data.edges import Adjacency
from trustgraph.models.rating_blend.graph_filter import _match_neighbors


def test_neighbor_matches_equal_dense_formulas():
    random = np.random.default_rng(0)
    history, candidates = (random.random((2, 6, 20)) < 0.3).astype(float)
    similarities, weights = random.random((20, 20)) * (random.random((20, 20)) < 0.4), random.random(20) + 0.1
    queries, items = np.nonzero(candidates)
    rows, ratios = similarities[items], weights / weights[items, None]
    matches = rows * history[queries]
    sums = [terms.sum(axis=1) for terms in (matches * ratios, matches / ratios, matches**2)]
    expected = [*sums, matches.max(axis=1), (matches > 0).sum(axis=1), rows.sum(axis=1), rows.max(axis=1)]
    adjacencies = (Adjacency.from_csr(csr_array(matrix)) for matrix in (history, candidates, similarities))
    assert_allclose(_match_neighbors(*adjacencies, weights), expected)
