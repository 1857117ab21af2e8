"""Training examples for RatingBlend: held-out ratings, with features computed from the other ratings."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges
from trustgraph.data.ids import sort_unique
from trustgraph.models.algorithms.als import WarmStart
from trustgraph.models.algorithms.csr import build_unit_adjacency, look_up_values, sum_rows
from trustgraph.models.algorithms.ranking_network import RankingExamples
from trustgraph.models.base import ArrayDict, concatenate_arrays
from trustgraph.models.item_attributes import encode_item_attributes
from trustgraph.models.query import RATING_TIMES, QueryBatch
from trustgraph.models.rating_blend.candidates import (
    CANDIDATE_SOURCES,
    RANKING_GROUP_WIDTHS,
    CandidateGraph,
    generate_candidates,
)
from trustgraph.models.rating_blend.config import RatingBlendConfig
from trustgraph.models.rating_blend.features import compute_features, get_prior_weights
from trustgraph.models.rating_blend.ranker import fit_ranker
from trustgraph.models.rating_blend.recency import RECENT_TRUST_LIKES
from trustgraph.models.rating_blend.shilling_filter import (
    discount_unverified_weights,
    filter_shilling_ratings,
    find_verified_users,
)
from trustgraph.models.rating_blend.signal_set import Signals
from trustgraph.models.rating_blend.stacking import fit_interval_scales, fit_stacker
from trustgraph.models.rating_blend.statistics import RatingScale, RatingStatistics
from trustgraph.models.timeline import Window, find_windows
from trustgraph.settings import MIN_WARM_USER_ROW_COUNT

_TRUST_GROUPS = (*CANDIDATE_SOURCES[1:], RECENT_TRUST_LIKES)
_LISTS_PER_BLOCK = 1000  # bounds the memory for the features of all candidates


class TrainingPlan(NamedTuple):
    """What a fit learns from, given what the data contains."""

    rated: Edges  # those that pass the shilling filter, sorted by user and item
    scale: RatingScale
    is_verified: np.ndarray
    attributes: Adjacency
    windows: list[Window]  # latest first; empty if the ratings have too little history
    signal_names: list[str]
    fold_count: int  # the windows, and then random folds
    ranking_fold_count: int  # the first folds, which also train the ranker

    @classmethod
    def from_dataset(cls, data: Dataset, config: RatingBlendConfig) -> "TrainingPlan":
        """Filter the ratings of `data`, and choose the windows and signals."""
        is_verified = find_verified_users(data, config.shilling)
        rated = filter_shilling_ratings(data.rated[np.argsort(data.rated.pairs)], is_verified, config.shilling)
        fold_count = min(ceil(config.target_rating_count * config.fold_count / max(len(rated), 1)), config.fold_count)
        windows = find_windows(rated, fold_count, config.windows)
        lists_per_fold = 1 + np.sum(1 - (1 - 1 / config.fold_count) ** np.bincount(rated.source))  # expected
        ranking_fold_count = len(windows) or int(
            np.clip(round(config.ranker.target_list_count / lists_per_fold), 1, fold_count)
        )
        attributes = encode_item_attributes(data)
        is_used = {"recency": windows, "content": len(attributes.indices), "graph_filter": data.likes}
        signal_names = [name for name in Signals._fields if is_used[name]]
        fold_counts = ranking_fold_count if data.likes else fold_count, ranking_fold_count
        scale = RatingScale.from_ratings(data.by_user.values)
        return cls(rated, scale, is_verified, attributes, windows, signal_names, *fold_counts)

    def fit_statistics(
        self, rated: Edges, config: RatingBlendConfig, seed: int, warm_start: WarmStart | None = None
    ) -> RatingStatistics:
        """Compute the statistics of `rated`, which are all or some of this plan's ratings."""
        return RatingStatistics.fit(
            rated, len(self.attributes.degrees), self.scale, self.is_verified, config, seed, warm_start
        )

    def fit_serving_arrays(
        self, config: RatingBlendConfig, seed: int, warm_start: WarmStart | None = None
    ) -> ArrayDict:
        """Return the arrays of the statistics and signals of all ratings."""
        statistics = self.fit_statistics(self.rated, config, seed, warm_start)
        signals = Signals.fit(self.rated, statistics, self.attributes, self.signal_names)
        return statistics.to_arrays() | signals.to_arrays()


class TrainingFold(NamedTuple):
    """One fold. `data` and `statistics` exclude the `held_out` ratings."""

    data: Dataset
    statistics: RatingStatistics
    signals: Signals
    trust: Adjacency
    held_out: Edges
    stack_features: Callable[[ArrayDict], np.ndarray]  # concatenates feature groups into a matrix
    random: np.random.Generator

    def build_rating_examples(self, is_latest: bool) -> ArrayDict:
        """Return held-out pairs' features and standardized ratings. `is_latest` marks them for calibration."""
        statistics, config = self.statistics, self.statistics.config
        target_count = 0 if self.data.likes else config.target_rating_count  # likes have no rating to predict
        users = self._sample_users(self.held_out, target_count / max(len(self.held_out), 1))
        queries, ratings = (
            self._build_queries(users),
            self.held_out.to_adjacency(len(self.data.user_ids)).take_rows(users),
        )
        query_features = statistics.compute_query_features(queries)
        features = compute_features(statistics, self.trust, queries, query_features, ratings.indptr, ratings.indices)
        return {
            "rating_features": self.stack_features(features.groups),
            "ratings": statistics.scale.standardize(ratings.values),
            "is_cold": (queries.ratings.degrees < MIN_WARM_USER_ROW_COUNT)[ratings.sources],
            "is_latest": np.full(len(ratings.values), is_latest),
            "prior_weights": get_prior_weights(features.groups, config.features),
        }

    def build_ranking_examples(self, used_fold_count: int) -> ArrayDict:
        """Return the features and gains of sampled candidates, for users whose candidates include a held-out like."""
        statistics = self.statistics
        like_edges = self.held_out[~(self.held_out.value < statistics.scale.median)]
        if self.signals.recency:  # a burst of fake likes must not teach the ranker what new users like
            weights, is_verified = np.ones(len(like_edges)), statistics.is_verified[like_edges.source]
            weights = discount_unverified_weights(like_edges.target, weights, is_verified, statistics.config.shilling)
            like_edges = like_edges[self.random.random(len(weights)) < weights]
        list_count = statistics.config.ranker.target_list_count / used_fold_count
        users = self._sample_users(like_edges, list_count / max(len(sort_unique(like_edges.source)), 1))
        likes = build_unit_adjacency(*like_edges.to_adjacency(len(self.data.user_ids))[:2])
        graph = CandidateGraph.from_statistics(statistics, self.trust)
        blocks = np.array_split(users, 1 + len(users) // _LISTS_PER_BLOCK)
        return concatenate_arrays([self._build_lists(graph, block, likes.take_rows(block)) for block in blocks])

    def find_overstated_features(self) -> np.ndarray:
        """Return a mask of the ranking features that see past a window's cutoff: those of mostly undated trust."""
        is_undated, widths = np.isnan(self.data.links.times), RANKING_GROUP_WIDTHS | self.signals.group_widths
        is_trust_overstated = bool(self.signals.recency) and 2 * is_undated.sum() > len(is_undated)
        return np.isin(list(widths), _TRUST_GROUPS).repeat(list(widths.values())) & is_trust_overstated

    def _build_lists(self, graph: CandidateGraph, users: np.ndarray, likes: Adjacency) -> ArrayDict:
        statistics, queries = self.statistics, self._build_queries(users)
        candidates, groups = generate_candidates(
            statistics, graph, queries, statistics.compute_query_features(queries), self.signals,
            np.ones(len(self.data.item_ids), bool),
            select_queries=lambda pairs: sum_rows(pairs._replace(values=look_up_values(likes, pairs))) > 0,
        )  # fmt: skip
        is_liked = look_up_values(likes, candidates) > 0
        negative_count = statistics.config.ranker.negatives_per_positive * is_liked.sum()
        sampling_rates = np.where(is_liked, 1, min(negative_count / max(len(is_liked), 1), 1))
        is_kept = self.random.random(len(is_liked)) < sampling_rates
        lengths = candidates.filter_edges(is_kept).degrees
        return {
            "ranking_features": self.stack_features({name: group[is_kept] for name, group in groups.items()}),
            "list_lengths": lengths[lengths > 0],
            # Each user counts once in a list's accuracy, but one with many likes is less noisy.
            "gains": (is_liked / np.sqrt(likes.degrees)[candidates.sources])[is_kept],
            "sampling_rates": sampling_rates[is_kept],
        }

    def _sample_users(self, edges: Edges, fraction: float) -> np.ndarray:
        """Return a random `fraction` of the users who have any of `edges`."""
        users = sort_unique(edges.source)
        return users[self.random.random(len(users)) < fraction]

    def _build_queries(self, users: np.ndarray) -> QueryBatch:
        return QueryBatch.from_dataset(self.data, users).with_times(
            RATING_TIMES if self.signals.recency else (), self.data
        )


def fit_task(context: tuple[ArrayDict, RatingBlendConfig, int], task: str) -> ArrayDict:
    """Return the arrays of the ranker if `task` is "ranking", or of the stacker if it is "rating"."""
    examples, blend_config, seed = context
    if task == "ranking":
        columns = (examples[key] for key in ("ranking_features", *RankingExamples._fields[1:]))
        return fit_ranker(RankingExamples(*columns), examples["is_overstated"], blend_config.ranker, seed)
    features, ratings, config = examples["rating_features"], examples["ratings"], blend_config.stacking
    is_cold, is_latest, prior_weights = examples["is_cold"], examples["is_latest"], examples["prior_weights"]
    stacker = fit_stacker(features, ratings, is_cold, prior_weights, config)
    if is_latest.any() and not is_latest.all():
        earlier = fit_stacker(features[~is_latest], ratings[~is_latest], is_cold[~is_latest], prior_weights, config)
        scales = fit_interval_scales(earlier, features[is_latest], ratings[is_latest], is_cold[is_latest], config)
        stacker = stacker._replace(interval_scales=scales)
    return stacker.to_arrays()
