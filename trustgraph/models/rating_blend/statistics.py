"""RatingBlend's statistics of all users and items. Arrays of items have an extra last row for UNKNOWN."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency, Edges
from trustgraph.models.algorithms.als import ROWS_PER_BLOCK, WarmStart, fit_factors, fold_in
from trustgraph.models.algorithms.csr import look_up_values, subsample_rows
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.biases import BIAS, LOG_COUNT, PROFILE_COLUMN_COUNT, compute_profiles, fit_profiles
from trustgraph.models.rating_blend.config import RatingBlendConfig
from trustgraph.models.runtime.parallel import split_into_blocks
from trustgraph.models.serialization import convert_adjacency_to_arrays, read_adjacency
from trustgraph.models.validation import require_valid, validate_adjacency, validate_array

# The keys in a model file, by field of RatingStatistics.
_STORED_ARRAY_KEYS = {
    "is_verified": "vouched",
    "user_profiles": "user_profiles",
    "item_profiles": "item_profiles",
    "user_unit_factors": "user_directions",
    "item_factors": "item_factors",
    "bias_coefficients": "level_slopes",
    "popular_items": "popular",
}
_STORED_ADJACENCY_PREFIXES = {"rater_residuals": "raters_", "binarized_ratings": "verdicts_"}


class RatingScale(NamedTuple):
    """The distribution of the ratings, with likes treated as equal ratings. The fields are stored in this order."""

    minimum: float
    maximum: float
    mean: float
    standard_deviation: float
    median: float  # a rating of at least this counts as a like

    @classmethod
    def from_ratings(cls, ratings: np.ndarray) -> "RatingScale":
        """Summarize `ratings`, which may be empty."""
        ratings = np.nan_to_num(ratings) if len(ratings) else np.zeros(1)
        minimum, maximum = ratings.min(), ratings.max()
        return cls(minimum, maximum, ratings.mean(), ratings.std() if minimum < maximum else 1.0, np.median(ratings))

    def standardize(self, ratings: np.ndarray | float) -> np.ndarray:
        """Convert `ratings` to mean 0 and variance 1."""
        return (np.where(np.isnan(ratings), self.median, ratings) - self.mean) / self.standard_deviation

    def unstandardize(self, standardized: np.ndarray) -> np.ndarray:
        """Invert `standardize`, and clip to the range of the ratings."""
        return np.minimum(np.maximum(self.mean + self.standard_deviation * standardized, self.minimum), self.maximum)

    @property
    def standardized_maximum(self) -> float:
        """The highest rating, standardized."""
        return (self.maximum - self.mean) / self.standard_deviation


class QueryFeatures(NamedTuple):
    """The statistics of a batch of query users, computed from their own edges."""

    profiles: np.ndarray
    factors: np.ndarray
    residuals: Adjacency  # their ratings, minus the user's bias and the item's
    trust_neighbors: tuple[Adjacency, Adjacency]  # the users whom they trust, and their verified trusters


class RatingStatistics(NamedTuple):
    """Everything that the features need to know about the training data."""

    config: RatingBlendConfig
    scale: RatingScale
    is_verified: np.ndarray  # per user: reachable by trust from the largest strongly connected component
    user_profiles: np.ndarray
    item_profiles: np.ndarray
    user_unit_factors: np.ndarray  # ALS factors, normalized to length 1
    item_factors: np.ndarray
    bias_coefficients: np.ndarray  # of the regression of bias on unit factors, for users (row 0) and items (row 1)
    rater_residuals: Adjacency  # items x users
    binarized_ratings: Adjacency  # users x items: positive if liked, else negative
    popular_items: np.ndarray  # all items, by descending number of likes

    @classmethod
    def fit(
        cls, rated: Edges, item_count: int, scale: RatingScale, is_verified: np.ndarray,
        config: RatingBlendConfig, seed: int, warm_start: WarmStart | None = None,
    ) -> "RatingStatistics":  # fmt: skip
        """Compute the statistics of the ratings `rated`."""
        by_user = Edges(rated.source, rated.target, scale.standardize(rated.value)).to_adjacency(len(is_verified))
        by_item = by_user.transpose(item_count + 1)
        user_profiles, item_profiles = fit_profiles(by_user, by_item, scale.standardized_maximum, config.biases)
        item_factors = fit_factors(by_user, by_item, config.als, seed, warm_start)
        user_unit_factors = normalize_rows(fold_in(by_user, item_factors, config.als))
        regularization = config.features.factor_bias_regularization
        user_coefficients = _regress_biases(user_unit_factors, user_profiles, regularization)
        item_coefficients = _regress_biases(item_factors, item_profiles, regularization)
        residuals = _compute_residuals(by_item, item_profiles, user_profiles)
        is_liked = by_user.values >= scale.standardize(scale.median)
        like_counts = np.bincount(by_user.indices[is_liked], minlength=item_count)
        return cls(
            config=config,
            scale=scale,
            is_verified=is_verified,
            user_profiles=user_profiles,
            item_profiles=item_profiles,
            user_unit_factors=user_unit_factors,
            item_factors=item_factors,
            bias_coefficients=np.stack([user_coefficients, item_coefficients]),
            rater_residuals=_keep_most_active_raters(residuals, by_user.degrees, config.features.max_rater_count),
            binarized_ratings=subsample_rows(by_user._replace(values=np.where(is_liked, 1.0, -1.0))),
            popular_items=np.argsort(-like_counts, kind="stable").astype(np.int32),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], config: RatingBlendConfig) -> "RatingStatistics":
        """Invert `to_arrays`."""
        fields: dict[str, Any] = {field: arrays[key] for field, key in _STORED_ARRAY_KEYS.items()}
        fields |= {field: read_adjacency(arrays, prefix) for field, prefix in _STORED_ADJACENCY_PREFIXES.items()}
        return cls(config, RatingScale(*arrays["scale"].tolist()), **fields)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays under their keys in a model file."""
        arrays = {key: getattr(self, field) for field, key in _STORED_ARRAY_KEYS.items()}
        for field, prefix in _STORED_ADJACENCY_PREFIXES.items():
            arrays |= convert_adjacency_to_arrays(getattr(self, field), prefix)
        return arrays | {"scale": np.asarray(self.scale)}

    def validate(self, user_count: int, item_count: int) -> None:
        """Raise ValueError unless all arrays match these numbers of users and items."""
        validate_array("scale", np.array(self.scale), np.float64, len(self.scale))
        require_valid("scale", self.scale.standard_deviation > 0)
        validate_array("is_verified", self.is_verified, bool, user_count)
        validate_array("user_profiles", self.user_profiles, np.float32, user_count, PROFILE_COLUMN_COUNT)
        validate_array("item_profiles", self.item_profiles, np.float32, item_count + 1, PROFILE_COLUMN_COUNT)
        validate_array("item_factors", self.item_factors, np.float32, item_count + 1, None)
        rank = self.item_factors.shape[1]
        validate_array("user_unit_factors", self.user_unit_factors, np.float32, user_count, rank)
        validate_array("bias_coefficients", self.bias_coefficients, np.float32, 2, rank)
        validate_adjacency("rater_residuals", self.rater_residuals, item_count + 1, user_count)
        rater_counts, max_rater_count = self.rater_residuals.degrees, self.config.features.max_rater_count
        require_valid("rater_residuals", rater_counts.max() <= max_rater_count and rater_counts[-1] == 0)
        validate_adjacency("binarized_ratings", self.binarized_ratings, user_count, item_count)
        validate_array("popular_items", self.popular_items, np.int32, item_count)
        require_valid("popular_items", np.array_equal(np.sort(self.popular_items), np.arange(item_count)))

    def compute_query_features(self, queries: QueryBatch) -> QueryFeatures:
        """Fold in the users of `queries`."""
        ratings = queries.ratings._replace(values=self.scale.standardize(queries.ratings.values))
        profiles = compute_profiles(ratings, self.item_profiles, self.scale.standardized_maximum, self.config.biases)
        factors = fold_in(ratings, self.item_factors, self.config.als)
        trustees, trusters = queries.trusts.filter_edges(queries.trusts.values >= 0), queries.trusted_by
        is_eligible = (trusters.values >= 0) & self.is_verified[trusters.indices]
        if len(trustees.indices) < len(queries.trusts.indices):  # exclude trusters whom the query user distrusts
            is_eligible &= look_up_values(queries.trusts, trusters) >= 0
        residuals = _compute_residuals(ratings, profiles, self.item_profiles)
        return QueryFeatures(profiles, factors, residuals, (trustees, trusters.filter_edges(is_eligible)))


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A row of zeros stays zero."""
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + np.float32(1e-20))[:, None]


def _compute_residuals(ratings: Adjacency, row_profiles: np.ndarray, column_profiles: np.ndarray) -> Adjacency:
    row_biases, column_biases = row_profiles[ratings.sources, BIAS], column_profiles[ratings.indices, BIAS]
    return ratings._replace(values=ratings.values - row_biases - column_biases)


def _regress_biases(factors: np.ndarray, profiles: np.ndarray, regularization: float) -> np.ndarray:
    """Return the coefficients of a ridge regression of bias on the normalized `factors`, weighted by log count."""
    gram, moments = regularization * np.eye(factors.shape[1]), np.zeros(factors.shape[1])
    for rows in split_into_blocks(len(factors), ROWS_PER_BLOCK):
        unit_factors = normalize_rows(factors[rows])
        weighted_factors = unit_factors.T * profiles[rows, LOG_COUNT]
        gram += weighted_factors @ unit_factors
        moments += weighted_factors @ profiles[rows, BIAS]
    return np.linalg.solve(gram, moments).astype(np.float32)


def _keep_most_active_raters(by_item: Adjacency, user_rating_counts: np.ndarray, max_rater_count: int) -> Adjacency:
    is_kept = np.ones(len(by_item.indices), bool)
    for item in np.flatnonzero(by_item.degrees > max_rater_count):
        start, end = by_item.indptr[item : item + 2]
        order = np.argsort(-user_rating_counts[by_item.indices[start:end]], kind="stable")
        is_kept[start + order[max_rater_count:]] = False
    return by_item.filter_edges(is_kept)
