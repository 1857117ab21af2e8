"""Features for rating prediction: weighted mean residuals of the item's raters and of the user's other items."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.als import dot_product
from trustgraph.models.algorithms.csr import build_unit_adjacency
from trustgraph.models.algorithms.top_contributors import (
    TopContributors,
    allocate_top_contributors,
)
from trustgraph.models.base import ArrayDict
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.biases import BIAS, BIAS_SLOPE, LOG_COUNT, RESIDUAL_VARIANCE
from trustgraph.models.rating_blend.config import FeatureConfig
from trustgraph.models.rating_blend.rater_features import RATER_WEIGHTINGS, RaterSums, sum_rater_residuals
from trustgraph.models.rating_blend.statistics import QueryFeatures, RatingStatistics, normalize_rows
from trustgraph.models.runtime.jit import get_row, kernel

RATING_FEATURE_COUNT = 43

# Names of feature groups.
USER_BIAS, ITEM_BIAS = "user bias", "item bias"
ITEM_WEIGHTINGS = ("similar item factors", "similar item popularity")

_RATER_WEIGHTING_COUNT = len(RATER_WEIGHTINGS)


class RatingFeatures(NamedTuple):
    """The features of (user, item) pairs. A weighted mean residual is sum(w residual) / (sum(|w|) + shrinkage)."""

    groups: ArrayDict  # a group's first column shifts the rating directly; stored trees depend on the order
    support: np.ndarray  # the number of the item's raters who have a nonzero weight
    contributors: TopContributors  # of the standardized rating; empty rows unless `compute_features` is asked for them


def select_rater_columns(column_weights: np.ndarray) -> np.ndarray:
    """Return those of the weights of all features that apply to the mean residual of each of RATER_WEIGHTINGS."""
    first_column = 2 * (LOG_COUNT + 1)  # after the groups USER_BIAS and ITEM_BIAS
    return column_weights[..., first_column + 2 * np.arange(_RATER_WEIGHTING_COUNT)]


def get_prior_weights(groups: ArrayDict, config: FeatureConfig) -> np.ndarray:
    """Return each column's weight before training. Only the biases and the weighted mean residuals have one."""
    priors = dict.fromkeys(RATER_WEIGHTINGS + ITEM_WEIGHTINGS, config.residual_prior_weight)
    priors |= {USER_BIAS: 1.0, ITEM_BIAS: 1.0}
    weights = np.zeros(sum(group.shape[1] for group in groups.values()))
    weights[_get_first_columns(groups)] = [priors.get(name, 0.0) for name in groups]
    return weights


def _get_first_columns(groups: ArrayDict) -> np.ndarray:
    return np.cumsum([0, *(group.shape[1] for group in groups.values())])[:-1]


def compute_features(
    statistics: RatingStatistics, trust: Adjacency, queries: QueryBatch, query_features: QueryFeatures,
    indptr: np.ndarray, items: np.ndarray, contributor_count: int = 0, rater_columns: np.ndarray | None = None,
) -> RatingFeatures:  # fmt: skip
    """Return the features of each of `items[indptr[q]:indptr[q + 1]]`, for each query q.

    Also find the `contributor_count` raters who add most to the sum of the mean residuals times `rater_columns[q]`.
    """
    config = statistics.config.features
    neighbors, residuals = query_features.trust_neighbors, query_features.residuals
    neighbor_factors = average_over_neighbors(neighbors, statistics.user_unit_factors, config.neighbor_shrinkage)
    unit_factors = normalize_rows(
        normalize_rows(query_features.factors) + neighbor_factors[:, 0, :-1] + neighbor_factors[:, 1, :-1]
    )
    sums, support = np.zeros((len(items), len(config.residual_shrinkage), 2)), np.zeros(len(items), np.int64)
    contributors = allocate_top_contributors(len(items), contributor_count)
    rater_columns = np.empty((0, 0)) if rater_columns is None else np.ascontiguousarray(rater_columns, float)
    pairs, output = build_unit_adjacency(indptr, items), RaterSums(sums, support, contributors)
    sum_rater_residuals(statistics, trust, queries, query_features, unit_factors, pairs, rater_columns, output)
    _accumulate_item_residuals(
        residuals, indptr, items, statistics.item_factors, statistics.item_profiles, config.max_history_count, sums
    )
    sums[:, :, 0] /= sums[:, :, 1] + config.residual_shrinkage
    sums[:, :, 1] = np.log1p(sums[:, :, 1])

    query_indices = pairs.sources
    user_profiles, item_profiles = query_features.profiles[query_indices], statistics.item_profiles[items]
    pair_factors = np.stack([unit_factors[query_indices], normalize_rows(statistics.item_factors[items])], axis=1)
    neighbor_profiles = average_over_neighbors(neighbors, statistics.user_profiles, config.neighbor_shrinkage)
    interactions = user_profiles[:, [BIAS_SLOPE, BIAS, BIAS]] * item_profiles[:, [BIAS, RESIDUAL_VARIANCE, BIAS]]
    groups = {
        USER_BIAS: user_profiles[:, : LOG_COUNT + 1],
        ITEM_BIAS: item_profiles[:, : LOG_COUNT + 1],
        **{name: sums[:, index] for index, name in enumerate(RATER_WEIGHTINGS + ITEM_WEIGHTINGS)},
        "user statistics": user_profiles[:, RESIDUAL_VARIANCE:],
        "item statistics": item_profiles[:, RESIDUAL_VARIANCE:],
        "bias interactions": interactions,
        "biases predicted from factors": np.einsum("psk,sk->ps", pair_factors, statistics.bias_coefficients),
        "biases of trust neighbours": neighbor_profiles[:, :, [BIAS, -1]].reshape(-1, 4)[query_indices],
    }
    return RatingFeatures(groups, support, contributors)


@kernel
def _accumulate_item_residuals(
    query_residuals: Adjacency, indptr: np.ndarray, items: np.ndarray, factors: np.ndarray, profiles: np.ndarray,
    max_history_count: int, sums: np.ndarray,
) -> None:  # fmt: skip
    """Add sum(w residual) and sum(w) over the items that the query user rated.

    For each of ITEM_WEIGHTINGS, w is: max(cosine of the factors, 0)^2; 1 / (1 + (log_count - log_count')^2 / 2)^2.
    """
    for query_index in range(len(indptr) - 1):
        rated_items, residuals = get_row(query_residuals, query_index)
        for pair in range(indptr[query_index], indptr[query_index + 1]):
            item = items[pair]
            squared_norm = dot_product(factors[item], factors[item])
            for index in range(0, len(rated_items), 1 + len(rated_items) // max_history_count):
                rated_item = rated_items[index]
                norm_product = squared_norm * dot_product(factors[rated_item], factors[rated_item]) + 1e-30
                factor_weight = max(dot_product(factors[item], factors[rated_item]), 0) ** 2 / norm_product
                popularity_weight = (
                    1 / (1 + (profiles[item, LOG_COUNT] - profiles[rated_item, LOG_COUNT]) ** 2 / 2) ** 2
                )
                for weighting, weight in enumerate((factor_weight, popularity_weight), _RATER_WEIGHTING_COUNT):
                    sums[pair, weighting, 0] += weight * residuals[index]
                    sums[pair, weighting, 1] += weight


@kernel
def average_over_neighbors(
    neighbors: tuple[Adjacency, Adjacency], user_values: np.ndarray, shrinkage: int
) -> np.ndarray:
    """Return [query, trustees or trusters]: sum(user_values) / (n + shrinkage) over n neighbors, then log(1 + n)."""
    averages = np.zeros((len(neighbors[0].indptr) - 1, 2, user_values.shape[1] + 1), np.float32)
    for query_index in range(len(averages)):
        for direction in range(2):
            users, average = get_row(neighbors[direction], query_index)[0], averages[query_index, direction]
            for user in users:
                for column in range(user_values.shape[1]):
                    average[column] += user_values[user, column] / np.float32(len(users) + shrinkage)
            average[-1] = np.log1p(len(users))
    return averages
