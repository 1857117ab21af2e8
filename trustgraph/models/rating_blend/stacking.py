"""The stacker, which combines features into a rating with an interval."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trustgraph.models.algorithms.gradient_boosting import TreeEnsemble
from trustgraph.models.algorithms.sklearn_adapter import fit_tree_ensemble
from trustgraph.models.rating_blend.config import StackingConfig
from trustgraph.models.validation import require_valid, validate_array

MIN_EXPECTED_ERROR = 0.01  # in standard deviations of the ratings

# The keys in a model file, by field of Stacker.
_STORED_ARRAY_KEYS = {"linear_weights": "weights", "feature_bounds": "bounds", "interval_scales": "reaches"}
_STORED_TREE_PREFIXES = {"correction_trees": "correction", "error_trees": "error"}


class Stacker(NamedTuple):
    """A linear model, trees that correct it, and trees that predict the absolute error of the result.

    `linear_weights` and `interval_scales` have a row for warm users and a row for cold users.
    """

    linear_weights: np.ndarray  # the last column is the intercept
    feature_bounds: np.ndarray  # the range seen in training; features are clipped to it to avoid extrapolation
    correction_trees: TreeEnsemble
    error_trees: TreeEnsemble
    interval_scales: np.ndarray  # the interval's half-width, divided by the expected error

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Stacker":
        """Invert `to_arrays`."""
        fields: dict = {field: arrays[key] for field, key in _STORED_ARRAY_KEYS.items()}
        fields |= {field: TreeEnsemble.from_arrays(arrays, prefix) for field, prefix in _STORED_TREE_PREFIXES.items()}
        return cls(**fields)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays under their keys in a model file."""
        arrays = {key: getattr(self, field) for field, key in _STORED_ARRAY_KEYS.items()}
        for field, prefix in _STORED_TREE_PREFIXES.items():
            arrays |= getattr(self, field).to_arrays(prefix)
        return arrays

    def validate(self, feature_count: int) -> None:
        """Raise ValueError unless all arrays match `feature_count` features."""
        validate_array("linear_weights", self.linear_weights, np.float64, 2, feature_count + 1)
        validate_array("feature_bounds", self.feature_bounds, np.float32, 2, feature_count, finite=False)
        require_valid("feature_bounds", (self.feature_bounds[0] <= self.feature_bounds[1]).all())
        validate_array("interval_scales", self.interval_scales, np.float64, 2)
        for trees in (self.correction_trees, self.error_trees):
            trees.validate(feature_count + 1)  # the linear prediction is the last feature

    def predict(self, features: np.ndarray, is_cold: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's standardized rating and the half-width of its interval."""
        features = self.append_linear_prediction(features.clip(*self.feature_bounds), is_cold)
        expected_errors = np.maximum(self.error_trees.predict(features), MIN_EXPECTED_ERROR)
        half_widths = expected_errors * self.interval_scales[is_cold.astype(int)]
        return features[:, -1] + self.correction_trees.predict(features), half_widths

    def append_linear_prediction(self, features: np.ndarray, is_cold: np.ndarray) -> np.ndarray:
        """Return `features` with the linear model's prediction as an extra column."""
        # Unlike a matrix product, einsum rounds a row the same way in any batch.
        sums = np.einsum("ij,kj->ik", features, self.linear_weights[:, :-1]) + self.linear_weights[:, -1]
        return np.column_stack([features, np.where(is_cold, sums[:, 1], sums[:, 0]).astype(np.float32)])


def fit_stacker(
    features: np.ndarray, ratings: np.ndarray, is_cold: np.ndarray, prior_weights: np.ndarray, config: StackingConfig
) -> Stacker:
    """Fit to standardized `ratings`. With fewer rows, the weights stay closer to `prior_weights`."""
    row_count = len(features)
    weights = _fit_ridge(features, ratings, np.append(prior_weights, 0), config.ridge_prior_count, config)
    cold_weights = _fit_ridge(features[is_cold], ratings[is_cold], weights, config.cold_ridge_prior_count, config)
    bounds = np.full((2, features.shape[1]), [[-np.inf], [np.inf]], np.float32)
    if row_count >= config.min_rows_for_weights:
        bounds[:] = features.min(axis=0), features.max(axis=0)
    no_correction, unit_error = TreeEnsemble.from_constant(0), TreeEnsemble.from_constant(1)
    stacker = Stacker(np.stack([weights, cold_weights]), bounds, no_correction, unit_error, np.ones(2))
    if row_count >= config.min_rows_for_trees:
        tree_features = stacker.append_linear_prediction(features, is_cold)
        residuals, l1_weight = ratings - tree_features[:, -1], config.absolute_error_weight
        newton_steps = (residuals + l1_weight * np.sign(residuals)) / (1 + l1_weight)
        learning_rate = min((row_count / config.correction_row_scale) ** 0.5, config.correction.learning_rate)
        boosting = config.correction._replace(learning_rate=learning_rate)
        correction_trees = fit_tree_ensemble(tree_features, newton_steps, boosting)
        errors = np.abs(residuals - correction_trees.predict(tree_features))
        sample = slice(None, None, 1 + row_count // config.max_error_row_count)
        error_trees = fit_tree_ensemble(tree_features[sample], errors[sample], config.error)
        stacker = stacker._replace(correction_trees=correction_trees, error_trees=error_trees)
    return stacker._replace(interval_scales=fit_interval_scales(stacker, features, ratings, is_cold, config))


def fit_interval_scales(
    stacker: Stacker, features: np.ndarray, ratings: np.ndarray, is_cold: np.ndarray, config: StackingConfig
) -> np.ndarray:
    """Return the `interval_scales` with which `stacker` covers `interval_coverage` of these standardized `ratings`."""
    predictions, expected_errors = stacker._replace(interval_scales=np.ones(2)).predict(features, is_cold)
    error_ratios = np.abs(ratings - predictions) / expected_errors
    warm_scale = _fit_interval_scale(error_ratios[~is_cold], config.prior_interval_scale, config)
    cold_scale = _fit_interval_scale(error_ratios[is_cold], warm_scale, config)
    return np.array([warm_scale, cold_scale])


def _fit_ridge(
    features: np.ndarray, ratings: np.ndarray, prior: np.ndarray, prior_count: int, config: StackingConfig
) -> np.ndarray:
    """Return weights and an intercept, shrunk towards `prior` as if by `prior_count` rows that it fits exactly."""
    row_count = len(features)
    if row_count < config.min_rows_for_weights:
        return prior
    residuals = ratings - features @ prior[:-1] - prior[-1]
    means = features.mean(axis=0, dtype=float)
    centered = features - means
    gram = centered.T @ centered
    penalty = prior_count * np.diag(np.diag(gram) / row_count + config.min_ridge_variance)
    update = np.linalg.solve(gram + penalty, centered.T @ residuals)
    return prior + np.append(update, residuals.sum() / (row_count + prior_count) - means @ update)


def _fit_interval_scale(error_ratios: np.ndarray, prior: float, config: StackingConfig) -> float:
    """Return the `interval_coverage` quantile of `error_ratios`, shrunk towards `prior`."""
    count, prior_count = len(error_ratios), config.interval_prior_count
    if not count:
        return prior
    return float(
        (count * np.quantile(error_ratios, config.interval_coverage) + prior_count * prior) / (count + prior_count)
    )
