"""A defense against shilling attacks. An attacker can create accounts, but cannot make real users trust them.

SciPy's modules are imported on first use, since prediction does not need them.
"""

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.models.rating_blend.config import ShillingConfig
from trustgraph.models.runtime.fork_safety import FORK_LOCK
from trustgraph.models.runtime.jit import RELATIVE_TOLERANCE


def find_verified_users(data: Dataset, config: ShillingConfig) -> np.ndarray:
    """Return for each user whether stated trust reaches them from the largest strongly connected component.

    If those users have too few ratings to serve as a reference, all users count as verified.
    """
    with FORK_LOCK:
        from scipy.sparse.csgraph import breadth_first_order, connected_components

    user_count = len(data.user_ids)
    trust = data.stated[data.stated.value >= 0].to_adjacency(user_count).to_csr(user_count)
    _, components = connected_components(trust, connection="strong")
    component_sizes = np.bincount(components)[components]
    is_reachable = np.zeros(user_count, bool)
    if component_sizes.max(initial=0) > 1:
        is_reachable[breadth_first_order(trust, np.argmax(component_sizes), return_predecessors=False)] = True
    return is_reachable | (data.by_user.degrees[is_reachable].sum() <= config.min_verified_fraction * len(data.rated))


def filter_shilling_ratings(rated: Edges, is_verified: np.ndarray, config: ShillingConfig) -> Edges:
    """Remove the excess of extreme ratings that unverified users give an item, relative to the verified users.

    The number kept is the number that the unverified users' other ratings of that item predict.
    """
    if is_verified.all():
        return rated
    minimum, maximum = rated.value.min(), rated.value.max()
    for fraction in config.extreme_fractions:
        for extreme in (minimum, maximum):
            is_extreme = np.abs(rated.value - extreme) <= (fraction + RELATIVE_TOLERANCE) * (maximum - minimum)
            rated = rated[~_find_excess_ratings(rated.target, is_extreme, is_verified[rated.source], config)]
    return rated


def _find_excess_ratings(
    items: np.ndarray, is_extreme: np.ndarray, is_verified: np.ndarray, config: ShillingConfig
) -> np.ndarray:
    """Mark the ratings to remove, by a G-test on each item's (unverified, verified) x (other, extreme) table."""
    with FORK_LOCK:
        from scipy.special import rel_entr

    cells = 4 * items.astype(np.int64) + 2 * is_verified + is_extreme
    tables = np.bincount(cells, minlength=4 * (items.max() + 1)).reshape(-1, 2, 2).astype(float)
    extreme_rate = (np.sum(is_extreme & is_verified) + 1) / (np.sum(is_verified) + 2)
    tables[:, 1] += config.prior_count * np.array([1 - extreme_rate, extreme_rate])
    null_tables = tables.sum(1, keepdims=True) * tables.sum(2, keepdims=True) / tables.sum((1, 2), keepdims=True)
    expected_counts = tables[:, 0, 0] * tables[:, 1, 1] / tables[:, 1, 0]
    is_significant = 2 * rel_entr(tables, null_tables).sum((1, 2)) > config.g_statistic_threshold
    is_attacked = is_significant & (tables[:, 0, 1] >= expected_counts + config.min_excess_count)

    suspect_indices = np.flatnonzero(is_attacked[items] & is_extreme & ~is_verified)
    suspect_indices = suspect_indices[np.argsort(items[suspect_indices], kind="stable")]
    suspect_items = items[suspect_indices]
    ranks_within_item = np.arange(1, len(suspect_items) + 1) - np.searchsorted(suspect_items, suspect_items)
    is_excess = np.zeros(len(items), bool)
    is_excess[suspect_indices[ranks_within_item > expected_counts[suspect_items].round()]] = True
    return is_excess


def discount_unverified_weights(
    items: np.ndarray, weights: np.ndarray, is_verified: np.ndarray, config: ShillingConfig
) -> np.ndarray:
    """Scale the `weights` of unverified ratings, so that an item gets at most one plus a multiple of their usual part.

    A trend needs few ratings, so without that limit a few fake accounts could start one.
    """
    if is_verified.all():
        return weights
    verified, unverified = (np.bincount(items, weights * mask) for mask in (is_verified, ~is_verified))
    limits = weights.max() + config.max_unverified_excess * verified * unverified.sum() / (verified.sum() + 1e-30)
    return np.where(is_verified, weights, weights * np.minimum(limits / (unverified + 1e-30), 1)[items])
