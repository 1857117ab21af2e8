"""Candidate generation and features for predicting whom a user will trust."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, expand_ranges
from trustgraph.data.ids import UNKNOWN
from trustgraph.models.algorithms.als import compute_affinities, fold_in
from trustgraph.models.algorithms.csr import (
    build_unit_adjacency,
    convert_to_signs,
    look_up_values,
    subsample_rows,
    sum_rows,
    union_edges,
    weight_and_subsample,
)
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.base import ArrayDict
from trustgraph.models.link_blend.config import LinkBlendConfig
from trustgraph.models.link_blend.recency import LinkRecencyExtractor, LinkRecencyGraph
from trustgraph.models.query import QueryBatch, build_self_edges
from trustgraph.models.runtime.jit import RELATIVE_TOLERANCE

# The feature groups that particular users contribute to. The values appear in an explanation's `reason` column.
RECIPROCITY = "trusts back"
COMMON_NEIGHBORS = "common neighbours"
SIMILAR_TRUSTERS = "peers"
SIMILAR_BY_NEIGHBORS = "kin"
SIMILAR_RATERS = "taste"

LINK_GROUP_WIDTHS = (
    {RECIPROCITY: 1}
    | dict.fromkeys((COMMON_NEIGHBORS, SIMILAR_TRUSTERS, SIMILAR_BY_NEIGHBORS, SIMILAR_RATERS, "factors"), 2)
    | {"truster degrees": 7, "trustee degrees": 7, "weighted in-degree": 2}
)


def select_all_users(data: Dataset) -> QueryBatch:
    """Return a query for every user, followed by one for UNKNOWN, so that the index -1 selects a user without edges."""
    ratings, trusts, trusted_by = (
        edges._replace(indptr=np.append(edges.indptr, edges.indptr[-1]))  # shares the edges' memory
        for edges in (data.by_user, data.by_truster, data.by_trustee)
    )
    return QueryBatch(np.append(np.arange(len(data.user_ids)), UNKNOWN), ratings, trusts, trusted_by)


def select_trust(links: Adjacency) -> Adjacency:
    """Return the links that are not distrust, each with the value 1."""
    is_trust = links.values >= 0
    indptr, indices, _ = links if is_trust.all() else links.filter_edges(is_trust)
    return build_unit_adjacency(indptr, indices)


class UserEdges(NamedTuple):
    """The edges of a batch of users, each with the value 1."""

    trusts: Adjacency
    trusted_by: Adjacency
    neighbors: Adjacency  # the union of those two
    binarized_ratings: Adjacency  # the column is 2 * item + 1 for a rating above the threshold, else 2 * item
    degree_features: np.ndarray  # one row per user

    @classmethod
    def from_queries(cls, queries: QueryBatch, rating_threshold: float) -> "UserEdges":
        """Binarize the edges of `queries`."""
        trusts, trusted_by, ratings = select_trust(queries.trusts), select_trust(queries.trusted_by), queries.ratings
        neighbors = union_edges(trusts, trusted_by)
        rating_columns = 2 * ratings.indices + (ratings.values > rating_threshold)
        out_degrees, in_degrees = trusts.degrees, trusted_by.degrees
        mutual_counts = out_degrees + in_degrees - neighbors.degrees
        degree_features = [
            out_degrees,
            in_degrees,
            in_degrees - mutual_counts,
            (mutual_counts + 0.5) / (in_degrees + 1),
            (mutual_counts + 0.5) / (out_degrees + 1),
            queries.trusted_by.degrees - in_degrees,  # incoming distrust
            ratings.degrees,
        ]
        binarized_ratings = build_unit_adjacency(ratings.indptr, rating_columns)
        return cls(trusts, trusted_by, neighbors, binarized_ratings, np.array(degree_features, np.float32).T)


class LinkFeatureGraph:
    """The training data as the right-hand matrices of sparse products. High-degree nodes are down-weighted."""

    def __init__(
        self, data: Dataset, trust_factors: np.ndarray, config: LinkBlendConfig, recency: LinkRecencyGraph | None
    ) -> None:
        self.recency = recency
        self.user_count, self.trust_factors, self.config = len(data.user_ids), trust_factors, config
        ratings = data.by_user.values if len(data.rated) else np.zeros(1)
        # With the margin, a rating that equals the mean is never above it, however the mean was rounded.
        self.rating_threshold = ratings.mean() + RELATIVE_TOLERANCE * np.abs(ratings).max()
        edges = UserEdges.from_queries(select_all_users(data), self.rating_threshold)
        trusts, trusted_by, neighbors, raters, self.degree_features = edges
        rating_counts, raters = raters.degrees, raters.transpose(2 * len(data.item_ids))
        out_degrees, in_degrees, degrees = trusts.degrees, trusted_by.degrees, neighbors.degrees
        smoothing, exponent = config.degree_smoothing, config.degree_exponent
        self.truster_weights, self.trustee_weights = (out_degrees + 1) ** exponent, (in_degrees + 1) ** exponent
        self.neighbor_weights, self.rating_weights = (degrees + 1) ** exponent, 1 / (raters.degrees + 1)

        # Each input is released after its last use, which lowers the peak of a whole job.
        del edges
        self.trusts = subsample_rows(trusts)
        self.weighted_raters = weight_and_subsample(raters, (rating_counts + smoothing) ** exponent)
        del trusts, raters
        self.weighted_neighbors = weight_and_subsample(neighbors, (degrees + smoothing) ** exponent)
        self.neighbors = subsample_rows(neighbors)
        del neighbors
        self.weighted_trusters = weight_and_subsample(
            trusted_by, (out_degrees + smoothing) ** config.similar_truster_exponent
        )

        # Trust from users of low out-degree is the best predictor for a user with little data.
        weighted_in_degrees = [
            sum_rows(weight_and_subsample(trusted_by, np.maximum(out_degrees, 1) ** -power))
            for power in config.in_degree_powers
        ]
        self.weighted_in_degrees = np.array(weighted_in_degrees, np.float32).T
        order = np.lexsort((-rating_counts, -weighted_in_degrees[0]))
        self.popular_users = order[(in_degrees + rating_counts)[order] > 0].astype(np.int32)


class LinkFeatureExtractor:
    """Candidates and features for one batch. The query users' edges come from `queries`, never from `graph`."""

    def __init__(self, graph: LinkFeatureGraph, queries: QueryBatch) -> None:
        self.graph, self.queries, config = graph, queries, graph.config
        self.edges = edges = UserEdges.from_queries(queries, graph.rating_threshold)
        self_edges = build_self_edges(queries)
        self.excluded_candidates = union_edges(queries.trusts, self_edges)
        excluded_intermediates = union_edges(queries.trusts.filter_edges(queries.trusts.values < 0), self_edges)
        self.recency = graph.recency and LinkRecencyExtractor(graph.recency, queries, excluded_intermediates)
        neighbors = edges.neighbors.filter_edges(look_up_values(excluded_intermediates, edges.neighbors) == 0)

        def multiply(left: Adjacency, column_weights: np.ndarray, right: Adjacency) -> SparseProduct:
            return SparseProduct(weight_and_subsample(left, column_weights), right, graph.user_count)

        trustee_overlap = multiply(edges.trusts, graph.trustee_weights, graph.weighted_trusters)
        similar_trusters = trustee_overlap.select_top_k(config.similar_truster_count, excluded_intermediates)
        similar_trusters = similar_trusters._replace(
            values=similar_trusters.values**2 / (edges.trusts.degrees[similar_trusters.sources] + 1)
        )
        neighbor_overlap = multiply(neighbors, graph.neighbor_weights, graph.weighted_neighbors)
        similar_by_neighbors = neighbor_overlap.select_top_k(config.similar_by_neighbors_count, excluded_intermediates)
        similar_by_neighbors = similar_by_neighbors._replace(
            values=similar_by_neighbors.values / np.sqrt(edges.neighbors.degrees[similar_by_neighbors.sources] + 1)
        )
        self.products = {
            COMMON_NEIGHBORS: multiply(neighbors, graph.neighbor_weights**2, graph.neighbors),
            SIMILAR_TRUSTERS: multiply(similar_trusters, graph.truster_weights, graph.trusts),
            SIMILAR_BY_NEIGHBORS: multiply(similar_by_neighbors, graph.neighbor_weights, graph.neighbors),
            SIMILAR_RATERS: multiply(edges.binarized_ratings, graph.rating_weights, graph.weighted_raters),
        }
        candidate_counts = {
            COMMON_NEIGHBORS: config.common_neighbor_candidates,
            SIMILAR_TRUSTERS: config.similar_truster_candidates,
            SIMILAR_BY_NEIGHBORS: config.similar_by_neighbors_candidates,
            SIMILAR_RATERS: config.similar_rater_candidates,
        }
        self.top_users = {
            group: product.select_top_k(candidate_counts[group], self.excluded_candidates)
            for group, product in self.products.items()
        }

    def generate_candidates(self, n: int, *extra_candidates: Adjacency) -> Adjacency:
        """Return the top users of each product, the query user's trusters, and enough popular users for `n` rows."""
        popular_users, excluded = self.graph.popular_users, self.excluded_candidates
        popular_counts = np.maximum(excluded.degrees + n, self.graph.config.popular_candidates)
        indptr, ranks = expand_ranges(np.minimum(popular_counts, len(popular_users)))
        candidates = union_edges(
            build_unit_adjacency(indptr, popular_users[ranks]),
            subsample_rows(self.edges.trusted_by),
            *self.top_users.values(),
            *extra_candidates,
            *(self.recency.generate_candidates(excluded) if self.recency else ()),
        )
        return candidates.filter_edges(look_up_values(excluded, candidates) == 0)

    def compute_features(self, pairs: Adjacency) -> ArrayDict:
        """Return groups of feature columns, with a row per edge of `pairs`."""
        graph, query_indices = self.graph, pairs.sources
        features = {RECIPROCITY: self._look_up_reverse_signs(pairs)}
        for group, product in self.products.items():
            sums, top_users = product.compute_entries(pairs), self.top_users[group]
            max_sums = np.where(top_users.degrees, np.append(top_users.values, 0)[top_users.indptr[:-1]], np.inf)
            features[group] = np.column_stack([sums, sums / max_sums[query_indices]])
        query_factors = fold_in(self.edges.trusts, graph.trust_factors, graph.config.als)
        affinities = compute_affinities(query_factors, graph.trust_factors, pairs.indptr, pairs.indices)
        factor_norms = np.linalg.norm(query_factors, axis=1) + 1e-9
        features |= {
            "factors": np.column_stack([affinities, affinities / factor_norms[query_indices]]),
            "truster degrees": self.edges.degree_features[query_indices],
            "trustee degrees": graph.degree_features[pairs.indices],
            "weighted in-degree": graph.weighted_in_degrees[pairs.indices],
        }
        return features | (self.recency.compute_features(pairs) if self.recency else {})

    def get_contributors(self, pair: Adjacency) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return the users who contribute to each feature group of a single pair, and their weights."""
        trustee = pair.indices[0]
        contributors = {
            group: (product.left.indices, product.compute_terms(trustee)) for group, product in self.products.items()
        }
        # The intermediate nodes of this product are items, so it is attributed to the trustee.
        contributors[SIMILAR_RATERS] = pair.indices, self.products[SIMILAR_RATERS].compute_entries(pair)
        contributors[RECIPROCITY] = pair.indices, self._look_up_reverse_signs(pair) ** 2
        return contributors | (self.recency.get_contributors(pair) if self.recency else {})

    def _look_up_reverse_signs(self, pairs: Adjacency) -> np.ndarray:
        return look_up_values(convert_to_signs(self.queries.trusted_by), pairs)


def compute_fallback_link_log_odds(features: ArrayDict, config: LinkBlendConfig) -> np.ndarray:
    """Score links without trees: reciprocity counts most, then the products, and popularity breaks ties."""
    groups = COMMON_NEIGHBORS, SIMILAR_TRUSTERS, SIMILAR_BY_NEIGHBORS, SIMILAR_RATERS, COMMON_NEIGHBORS  # counts twice
    path_scores = sum(features[group][:, 1].clip(max=1) for group in groups)
    _, in_degrees, *_, distrust_counts, rating_counts = features["trustee degrees"].T
    popularity = np.log1p(in_degrees + config.fallback_rating_weight * rating_counts)
    popularity -= config.fallback_distrust_weight * np.log1p(distrust_counts)
    reciprocity = config.fallback_reciprocity_weight * features[RECIPROCITY]
    return reciprocity + path_scores + config.fallback_popularity_weight * popularity + config.fallback_intercept
