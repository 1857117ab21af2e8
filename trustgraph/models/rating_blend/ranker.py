"""The ranker, which scores the candidates of a list."""

from collections.abc import Mapping

import numpy as np

from trustgraph.models.algorithms.gradient_boosting import TreeEnsemble, has_trees
from trustgraph.models.algorithms.ranking_network import RankingExamples, RankingNetwork, fit_ranking_network
from trustgraph.models.base import ArrayDict
from trustgraph.models.rating_blend.config import RankerConfig

RANKER_KEY_PREFIX = "ranker"  # in a model file

Ranker = RankingNetwork | TreeEnsemble  # a model file in format 1 has trees, and too little data gives a constant


def fit_ranker(examples: RankingExamples, is_overstated: np.ndarray, config: RankerConfig, seed: int) -> ArrayDict:
    """Return the arrays of the ranker, under their keys in a model file.

    `is_overstated` marks the features that know more in training than in serving. Half of the network ignores them.
    """
    list_count = len(examples.list_lengths)
    column_masks = [np.ones_like(is_overstated)] + [~is_overstated] * bool(is_overstated.any())
    ranker: Ranker = TreeEnsemble.from_constant()
    if list_count >= config.min_list_count and np.sum(examples.gains == 0) >= config.min_negative_count:
        ranker = fit_ranking_network(examples, column_masks, config.network, seed)
    return ranker.to_arrays(RANKER_KEY_PREFIX)


def read_ranker(arrays: Mapping[str, np.ndarray]) -> Ranker:
    """Return the ranker that is stored in `arrays`."""
    ranker_class = TreeEnsemble if has_trees(arrays, RANKER_KEY_PREFIX) else RankingNetwork
    return ranker_class.from_arrays(arrays, RANKER_KEY_PREFIX)
