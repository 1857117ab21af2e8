"""The hyperparameters of RatingBlend. They apply to standardized ratings."""

from typing import NamedTuple

from trustgraph.models.algorithms.als import AlsConfig
from trustgraph.models.algorithms.gradient_boosting import BoostingConfig
from trustgraph.models.algorithms.ranking_network import NetworkConfig
from trustgraph.models.timeline import WindowConfig


class BiasConfig(NamedTuple):
    """User and item biases, and the other statistics of a profile."""

    iterations: int = 6
    prior_count: int = 4  # pseudo-ratings at the mean, added to each user and item
    prior_residual_variance: float = 0.7  # of a rating around the sum of both biases
    prior_squared_deviation: float = 2.0  # added to the sum of squares of a rating variance
    low_rating_threshold: float = -1.0
    min_slope_log_count: float = 2.5  # below it, the other side's bias is mostly this very rating


class FeatureConfig(NamedTuple):
    """Features for rating prediction."""

    # The total weight that halves a weighted mean residual, for each of RATER_WEIGHTINGS and then ITEM_WEIGHTINGS.
    residual_shrinkage: tuple[float, ...] = (2.0, 3.0, 3.0, 3.0, 3.0, 5.0)
    residual_prior_weight: float = 0.25  # of each weighted mean residual in the stacker, before training
    max_rater_count: int = 2000  # per item; the most active raters are kept
    max_history_count: int = 500  # of the query user's ratings, evenly spaced
    neighbor_shrinkage: int = 2  # added to the count in a mean over trust neighbors
    factor_bias_regularization: float = 50  # of the regression of biases on factors


class CandidateConfig(NamedTuple):
    """Candidate generation for top-N lists."""

    similar_rater_count: int = 300
    two_hop_user_count: int = 50
    activity_smoothing: float = 2  # a user's weight is 1 / sqrt(1 + rating count + this)
    similar_rater_quota: int = 70  # candidates liked by similar raters
    trust_quota: int = 30  # candidates liked by trust neighbors
    two_hop_weight: float = 0.25  # relative to a direct trust neighbor
    candidate_count: int = 120  # popular items fill what the quotas leave
    # The log-odds that need no training: a weight for each of CANDIDATE_SOURCES, and two divisors.
    prior_source_weights: tuple[float, ...] = (0.1, 0.05, 0.0125, 0.0125)
    prior_popularity_divisor: float = 40
    prior_bias_divisor: float = 80
    prior_attribute_weight: float = 0.05


class RecencyConfig(NamedTuple):
    """Candidates and features from times. An age or a half-life is a fraction of the ratings, unless noted."""

    half_lives: tuple[float, ...] = (0.0005, 0.002, 0.008, 0.03, 0.12, 0.5)  # of trends; the ranker combines them
    like_half_lives: tuple[float, float] = (0.1, 0.015)  # of related users' likes
    activity_half_life: float = 0.03
    like_fraction_smoothing: float = 20  # ratings, spread over all time
    new_user_age: float = 0.025  # a user is new for this long after their first rating
    history_half_life: float = 4  # in ratings of the query user
    min_weight: float = 0.02  # a decayed edge of lower weight is dropped
    similar_rater_count: int = 100  # by the query user's latest ratings
    transition_distance: int = 5  # in likes of one user
    transition_half_life: float = 0.3
    transition_count: int = 100  # per item
    quota: int = 15  # candidates per source
    trending_quota: int = 20
    prior_share_smoothing: float = 1e-4
    min_trending_growth: float = 1.5  # of an item's recent share of likes over its long-term share, for `explain`


class ContentConfig(NamedTuple):
    """Candidates and features from item attributes."""

    profile_size: int = 48  # tokens per user
    dislike_weight: float = 0.3  # in a profile, relative to a like
    share_smoothing: float = 0.01  # added to a token's share of all likes
    items_per_token: int = 50
    max_rare_rating_count: int = 2
    quota: int = 10  # candidates per source


class GraphFilterConfig(NamedTuple):
    """Candidates and features for likes."""

    neighbor_count: int = 50  # per item
    neighbor_user_exponent: float = 0.5  # of the weight of a user whom two items share
    walk_user_count: int = 200
    rank: int = 96  # singular vectors
    subspace_iterations: int = 5
    quota: int = 70  # candidates per source


class StackingConfig(NamedTuple):
    """The stacker. Its learning rate is min(sqrt(row count / `correction_row_scale`), that of `correction`)."""

    min_rows_for_weights: int = 100  # with fewer, the prior weights are used
    min_rows_for_trees: int = 2000  # with fewer, trees fit mostly noise
    ridge_prior_count: int = 300  # the row count at which fitted and prior weights count equally
    cold_ridge_prior_count: int = 1000  # the same for cold users, whose prior is the weights of all users
    min_ridge_variance: float = 0.001  # added to each feature's variance in the penalty
    absolute_error_weight: float = 0.15  # the trees minimize error^2 / 2 + this * |error|, for both RMSE and MAE
    correction: BoostingConfig = BoostingConfig(max_iter=100, learning_rate=0.1)
    correction_row_scale: float = 2e7
    error: BoostingConfig = BoostingConfig(max_iter=12, learning_rate=0.15)
    max_error_row_count: int = 50_000
    interval_coverage: float = 0.81  # on training rows, which gives 80% on new rows
    prior_interval_scale: float = 1.28  # the standard deviations that cover 80% of a normal distribution
    interval_prior_count: int = 20


class RankerConfig(NamedTuple):
    """The ranker."""

    network: NetworkConfig = NetworkConfig()
    min_list_count: int = 60  # with fewer lists or negatives, the prior log-odds alone rank the candidates
    min_negative_count: int = 1500
    target_list_count: int = 36_000  # over all folds, including lists whose candidates contain no like
    negatives_per_positive: int = 15


class ShillingConfig(NamedTuple):
    """The filter for shilling attacks."""

    min_verified_fraction: float = 0.1  # of all ratings, by verified users; with less, nothing is filtered
    extreme_fractions: tuple[float, ...] = (0.2, 0.4)  # of the scale, from either end, that are tested
    prior_count: int = 5  # pseudo-ratings added to those of an item's verified raters
    g_statistic_threshold: float = 10.0  # p is about 1/600
    min_excess_count: int = 4
    max_unverified_excess: float = 3  # of unverified users' part in an item's recent likes over their part in all


class RatingBlendConfig(NamedTuple):
    """A model file does not store these values, so a change to a feature's setting invalidates stored weights."""

    als: AlsConfig = AlsConfig(rank=64, regularization=100, confidence=20.0, iterations=5)
    biases: BiasConfig = BiasConfig()
    features: FeatureConfig = FeatureConfig()
    candidates: CandidateConfig = CandidateConfig()
    recency: RecencyConfig = RecencyConfig()
    content: ContentConfig = ContentConfig()
    graph_filter: GraphFilterConfig = GraphFilterConfig()
    stacking: StackingConfig = StackingConfig()
    ranker: RankerConfig = RankerConfig()
    shilling: ShillingConfig = ShillingConfig()

    # Training.
    fold_count: int = 8
    windows: WindowConfig = WindowConfig()
    target_rating_count: int = 190_000  # held-out ratings, over all folds

    # Refreshing.
    max_drift: float = 0.2  # the relative change in rating count, link count or deviation that causes a full fit
    full_refit_max_edge_count: int = 5000  # up to this many ratings and links, a refresh is a full fit
