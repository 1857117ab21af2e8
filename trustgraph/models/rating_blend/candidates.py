"""Candidate generation for top-N lists, and the ranking features: which related users rated and liked each item."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.als import compute_affinities
from trustgraph.models.algorithms.csr import build_unit_adjacency, subsample_rows, union_edges
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.base import ArrayDict
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.biases import BIAS, COUNTERPART_LOG_COUNT, LOG_COUNT
from trustgraph.models.rating_blend.config import CandidateConfig
from trustgraph.models.rating_blend.content import ATTRIBUTE_SIMILARITY, RELATIVE_SIMILARITY_COLUMN
from trustgraph.models.rating_blend.signal_set import Signals
from trustgraph.models.rating_blend.statistics import QueryFeatures, RatingStatistics
from trustgraph.models.runtime.buffers import get_or_add_slot
from trustgraph.models.runtime.jit import UnsignedIndex, get_row, kernel
from trustgraph.models.runtime.prefetch import prefetch_elements, prefetch_row, prefetch_rows

CANDIDATE_SOURCES = ("similar raters", "trustees", "trusters", "two hops")  # groups of users related to the query
RANKING_GROUP_WIDTHS = dict.fromkeys(CANDIDATE_SOURCES, 6) | {
    "factors": 3,
    "popularity": 2,
    "item profile": 2,
    "user profile": 3,
}

_SOURCE_COUNT = len(CANDIDATE_SOURCES)
_SUM_COUNT = 2 * _SOURCE_COUNT  # per item and source: the weight of the users who rated it, then of those who liked it
_SIMILAR_RATER_LIKES, _TRUSTEE_LIKES, _TRUSTER_LIKES, _TWO_HOP_LIKES = range(1, _SUM_COUNT, 2)


class CandidateGraph(NamedTuple):
    """The matrices that lead from a query to its CANDIDATE_SOURCES. Users with many ratings are down-weighted."""

    user_weights: np.ndarray
    weighted_raters: Adjacency  # items x users
    weighted_trust: Adjacency

    @classmethod
    def from_statistics(cls, statistics: RatingStatistics, trust: Adjacency) -> "CandidateGraph":
        """Weight the raters in `statistics` and the links in `trust`."""
        log_counts, raters = statistics.user_profiles[:, LOG_COUNT].astype(float), statistics.rater_residuals
        user_weights = (log_counts > 0) / np.sqrt(np.exp(log_counts) + statistics.config.candidates.activity_smoothing)
        link_weights = user_weights[trust.indices] / np.sqrt(np.repeat(trust.degrees, trust.degrees))
        weighted_raters = subsample_rows(raters._replace(values=user_weights[raters.indices]))
        return cls(user_weights, weighted_raters, subsample_rows(trust._replace(values=link_weights)))


def generate_candidates(
    statistics: RatingStatistics, graph: CandidateGraph, queries: QueryBatch, query_features: QueryFeatures,
    signals: Signals, is_allowed: np.ndarray, n: int = 1,
    select_queries: Callable[[Adjacency], np.ndarray] | None = None,
) -> tuple[Adjacency, ArrayDict]:  # fmt: skip
    """Return at least `n` allowed items per query if there are that many, and their feature groups.

    The adjacency's values are prior log-odds. They need no training, so they determine the ranking on small data.
    `select_queries` maps the candidates to a mask of queries. The others get no candidates, and so cost no features.
    """
    config = statistics.config.candidates
    distrusted = queries.trusts.filter_edges(queries.trusts.values < 0)

    def find_similar_raters(items: Adjacency, count: int) -> Adjacency:
        """Return the users who share most of the weighted `items`. Rare items count most."""
        weights = items.values * np.exp(statistics.item_profiles[items.indices, LOG_COUNT] / -2, dtype=float)
        overlap = SparseProduct(items._replace(values=weights), graph.weighted_raters, len(graph.user_weights))
        return overlap.select_top_k(count, distrusted)

    source_users = (
        find_similar_raters(build_unit_adjacency(*queries.ratings[:2]), config.similar_rater_count),
        *_find_trust_sources(graph, query_features, distrusted, config),
    )
    results, proposed_items = [], Adjacency.empty(len(queries.user_indices))
    if any(signals):
        results = signals.evaluate(
            statistics,
            queries,
            query_features,
            tuple(_drop_query_users(users, queries) for users in source_users),
            lambda items, count: _drop_query_users(find_similar_raters(items, count), queries),
        )
        proposed_items = union_edges(*(items for result in results for items in result.candidates))
    indptr, items, sums = _select_candidates(
        source_users, queries.user_indices, queries.excluded_items, proposed_items,
        statistics.binarized_ratings, signals.recency.trending_items if signals.recency else statistics.popular_items,
        is_allowed, (config.similar_rater_quota, config.trust_quota), config.two_hop_weight,
        max(n, max(config.candidate_count, config.similar_rater_quota + config.trust_quota) + signals.candidate_count),
    )  # fmt: skip
    if select_queries:
        candidates = build_unit_adjacency(indptr, items)
        is_selected = select_queries(candidates)[candidates.sources]
        (indptr, items, _), sums = candidates.filter_edges(is_selected), sums[is_selected]
    query_indices = np.arange(len(queries.user_indices)).repeat(indptr[1:] - indptr[:-1])
    user_profiles, item_profiles = query_features.profiles[query_indices], statistics.item_profiles[items]
    affinities = compute_affinities(query_features.factors, statistics.item_factors, indptr, items)
    scores = _normalize_scores(np.column_stack([sums, affinities, np.exp(item_profiles[:, LOG_COUNT])]), indptr)
    source_scores = scores[:, :_SUM_COUNT].reshape(len(items), _SOURCE_COUNT, 6)
    groups = {name: source_scores[:, index] for index, name in enumerate(CANDIDATE_SOURCES)} | {
        "factors": scores[:, -2],
        "popularity": scores[:, -1, :2],
        "item profile": item_profiles[:, [BIAS, COUNTERPART_LOG_COUNT]],
        "user profile": user_profiles[:, [BIAS, LOG_COUNT, COUNTERPART_LOG_COUNT]],
    }
    relative_likes, relative_popularity = scores[:, 1:_SUM_COUNT:2, 1], scores[:, -1, 1]
    prior_log_odds = (
        (relative_likes * np.array(config.prior_source_weights)).sum(axis=1)
        + relative_popularity / config.prior_popularity_divisor
        + item_profiles[:, BIAS] / config.prior_bias_divisor
    )
    candidates = Adjacency(indptr, items, prior_log_odds)
    for result in results:
        groups |= result.compute_features(candidates)
    if signals.content:
        prior_log_odds += config.prior_attribute_weight * groups[ATTRIBUTE_SIMILARITY][:, RELATIVE_SIMILARITY_COLUMN]
    return candidates, groups


def _find_trust_sources(
    graph: CandidateGraph, query_features: QueryFeatures, distrusted: Adjacency, config: CandidateConfig
) -> tuple[Adjacency, ...]:
    """Return the weighted trustees, trusters and users two hops away."""
    neighbors = query_features.trust_neighbors
    two_hop_paths = SparseProduct(
        build_unit_adjacency(*neighbors[0][:2]), graph.weighted_trust, len(graph.user_weights)
    )
    return (
        *(subsample_rows(links._replace(values=graph.user_weights[links.indices])) for links in neighbors),
        two_hop_paths.select_top_k(config.two_hop_user_count, distrusted),
    )


def _drop_query_users(users: Adjacency, queries: QueryBatch) -> Adjacency:
    """Remove each query's own user, whose edges in the training data may be outdated."""
    return users.filter_edges(users.indices != queries.user_indices.repeat(users.degrees))


@kernel
def _select_candidates(
    source_users: tuple[Adjacency, ...], query_users: np.ndarray, excluded_items: Adjacency,
    proposed_items: Adjacency, binarized_ratings: Adjacency, popular_items: np.ndarray, is_allowed: np.ndarray,
    quotas: tuple[int, int], two_hop_weight: float, candidate_count: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Return the CSR indptr and items of the candidates, and each candidate's _SUM_COUNT sums.

    A query gets its `quotas` and its `proposed_items`, and then `popular_items` until it has `candidate_count`.
    """
    indptr = np.zeros(len(excluded_items.indptr), np.int64)
    candidates = np.empty((len(indptr) - 1) * candidate_count + len(proposed_items.indices), np.int32)
    candidate_sums = np.zeros((len(candidates), _SUM_COUNT), np.float32)
    slots, touched_items = np.zeros(len(is_allowed), np.int32), np.empty(len(is_allowed) + 1, np.int32)
    sums = np.empty((len(touched_items), _SUM_COUNT), np.float32)  # a row is cleared just before its first use
    is_available, scores = is_allowed.copy(), np.empty(len(touched_items))
    rating_indptr, rated_items, rating_signs = binarized_ratings
    for query_index in range(len(indptr) - 1):
        slot_count = cleared_count = 0
        for source in range(_SOURCE_COUNT):
            users, weights = get_row(source_users[source], query_index)
            prefetch_rows(rating_indptr, rated_items, users)
            for index, user in enumerate(users):
                prefetch_row(rating_indptr, rating_signs, users[min(index + 2, len(users) - 1)])
                prefetch_elements(slots, get_row(binarized_ratings, users[min(index + 1, len(users) - 1)])[0])
                if user == query_users[query_index]:
                    continue
                start, end = rating_indptr[user], rating_indptr[user + 1]
                while cleared_count < min(slot_count + end - start + 1, len(sums)):
                    for column in range(_SUM_COUNT):
                        sums[UnsignedIndex(cleared_count), column] = 0
                    cleared_count += 1
                for edge in range(UnsignedIndex(start), UnsignedIndex(end)):
                    slot, slot_count = get_or_add_slot(
                        UnsignedIndex(rated_items[edge]), slots, touched_items, slot_count
                    )
                    signed_weight = weights[index] * rating_signs[edge]
                    sums[slot, UnsignedIndex(2 * source)] += abs(signed_weight)
                    sums[slot, UnsignedIndex(2 * source + 1)] += max(signed_weight, 0)

        query_items, size = get_row(excluded_items, query_index)[0], indptr[query_index]
        for item in query_items:
            is_available[item] = False
        for is_trust_quota, quota in enumerate(quotas):
            for used_slot in range(1, slot_count + 1):
                if is_trust_quota:
                    one_hop_likes = sums[used_slot, _TRUSTEE_LIKES] + sums[used_slot, _TRUSTER_LIKES]
                    score = one_hop_likes + sums[used_slot, _TWO_HOP_LIKES] * two_hop_weight
                else:
                    score = sums[used_slot, _SIMILAR_RATER_LIKES]
                scores[used_slot] = score * is_available[UnsignedIndex(touched_items[used_slot])]
            for index in select_top_k(touched_items[1 : slot_count + 1], scores[1 : slot_count + 1], quota):
                if scores[index + 1] > 0:
                    candidates[size], is_available[touched_items[index + 1]] = touched_items[index + 1], False
                    size += 1
        for item in get_row(proposed_items, query_index)[0]:
            if is_available[item]:
                candidates[size], is_available[item] = item, False
                size += 1
        for item in popular_items:
            if size >= indptr[query_index] + candidate_count:
                break
            candidates[size] = item
            size += is_available[item]
        indptr[query_index + 1] = size

        for pair in range(indptr[query_index], size):
            item = candidates[pair]
            is_available[item] = True
            for column in range(_SUM_COUNT if slots[item] else 0):
                candidate_sums[pair, column] = sums[slots[item], column]
        for item in query_items:
            is_available[item] = is_allowed[item]
        for item in touched_items[1 : slot_count + 1]:
            slots[UnsignedIndex(item)] = 0
    return indptr, candidates[: indptr[-1]], candidate_sums[: indptr[-1]]


@kernel
def _normalize_scores(scores: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """Return [pair, column, 3]: each score as is, divided by its query's maximum, and divided by the last column."""
    normalized = np.empty((len(scores), scores.shape[1], 3), np.float32)
    for query_index in range(len(indptr) - 1):
        for column in range(scores.shape[1]):
            maximum = 1e-9  # the scores do not depend on the rating unit
            for pair in range(indptr[query_index], indptr[query_index + 1]):
                maximum = max(maximum, scores[pair, column])
            for pair in range(indptr[query_index], indptr[query_index + 1]):
                normalized[pair, column, 0] = score = scores[pair, column]
                normalized[pair, column, 1], normalized[pair, column, 2] = score / maximum, score / scores[pair, -1]
    return normalized
