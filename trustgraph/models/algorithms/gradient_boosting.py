"""Gradient-boosted trees as plain arrays, and the kernel that predicts with them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from trustgraph.models.runtime.jit import kernel
from trustgraph.models.validation import require_valid, validate_array, validate_indices

_BATCH_SIZE = 64  # rows that traverse a tree together, so that the CPU pipelines their steps
_STORED_KEYS = {"split_features": "features", "thresholds": "thresholds", "leaf_values": "leaves"}  # by field


class BoostingConfig(NamedTuple):
    """The hyperparameters of histogram-based gradient boosting, under scikit-learn's names."""

    max_iter: int  # the number of trees
    learning_rate: float = 0.1
    min_samples_leaf: int = 100
    max_bins: int = 63
    max_depth: int = 6  # each level doubles the size of a TreeEnsemble
    max_features: float = 0.3
    l2_regularization: float = 10


class TreeEnsemble(NamedTuple):
    """Complete binary trees of equal depth, one per row. The children of node j are 2j + 1 and 2j + 2."""

    split_features: np.ndarray  # uint32
    thresholds: np.ndarray
    leaf_values: np.ndarray

    @classmethod
    def from_constant(cls, value: float = 0.0) -> "TreeEnsemble":
        """Return an ensemble that predicts `value` for every row."""
        return cls(np.empty((1, 0), np.uint32), np.empty((1, 0)), np.full((1, 1), float(value)))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], prefix: str) -> "TreeEnsemble":
        """Invert `to_arrays`."""
        return cls(**{field: arrays[f"{prefix}_{key}"] for field, key in _STORED_KEYS.items()})

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """Return the arrays under their keys in a model file."""
        return {f"{prefix}_{key}": getattr(self, field) for field, key in _STORED_KEYS.items()}

    def validate(self, feature_count: int) -> None:
        """Raise ValueError unless these are complete binary trees over `feature_count` features."""
        validate_array("leaf_values", self.leaf_values, np.float64, None, None)
        tree_count, leaf_count = self.leaf_values.shape
        require_valid("leaf_values", tree_count > 0 and leaf_count.bit_count() == 1)
        validate_array("thresholds", self.thresholds, np.float64, tree_count, leaf_count - 1)
        validate_array("split_features", self.split_features, np.uint32, tree_count, leaf_count - 1)
        validate_indices("split_features", self.split_features, feature_count)

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the prediction for each row of `features`. A classifier predicts log-odds."""
        return _sum_leaf_values(*self, np.ascontiguousarray(features, np.float32))


def has_trees(arrays: Mapping[str, np.ndarray], prefix: str) -> bool:
    """Return whether `arrays` contains the result of `TreeEnsemble.to_arrays(prefix)`."""
    return f"{prefix}_{_STORED_KEYS['leaf_values']}" in arrays


@kernel
def _sum_leaf_values(
    split_features: np.ndarray, thresholds: np.ndarray, leaf_values: np.ndarray, features: np.ndarray
) -> np.ndarray:
    """Sum the leaf that each row reaches in each tree. A row goes right where its feature exceeds the threshold."""
    sums = np.zeros(len(features))
    nodes = np.zeros(_BATCH_SIZE, np.uint32)
    split_count = split_features.shape[1]
    for start in range(0, len(features), _BATCH_SIZE):
        batch = features[start : start + _BATCH_SIZE]
        for tree in range(len(leaf_values)):
            level_width = 1
            while level_width <= split_count:
                for row in range(len(batch)):
                    node = nodes[row]
                    nodes[row] = 2 * node + 1 + (batch[row, split_features[tree, node]] > thresholds[tree, node])
                level_width *= 2
            for row in range(len(batch)):
                sums[start + row] += leaf_values[tree, nodes[row] - split_count]
                nodes[row] = 0
    return sums
