"""Weighted sums of the residuals of an item's raters, with four measures of how close each is to the query user."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.bfs import EXCLUDED, UNVISITED, BfsState, expand_frontier, visit_first_hop
from trustgraph.models.algorithms.csr import get_degrees
from trustgraph.models.algorithms.similarity import compute_pearson, shrink_similarity
from trustgraph.models.algorithms.top_contributors import TopContributors, record_top_contributors
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.statistics import QueryFeatures, RatingStatistics
from trustgraph.models.runtime.buffers import SparseAccumulator, acquire_buffer
from trustgraph.models.runtime.jit import UnsignedIndex, get_row, kernel, vector_kernel
from trustgraph.models.runtime.prefetch import prefetch_vector

TRUST_DEPTH = 2  # the kernel searches exactly this many hops
RATER_WEIGHTINGS = ("Pearson", "trust at 1/d", "trusters", "similar user factors")
RATERS_PER_CHUNK = 1 << 20  # over all pairs of a chunk; it bounds the memory for their cosines

_WEIGHTING_COUNT = len(RATER_WEIGHTINGS)
_RATERS_PER_TILE = 48  # their factors fit the L1 cache


Weights = tuple[float, float, float, float]  # by RATER_WEIGHTINGS


class RaterSums(NamedTuple):
    """The output for (user, item) pairs."""

    sums: np.ndarray  # [pair, weighting]: sum(w residual) and sum(|w|); RATER_WEIGHTINGS come first
    support: np.ndarray  # the number of the item's raters who have a nonzero weight
    contributors: TopContributors


def sum_rater_residuals(
    statistics: RatingStatistics, trust: Adjacency, queries: QueryBatch, query_features: QueryFeatures,
    unit_factors: np.ndarray, pairs: Adjacency, rater_columns: np.ndarray, output: RaterSums,
) -> None:  # fmt: skip
    """Fill `output` from each item's raters, except the query user and those whom they distrust.

    For each of RATER_WEIGHTINGS, w is: the shrunk Pearson similarity of their residuals; 1/distance within two
    hops; 1 for a truster; max(cosine of their factors, 0)^2. The contributors are the raters who add most to the sum
    of the mean residuals times `rater_columns[query]`.
    """
    raters, user_count = statistics.rater_residuals, len(statistics.is_verified)
    (indptr, items, _), pair_queries, config = pairs, pairs.sources, statistics.config.features
    offsets = np.append(0, np.cumsum(get_degrees(raters, items)))
    chunk_starts = np.searchsorted(offsets, np.arange(0, offsets[-1], RATERS_PER_CHUNK)).tolist()
    with (
        acquire_buffer(SparseAccumulator.allocate, user_count) as accumulator,
        acquire_buffer(BfsState.allocate, user_count) as bfs,
    ):
        for start, end in pairwise([*chunk_starts, len(items)]):
            cosines = _compute_cosines(
                start + np.argsort(items[start:end]), pair_queries, items, offsets, start, unit_factors,
                raters.indptr, raters.indices, statistics.user_unit_factors,
            )  # fmt: skip
            _accumulate_residuals(
                queries.user_indices, queries.trusts, query_features.trust_neighbors[1], query_features.residuals,
                indptr.clip(start, end), items, cosines, raters, trust, accumulator, bfs,
                rater_columns, np.array(config.residual_shrinkage), config.max_rater_count, output,
            )  # fmt: skip


@vector_kernel
def _compute_cosines(
    pairs_by_item: np.ndarray, pair_queries: np.ndarray, items: np.ndarray, offsets: np.ndarray, first_pair: int,
    query_factors: np.ndarray, rater_indptr: np.ndarray, raters: np.ndarray, user_factors: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Return the cosine of the query's factors and each rater's, or 0 if it is negative, in the order of the pairs.

    Lists share their popular items, so it goes item by item, and reads a rater's factors from memory once for all.
    """
    cosines = np.empty(offsets[first_pair + len(pairs_by_item)] - offsets[first_pair], np.float32)
    group_start, rank = 0, UnsignedIndex(user_factors.shape[1])
    while group_start < len(pairs_by_item):
        item, group_end = items[pairs_by_item[group_start]], group_start + 1
        while group_end < len(pairs_by_item) and items[pairs_by_item[group_end]] == item:
            group_end += 1
        start, end = (rater_indptr[item], rater_indptr[item + 1]) if item >= 0 else (0, 0)
        for tile_start in range(start, end, _RATERS_PER_TILE):
            tile = range(UnsignedIndex(tile_start), UnsignedIndex(min(tile_start + _RATERS_PER_TILE, end)))
            for edge in tile:
                prefetch_vector(user_factors, raters[edge])
            for index in range(group_start, group_end):
                pair = pairs_by_item[index]
                query = UnsignedIndex(pair_queries[pair])
                position = UnsignedIndex(offsets[pair] - offsets[first_pair] + tile_start - start)
                for edge in tile:
                    rater, cosine = UnsignedIndex(raters[edge]), np.float32(0)
                    for column in range(rank):
                        cosine += query_factors[query, column] * user_factors[rater, column]
                    cosines[position] = max(cosine, np.float32(0))
                    position += UnsignedIndex(1)
        group_start = group_end
    return cosines


@kernel
def _get_weights(similarity: float, distance: int, is_truster: bool, cosine: float) -> Weights:
    factor, hop_weight = np.float64(distance != EXCLUDED), (distance == 1) + (distance == 2) / 2
    return similarity * factor, hop_weight, is_truster * factor, np.float64(cosine) ** 2 * factor


@kernel
def _add_scaled(sums: Weights, terms: Weights, scale: float) -> Weights:
    return (
        sums[0] + terms[0] * scale,
        sums[1] + terms[1] * scale,
        sums[2] + terms[2] * scale,
        sums[3] + terms[3] * scale,
    )


@kernel
def _is_any_nonzero(weights: Weights) -> bool:
    return abs(weights[0]) + weights[1] + weights[2] + weights[3] > 0


@kernel
def _accumulate_residuals(
    query_users: np.ndarray, links: Adjacency, trusters: Adjacency, query_residuals: Adjacency, indptr: np.ndarray,
    items: np.ndarray, cosines: np.ndarray, rater_residuals: Adjacency, trust: Adjacency,
    accumulator: SparseAccumulator, bfs: BfsState, rater_columns: np.ndarray, shrinkage: np.ndarray, max_count: int,
    output: RaterSums,
) -> None:  # fmt: skip
    (sums, support, contributors), (rater_indptr, raters, residuals), distances = output, rater_residuals, bfs.distances
    similarities, is_truster = np.zeros(len(distances), np.float32), np.zeros(len(distances), np.bool_)
    users, coefficients, terms = np.empty(max_count, np.int32), np.empty(max_count), np.empty(max_count)
    scales, position = np.empty(_WEIGHTING_COUNT), UnsignedIndex(0)  # in `cosines`
    for query_index, query_user in enumerate(query_users):
        if indptr[query_index] == indptr[query_index + 1]:
            continue
        linked_users, link_weights = get_row(links, query_index)
        visited_count = visit_first_hop(query_user, linked_users, link_weights, TRUST_DEPTH, bfs)
        visited_count = expand_frontier(TRUST_DEPTH, trust, bfs, visited_count)
        for user in get_row(trusters, query_index)[0]:
            is_truster[user] = True
        rated_items, rated_residuals = get_row(query_residuals, query_index)
        compared_users, correlations, shared_counts = compute_pearson(
            rated_items, rated_residuals, query_user, linked_users, rater_residuals, accumulator
        )
        for index, user in enumerate(compared_users):
            similarities[user] = shrink_similarity(correlations[index], shared_counts[index])

        for pair in range(indptr[query_index], indptr[query_index + 1]):
            if items[pair] < 0:
                continue
            start, end = UnsignedIndex(rater_indptr[items[pair]]), UnsignedIndex(rater_indptr[items[pair] + 1])
            weighted_sums = weight_sums = (0.0, 0.0, 0.0, 0.0)  # tuples stay in registers
            rater_count = 0
            for edge in range(start, end):
                user, cosine = UnsignedIndex(raters[edge]), cosines[position + edge - start]
                weights = _get_weights(similarities[user], distances[user], is_truster[user], cosine)
                magnitudes = abs(weights[0]), weights[1], weights[2], weights[3]
                weighted_sums = _add_scaled(weighted_sums, weights, residuals[edge])
                weight_sums = _add_scaled(weight_sums, magnitudes, 1.0)
                rater_count += _is_any_nonzero(weights)
            support[pair] = rater_count
            for weighting in range(_WEIGHTING_COUNT):
                sums[pair, weighting, 0], sums[pair, weighting, 1] = weighted_sums[weighting], weight_sums[weighting]

            if contributors.users.shape[1]:
                for weighting in range(_WEIGHTING_COUNT):
                    scales[weighting] = rater_columns[query_index, weighting] / (
                        weight_sums[weighting] + shrinkage[weighting]
                    )
                size = UnsignedIndex(0)
                for edge in range(start, end):
                    user, cosine = UnsignedIndex(raters[edge]), cosines[position + edge - start]
                    weights = _get_weights(similarities[user], distances[user], is_truster[user], cosine)
                    weight = 0.0  # the coefficient of this rater's residual in the sum
                    for weighting in range(_WEIGHTING_COUNT):
                        weight += weights[weighting] * scales[weighting]
                    users[size], coefficients[size], terms[size] = user, weight, weight * residuals[edge]
                    size += UnsignedIndex(_is_any_nonzero(weights))
                record_top_contributors(contributors, pair, users[:size], coefficients[:size], terms[:size])
            position += end - start

        for user in compared_users:
            similarities[user] = 0
        for user in get_row(trusters, query_index)[0]:
            is_truster[user] = False
        for user in bfs.visited[:visited_count]:
            distances[user] = UNVISITED
