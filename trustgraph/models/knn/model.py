"""The rating models of the UpTrust paper: KNN over similar users, over trusted users, and over rewired trust."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import ClassVar

import numpy as np
from propcache import cached_property

from trustgraph.data.dataset import Dataset, validate_dataset_type
from trustgraph.data.edges import Adjacency
from trustgraph.data.ids import UNKNOWN, Id, Ids, broadcast_id_pairs
from trustgraph.models.algorithms.bfs import TrustAdjacency, truncate_rows
from trustgraph.models.algorithms.csr import get_degrees, sum_rows
from trustgraph.models.algorithms.similarity import compute_query_similarities
from trustgraph.models.algorithms.top_contributors import allocate_top_contributors, record_each_pair
from trustgraph.models.base import ArrayDict, RatingModel
from trustgraph.models.explanation import Explanation, build_rating_explanation, find_trust_paths, validate_single_id
from trustgraph.models.knn.config import KNNConfig
from trustgraph.models.knn.global_statistics import compute_global_mean, compute_rating_bounds, sort_items_by_like_count
from trustgraph.models.knn.search import (
    DISCARD_SLOT,
    Neighbors,
    NeighborSearch,
    allocate_item_accumulator,
    compute_mean_deviations,
    find_neighbors,
    open_search,
    rank_items,
)
from trustgraph.models.query import QueryBatch
from trustgraph.models.rewiring import compute_rewired_links, rewire
from trustgraph.models.runtime.buffers import acquire_buffer
from trustgraph.settings import Settings, validate_integer


class KNN(RatingModel):
    """The base class of the user-based KNN models.

    A rating is predicted from the k nearest neighbors v who rated the item, with weights w:

        rating = clip(mean(u) + sum(w (r - mean(v))) / sum(w))

    It is clipped to the range of the training ratings, and a user without ratings has the global mean g.
    If no neighbor rated the item, `source` is "fallback" and

        rating = clip(g + sum(r - g) / (n + 10) over the item's n ratings + the same over the user's)

    A top-N list uses the 100 nearest neighbors who rated anything. Each item that the user has not rated is
    scored by the first k of them who rated it:

        score = sum(w (r - mean(v))) / (sum(w) + 10);  for a like, r - mean(v) is 1

    Scores are rounded, and ties go to the smaller id. Items that none of these neighbors rated have the score 0.
    They follow the scored items of score 0, in descending order of their number of ratings of at least g. A row's
    `rating`, `support` and `source` are those of `predict`, from all neighbors. On likes, `rating` is NaN.
    """

    is_cacheable = False
    config: ClassVar[KNNConfig] = KNNConfig()

    def __init__(self, **options: float | None) -> None:
        super().__init__(**options)
        self.settings = Settings(**self.options)
        self.options = {name: value for name, value in vars(self.settings).items() if name in options}  # validated
        self._depth = self.options.get("depth", 0)

    def predict_each_k(self, users: Ids, items: Ids, ks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Predict ratings for several values of `k` with one neighbor search.

        Args:
            users: One id, or one per pair.
            items: One id, or one per pair.
            ks: The values of `k`.

        Returns:
            The `rating` and the `support` of `predict`, as two arrays of shape (len(ks), pair count).

        Raises:
            InputError: The model is not fitted, an id or a `k` is invalid, or the lengths differ.
        """
        self._require_fitted()
        k_values = np.array([validate_integer("k", k) for k in ks], np.int64)
        user_ids, item_ids = broadcast_id_pairs(users, items, parameters=("users", "items"), ordered=True)
        columns = self._query_pairs(
            self._predict_each_k, user_ids, self.data.item_ids.get_indices(item_ids), None, k_values
        )
        return columns["rating"].T, columns["support"].T

    def explain(self, user: Id, item: Id, *, own: Dataset | None = None) -> Explanation:
        """Decompose a predicted rating into the contributions of the neighbors.

        Args:
            user: The user's id.
            item: The item's id.
            own: The user's current ratings and links, to use instead of those in the training data.

        Returns:
            An explanation whose `baseline` and contributions sum to the rating. If the rating was clipped, all
            contributions are scaled by the same factor.

        Raises:
            InputError: The model is not fitted or has no ratings, or `user` or `item` is not a single id.
        """
        user_ids, item_ids = validate_single_id(user, "user"), validate_single_id(item, "item")
        rating = float(self.predict(user_ids, item_ids, own=own)["rating"].iloc[0])
        data, query = self.data, self._build_queries(user_ids, own)
        items = data.item_ids.get_indices(item_ids)
        neighbors, contributions, (is_clipped,) = self._compute_contributions(query, np.array([0, 1]), items)
        edges, weights = neighbors.rating_indices, neighbors.weights
        raters, ratings = data.by_item.indices[edges], data.by_item.values[edges]
        baseline = float(_compute_row_means(query.ratings, self._global_mean)[0]) if len(raters) else rating

        table = find_trust_paths(data, user_ids.item(), query, raters, self._depth, own)
        table = table.assign(rating=ratings, weight=weights, contribution=contributions)
        summary = "no neighbour rated it, so this is a fallback from average ratings"
        if len(table):
            summary = (
                f"{baseline:.2f} is {'their' if len(query.ratings.indices) else 'the overall'} average, "
                f"and {len(table)} {'trusted' if self._depth else 'like-minded'} "
                f"{'person adds' if len(table) == 1 else 'people add'} {rating - baseline:+.2f}"
                f"{', as far as the scale goes' if is_clipped else ''}"
            )
        return build_rating_explanation(data, user_ids.item(), item_ids.item(), rating, baseline, table, summary)

    def _compute_contributions(
        self, queries: QueryBatch, indptr: np.ndarray, items: np.ndarray
    ) -> tuple[Neighbors, np.ndarray, np.ndarray]:
        """Return the pairs' neighbors, the contribution of each, and whether each pair's rating is clipped."""
        by_item, (starts, edges, weights) = (
            self.data.by_item,
            self._find_neighbors(queries, indptr, items, self.settings.k),
        )
        edges, weights = edges[: starts[-1]], weights[: starts[-1]]
        pairs = np.repeat(np.arange(len(items)), np.diff(starts))
        deviations = by_item.values[edges] - self._user_means[by_item.indices[edges]]
        contributions = weights * deviations / np.bincount(pairs, weights, len(items))[pairs]
        shifts = np.bincount(pairs, contributions, len(items))
        means = np.repeat(_compute_row_means(queries.ratings, self._global_mean), np.diff(indptr))
        clipped_shifts = (means + shifts).clip(*self._rating_bounds) - means
        is_clipped = ~np.isclose(shifts, clipped_shifts, rtol=1e-9, atol=1e-12 * np.abs(self._rating_bounds).max())
        factors = np.divide(clipped_shifts, shifts, out=np.ones(len(items)), where=is_clipped & (shifts != 0))
        return Neighbors(starts, edges, weights), contributions * factors[pairs], is_clipped

    def _recommend_with_contributors(
        self, queries: QueryBatch, n: int, is_allowed: np.ndarray, contributor_count: int
    ) -> ArrayDict:
        columns = self._recommend(queries, n, is_allowed)
        indptr = np.searchsorted(columns["query_index"], np.arange(len(queries.user_indices) + 1))
        (starts, edges, weights), contributions, _ = self._compute_contributions(queries, indptr, columns["target"])
        top = allocate_top_contributors(indptr[-1], contributor_count)
        record_each_pair(top, starts, self.data.by_item.indices[edges], weights, contributions)
        return columns | top._asdict()

    def _build_queries(self, user_ids: np.ndarray, query_data: Dataset | None) -> QueryBatch:
        if query_data is None:
            return QueryBatch.from_outgoing_edges(self.data, self.data.user_ids.get_indices(user_ids))
        return super()._build_queries(user_ids, query_data)

    def _predict(self, queries: QueryBatch, indptr: np.ndarray, items: np.ndarray) -> ArrayDict:
        k_values = np.array([min(self.settings.k, len(self.data.user_ids))])
        columns = {name: array[:, 0] for name, array in self._predict_each_k(queries, indptr, items, k_values).items()}
        return columns | {"source": self._label_sources(columns["support"] == 0)}

    def _predict_each_k(
        self, queries: QueryBatch, indptr: np.ndarray, items: np.ndarray, k_values: np.ndarray
    ) -> ArrayDict:
        neighbors = self._find_neighbors(queries, indptr, items, int(k_values.max(initial=1)))
        support = np.minimum(np.diff(neighbors.indptr)[:, None], k_values)
        query_indices = np.repeat(np.arange(len(queries.user_indices)), np.diff(indptr))
        query_means = _compute_row_means(queries.ratings, self._global_mean)[query_indices, None]
        ratings = query_means + compute_mean_deviations(neighbors, k_values, self.data.by_item, self._user_means)
        fallbacks = self._global_mean + self._item_biases[items] + self._compute_biases(queries.ratings)[query_indices]
        ratings = np.where(support > 0, ratings, fallbacks[:, None])
        return {"rating": ratings.clip(*self._rating_bounds), "support": support}

    def _find_neighbors(self, queries: QueryBatch, indptr: np.ndarray, items: np.ndarray, k: int) -> Neighbors:
        with self._open_search(k) as search:
            capacity = int(np.minimum(get_degrees(search.by_item, items), search.k).sum())
            neighbors = Neighbors(np.zeros(len(items) + 1, np.int64), np.empty(capacity, np.int64), np.empty(capacity))
            find_neighbors(queries, indptr, items, search, neighbors)
        return neighbors

    def _recommend(self, queries: QueryBatch, n: int, is_allowed: np.ndarray) -> ArrayDict:
        top_items = np.full((len(queries.user_indices), n), UNKNOWN, np.int32)
        top_scores = np.empty(top_items.shape)
        excluded_items, fallback_items = np.flatnonzero(~is_allowed), self._items_by_like_count
        if len(excluded_items):
            fallback_items = fallback_items[is_allowed[fallback_items]]
        with (
            self._open_search(self.settings.k) as search,
            acquire_buffer(allocate_item_accumulator, len(is_allowed)) as accumulator,
        ):
            accumulator.slots[excluded_items] = DISCARD_SLOT
            rank_items(
                queries, search, self.config, self._deviations, self._rating_ranges, self._has_rated, fallback_items,
                accumulator, top_items, top_scores,
            )  # fmt: skip
            accumulator.slots[excluded_items] = 0
        is_filled = top_items != UNKNOWN
        query_indices, items = np.nonzero(is_filled)[0], top_items[is_filled]
        indptr = np.searchsorted(query_indices, np.arange(len(top_items) + 1))
        ranking = {"query_index": query_indices, "target": items, "score": top_scores[is_filled]}
        return ranking | self._predict(queries, indptr, items)

    def _open_search(self, k: int) -> AbstractContextManager[NeighborSearch]:
        return open_search(len(self.data.user_ids), self.data.by_item, self._trust_adjacency, self._depth, k)

    def _compute_biases(self, ratings: Adjacency) -> np.ndarray:
        deviation_sums = sum_rows(ratings) - self._global_mean * ratings.degrees
        return deviation_sums / (ratings.degrees + self.config.bias_shrinkage)

    @cached_property
    def _trust_adjacency(self) -> TrustAdjacency:
        return TrustAdjacency.from_dataset(self.data)

    @cached_property
    def _global_mean(self) -> float:
        return compute_global_mean(self.data)

    @cached_property
    def _rating_bounds(self) -> tuple[float, float]:
        return compute_rating_bounds(self.data)

    @cached_property
    def _user_means(self) -> np.ndarray:
        return _compute_row_means(self.data.by_user, self._global_mean)

    @cached_property
    def _item_biases(self) -> np.ndarray:
        return np.append(self._compute_biases(self.data.by_item), 0)  # the last is for UNKNOWN

    @cached_property
    def _deviations(self) -> Adjacency:
        ratings = truncate_rows(self.data.by_user)
        deviations = ratings.values - np.repeat(self._user_means, ratings.degrees)
        return ratings._replace(values=np.ones_like(deviations) if self.data.likes else deviations)

    @cached_property
    def _rating_ranges(self) -> np.ndarray:
        """Each user's highest rating minus their lowest; 1 on likes."""
        ratings, ranges = self.data.by_user, np.ones(len(self._has_rated))
        if not self.data.likes:
            starts = ratings.indptr[:-1][self._has_rated]
            highest, lowest = (extreme.reduceat(ratings.values, starts) for extreme in (np.maximum, np.minimum))
            ranges[self._has_rated] = highest - lowest
        return ranges

    @cached_property
    def _has_rated(self) -> np.ndarray:
        return self.data.by_user.degrees > 0

    @cached_property
    def _items_by_like_count(self) -> np.ndarray:
        return sort_items_by_like_count(self.data)


def _compute_row_means(ratings: Adjacency, default: float) -> np.ndarray:
    return np.where(ratings.degrees > 0, sum_rows(ratings) / np.maximum(ratings.degrees, 1), default)


class PearsonKNN(KNN):
    """KNN over the users with the most similar ratings, weighted by Pearson similarity.

    Args:
        k: The maximum number of neighbors per prediction.

    Raises:
        InputError: `k` is not a positive integer.
    """

    name = "pearson"

    def __init__(self, k: int = Settings.k) -> None:
        super().__init__(k=k)

    @cached_property
    def _trust_adjacency(self) -> TrustAdjacency:
        empty = Adjacency.empty(len(self.data.user_ids))
        return TrustAdjacency(empty, empty)


class TrustKNN(KNN):
    """KNN over the users within `depth` hops of effective trust, weighted by 1/distance.

    Args:
        k: The maximum number of neighbors per prediction.
        depth: The maximum distance of a neighbor, from 1 to 3.

    Raises:
        InputError: An argument is out of range.
    """

    name = "trust"
    follows_rewiring = True

    def __init__(self, k: int = Settings.k, depth: int = Settings.depth) -> None:
        super().__init__(k=k, depth=depth)


class UpTrust(KNN):
    """TrustKNN on the result of `tg.rewire`.

    Args:
        k: The maximum number of neighbors per prediction.
        depth: The maximum distance of a neighbor, from 1 to 3.
        alpha: Stated trust with a similarity below this is dropped.
        beta: A link with a similarity above this is added.
        min_shared: The minimum number of items that both users rated, for a link to be dropped.
        max_similar: The maximum number of links added per user, or None for no limit.

    Raises:
        InputError: An argument is out of range, or `alpha` exceeds `beta`.
    """

    name = "uptrust"

    def __init__(
        self,
        k: int = Settings.k,
        depth: int = Settings.depth,
        alpha: float = Settings.alpha,
        beta: float = Settings.beta,
        min_shared: int = Settings.min_shared,
        max_similar: int | None = Settings.max_similar,
    ) -> None:
        super().__init__(k=k, depth=depth, alpha=alpha, beta=beta, min_shared=min_shared, max_similar=max_similar)

    def _fit_params(self) -> ArrayDict:
        settings = self.settings
        self.data = rewire(self.data, settings.alpha, settings.beta, settings.min_shared, settings.max_similar)
        return {}

    def _build_queries(self, user_ids: np.ndarray, query_data: Dataset | None) -> QueryBatch:
        if query_data is None:
            return super()._build_queries(user_ids, None)
        validate_dataset_type(query_data, "own")
        queries = super()._build_queries(user_ids, query_data.as_stated())
        similar = compute_query_similarities(queries, self.data, self.settings.max_similar)
        links = compute_rewired_links(queries.trusts.edges, similar, self.settings)
        return queries._replace(trusts=links.to_adjacency(len(user_ids)))
