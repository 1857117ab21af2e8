"""Selects the users whose ratings shift a prediction most."""

from typing import NamedTuple

import numpy as np

from trustgraph.data.ids import UNKNOWN
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.runtime.jit import kernel


class TopContributors(NamedTuple):
    """One row for each (user, item) pair, by descending absolute contribution, and then in the order of the input."""

    users: np.ndarray  # padded with UNKNOWN
    weights: np.ndarray
    contributions: np.ndarray


def allocate_top_contributors(pair_count: int, count: int) -> TopContributors:
    shape = pair_count, count
    return TopContributors(np.full(shape, UNKNOWN, np.int32), np.zeros(shape), np.zeros(shape))


@kernel
def record_top_contributors(
    top: TopContributors, pair: int, users: np.ndarray, weights: np.ndarray, contributions: np.ndarray
) -> None:
    """Fill row `pair` of `top` from all contributors of that pair."""
    input_order = np.arange(len(users), dtype=np.int32)
    for rank, index in enumerate(select_top_k(input_order, np.abs(contributions), top.users.shape[1])):
        top.users[pair, rank], top.weights[pair, rank] = users[index], weights[index]
        top.contributions[pair, rank] = contributions[index]


@kernel
def record_each_pair(
    top: TopContributors, indptr: np.ndarray, users: np.ndarray, weights: np.ndarray, contributions: np.ndarray
) -> None:
    """Fill every row of `top`. The contributors of pair p are at `indptr[p]:indptr[p + 1]`."""
    for pair in range(len(indptr) - 1):
        start, end = indptr[pair], indptr[pair + 1]
        record_top_contributors(top, pair, users[start:end], weights[start:end], contributions[start:end])
