"""The cosine of items' raters and attributes, which fills the lists of items that have few co-ratings."""

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.csr import (
    MAX_DEGREE,
    build_unit_adjacency,
    keep_largest_per_row,
    look_up_values,
    union_edges,
)
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.algorithms.top_k import select_top_k_per_query
from trustgraph.models.item_attributes import count_tokens, encode_item_attributes

MAX_ITEMS_PER_RATER = 2500  # the most rated are kept
CANDIDATE_FACTOR = 3  # candidates per source and list entry


class ItemCosine:
    """The similarity of two items is the cosine of their sets of raters, or its mean with that of their attributes."""

    def __init__(self, data: Dataset) -> None:
        self.raters, self.attributes = data.by_item, encode_item_attributes(data)
        self.rating_counts, self.item_count = data.by_item.degrees, len(data.item_ids)
        self.popular_items = np.argsort(-self.rating_counts, kind="stable").astype(np.int32)
        by_token = self.attributes.transpose(count_tokens(self.attributes))
        self.item_weights = 1 / np.sqrt(np.maximum(self.rating_counts, 1))
        self.items_by_rater = self._keep_most_rated(build_unit_adjacency(*data.by_user[:2]), MAX_ITEMS_PER_RATER)
        self.weighted_items_by_rater = self.items_by_rater._replace(
            values=self.item_weights[self.items_by_rater.indices]
        )
        self.items_by_token = self._keep_most_rated(by_token, MAX_DEGREE)
        self.is_described = self.rating_counts > 0
        if data.items is not None:
            indices = data.item_ids.get_indices(data.items["id"].to_numpy())
            self.is_described[
                indices[(indices >= 0) & data.items.drop(columns="id").notna().any(axis=1).to_numpy()]
            ] = True

    def find_top_items(self, items: np.ndarray, excluded: Adjacency, n: int) -> dict[str, np.ndarray]:
        """Return query_index, target, score and shared for the `n` best items for each of `items`.

        The most rated items are always candidates, so some scores may be 0.
        """
        raters, attributes = self.raters.take_rows(items), self.attributes.take_rows(items)
        shared_raters = SparseProduct(build_unit_adjacency(*raters[:2]), self.items_by_rater, self.item_count)
        sources = (
            shared_raters._replace(right=self.weighted_items_by_rater),
            SparseProduct(attributes, self.items_by_token, self.item_count),
        )
        popular_items = self.popular_items[: n + 1]
        pairs = union_edges(
            *(source.select_top_k(min(CANDIDATE_FACTOR * n, self.item_count), excluded) for source in sources),
            build_unit_adjacency(len(popular_items) * np.arange(len(items) + 1), np.tile(popular_items, len(items))),
        )
        pairs = pairs.filter_edges(look_up_values(excluded, pairs) == 0)
        shared_counts = shared_raters.compute_entries(pairs)
        scores = shared_counts * self.item_weights[items][pairs.sources] * self.item_weights[pairs.indices]
        if len(self.attributes.indices):
            tokens = self.attributes.take_rows(pairs.indices)
            products = tokens.values * look_up_values(attributes, tokens._replace(indptr=tokens.indptr[pairs.indptr]))
            scores = (scores + np.bincount(tokens.sources, products, len(scores))) / 2
        columns = {"query_index": pairs.sources, "target": pairs.indices, "score": scores.round(9)}
        return select_top_k_per_query(columns | {"shared": shared_counts.astype(int)}, n)

    def _keep_most_rated(self, items: Adjacency, count: int) -> Adjacency:
        return keep_largest_per_row(items, count, self.rating_counts[items.indices])
