import numpy as np
import pytest

from trustgraph.data.edges import Edges
from trustgraph.models.algorithms.als import AlsConfig, WarmStart, compute_affinities, fit_factors, fold_in

CONFIG = AlsConfig(rank=2, regularization=1, confidence=5, iterations=5)


def build_edges(mask):
    source, target = (rows.astype(np.int32) for rows in np.nonzero(mask))
    return Edges(source, target, np.ones(len(source)))


def test_fold_in_solves_the_normal_equations():
    factors = np.random.default_rng(0).normal(0, 0.2, (3, 8)).astype(np.float32)
    vectors = fold_in(build_edges([[1, 1, 1], [0, 0, 0]]).to_adjacency(2), factors, CONFIG)
    expected = np.linalg.solve(np.eye(8) + 5 * factors.T @ factors, 6 * factors.sum(axis=0))
    assert vectors[0] == pytest.approx(expected, abs=1e-4)
    assert not vectors[1].any()


def test_fit_factors_separates_two_clusters():
    is_same_cluster = np.arange(40)[:, None] % 2 == np.arange(30) % 2
    edges = build_edges(is_same_cluster & (np.random.default_rng(0).random(is_same_cluster.shape) < 0.6))
    by_source, by_target = edges.to_adjacency(40), edges.to_adjacency(40).transpose(30)
    factors = fit_factors(by_source, by_target, CONFIG)
    vectors = fold_in(by_source, factors, CONFIG)
    scores = compute_affinities(vectors, factors, np.arange(41) * 30, np.tile(np.arange(30, dtype=np.int32), 40))
    assert scores[is_same_cluster.ravel()].min() > scores[~is_same_cluster.ravel()].max()


def test_warm_start_keeps_affinities_and_solves_only_stale_targets():
    config = AlsConfig(rank=4, regularization=3.0, confidence=2.0, iterations=30)
    sources, targets = np.nonzero(np.random.default_rng(0).random((60, 20)) < 0.2)
    by_source = Edges(sources.astype(np.int32), targets.astype(np.int32), np.ones(len(sources))).to_adjacency(60)
    by_target = by_source.transpose(20)
    factors = fit_factors(by_source, by_target, config)
    for is_stale, tolerance in ((np.zeros(20, bool), 1e-4), (np.arange(20) < 5, 1e-2)):  # the fit has converged
        updated = fit_factors(by_source, by_target, config, 1, WarmStart(factors, is_stale))
        np.testing.assert_allclose(updated @ updated.T, factors @ factors.T, atol=tolerance)
