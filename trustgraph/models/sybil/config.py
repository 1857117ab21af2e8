"""The hyperparameters of sybil detection."""

from typing import NamedTuple


class SybilConfig(NamedTuple):
    """None of them depends on the unit of the weights: detection counts links."""

    # The trusted core.
    walk_length: int = 24  # steps of the lazy walk, and iterations of the capped one
    projection_count: int = 16  # random projections that estimate a user's effective number of supporters
    min_supporter_fraction: float = 1 / 3  # of the largest effective number of supporters, for a seed
    min_link_mass_fraction: float = 0.5  # of the median walk probability per incoming link, for a seed
    damping: float = 0.7  # below PageRank's, so that cycles amplify less
    core_trust_fraction: float = 0.65  # of all propagated trust, which the core holds
    expansion_trust_fraction: float = 0.9  # the same, in each round that expands given seeds
    expansion_round_count: int = 12

    # Admission. A set of users is admitted if `link_capacity` * links in covers the sum of their demands.
    link_capacity: int = 4
    max_demand: int = 3  # a user's demand is their number of trusters, from 1 to this

    # Groups.
    min_group_size: int = 3
    min_split_size: int = 12  # of a component that is searched for real users on its cycles
    max_split_link_count: int = 2  # from such users to the rest of the component
    split_core_trust_fraction: float = 0.9
    attachment_round_count: int = 3
    # A group is a community if this fraction of the admitted users, clipped to the range, trusts it,
    # and it has at most `community_members_per_truster` members for each of them.
    community_truster_fraction: float = 0.04
    community_truster_range: tuple[int, int] = (8, 20)
    community_members_per_truster: int = 16
    # Where small groups with trust from outside hold this fraction of the users, they are the graph's normal structure.
    clustered_user_fraction: float = 0.15
    clustered_group_count: int = 4
    community_round_count: int = 8  # times that the cores of new communities join the trusted core
    peer_size_fraction: float = 0.9  # of the main community's size, from which a group is a community too

    # The score.
    half_score_size: int = 10  # the group size at which the size factor is 1/2
    duration_weight: float = 0.4  # the fraction of the score that a group loses if it took the whole history to form
    min_score: float = 0.25  # the default for reporting a group
