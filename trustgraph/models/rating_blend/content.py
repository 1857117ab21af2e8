"""Candidates and ranking features from item attributes, which also reach items without ratings."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.csr import build_identity, keep_largest_per_row, subsample_rows, sum_rows
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.base import ArrayDict
from trustgraph.models.item_attributes import count_tokens
from trustgraph.models.rating_blend.config import ContentConfig
from trustgraph.models.rating_blend.signals import SignalQuery, SignalResult, append_relative_scores
from trustgraph.models.validation import validate_adjacency, validate_array

ATTRIBUTE_SIMILARITY = "attribute similarity"  # a feature group
RELATIVE_SIMILARITY_COLUMN = 4  # of that group

_get_identity = lru_cache(maxsize=2)(build_identity)  # so that a query costs no pass over all tokens


class ContentSignal(NamedTuple):
    """The items' attribute vectors, and the items to propose for each token."""

    config: ContentConfig
    attributes: Adjacency  # items x tokens
    popular_by_token: Adjacency  # tokens x items
    rare_by_token: Adjacency  # the same for items with few ratings or none
    token_shares: np.ndarray  # the mean attribute vector of all likes
    item_features: np.ndarray

    @classmethod
    def fit(
        cls, attributes: Adjacency, popularity: np.ndarray, rating_counts: np.ndarray, config: ContentConfig
    ) -> "ContentSignal":
        """Index `attributes`. `popularity` is each item's share of the likes."""
        by_token = attributes.transpose(count_tokens(attributes))
        item_count, token_popularity = len(popularity), by_token._replace(values=popularity[by_token.indices])
        # Leaving out the item's own likes makes the mean comparable between rated and unrated items.
        other_popularity = sum_rows(token_popularity)[attributes.indices] - popularity[attributes.sources]
        token_means = np.maximum(other_popularity, 0) * item_count / (by_token.degrees[attributes.indices] + 2)
        mean_popularity = sum_rows(attributes._replace(values=attributes.values**2 * token_means))
        max_popularity = np.zeros(item_count)
        np.maximum.at(max_popularity, attributes.sources, token_means)
        popular = by_token._replace(values=by_token.values * np.sqrt(token_popularity.values))
        rare = by_token._replace(values=by_token.values * (1 + mean_popularity[by_token.indices]) ** 0.25)
        rare = rare.filter_edges(rating_counts[by_token.indices] <= config.max_rare_rating_count)
        return cls(
            config, attributes, keep_largest_per_row(popular, config.items_per_token),
            keep_largest_per_row(rare, config.items_per_token),
            sum_rows(by_token._replace(values=by_token.values * token_popularity.values)),
            np.column_stack([mean_popularity, max_popularity]).astype(np.float32),
        )  # fmt: skip

    def validate(self, user_count: int, item_count: int) -> None:
        """Raise ValueError unless all arrays match this number of items."""
        validate_array("token_shares", self.token_shares, np.float64, None)
        validate_array("item_features", self.item_features, np.float32, item_count, 2)
        validate_adjacency("attributes", self.attributes, item_count, len(self.token_shares))
        for items in (self.popular_by_token, self.rare_by_token):
            validate_adjacency("items_by_token", items, len(self.token_shares), item_count)

    @property
    def group_widths(self) -> dict[str, int]:
        """The number of columns of each feature group."""
        return {ATTRIBUTE_SIMILARITY: 8, "attribute popularity": 2}

    @property
    def candidate_count(self) -> int:
        """The number of candidates that this signal adds to each list."""
        return 2 * self.config.quota

    def evaluate(self, query: SignalQuery) -> SignalResult:
        """Return the candidates and features for one batch."""
        config, queries, token_count = self.config, query.queries, len(self.token_shares)
        is_disliked = queries.ratings.values < query.statistics.scale.median
        history = queries.ratings._replace(values=np.where(is_disliked, config.dislike_weight, 1.0))
        histories = [history, query.latest_items] if len(query.latest_items.indices) else [history]
        no_tokens = Adjacency.empty(len(queries.user_indices))
        profiles = []
        for items in histories:
            items = subsample_rows(items._replace(values=items.values / (sum_rows(items) + 1)[items.sources]))
            profiles.append(
                SparseProduct(items, self.attributes, token_count).select_top_k(config.profile_size, no_tokens)
            )

        identity = _get_identity(token_count)

        def compute_features(candidates: Adjacency) -> ArrayDict:
            tokens = self.attributes.take_rows(candidates.indices)
            query_tokens, pairs = tokens._replace(indptr=tokens.indptr[candidates.indptr]), tokens.sources
            shares, scores = self.token_shares[tokens.indices], []
            for profile in profiles:
                weights = SparseProduct(profile, identity, token_count).compute_entries(query_tokens) * tokens.values
                scores += [
                    np.bincount(pairs, w, len(candidates.indices))
                    for w in (weights, weights / (shares + config.share_smoothing))
                ]
            return {
                ATTRIBUTE_SIMILARITY: append_relative_scores(scores[:2] + scores[-2:], candidates),
                "attribute popularity": self.item_features[candidates.indices],
            }

        candidates = [
            SparseProduct(profiles[-1], items, len(self.item_features)).select_top_k(
                config.quota, queries.excluded_items
            )
            for items in (self.popular_by_token, self.rare_by_token)
        ]
        return SignalResult(candidates, compute_features)
