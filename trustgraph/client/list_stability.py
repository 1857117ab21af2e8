"""Decides which published lists are kept after the data has changed. It works on arrays alone."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import find_key_positions, pack_pair_keys
from trustgraph.settings import MAX_LIST_LENGTH
from trustgraph.store.list_digests import ListBlock, hash_targets, mix_hashes, sum_by_index

MAX_SCORE_LOSS = 0.03  # of a kept list, as a fraction of the best list's discounted score
RANKING_DEPTH_FACTOR = 2  # a kept list of length n has only targets among the best 2n
SAMPLE_SIZE = 1000  # users
MAX_MEAN_SCORE_LOSS = 0.02  # of the sampled users whose edges are unchanged; above it, every list is checked

ComputeLists = Callable[[np.ndarray, int], Iterator[ListBlock]]  # the best lists of these users, of this length
ReadLists = Callable[[np.ndarray], Iterator[ListBlock]]  # the published lists of these users


def hash_user_inputs(data: Dataset) -> np.ndarray:
    """Return for each user a nonzero hash of their ratings, and of the stated links from and to them."""
    user_hashes, user_count = hash_targets(data.user_ids), len(data.user_ids)
    rated, stated, totals = data.rated, data.stated, pd.util.hash_array(user_hashes)
    for role, (edges, users, other_hashes) in enumerate(
        [
            (rated, rated.source, hash_targets(data.item_ids)[rated.target]),
            (stated, stated.source, user_hashes[stated.target]),
            (stated, stated.target, user_hashes[stated.source]),
        ]
    ):
        hashes = mix_hashes(mix_hashes(other_hashes + np.uint64(role), edges.value), edges.times)
        totals += sum_by_index(users, hashes, user_count)
    return totals


def find_outdated_users(
    compute_lists: ComputeLists, read_lists: ReadLists, n: int, is_changed: np.ndarray, is_modified: np.ndarray,
    seed: int,
) -> np.ndarray:  # fmt: skip
    """Return the sorted indices of the users whose lists are to be rewritten.

    It checks the users with changed edges, and everyone if a random sample has lost too much on average. A list that
    `is_modified` since the last finished job is rewritten, and counts as a total loss. So after an interruption the
    sample gives the same decision, and the same lists are written.
    """
    is_outdated, losses = is_modified.copy(), is_modified.astype(float)

    def check_lists(is_due: np.ndarray) -> None:
        depth = min(RANKING_DEPTH_FACTOR * n, MAX_LIST_LENGTH)
        for best in compute_lists(np.flatnonzero(is_due & ~is_modified), depth):
            for stored in read_lists(best.users):
                rankings = best.select(np.isin(best.users, stored.users))
                losses[stored.users], is_acceptable = compare_lists(stored, rankings, n)
                is_outdated[stored.users] = ~is_acceptable

    is_sampled = np.random.default_rng(seed).permutation(len(is_changed)) < SAMPLE_SIZE
    check_lists(is_changed | is_sampled)
    sample_losses = losses[is_sampled & ~is_changed]
    if not is_sampled.all() and sample_losses.sum() <= MAX_MEAN_SCORE_LOSS * len(sample_losses):
        return np.flatnonzero((is_outdated & is_changed) | is_modified)  # rewriting the sample would change its loss
    check_lists(~(is_changed | is_sampled))
    return np.flatnonzero(is_outdated)


def compare_lists(stored: ListBlock, best: ListBlock, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Return for each user the fraction of the best list's score that the stored one loses, and whether it is kept.

    `best` has the same users' current rankings, deeper than `n`. A list's score is the sum of the current scores of
    its targets, each divided by log2(rank + 1). A target that is not ranked, as a disallowed one is not, scores 0.
    """
    scores, ranks = best.edges["score"].to_numpy(float), best.edges["rank"].to_numpy()
    matches = find_key_positions(
        pack_pair_keys(best.sources, best.targets), pack_pair_keys(stored.sources, stored.targets)
    )
    sum_stored = partial(np.bincount, stored.user_positions, minlength=len(stored.users))
    sum_best = partial(np.bincount, best.user_positions[ranks <= n], minlength=len(stored.users))
    stored_gains = np.append(scores, 0)[matches] / np.log2(stored.edges["rank"].to_numpy(float) + 1)
    best_gains = (scores / np.log2(ranks + 1))[ranks <= n]
    losses = (sum_best(best_gains) - sum_stored(stored_gains)) / np.maximum(sum_best(np.abs(best_gains)), 1e-300)
    is_complete = (sum_stored() == sum_best()) & (sum_stored(matches < 0) == 0)
    return losses.clip(0, 1), is_complete & (losses <= MAX_SCORE_LOSS)
