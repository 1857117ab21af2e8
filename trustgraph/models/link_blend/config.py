"""The hyperparameters of LinkBlend."""

from typing import NamedTuple

from trustgraph.models.algorithms.als import AlsConfig
from trustgraph.models.algorithms.gradient_boosting import BoostingConfig
from trustgraph.models.rrmc.config import RRMCConfig
from trustgraph.models.timeline import WindowConfig


class TaskConfig(NamedTuple):
    """The training of one classifier."""

    target_example_count: int  # held-out links
    boosting: BoostingConfig  # `max_iter` is an upper bound
    negative_fraction: float  # of the negative examples, sampled for training


class LinkRecencyConfig(NamedTuple):
    """Candidates and features from times. A half-life is a fraction of the links."""

    half_lives: tuple[float, float, float] = (0.003, 0.015, 0.08)  # of each user's activity
    path_half_lives: tuple[float, float] = (0.2, 0.02)
    prior_distrust_fraction: float = 0.1
    min_weight: float = 0.02  # a decayed link of lower weight is not followed
    trending_candidates: int = 40
    path_candidates: int = 20


class LinkBlendConfig(NamedTuple):
    """A model file does not store these values, so a change to a feature's setting invalidates stored trees."""

    als: AlsConfig = AlsConfig(rank=128, regularization=60, confidence=10.0, iterations=4)
    rrmc: RRMCConfig = RRMCConfig()  # for the sign factors
    recency: LinkRecencyConfig = LinkRecencyConfig()

    # Link features. An intermediate user's weight is (degree + smoothing) ** exponent.
    similar_truster_count: int = 200  # users whose trustees overlap most with the query user's
    similar_by_neighbors_count: int = 50  # users whose neighbors, in either direction, overlap most
    degree_smoothing: int = 5
    similar_truster_exponent: float = -0.7
    degree_exponent: float = -0.5
    in_degree_powers: tuple[float, float] = (1.0, 2.0)  # a link counts as its truster's out-degree ** -power

    # Candidates per query, by source.
    common_neighbor_candidates: int = 30
    similar_truster_candidates: int = 50
    similar_by_neighbors_candidates: int = 20
    similar_rater_candidates: int = 10
    popular_candidates: int = 20

    # Sign features.
    agreeing_user_count: int = 100  # users who agree most with the query user, and as many who disagree most
    sign_prior_count: int = 2  # pseudo-links with the global trust odds, added to each user
    mean_sign_shrinkage: float = 0.1
    sign_factor_regularization: float = 1e-4

    # The fixed formulas that replace the trees on small data, in log-odds.
    fallback_reciprocity_weight: float = 4
    fallback_popularity_weight: float = 0.25
    fallback_rating_weight: float = 0.01  # of a rating, relative to an incoming link, in popularity
    fallback_distrust_weight: float = 2
    fallback_intercept: float = -6
    fallback_reverse_sign_weight: float = 2

    # Training.
    link_task: TaskConfig = TaskConfig(35_000, BoostingConfig(100, min_samples_leaf=50, max_bins=255), 0.15)
    sign_task: TaskConfig = TaskConfig(130_000, BoostingConfig(250, min_samples_leaf=50, max_bins=255), 1.0)
    # Distrust comes in bursts, which deeper trees memorize, so windows need simpler trees than random folds.
    window_sign_boosting: BoostingConfig = BoostingConfig(100, min_samples_leaf=50, max_depth=3, max_features=0.1)
    fold_count: int = 10
    windows: WindowConfig = WindowConfig()
    min_examples_per_class: int = 100  # with fewer, a fixed formula replaces the trees
    trees_per_sqrt_example: int = 2  # the tree count is this times sqrt(examples of the rarer class)
    calibration_fraction: float = 0.4  # of the sign examples: the latest, on which probabilities are calibrated
    calibration_slope_range: tuple[float, float] = (0.3, 1.5)
    random_negative_count: int = 10  # per truster; they calibrate the scores of pairs that are not candidates
    training_block_size: int = 1024  # trusters per random seed

    # Refreshing.
    max_drift: float = 0.2  # the fraction of the data that may change before the trees are refitted
    full_refit_max_edge_count: int = 2_000  # with fewer links, a refresh is a full fit
