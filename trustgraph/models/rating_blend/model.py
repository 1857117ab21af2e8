"""RatingBlend: a stack of biases, neighborhood features and factors, trained on held-out ratings."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from propcache import cached_property

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, expand_ranges
from trustgraph.data.ids import Id
from trustgraph.models.algorithms.bfs import TrustAdjacency
from trustgraph.models.algorithms.csr import get_degrees
from trustgraph.models.algorithms.ranking_network import RankingNetwork
from trustgraph.models.algorithms.top_contributors import TopContributors
from trustgraph.models.algorithms.top_k import select_top_k_per_query, select_top_k_per_row
from trustgraph.models.base import ArrayDict, RatingModel, concatenate_arrays
from trustgraph.models.drift import build_warm_start, compute_changed_fraction
from trustgraph.models.explanation import Explanation, build_rating_explanation, find_trust_paths, validate_single_id
from trustgraph.models.feature_groups import encode_group_names, read_group_names
from trustgraph.models.query import RATING_TIMES, QueryBatch
from trustgraph.models.rating_blend.biases import BIAS
from trustgraph.models.rating_blend.candidates import RANKING_GROUP_WIDTHS, CandidateGraph, generate_candidates
from trustgraph.models.rating_blend.config import RatingBlendConfig
from trustgraph.models.rating_blend.features import (
    RATING_FEATURE_COUNT,
    compute_features,
    select_rater_columns,
)
from trustgraph.models.rating_blend.ranker import RANKER_KEY_PREFIX, Ranker, read_ranker
from trustgraph.models.rating_blend.rater_features import TRUST_DEPTH
from trustgraph.models.rating_blend.signal_set import Signals
from trustgraph.models.rating_blend.stacking import Stacker
from trustgraph.models.rating_blend.statistics import QueryFeatures, RatingStatistics
from trustgraph.models.rating_blend.training import TrainingFold, TrainingPlan, fit_task
from trustgraph.models.runtime.fork_safety import limit_to_one_thread
from trustgraph.models.runtime.parallel import map_blocks
from trustgraph.models.validation import validate_array
from trustgraph.settings import MIN_WARM_USER_ROW_COUNT, validate_integer

_DATA_SUMMARY_KEY = "taught_on"  # in a model file: `_summarize_data` at the last full fit
_DRIFT_KEY = "drift"  # the sum of the changed fractions since then; absent after a full fit


class RatingBlend(RatingModel):
    """The default rating model. It predicts ratings with an 80% interval, and ranks items by the odds of a like.

    `support` is the number of the item's raters who have a nonzero weight. `source` is "fallback" for a user with
    neither ratings nor links, who gets the item's shrunk mean, and for an item without ratings.

    Args:
        seed: The random seed.

    Raises:
        InputError: `seed` is not a non-negative integer.
    """

    name = "rating-blend"
    has_stable_lists = True
    config: ClassVar[RatingBlendConfig] = RatingBlendConfig()
    _mapped_properties: ClassVar[dict[str, type]] = {"_candidate_graph": CandidateGraph}  # see serialization.py

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed=validate_integer("seed", seed, minimum=0))

    def explain(self, user: Id, item: Id, *, own: Dataset | None = None) -> Explanation:
        """Decompose a predicted rating into the contributions of the item's raters.

        Args:
            user: The user's id.
            item: The item's id.
            own: The user's current ratings and links, to use instead of those in the training data.

        Returns:
            An explanation whose `baseline` and contributions sum to the rating.

        Raises:
            InputError: The model is not fitted or has no ratings, or `user` or `item` is not a single id.
        """
        user_ids, item_ids = validate_single_id(user, "user"), validate_single_id(item, "item")
        self._require_ratings()
        data, statistics, scale = self.data, self._statistics, self._statistics.scale
        query, items = self._build_queries(user_ids, own), data.item_ids.get_indices(item_ids)
        query_features = statistics.compute_query_features(query)
        top = self._predict_ratings(
            query, query_features, np.array([0, 1]), items, self.config.features.max_rater_count
        )
        rating = top["rating"].item()
        raters, weights, contributions = (top[name][0, : top["support"][0]] for name in TopContributors._fields)
        ratings = data.by_item.take_rows(items)
        table = find_trust_paths(data, user_ids.item(), query, raters, TRUST_DEPTH, own).assign(
            rating=ratings.values[np.searchsorted(ratings.indices, raters)], weight=weights, contribution=contributions
        )

        user_bias = scale.standard_deviation * query_features.profiles[0, BIAS]
        item_bias = scale.standard_deviation * statistics.item_profiles[items[0], BIAS]
        baseline = rating - contributions.sum()
        summary = (
            f"{scale.mean:.2f} is the overall average, their general level adds {user_bias:+.2f}, "
            f"the item's {item_bias:+.2f}, {len(table)} {'person' if len(table) == 1 else 'people'} who "
            f"rated it {contributions.sum():+.2f}, and their rating habits and all else "
            f"{baseline - scale.mean - user_bias - item_bias:+.2f}"
        )
        explanation = build_rating_explanation(data, user_ids.item(), item_ids.item(), rating, baseline, table, summary)
        if self._signals.recency and (growth := self._signals.recency.get_trend_growth(items[0])):
            trend = f"It is trending, which raises it in lists: its share of likes has grown {growth:.1f}-fold."
            return replace(explanation, sentence=f"{explanation.sentence} {trend}")
        return explanation

    def _predict(self, queries: QueryBatch, indptr: np.ndarray, items: np.ndarray) -> ArrayDict:
        return self._predict_ratings(queries, self._statistics.compute_query_features(queries), indptr, items)

    def _predict_ratings(
        self, queries: QueryBatch, query_features: QueryFeatures, indptr: np.ndarray, items: np.ndarray,
        contributor_count: int = 0,
    ) -> ArrayDict:  # fmt: skip
        """Return the columns of `_predict` and, with a `contributor_count`, those of `TopContributors`."""
        statistics, pair_counts = self._statistics, indptr[1:] - indptr[:-1]
        is_cold = queries.ratings.degrees < MIN_WARM_USER_ROW_COUNT
        weights = select_rater_columns(self._stacker.linear_weights)[is_cold.astype(int)] if contributor_count else None
        groups, support, top = compute_features(
            statistics, self._trust, queries, query_features, indptr, items, contributor_count, weights
        )
        standardized, half_widths = self._stacker.predict(self._stack_features(groups), is_cold.repeat(pair_counts))
        is_unknown_user = ~queries.has_edges.repeat(pair_counts)
        standardized = np.where(is_unknown_user, statistics.item_profiles[items, BIAS], standardized)
        intervals = np.array([standardized, standardized - half_widths, standardized + half_widths])
        ratings, lows, highs = intervals * np.nan if self.data.likes else statistics.scale.unstandardize(intervals)
        sources = self._label_sources(is_unknown_user | (get_degrees(self.data.by_item, items) == 0))
        columns = {"rating": ratings, "support": support, "source": sources, "low": lows, "high": highs}
        if contributor_count:
            columns |= top._replace(contributions=top.contributions * statistics.scale.standard_deviation)._asdict()
        return columns

    def _recommend(self, queries: QueryBatch, n: int, is_allowed: np.ndarray) -> ArrayDict:
        return self._recommend_with_contributors(queries, n, is_allowed, 0)

    def _recommend_with_contributors(
        self, queries: QueryBatch, n: int, is_allowed: np.ndarray, contributor_count: int
    ) -> ArrayDict:
        statistics, query_count = self._statistics, len(queries.user_indices)
        query_features = statistics.compute_query_features(queries)
        candidates, groups = generate_candidates(
            statistics, self._candidate_graph, queries, query_features, self._signals, is_allowed, n
        )
        (_, items, prior_log_odds), query_indices = candidates, candidates.sources
        features = self._stack_features({name: groups[name] for name in self._ranker_groups})
        if (recency := self._signals.recency) and not isinstance(self._ranker, RankingNetwork):
            prior_log_odds += recency.compute_prior_log_odds(items)
        scores = 1 / (1 + np.exp(-self._ranker.predict(features) - prior_log_odds))
        order = select_top_k_per_row(candidates._replace(values=scores), len(items))
        _, ranks = expand_ranges(candidates.degrees)
        user_means = statistics.scale.unstandardize(query_features.profiles[:, BIAS])

        # An item whose whole interval is below the user's mean is demoted to the end of the list. So ratings are
        # predicted for growing windows of ranks, until each user has n items that are not demoted.
        windows, missing_counts, start_rank, end_rank = [], np.full(query_count, n), 0, n
        while True:
            pairs = order[(start_rank <= ranks) & (ranks < end_rank) & (missing_counts > 0)[query_indices]]
            pair_queries = query_indices[pairs]
            indptr = np.searchsorted(pair_queries, np.arange(query_count + 1))
            predictions = self._predict_ratings(queries, query_features, indptr, items[pairs], contributor_count)
            is_demoted = predictions["high"] < user_means[pair_queries]
            ranking = {"query_index": pair_queries, "target": items[pairs], "score": scores[pairs] - is_demoted}
            windows.append(ranking | predictions)
            missing_counts -= np.bincount(pair_queries[~is_demoted], minlength=query_count)
            if not np.any((missing_counts > 0) & (candidates.degrees > end_rank)):
                columns = select_top_k_per_query(concatenate_arrays(windows), n)
                if not len(self.data.rated):  # the items are known only from an items table, and there is no scale
                    columns |= dict.fromkeys(("rating", "low", "high"), columns["rating"] * np.nan)
                return columns
            start_rank, end_rank = end_rank, 3 * end_rank

    def _stack_features(self, groups: ArrayDict) -> np.ndarray:
        return np.concatenate(list(groups.values()), axis=1, dtype=np.float32)

    def _fit_params(self) -> ArrayDict:
        with limit_to_one_thread("blas"):  # for the same rounding on any number of cores
            statistics, examples = self._build_training_examples()
            context = examples, self.config, self.options["seed"]
            stacker, ranker = map_blocks(fit_task, context, ["rating", "ranking"], "Training the rating model")
        signal_groups = Signals.from_arrays(statistics, self.config).group_widths
        ranker |= encode_group_names(RANKER_KEY_PREFIX, RANKING_GROUP_WIDTHS | signal_groups)
        return statistics | stacker | ranker | {_DATA_SUMMARY_KEY: _summarize_data(self.data)}

    def _update_params(self, previous_model: Self) -> ArrayDict:
        old_summary, new_summary = previous_model.fitted_params[_DATA_SUMMARY_KEY], _summarize_data(self.data)
        is_small = len(self.data.rated) + len(self.data.stated) <= self.config.full_refit_max_edge_count
        if is_small or np.any(np.abs(new_summary - old_summary) > self.config.max_drift * old_summary):
            return self._fit_params()
        drift = previous_model.fitted_params.get(_DRIFT_KEY, np.zeros(1))
        drift = drift + compute_changed_fraction(previous_model.data, self.data)
        if drift > self.config.max_drift:
            return self._fit_params()
        plan = TrainingPlan.from_dataset(self.data, self.config)
        if plan.signal_names != previous_model._signals.names:
            return self._fit_params()
        old, new, item_factors = previous_model.data, self.data, previous_model._statistics.item_factors
        warm_start = build_warm_start(item_factors, old.item_ids, old.by_item, new.item_ids, new.by_item)
        serving_arrays = plan.fit_serving_arrays(self.config, self.options["seed"], warm_start)
        return previous_model.fitted_params | serving_arrays | {_DRIFT_KEY: drift}

    def _validate_fitted_params(self) -> None:
        summary = self.fitted_params[_DATA_SUMMARY_KEY].astype(float)  # format 1 has integers if there are no ratings
        validate_array(_DATA_SUMMARY_KEY, summary, np.float64, 3)
        validate_array(_DRIFT_KEY, self.fitted_params.get(_DRIFT_KEY, np.zeros(1)), np.float64, 1)
        self._statistics.validate(len(self.data.user_ids), len(self.data.item_ids))
        self._stacker.validate(RATING_FEATURE_COUNT)
        self._signals.validate(len(self.data.user_ids), len(self.data.item_ids), self._statistics.item_factors.shape[1])
        widths = RANKING_GROUP_WIDTHS | self._signals.group_widths
        self._ranker.validate(sum(widths[name] for name in self._ranker_groups))

    def _build_training_examples(self) -> tuple[ArrayDict, ArrayDict]:
        """Return the arrays of the statistics and signals of all ratings, and the examples of the required folds."""
        plan = TrainingPlan.from_dataset(self.data, self.config)
        folds = [None, *range(plan.fold_count)]
        statistics, *fold_examples = map_blocks(_build_fold_examples, (self, plan), folds, "Computing rating features")
        keys = fold_examples[0].keys() - {"prior_weights", "is_overstated"}
        examples = {key: np.concatenate([fold[key] for fold in fold_examples if key in fold]) for key in keys}
        return statistics, fold_examples[0] | examples

    @cached_property
    def _statistics(self) -> RatingStatistics:
        return RatingStatistics.from_arrays(self.fitted_params, self.config)

    @cached_property
    def _signals(self) -> Signals:
        return Signals.from_arrays(self.fitted_params, self.config)

    @property
    def _time_fields(self) -> tuple[str, ...]:
        return RATING_TIMES if self._signals.recency else ()

    @cached_property
    def _stacker(self) -> Stacker:
        return Stacker.from_arrays(self.fitted_params)

    @cached_property
    def _ranker(self) -> Ranker:
        return read_ranker(self.fitted_params)

    @cached_property
    def _ranker_groups(self) -> list[str]:
        return read_group_names(self.fitted_params, RANKER_KEY_PREFIX, default=RANKING_GROUP_WIDTHS)

    @cached_property
    def _trust(self) -> Adjacency:
        return TrustAdjacency.from_dataset(self.data).outgoing

    @cached_property
    def _candidate_graph(self) -> CandidateGraph:
        return CandidateGraph.from_statistics(self._statistics, self._trust)


def _summarize_data(data: Dataset) -> np.ndarray:
    """Return the rating count, the link count and the standard deviation of the ratings."""
    standard_deviation = np.nan_to_num(data.by_user.values).std() if len(data.rated) else 0
    return np.array([len(data.rated), len(data.stated), standard_deviation], float)


def _build_fold_examples(context: tuple[RatingBlend, TrainingPlan], fold_index: int | None) -> ArrayDict:
    """Return the training examples of one fold, or for None the statistics and signals of all ratings.

    The first folds are the plan's windows. If there are any, the remaining random folds train only the stacker.
    """
    model, plan = context
    config, seed, rated, windows = model.config, model.options["seed"], plan.rated, plan.windows
    if fold_index is None:
        return plan.fit_serving_arrays(config, seed)
    random = np.random.default_rng(seed)
    if fold_index < len(windows):
        window = windows[fold_index]
        data, held_out = window.select_past(model.data.with_edges(rated=rated)), window.select_labels(rated)
        trust = TrustAdjacency.from_dataset(data).outgoing
    else:
        is_held_out = random.permutation(len(rated)) % config.fold_count == fold_index
        data, held_out, trust = model.data.with_edges(rated=rated[~is_held_out]), rated[is_held_out], model._trust
    statistics, trains_ranker = plan.fit_statistics(data.rated, config, seed), fold_index < plan.ranking_fold_count
    signals = Signals.fit(data.rated, statistics, plan.attributes, plan.signal_names if trains_ranker else ())
    fold_random = random.spawn(config.fold_count)[fold_index]
    fold = TrainingFold(data, statistics, signals, trust, held_out, model._stack_features, fold_random)
    examples = fold.build_rating_examples(is_latest=fold_index < len(windows) / 2)
    examples["is_overstated"] = fold.find_overstated_features()
    return examples | fold.build_ranking_examples(plan.ranking_fold_count) if trains_ranker else examples
