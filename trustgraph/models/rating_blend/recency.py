"""Candidates and ranking features from times: trending items, related users' recent likes, and rating sequences."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.edges import Adjacency, Edges
from trustgraph.models.algorithms.csr import keep_largest_per_row, subsample_rows, sum_rows
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.base import ArrayDict
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.config import RatingBlendConfig, RecencyConfig
from trustgraph.models.rating_blend.shilling_filter import discount_unverified_weights
from trustgraph.models.rating_blend.signals import SignalQuery, SignalResult, append_relative_scores
from trustgraph.models.timeline import compute_ages, get_age_ranges, rank_within_rows, sort_times
from trustgraph.models.validation import require_valid, validate_adjacency, validate_array

RECENT_TRUST_LIKES = "recent likes of trust neighbours"  # a feature group

_RECENT = 3  # the index in `half_lives` that counts as recent where only one is used
_PRIOR_COLUMNS = [2, 3, 4, 7, 8, 9, 11]  # of `item_trends`: the shares of likes at the medium half-lives


class RecencySignal(NamedTuple):
    """The statistics of the training ratings that depend on their times."""

    config: RecencyConfig
    timeline: np.ndarray
    item_trends: np.ndarray
    trending_items: np.ndarray  # all items, by their best rank in any trend
    recent_likes: Adjacency  # users x items, decayed
    latest_likes: Adjacency  # the same with a shorter half-life
    transitions: Adjacency  # items x items that the same users liked at about the same time

    @classmethod
    def fit(
        cls,
        rated: Edges,
        is_liked: np.ndarray,
        is_verified: np.ndarray,
        item_count: int,
        blend_config: RatingBlendConfig,
    ) -> "RecencySignal":
        """Compute the statistics of `rated`. `is_verified` has a value for each user."""
        config, user_count, users, items = blend_config.recency, len(is_verified), rated.source, rated.target
        timeline = sort_times(rated.times)
        ages = compute_ages(timeline, rated.times)
        mean_ages, is_rater_verified = ages.mean, is_verified[users]

        def compute_shares(weights: np.ndarray, half_lives: tuple[float, ...]) -> list[np.ndarray]:
            sums = []
            for half_life in half_lives:
                decayed = weights * ages.compute_decay(half_life)
                decayed = discount_unverified_weights(items, decayed, is_rater_verified, blend_config.shilling)
                sums.append(np.bincount(items, decayed, item_count))
            return [column / (column.sum() + 1e-30) for column in sums]

        # Each user counts once in a list's accuracy, so a like by a very active user says less.
        user_weights = 1 / np.sqrt(1 + np.bincount(users)[users])
        is_new_user = get_age_ranges(users, mean_ages, user_count)[1][users] - mean_ages < config.new_user_age
        like_shares = compute_shares(is_liked, config.half_lives)
        weighted_shares = compute_shares(is_liked * user_weights, config.half_lives[1:])
        new_user_shares = compute_shares(is_liked * is_new_user * user_weights, config.half_lives[_RECENT:])
        rating_shares = compute_shares(np.ones(len(users)), config.half_lives[1::2])
        shares = [*like_shares, *weighted_shares, *new_user_shares, *rating_shares]
        smoothing, like_smoothing = np.array([1, config.like_fraction_smoothing]) / (len(rated) + 1)
        growth = [
            (short + smoothing) / (long + smoothing) for short, long in zip(like_shares, like_shares[2:], strict=False)
        ]
        like_fraction = (like_shares[_RECENT] + like_smoothing) / (rating_shares[1] + like_smoothing)
        columns = [*shares, *growth, like_fraction, *get_age_ranges(items, mean_ages, item_count)]

        best_ranks = np.full(item_count, item_count)
        for share in (*weighted_shares, *new_user_shares):
            order = np.argsort(-share, kind="stable")[: np.count_nonzero(share)]
            best_ranks[order] = np.minimum(best_ranks[order], np.arange(len(order)))

        def select_decayed_likes(half_life: float) -> Adjacency:
            weights = is_liked * ages.compute_decay(half_life)
            return subsample_rows(Edges(users, items, weights)[weights > config.min_weight].to_adjacency(user_count))

        recent_likes, latest_likes = map(select_decayed_likes, config.like_half_lives)
        return cls(
            config, timeline, np.array(columns, np.float32).T.copy(),
            np.argsort(best_ranks, kind="stable").astype(np.int32),
            recent_likes, latest_likes,
            _count_transitions(Edges(users, items, mean_ages)[is_liked], item_count, config),
        )  # fmt: skip

    def validate(self, user_count: int, item_count: int) -> None:
        """Raise ValueError unless all arrays match these numbers of users and items."""
        validate_array("timeline", self.timeline, np.float64, None, finite=False)
        validate_array("item_trends", self.item_trends, np.float32, item_count, self.group_widths["trends"])
        validate_array("trending_items", self.trending_items, np.int32, item_count)
        require_valid("trending_items", np.array_equal(np.sort(self.trending_items), np.arange(item_count)))
        for likes in (self.recent_likes, self.latest_likes):
            validate_adjacency("recent_likes", likes, user_count, item_count)
        validate_adjacency("transitions", self.transitions, item_count, item_count)

    def compute_prior_log_odds(self, items: np.ndarray) -> np.ndarray:
        """Return the log of each item's recent share of likes, which ranks where there is too little data to train."""
        shares = self.item_trends[items][:, _PRIOR_COLUMNS].mean(axis=1, dtype=float)
        return np.log(shares.clip(0) + self.config.prior_share_smoothing)

    def get_trend_growth(self, item: int) -> float | None:
        """Return the factor by which a trending item's recent share of likes exceeds its long-term share, or None."""
        shares = self.item_trends[item, : len(self.config.half_lives)]
        if item < 0 or np.sum(self.item_trends[:, _RECENT] > shares[_RECENT]) >= self.config.trending_quota:
            return None
        growth = float(shares[_RECENT - 1 : _RECENT + 1].max() / (shares[-1] + 1e-30))
        return growth if growth >= self.config.min_trending_growth else None

    @property
    def group_widths(self) -> dict[str, int]:
        """The number of columns of each feature group."""
        return {"trends": 24, "recent likes": 8, RECENT_TRUST_LIKES: 8, "user activity": 4}

    @property
    def candidate_count(self) -> int:
        """The number of candidates that this signal adds to each list."""
        return 3 * self.config.quota + self.config.trending_quota

    @property
    def recent_shares(self) -> np.ndarray:
        """Each item's share of the recent likes."""
        return self.item_trends[:, _RECENT].astype(float)

    def weight_history(self, queries: QueryBatch) -> tuple[Adjacency, Adjacency]:
        """Return the age of each of the queries' ratings, and their latest ratings, decayed by rank."""
        ages = queries.ratings._replace(values=compute_ages(self.timeline, queries.times.ratings).mean)
        weights = 0.5 ** (rank_within_rows(ages) / self.config.history_half_life)
        return ages, subsample_rows(ages._replace(values=weights).filter_edges(weights > self.config.min_weight))

    def evaluate(self, query: SignalQuery) -> SignalResult:
        """Return the candidates and features for one batch."""
        config, item_count, queries = self.config, len(self.item_trends), query.queries
        query_count = len(queries.user_indices)
        ages, latest_items = query.ages, query.latest_items
        latest_raters = query.find_similar_raters(latest_items, config.similar_rater_count)
        similar_raters, trustees, trusters, two_hops = query.source_users
        products = [
            SparseProduct(users, likes, item_count)
            for users, likes in (
                (similar_raters, self.recent_likes),
                (similar_raters, self.latest_likes),
                (latest_raters, self.recent_likes),
                (latest_items, self.transitions),
                (trustees, self.latest_likes),
                (trustees, self.recent_likes),
                (trusters, self.latest_likes),
                (two_hops, self.latest_likes),
            )
        ]
        sources, item_ages = ages.sources, self.item_trends[ages.indices, -1] - ages.values
        user_features = np.column_stack([
            *get_age_ranges(sources, ages.values, query_count),
            np.bincount(sources, 0.5 ** (ages.values / config.activity_half_life), query_count),
            np.bincount(sources, item_ages, query_count) / np.maximum(ages.degrees, 1),
        ])  # fmt: skip

        def compute_features(candidates: Adjacency) -> ArrayDict:
            scores = [product.compute_entries(candidates) for product in products]
            return {
                "trends": self.item_trends[candidates.indices],
                "recent likes": append_relative_scores(scores[:4], candidates),
                RECENT_TRUST_LIKES: append_relative_scores(scores[4:], candidates),
                "user activity": user_features[candidates.sources],
            }

        candidates = [product.select_top_k(config.quota, queries.excluded_items) for product in products[2:5]]
        return SignalResult(candidates, compute_features)


def _count_transitions(likes: Edges, item_count: int, config: RecencyConfig) -> Adjacency:
    """Return how often two items are within `transition_distance` of each other in a user's likes, sorted by age."""
    tie_breaks = pd.util.hash_array(likes.pairs)  # sorting ties by item would connect items with adjacent ids
    likes = likes[np.lexsort((tie_breaks, likes.value, likes.source))]
    parts = []
    for distance in range(1, config.transition_distance + 1):
        later, earlier = likes[:-distance], likes[distance:]
        weights = 0.5 ** (later.value / config.transition_half_life) / np.sqrt(distance)
        pairs = Edges(earlier.target, later.target, weights)[later.source == earlier.source]
        parts += [pairs, Edges(pairs.target, pairs.source, pairs.value / 2)]
    counts = Edges.concatenate(*parts).to_adjacency(item_count)
    counts = counts._replace(values=counts.values / np.sqrt(sum_rows(counts) + 1)[counts.sources])
    return keep_largest_per_row(counts, config.transition_count)
