"""Shilling attacks: generated profiles that promote one target item."""

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.data.ids import UNKNOWN, to_id_array
from trustgraph.errors import InputError
from trustgraph.evaluation.config import Attack, EvaluationConfig
from trustgraph.evaluation.rings import RingShape, add_ring, append_attack_edges
from trustgraph.settings import MIN_WARM_USER_ROW_COUNT


def select_target_item(data: Dataset, config: EvaluationConfig, rng: np.random.Generator) -> int:
    """Return the index of `config.item`, or of a random warm item whose mean rating is at most the median."""
    if config.item is not None:
        (item_index,) = data.item_ids.get_indices(to_id_array([config.item], "item"))
        if item_index == UNKNOWN or not data.by_item.degrees[item_index]:
            raise InputError(f"The item {config.item!r} has no rating in the training rows. Set `item` to another one.")
        return int(item_index)
    rating_counts = data.by_item.degrees
    warm_items = np.flatnonzero(rating_counts >= min(MIN_WARM_USER_ROW_COUNT, rating_counts.max()))
    means = _compute_item_means(data)[warm_items]
    return int(rng.choice(warm_items[means <= np.median(means)]))


def inject_attack_profiles(
    data: Dataset, item_index: int, config: EvaluationConfig, rng: np.random.Generator
) -> Dataset:
    """Add profiles to `data` that resemble real raters but give the item at `item_index` the maximum rating.

    The attackers form a ring in the trust graph, as `config` describes it.
    """
    rating_counts = data.by_user.degrees
    attacker_count = max(round(config.fake_share * np.count_nonzero(rating_counts)), 1)
    template_users = rng.choice(
        np.flatnonzero(rating_counts >= min(MIN_WARM_USER_ROW_COUNT, rating_counts.max())), attacker_count
    )
    attackers = len(data.user_ids) + np.arange(attacker_count, dtype=np.int32)

    profiles = data.by_user.take_rows(template_users)
    filler_ratings = Edges(attackers[profiles.sources], profiles.indices, profiles.values)
    if config.attack is Attack.mimic:
        items = rng.choice(data.rated.target, len(filler_ratings))
        filler_ratings = Edges(filler_ratings.source, items, _round_item_means(data)[items])
    target_ratings = Edges(
        attackers, np.full(attacker_count, item_index, np.int32), np.full(attacker_count, data.rated.value.max())
    )

    shape = RingShape(config.ring_density, config.attack_links, config.camouflage_links)
    rated = append_attack_edges(data.rated, target_ratings, filler_ratings)
    return add_ring(data, attacker_count, shape, rng).with_edges(rated=rated)


def _compute_item_means(data: Dataset) -> np.ndarray:
    return np.bincount(data.rated.target, data.rated.value, len(data.item_ids)) / np.maximum(data.by_item.degrees, 1)


def _round_item_means(data: Dataset) -> np.ndarray:
    """Return the existing rating value that is nearest to each item's mean."""
    rating_values = np.unique(data.rated.value)
    return rating_values[np.searchsorted((rating_values[1:] + rating_values[:-1]) / 2, _compute_item_means(data))]
