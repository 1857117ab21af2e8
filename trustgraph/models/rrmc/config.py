"""The hyperparameters of RRMC that are not constructor arguments."""

from typing import NamedTuple


class RRMCConfig(NamedTuple):
    """Settings of the two completions: of links against non-links, and of trust against distrust."""

    max_link_rank: int = 48  # if `rank` is None
    max_sign_rank: int = 2
    rank_divisor: int = 8  # the default rank is at most sqrt(link count) / this + 1
    iterations: int = 20  # more would fit the sampled zeros, which include the links to be predicted
    link_mu: float = 10  # the initial penalty
    sign_mu: float = 0.03
    degree_offset: int = 15  # rows and columns are divided by sqrt(degree + this)
    sign_log_odds_scale: float = 2  # per unit of a completed sign cell
    candidate_count: int = 4096  # users ranked for a list of suggestions
