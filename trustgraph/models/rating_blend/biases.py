"""Profiles: the bias and other rating statistics of each user and item, on standardized ratings."""

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.rating_blend.config import BiasConfig
from trustgraph.models.runtime.jit import get_row, kernel

# The columns of a profile, in their stored order. A counterpart is a user's item, or an item's user.
BIAS = 0
LOG_COUNT = 1  # log(1 + the number of ratings)
RESIDUAL_VARIANCE = 2
MEAN = 3
VARIANCE = 4
TOP_FRACTION = 5  # of ratings at the top of the scale
LOW_FRACTION = 6  # of ratings below `low_rating_threshold`
BIAS_SLOPE = 7  # of the residuals on the counterparts' biases
LOW_ACTIVITY_RESIDUAL = 8  # the mean of rating - bias, weighted towards counterparts with few ratings
COUNTERPART_BIAS = 9  # the mean over the counterparts
COUNTERPART_LOG_COUNT = 10
PROFILE_COLUMN_COUNT = 11


def fit_profiles(
    by_user: Adjacency, by_item: Adjacency, max_rating: float, config: BiasConfig
) -> tuple[np.ndarray, np.ndarray]:
    """Return the user profiles and the item profiles, computed alternately from each other."""
    user_profiles = np.zeros((len(by_user.degrees), PROFILE_COLUMN_COUNT), np.float32)
    user_profiles[:, RESIDUAL_VARIANCE] = config.prior_residual_variance
    for _ in range(config.iterations):
        item_profiles = compute_profiles(by_item, user_profiles, max_rating, config)
        user_profiles = compute_profiles(by_user, item_profiles, max_rating, config)
    return user_profiles, item_profiles


@kernel
def compute_profiles(ratings: Adjacency, counterparts: np.ndarray, max_rating: float, config: BiasConfig) -> np.ndarray:
    """Return a profile for each row of `ratings`, given the profiles of its columns in `counterparts`.

    Over a row's ratings r, where ' marks the counterpart and v is the residual variance:

        bias = sum((r - bias') / v') / (sum(1 / v') + prior_count / prior_residual_variance)
        v = the mean of (r - bias' - bias)^2

    Means are shrunk by `prior_count` pseudo-ratings. LOW_ACTIVITY_RESIDUAL has the weights 1 / (1 + log_count'^2).
    """
    profiles = np.zeros((len(ratings.indptr) - 1, PROFILE_COLUMN_COUNT), np.float32)
    for row in range(len(profiles)):
        columns, values = get_row(ratings, row)
        count = len(columns)
        weighted_sum, precision = 0.0, config.prior_count / config.prior_residual_variance
        rating_sum = square_sum = top_count = low_count = bias_sum = log_count_sum = 0.0
        for edge, column in enumerate(columns):
            rating = values[edge]
            weighted_sum += (rating - counterparts[column, BIAS]) / counterparts[column, RESIDUAL_VARIANCE]
            precision += 1 / counterparts[column, RESIDUAL_VARIANCE]
            rating_sum += rating
            square_sum += rating * rating
            top_count += rating >= max_rating
            low_count += rating < config.low_rating_threshold
            bias_sum += counterparts[column, BIAS]
            log_count_sum += counterparts[column, LOG_COUNT]
        bias = weighted_sum / precision

        residual_square_sum = config.prior_count * config.prior_residual_variance
        slope_numerator, slope_denominator = 0.0, float(config.prior_count)
        low_activity_sum, low_activity_weight = 0.0, 1.0
        for edge, column in enumerate(columns):
            residual = values[edge] - counterparts[column, BIAS] - bias
            residual_square_sum += residual * residual
            weight = 1 / (1 + counterparts[column, LOG_COUNT] ** 2)
            low_activity_sum += weight * (values[edge] - bias)
            low_activity_weight += weight
            if counterparts[column, LOG_COUNT] > config.min_slope_log_count:
                slope_numerator += residual * counterparts[column, BIAS]
                slope_denominator += counterparts[column, BIAS] ** 2

        profile, smoothed_count = profiles[row], count + config.prior_count
        squared_deviation = square_sum - rating_sum * rating_sum / max(count, 1)
        profile[BIAS] = bias
        profile[LOG_COUNT] = np.log1p(count)
        profile[RESIDUAL_VARIANCE] = residual_square_sum / smoothed_count
        profile[MEAN] = rating_sum / smoothed_count
        profile[VARIANCE] = (squared_deviation + config.prior_squared_deviation) / (count + 1)
        profile[TOP_FRACTION] = (top_count + 1) / smoothed_count
        profile[LOW_FRACTION] = low_count / smoothed_count
        profile[BIAS_SLOPE] = slope_numerator / slope_denominator
        profile[LOW_ACTIVITY_RESIDUAL] = low_activity_sum / low_activity_weight
        profile[COUNTERPART_BIAS] = bias_sum / smoothed_count
        profile[COUNTERPART_LOG_COUNT] = log_count_sum / max(count, 1)
    return profiles
