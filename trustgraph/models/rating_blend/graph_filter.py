"""Candidates and ranking features for likes, from linear filters on the user-item graph."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.als import compute_affinities
from trustgraph.models.algorithms.csr import build_identity, build_unit_adjacency, subsample_rows, weight_and_subsample
from trustgraph.models.algorithms.low_rank import compute_singular_vectors
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.base import ArrayDict
from trustgraph.models.rating_blend.config import GraphFilterConfig
from trustgraph.models.rating_blend.features import average_over_neighbors
from trustgraph.models.rating_blend.signals import SignalQuery, SignalResult, append_relative_scores
from trustgraph.models.rating_blend.statistics import normalize_rows
from trustgraph.models.runtime.jit import get_row, kernel
from trustgraph.models.runtime.prefetch import prefetch_rows
from trustgraph.models.validation import validate_adjacency, validate_array


class GraphFilterSignal(NamedTuple):
    """A truncated item-item filter, a low-pass filter, and the likes for walks over users."""

    config: GraphFilterConfig
    item_weights: np.ndarray  # 1 / sqrt(degree)
    user_weights: np.ndarray  # the same
    likes: Adjacency  # users x items
    item_neighbors: Adjacency  # items x items
    singular_vectors: np.ndarray  # per item, of the normalized likes, multiplied by `item_weights`
    squared_singular_values: np.ndarray
    audience_factors: np.ndarray  # per item: the direction of its users' ALS factors, multiplied by `item_weights`

    @classmethod
    def fit(
        cls, likes: Adjacency, user_factors: np.ndarray, item_count: int, config: GraphFilterConfig
    ) -> "GraphFilterSignal":
        """Keep each item's largest entries of the normalized co-occurrence matrix of the users x items `likes`."""
        by_item = likes.transpose(item_count)
        item_weights, user_weights = ((edges.degrees + 1.0) ** -0.5 for edges in (by_item, likes))
        left = weight_and_subsample(by_item, user_weights**config.neighbor_user_exponent)
        right = weight_and_subsample(likes, item_weights)
        neighbors = SparseProduct(left, right, item_count).select_top_k(
            config.neighbor_count, build_identity(item_count)
        )
        neighbors = neighbors._replace(values=neighbors.values * item_weights[neighbors.sources])
        normalized = likes._replace(values=user_weights[likes.sources] * item_weights[likes.indices])
        vectors, squared_values = compute_singular_vectors(
            normalized, item_count, config.rank, config.subspace_iterations
        )
        audience_factors = normalize_rows(normalized.to_csr(item_count).astype(np.float32).T @ user_factors)
        row_weights = item_weights.astype(np.float32)[:, None]
        return cls(
            config, item_weights, user_weights, subsample_rows(likes), neighbors.edges.to_adjacency(item_count),
            vectors * row_weights, squared_values, audience_factors * row_weights,
        )  # fmt: skip

    def validate(self, user_count: int, item_count: int) -> None:
        """Raise ValueError unless all arrays match these numbers of users and items."""
        validate_array("item_weights", self.item_weights, np.float64, item_count)
        validate_array("user_weights", self.user_weights, np.float64, user_count)
        validate_adjacency("likes", self.likes, user_count, item_count)
        validate_adjacency("item_neighbors", self.item_neighbors, item_count, item_count)
        validate_array("singular_vectors", self.singular_vectors, np.float32, item_count, None)
        validate_array(
            "squared_singular_values", self.squared_singular_values, np.float32, self.singular_vectors.shape[1]
        )
        validate_array("audience_factors", self.audience_factors, np.float32, item_count, None)

    @property
    def group_widths(self) -> dict[str, int]:
        """The number of columns of each feature group."""
        return {"graph filters": 12, "embeddings": 16, "item neighbours": 12}

    @property
    def candidate_count(self) -> int:
        """The number of candidates that this signal adds to each list."""
        return self.config.quota  # the two sources overlap

    def evaluate(self, query: SignalQuery) -> SignalResult:
        """Return the candidates and features for one batch."""
        config, item_count = self.config, len(self.item_weights)
        history = subsample_rows(build_unit_adjacency(*query.queries.ratings[:2]))
        rare_history = weight_and_subsample(history, self.item_weights)
        walk_users = query.find_similar_raters(rare_history, config.walk_user_count)
        similar_raters = query.source_users[0]
        neighbors = self.item_neighbors
        products = [
            SparseProduct(weight_and_subsample(walk_users, self.user_weights), self.likes, item_count),
            SparseProduct(history, neighbors, item_count),
            SparseProduct(rare_history, neighbors, item_count),
            SparseProduct(similar_raters._replace(values=similar_raters.values**3), self.likes, item_count),
            SparseProduct(walk_users._replace(values=walk_users.values**2), self.likes, item_count),
        ]

        def compute_features(candidates: Adjacency) -> ArrayDict:
            scores = [product.compute_entries(candidates) for product in products]
            scores.append(scores[0] * self.item_weights[candidates.indices])
            matches = _match_neighbors(query.queries.ratings, candidates, neighbors, self.item_weights)
            return {
                "graph filters": append_relative_scores(scores, candidates),
                "embeddings": append_relative_scores(self._compare_embeddings(query, candidates), candidates),
                "item neighbours": np.hstack([append_relative_scores(list(matches[:-2]), candidates), matches[-2:].T]),
            }

        excluded = query.queries.excluded_items
        return SignalResult(
            [product.select_top_k(config.quota, excluded) for product in products[:2]], compute_features
        )

    def _compare_embeddings(self, query: SignalQuery, candidates: Adjacency) -> list[np.ndarray]:
        """Return dot products and cosines of the candidates' vectors with those of the user and their trustees."""
        statistics, spectrum = query.statistics, self.squared_singular_values
        items, item_positions = np.unique(candidates.indices, return_inverse=True)
        item_positions, no_edges = item_positions.astype(np.int32), Adjacency.empty(len(candidates.degrees))

        def average_rows(edges: Adjacency, vectors: np.ndarray) -> np.ndarray:
            return average_over_neighbors((edges, no_edges), vectors, statistics.config.features.neighbor_shrinkage)[
                :, 0, :-1
            ]

        def multiply(query_vectors: np.ndarray, item_vectors: np.ndarray) -> np.ndarray:
            return compute_affinities(
                np.ascontiguousarray(query_vectors), item_vectors, candidates.indptr, item_positions
            )

        def compute_cosine(query_vectors: np.ndarray, item_vectors: np.ndarray) -> np.ndarray:
            return multiply(normalize_rows(query_vectors), normalize_rows(item_vectors))

        history = query.queries.ratings
        projections, audiences = (
            average_rows(history, rows) for rows in (self.singular_vectors, self.audience_factors)
        )
        trustee_factors = average_rows(query.features.trust_neighbors[0], statistics.user_unit_factors)
        vectors = self.singular_vectors[items] / self.item_weights[items, None].astype(np.float32) ** 2
        item_factors, item_audiences = statistics.item_factors[items], self.audience_factors[items]
        return [
            multiply(projections * spectrum, vectors),
            multiply(projections * spectrum**6, vectors),
            compute_cosine(projections * spectrum**2, vectors * spectrum**2),
            multiply(trustee_factors, item_factors),
            compute_cosine(trustee_factors, item_factors),
            compute_cosine(query.features.factors, item_factors),
            compute_cosine(query.features.factors, item_audiences),
            compute_cosine(audiences, item_audiences),
        ]


@kernel
def _match_neighbors(
    history: Adjacency, candidates: Adjacency, neighbors: Adjacency, item_weights: np.ndarray
) -> np.ndarray:
    """Return [feature, pair], from the similarities s of a candidate's nearest items.

    Over those in the query's `history`: sum(s r), sum(s / r), sum(s^2), max(s) and their count, where r is the ratio of
    the two items' weights. Then over all of them: sum(s) and max(s).
    """
    features, is_in_history = np.zeros((len(candidates.indices), 7)), np.zeros(len(item_weights), np.bool_)
    for query_index in range(len(history.indptr) - 1):
        history_items = get_row(history, query_index)[0]
        is_in_history[history_items] = True
        prefetch_rows(neighbors.indptr, neighbors.indices, get_row(candidates, query_index)[0])
        for pair in range(candidates.indptr[query_index], candidates.indptr[query_index + 1]):
            candidate, row = candidates.indices[pair], features[pair]
            items, similarities = get_row(neighbors, candidate)
            for item, similarity in zip(items, similarities):  # noqa: B905 (Numba has no `strict`)
                if is_in_history[item]:
                    ratio = item_weights[item] / item_weights[candidate]
                    row[0] += similarity * ratio
                    row[1] += similarity / ratio
                    row[2] += similarity**2
                    row[3] = max(row[3], similarity)
                    row[4] += 1
                row[5] += similarity
                row[6] = max(row[6], similarity)
        is_in_history[history_items] = False
    return features.T
