"""How much a model's data has changed, which decides when a refresh becomes a full fit."""

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges, find_key_positions, pack_pair_keys
from trustgraph.data.ids import IdMap
from trustgraph.models.algorithms.als import WarmStart


def compute_changed_fraction(old: Dataset, new: Dataset) -> float:
    """Return the fraction of the ratings or of the links that were added or removed, whichever is larger.

    A changed value counts as both. So data that is replaced at a constant size has changed too.
    """
    users, items = new.user_ids.get_indices(old.user_ids.ids), new.item_ids.get_indices(old.item_ids.ids)
    return max(_compare_edges(old.rated, new.rated, users, items), _compare_edges(old.links, new.links, users, users))


def build_warm_start(
    factors: np.ndarray, old_ids: IdMap, old_by_target: Adjacency, new_ids: IdMap, new_by_target: Adjacency
) -> WarmStart:
    """Reindex the `factors` of the targets `old_ids`. Any rows after those, for unknown targets, stay last."""
    old_indices, old_count = old_ids.get_indices(new_ids.ids), len(old_ids)
    is_stale = np.append(old_by_target.degrees, -1)[old_indices] != new_by_target.degrees
    reindexed = np.vstack([factors, np.zeros_like(factors, shape=(1, factors.shape[1]))])[old_indices]
    is_stale = np.append(is_stale, np.zeros(len(factors) - old_count, bool))
    return WarmStart(np.vstack([reindexed, factors[old_count:]]), is_stale)


def _compare_edges(old: Edges, new: Edges, new_sources: np.ndarray, new_targets: np.ndarray) -> float:
    positions = find_key_positions(new.pairs, pack_pair_keys(new_sources[old.source], new_targets[old.target]))
    old_values, new_values = old.value[positions >= 0], new.value[positions[positions >= 0]]
    unchanged_count = np.sum((old_values == new_values) | (np.isnan(old_values) & np.isnan(new_values)))
    return float(len(old) + len(new) - 2 * unchanged_count) / (len(old) + 1)
