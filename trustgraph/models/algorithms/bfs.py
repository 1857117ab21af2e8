"""Breadth-first search for trust propagation (WTPA): a user at distance d has the weight 1/d.

The query user, and every user whom they distrust, is excluded: neither a neighbor nor part of a path.
"""

from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, expand_ranges
from trustgraph.models.runtime.jit import UnsignedIndex, get_row, kernel
from trustgraph.models.runtime.prefetch import prefetch_rows

MAX_FOLLOWED_EDGES = 10_000  # of one user's links or ratings, in the searches of other users
UNVISITED, EXCLUDED = 0, 4  # values of `BfsState.distances`, besides the distances 1 to 3


def truncate_rows(adjacency: Adjacency) -> Adjacency:
    """Keep the first MAX_FOLLOWED_EDGES edges of each row."""
    degrees = adjacency.degrees
    if degrees.max(initial=0) <= MAX_FOLLOWED_EDGES:
        return adjacency
    return adjacency.filter_edges(expand_ranges(degrees)[1] < MAX_FOLLOWED_EDGES)


class TrustAdjacency(NamedTuple):
    """The links that propagate trust, grouped by truster and by trustee."""

    outgoing: Adjacency
    incoming: Adjacency

    @classmethod
    def from_dataset(cls, data: Dataset) -> "TrustAdjacency":
        """Select the links of `data` that are not distrust."""
        links = data.by_truster
        trust = truncate_rows(links if links.values.min(initial=0) >= 0 else links.filter_edges(links.values >= 0))
        return cls(trust, data.by_trustee if trust is links else trust.transpose(len(data.user_ids)))


class BfsState(NamedTuple):
    """The buffers of one search. Each thread has its own."""

    distances: np.ndarray  # of each user from the query user
    visited: np.ndarray  # the users whose distance is set, in visiting order

    @classmethod
    def allocate(cls, user_count: int) -> "BfsState":
        """Return a state in which all users are UNVISITED."""
        return cls(np.zeros(user_count, np.int8), np.empty(user_count + 1, np.int32))


@kernel
def _visit_users(users: np.ndarray, distance: int, state: BfsState, visited_count: int) -> int:
    """Assign `distance` to those of `users` who are UNVISITED. Return the new `visited_count`."""
    distances, visited = state
    for user in users:
        is_new = distances[UnsignedIndex(user)] == UNVISITED
        distances[UnsignedIndex(user)] += is_new * distance
        visited[UnsignedIndex(visited_count)] = user
        visited_count += is_new
    return visited_count


@kernel
def visit_first_hop(
    query_user: int, linked_users: np.ndarray, link_weights: np.ndarray, depth: int, state: BfsState
) -> int:
    """Exclude `query_user` and the distrusted users, and visit the trusted ones unless `depth` is 0.

    Returns the number of visited users.
    """
    distances, visited = state
    visited_count = 0
    if query_user >= 0:
        distances[query_user], visited[0], visited_count = EXCLUDED, query_user, 1
    for link, user in enumerate(linked_users):
        if (link_weights[link] < 0 or depth) and distances[user] == UNVISITED:
            distances[user], visited[visited_count] = EXCLUDED if link_weights[link] < 0 else 1, user
            visited_count += 1
    return visited_count


@kernel
def expand_frontier(distance: int, outgoing: Adjacency, state: BfsState, visited_count: int) -> int:
    """Visit all users at `distance`, given all nearer ones. Return the new `visited_count`."""
    nearer_users = state.visited[:visited_count]
    prefetch_rows(outgoing.indptr, outgoing.indices, nearer_users)
    for user in nearer_users:
        if state.distances[user] == distance - 1:
            visited_count = _visit_users(get_row(outgoing, user)[0], distance, state, visited_count)
    return visited_count


@kernel
def is_three_hops_away(user: int, incoming: Adjacency, distances: np.ndarray) -> bool:
    """Return whether a truster of `user` is at distance 2. A forward search would visit most of the graph."""
    for edge in range(UnsignedIndex(incoming.indptr[user]), UnsignedIndex(incoming.indptr[user + 1])):
        if distances[UnsignedIndex(incoming.indices[edge])] == 2:
            return True
    return False


def find_shortest_paths(
    trust: TrustAdjacency, query_user: int, query_links: Adjacency, target_users: np.ndarray, depth: int
) -> list[list[int]]:
    """Return the users after `query_user` on a shortest path to each of `target_users`, or [] beyond `depth`.

    `query_links` has one row: the links of `query_user`. Among predecessors, the smallest index is chosen.
    """
    distances = np.full(len(trust.outgoing.indptr) - 1, UNVISITED, np.int8)
    distances[query_links.indices] = np.where(query_links.values < 0, EXCLUDED, 1)
    if query_user >= 0:
        distances[query_user] = EXCLUDED
    for distance in range(2, depth + 1):
        successors = trust.outgoing.take_rows(np.flatnonzero(distances == distance - 1)).indices
        distances[successors[distances[successors] == UNVISITED]] = distance

    def trace_path(user: int) -> list[int]:
        if distances[user] == 1:
            return [user]
        trusters = trust.incoming.take_rows(np.array([user])).indices
        return [*trace_path(int(trusters[distances[trusters] == distances[user] - 1][0])), user]

    return [trace_path(user) if 1 <= distances[user] <= depth else [] for user in target_users.tolist()]
