"""The kernels of the KNN models. They search by Pearson similarity if `depth` is 0, and otherwise by trust.

By trust, the neighbors are the users within `depth` hops, with the weight 1/distance. They are ranked by distance,
then by similarity (0 if undefined), then by id. By Pearson, they are the users of positive similarity, which is
their weight. They are ranked by similarity, then by id. A distrusted user is never a neighbor.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.bfs import (
    EXCLUDED,
    MAX_FOLLOWED_EDGES,
    UNVISITED,
    BfsState,
    TrustAdjacency,
    expand_frontier,
    is_three_hops_away,
    visit_first_hop,
)
from trustgraph.models.algorithms.similarity import compute_pearson
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.knn.config import KNNConfig
from trustgraph.models.query import QueryBatch
from trustgraph.models.runtime.buffers import SparseAccumulator, acquire_buffer, get_or_add_slot
from trustgraph.models.runtime.jit import (
    BINARY_SEARCH_COST,
    UnsignedIndex,
    binary_search,
    get_row,
    kernel,
    round_to_9_decimals,
)
from trustgraph.models.runtime.prefetch import (
    PREFETCH_DISTANCE,
    prefetch,
    prefetch_elements,
    prefetch_row,
    prefetch_rows,
)

DISCARD_SLOT = 1  # the accumulator slot shared by all items that must not be recommended


class NeighborSearch(NamedTuple):
    """The inputs and buffers of a neighbor search. Each thread has its own."""

    by_item: Adjacency
    trust: TrustAdjacency
    depth: int
    k: int
    accumulator: SparseAccumulator
    bfs: BfsState
    similarity_signs: np.ndarray  # of each user's similarity to the query user; int8, so that it fits the CPU cache
    similarities: np.ndarray  # valid only where `similarity_signs` is not 0


@contextmanager
def open_search(
    user_count: int, by_item: Adjacency, trust: TrustAdjacency, depth: int, k: int
) -> Iterator[NeighborSearch]:
    """Yield a search that uses this thread's buffers."""
    with acquire_buffer(_allocate_search_buffers, user_count) as buffers:
        yield NeighborSearch(by_item, trust, depth, min(k, user_count), *buffers)


def _allocate_search_buffers(user_count: int) -> tuple[SparseAccumulator, BfsState, np.ndarray, np.ndarray]:
    accumulator, bfs = SparseAccumulator.allocate(user_count), BfsState.allocate(user_count)
    return accumulator, bfs, np.zeros(user_count, np.int8), np.empty(user_count)


def allocate_item_accumulator(item_count: int) -> SparseAccumulator:
    """Return an accumulator of three sums per item: neighbor count, weight and weighted deviation."""
    return SparseAccumulator.allocate(item_count, sum_count=3)


class Neighbors(NamedTuple):
    """The neighbors of pair p are at `indptr[p]:indptr[p + 1]`, nearest first."""

    indptr: np.ndarray
    rating_indices: np.ndarray  # of each neighbor's rating of the item, in `by_item`
    weights: np.ndarray


@kernel
def _start_query(queries: QueryBatch, query_index: int, search: NeighborSearch) -> tuple[np.ndarray, int]:
    """Compute one query's similarities and visit its first hop. Return the compared users and the visited count."""
    query_user, (distances, visited) = queries.user_indices[query_index], search.bfs
    items, ratings = get_row(queries.ratings, query_index)
    linked_users, link_weights = get_row(queries.trusts, query_index)
    visited_count = visit_first_hop(query_user, linked_users, link_weights, search.depth, search.bfs)
    if search.depth and not len(linked_users):
        items = items[:0]  # there are no neighbors to rank, so skip the similarities
    compared_users, similarities, _ = compute_pearson(
        items, ratings, query_user, linked_users, search.by_item, search.accumulator
    )
    for index, user in enumerate(compared_users):
        search.similarities[user] = similarities[index]
        search.similarity_signs[user] = (similarities[index] > 0) - (similarities[index] < 0)
        if not search.depth:
            is_neighbor = (similarities[index] > 0) & (distances[user] == UNVISITED)
            distances[user] += is_neighbor
            visited[visited_count] = user
            visited_count += is_neighbor
    return compared_users, visited_count


@kernel
def _clear_buffers(compared_users: np.ndarray, visited_count: int, bfs: BfsState, similarity_signs: np.ndarray) -> None:
    for user in compared_users:
        similarity_signs[user] = 0
    for user in bfs.visited[:visited_count]:
        bfs.distances[user] = UNVISITED


@kernel
def _select_nearest(
    users: np.ndarray, k: int, distances: np.ndarray, similarity_signs: np.ndarray, similarities: np.ndarray
) -> np.ndarray:
    """Return the indices in `users` of the `k` nearest neighbors."""
    sort_keys = np.empty(len(users))
    for index, user in enumerate(users):
        is_compared = similarity_signs[UnsignedIndex(user)] != 0
        similarity = similarities[UnsignedIndex(user * is_compared)]  # no branch, and no needless cache miss
        sort_keys[index] = (similarity if is_compared else 0) - 4 * distances[UnsignedIndex(user)]  # distance first
    return select_top_k(users, sort_keys, k)


@kernel
def find_neighbors(
    queries: QueryBatch, indptr: np.ndarray, items: np.ndarray, search: NeighborSearch, output: Neighbors
) -> None:
    """Write to `output` the k nearest raters of each of `items[indptr[q]:indptr[q + 1]]`, for each query q."""
    (item_indptr, raters, _), incoming, k = search.by_item, search.trust.incoming, search.k
    (distances, visited), similarity_signs, similarities = search.bfs, search.similarity_signs, search.similarities
    candidates, candidate_edges = np.empty(len(visited), np.int32), np.empty(len(visited), np.int64)
    pending_edges = np.empty(MAX_FOLLOWED_EDGES + 1, np.int64)
    size = 0
    for query_index in range(len(queries.user_indices)):
        prefetch_rows(item_indptr, raters, items[indptr[query_index] : indptr[query_index + 1]])
        compared_users, one_hop_count = _start_query(queries, query_index, search)
        two_hop_count = one_hop_count
        if search.depth > 1:
            two_hop_count = expand_frontier(2, search.trust.outgoing, search.bfs, one_hop_count)
        visited_count, tested_count, has_third_hop = two_hop_count, 0, False
        for pair in range(indptr[query_index], indptr[query_index + 1]):
            item, candidate_count = items[pair], 0
            start, end = (item_indptr[item], item_indptr[item + 1]) if item >= 0 else (0, 0)
            if end - start > BINARY_SEARCH_COST * two_hop_count:
                for user in visited[:two_hop_count]:
                    candidates[candidate_count] = user
                    candidate_edges[candidate_count] = start + binary_search(user, raters[start:end])
                    candidate_count += candidate_edges[candidate_count] >= start and distances[user] != EXCLUDED
            else:
                for edge in range(UnsignedIndex(start), UnsignedIndex(end)):
                    distance, slot = distances[UnsignedIndex(raters[edge])], UnsignedIndex(candidate_count)
                    candidates[slot], candidate_edges[slot] = raters[edge], edge
                    candidate_count += (distance == 1) | (distance == 2)

            # The third hop is searched only while there are fewer than k candidates, most similar raters first.
            for sign in (1, 0, -1):
                if candidate_count >= k or search.depth < 3 or two_hop_count == one_hop_count:
                    break
                # Testing one rater backwards costs about as much as following one user's links forwards.
                if not has_third_hop and tested_count + (end - start) // 2 > two_hop_count - one_hop_count:
                    visited_count = expand_frontier(3, search.trust.outgoing, search.bfs, visited_count)
                    has_third_hop = True
                pending_count, possible_distance = 0, 3 if has_third_hop else UNVISITED
                for edge in range(UnsignedIndex(start), UnsignedIndex(min(end, start + MAX_FOLLOWED_EDGES))):
                    rater = UnsignedIndex(raters[edge])
                    is_possible = (distances[rater] == possible_distance) | (distances[rater] == 3)
                    pending_edges[UnsignedIndex(pending_count)] = edge
                    pending_count += is_possible & (similarity_signs[rater] == sign)
                for step in range(-2 * PREFETCH_DISTANCE, pending_count):
                    near_step, far_step = step + PREFETCH_DISTANCE, step + 2 * PREFETCH_DISTANCE
                    if far_step < pending_count and not has_third_hop:
                        prefetch(incoming.indptr, raters[pending_edges[far_step]])
                    if 0 <= near_step < pending_count and distances[raters[pending_edges[near_step]]] == UNVISITED:
                        prefetch_row(incoming.indptr, incoming.indices, raters[pending_edges[near_step]])
                    if step < 0:
                        continue
                    edge, user = pending_edges[step], raters[pending_edges[step]]
                    if distances[user] == UNVISITED:
                        is_reachable = is_three_hops_away(user, incoming, distances)
                        distances[user], visited[visited_count] = 3 if is_reachable else EXCLUDED, user
                        visited_count, tested_count = visited_count + 1, tested_count + 1
                    if distances[user] == 3:
                        candidates[candidate_count], candidate_edges[candidate_count] = user, edge
                        candidate_count += 1
                        if candidate_count >= k and sign == 0:  # the remaining raters tie, and have larger ids
                            break

            if candidate_count:
                for index in _select_nearest(
                    candidates[:candidate_count], k, distances, similarity_signs, similarities
                ):
                    user = candidates[index]
                    output.rating_indices[size] = candidate_edges[index]
                    output.weights[size] = 1 / distances[user] if search.depth else similarities[user]
                    size += 1
            output.indptr[pair + 1] = size
        _clear_buffers(compared_users, visited_count, search.bfs, similarity_signs)


@kernel
def compute_mean_deviations(
    neighbors: Neighbors, k_values: np.ndarray, by_item: Adjacency, user_means: np.ndarray
) -> np.ndarray:
    """Return sum(w (r - mean(v))) / sum(w) over each pair's first k neighbors v, as [pair, k]; NaN if it has none."""
    indptr, rating_indices, weights = neighbors
    deviations = np.empty((len(indptr) - 1, len(k_values)))
    running_means = np.full(len(user_means) + 1, np.nan)
    for pair in range(len(indptr) - 1):
        neighbor_count = indptr[pair + 1] - indptr[pair]
        deviation_sum = weight_sum = 0.0
        for rank in range(neighbor_count):
            edge, weight = rating_indices[indptr[pair] + rank], weights[indptr[pair] + rank]
            deviation_sum += weight * (by_item.values[edge] - user_means[by_item.indices[edge]])
            weight_sum += weight
            running_means[rank + 1] = deviation_sum / weight_sum
        for column, k in enumerate(k_values):
            deviations[pair, column] = running_means[min(k, neighbor_count)]
    return deviations


@kernel
def get_score_unit(rating_range: float) -> float:
    """Return the power of 1000 that scores are rounded in: 1 for a `rating_range` from 0.32 to 316, and 0 for 0."""
    return 1000.0 ** np.floor((np.log10(rating_range) + 0.5) / 3)


@kernel
def round_score(score: float, unit: float) -> float:
    """Round `score` to 9 decimals of `unit`, so that rounding error breaks no tie on any rating scale."""
    return round_to_9_decimals(score / unit) * unit if unit else 0.0


@kernel
def rank_items(
    queries: QueryBatch, search: NeighborSearch, config: KNNConfig, deviations: Adjacency,
    rating_ranges: np.ndarray, has_rated: np.ndarray, fallback_items: np.ndarray,
    item_accumulator: SparseAccumulator, top_items: np.ndarray, top_scores: np.ndarray,
) -> None:  # fmt: skip
    """Write the top-N list of query q, as `KNN` defines it, to row q of `top_items` and `top_scores`.

    `deviations` contains each user's ratings minus their mean, and `fallback_items` the allowed items in fallback
    order. The largest of the neighbors' `rating_ranges` sets the unit in which scores are rounded. In
    `item_accumulator`, the items that are not allowed must have the slot DISCARD_SLOT.
    """
    (distances, visited), similarity_signs, similarities = search.bfs, search.similarity_signs, search.similarities
    slots, touched_items, sums = item_accumulator
    n, item_count, max_neighbor_count = top_items.shape[1], len(slots), config.top_n_neighbor_count
    candidates = np.empty(len(visited), np.int32)
    tie_breaks, scores = np.empty(len(touched_items), np.int32), np.empty(len(touched_items))
    for query_index in range(len(queries.user_indices)):
        compared_users, visited_count = _start_query(queries, query_index, search)
        candidate_count = scanned_count = 0
        for distance in range(1, max(search.depth, 1) + 1):
            if distance > 1 and candidate_count < max_neighbor_count:
                visited_count = expand_frontier(distance, search.trust.outgoing, search.bfs, visited_count)
            for user in visited[scanned_count:visited_count]:
                candidates[UnsignedIndex(candidate_count)] = user
                candidate_count += (distances[UnsignedIndex(user)] == distance) & has_rated[UnsignedIndex(user)]
            scanned_count = visited_count

        slot_count = DISCARD_SLOT
        if not queries.include_rated:
            for item in get_row(queries.ratings, query_index)[0]:
                _, slot_count = get_or_add_slot(UnsignedIndex(item), slots, touched_items, slot_count)
        last_rated_slot = slot_count
        neighbors = candidates[
            _select_nearest(candidates[:candidate_count], max_neighbor_count, distances, similarity_signs, similarities)
        ]
        prefetch_rows(deviations.indptr, deviations.indices, neighbors)
        prefetch_rows(deviations.indptr, deviations.values, neighbors)
        rating_range = 0.0
        for index, user in enumerate(neighbors):
            rating_range = max(rating_range, rating_ranges[user])
            prefetch_elements(slots, get_row(deviations, neighbors[(index + 1) % len(neighbors)])[0])
            weight = 1 / distances[user] if search.depth else similarities[user]
            for edge in range(UnsignedIndex(deviations.indptr[user]), UnsignedIndex(deviations.indptr[user + 1])):
                rated_item = UnsignedIndex(deviations.indices[edge])
                slot, slot_count = get_or_add_slot(rated_item, slots, touched_items, slot_count)
                if sums[slot, 0] < search.k:
                    sums[slot, 0] += 1
                    sums[slot, 1] += weight
                    sums[slot, 2] += weight * deviations.values[edge]
        _clear_buffers(compared_users, visited_count, search.bfs, similarity_signs)

        size = 0
        for rank, item in enumerate(fallback_items):
            if size == n:
                break
            tie_breaks[size], scores[size] = item_count + rank, 0  # after any scored item that ties
            size += slots[item] == 0
        unit = get_score_unit(rating_range)
        for used_slot in range(DISCARD_SLOT + 1, slot_count + 1):
            tie_breaks[size] = touched_items[used_slot]
            scores[size] = round_score(sums[used_slot, 2] / (sums[used_slot, 1] + config.score_shrinkage), unit)
            size += used_slot > last_rated_slot
            slots[touched_items[used_slot]] = sums[used_slot, 0] = sums[used_slot, 1] = sums[used_slot, 2] = 0
        for rank, index in enumerate(select_top_k(tie_breaks[:size], scores[:size], n)):
            item = tie_breaks[index]
            top_items[query_index, rank] = item if item < item_count else fallback_items[item - item_count]
            top_scores[query_index, rank] = scores[index]
