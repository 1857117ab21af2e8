"""The hyperparameters of the KNN models that are not constructor arguments."""

from typing import NamedTuple


class KNNConfig(NamedTuple):
    """The Cypher queries that predict and recommend use the same values."""

    top_n_neighbor_count: int = 100  # neighbors whose ratings are scored for a top-N list
    score_shrinkage: float = 10.0  # added to the sum of weights in a top-N score
    bias_shrinkage: int = 10  # pseudo-ratings at the global mean in the user and item biases of a fallback
