"""The statistics of all ratings that the KNN models use. A job also stores them for the Cypher library."""

import numpy as np

from trustgraph.data.dataset import Dataset


def compute_global_mean(data: Dataset) -> float:
    """Return the mean rating: 0 without ratings, and NaN on likes."""
    return float(data.by_user.values.sum() / max(len(data.rated), 1))


def compute_rating_bounds(data: Dataset) -> tuple[float, float]:
    """Return the lowest and the highest rating: NaN without ratings, and on likes."""
    ratings = data.rated.value
    return (ratings.min(), ratings.max()) if len(ratings) else (np.nan, np.nan)


def sort_items_by_like_count(data: Dataset) -> np.ndarray:
    """Return the item indices, in descending order of their number of ratings of at least the global mean."""
    ratings, (lowest, highest) = data.by_user, compute_rating_bounds(data)
    # A rating equal to the global mean counts as liked, whatever the rounding error of that mean.
    threshold = min(compute_global_mean(data), highest) - 1e-9 * (highest - lowest)
    like_counts = np.bincount(ratings.indices, ~(ratings.values < threshold), len(data.item_ids))
    return np.argsort(-like_counts, kind="stable")
