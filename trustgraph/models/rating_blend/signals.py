"""The input and output of a signal: an optional source of candidates and ranking features."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.base import ArrayDict
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.statistics import QueryFeatures, RatingStatistics
from trustgraph.models.runtime.jit import kernel


class SignalQuery(NamedTuple):
    """What a signal knows about a batch of queries."""

    statistics: RatingStatistics
    queries: QueryBatch
    features: QueryFeatures
    ages: Adjacency  # of the ratings; empty if times are not used
    latest_items: Adjacency  # the latest ratings, decayed by rank; empty if times are not used
    source_users: tuple[Adjacency, ...]  # for each of CANDIDATE_SOURCES, without the query user
    find_similar_raters: Callable[[Adjacency, int], Adjacency]  # (weighted items, count) -> weighted users


class SignalResult(NamedTuple):
    """A signal's candidates, and the function from all candidates to its feature groups."""

    candidates: list[Adjacency]
    compute_features: Callable[[Adjacency], ArrayDict]


def append_relative_scores(scores: list[np.ndarray], candidates: Adjacency) -> np.ndarray:
    """Return the columns `scores`, and then each divided by its maximum over the query's candidates."""
    return _append_relative_scores(np.array(scores, np.float64), candidates.indptr)


@kernel
def _append_relative_scores(scores: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    features = np.empty((scores.shape[1], 2 * len(scores)), np.float32)
    for query_index in range(len(indptr) - 1):
        pairs = range(indptr[query_index], indptr[query_index + 1])
        for column in range(len(scores)):
            maximum = 0.0
            for pair in pairs:
                maximum = max(maximum, scores[column, pair])
            for pair in pairs:
                features[pair, column] = scores[column, pair]
                features[pair, len(scores) + column] = scores[column, pair] / maximum if maximum else 0
    return features
