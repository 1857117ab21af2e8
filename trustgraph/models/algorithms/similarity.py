"""Pearson similarity between users, computed one user at a time so that no users x users array is allocated."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from trustgraph.data import limits
from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges
from trustgraph.errors import InputError
from trustgraph.models.algorithms.csr import get_degrees
from trustgraph.models.algorithms.simd import add_to_row
from trustgraph.models.algorithms.top_k import select_top_k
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
from trustgraph.models.runtime.parallel import map_blocks, split_into_blocks
from trustgraph.models.runtime.prefetch import prefetch_elements, prefetch_rows

MAX_RATER_COUNT = 2500  # whoever rated an item with more raters is compared with a bounded number of co-raters
CORATERS_PER_RATING, MIN_CORATER_COUNT, MAX_CORATER_COUNT = 16, 500, 2500
MAX_FILTER_SIZE, FILTER_BATCH_SIZE = 1 << 15, 512
SHRINKAGE = 10  # the number of shared items at which `shrink_similarity` halves a similarity
VARIANCE_TOLERANCE = 1e-12  # relative to the sum of squares
PAIR_COUNT_SAMPLE_SIZE = 200  # users from whom the number of similar pairs is estimated


class SimilarEdges(NamedTuple):
    """Pairs of user indices with a defined similarity, sorted by source and then by target."""

    source: np.ndarray  # int32
    target: np.ndarray  # int32
    similarity: np.ndarray  # float64
    shared: np.ndarray  # int32: the number of items that both rated
    best: np.ndarray  # bool: whether the target is one of the source's `max_similar` most similar users

    @property
    def edges(self) -> Edges:
        """The pairs, with their similarity as the value."""
        return Edges(self.source, self.target, self.similarity)


@kernel
def _accumulate_moments(sums: np.ndarray, slot: UnsignedIndex, x: float, y: float) -> None:
    add_to_row(sums, slot, (1.0, x, x * x, y, y * y, x * y))


@kernel
def _accumulate_known_raters(
    starts: np.ndarray, ends: np.ndarray, ratings: np.ndarray, origin: float, by_item: Adjacency,
    accumulator: SparseAccumulator, slot_count: int,
) -> None:  # fmt: skip
    """Accumulate the edges `starts[i]:ends[i]` of `by_item` with `ratings[i]`, for the raters who have a slot."""
    (_, raters, rater_values), (slots, touched_users, sums) = by_item, accumulator
    # Most raters have no slot. A hash filter that fits the L1 cache rejects them faster than `slots` would.
    filter_size = 64
    while filter_size < min(64 * slot_count, len(slots), MAX_FILTER_SIZE):
        filter_size *= 2
    may_have_slot, mask = np.zeros(filter_size, np.uint8), UnsignedIndex(filter_size - 1)
    for user in touched_users[1 : slot_count + 1]:
        may_have_slot[UnsignedIndex(user) & mask] = 1
    matched_edges = np.empty(FILTER_BATCH_SIZE, UnsignedIndex)
    for index, rating in enumerate(ratings):
        x, start, end = rating - origin, starts[index], ends[index]
        if end - start > 4 * BINARY_SEARCH_COST * slot_count:  # the filter is faster than an ordinary scan
            for used_slot in range(1, slot_count + 1):
                offset = binary_search(touched_users[used_slot], raters[start:end])
                if offset >= 0:
                    _accumulate_moments(sums, UnsignedIndex(used_slot), x, rater_values[start + offset] - origin)
            continue
        for batch_start in range(start, end, FILTER_BATCH_SIZE):
            match_count = UnsignedIndex(0)
            for edge in range(UnsignedIndex(batch_start), UnsignedIndex(min(end, batch_start + FILTER_BATCH_SIZE))):
                matched_edges[match_count] = edge
                match_count += may_have_slot[UnsignedIndex(raters[edge]) & mask]
            for edge in matched_edges[:match_count]:  # a false positive goes to slot 0, which is never read
                slot = UnsignedIndex(slots[UnsignedIndex(raters[edge])])
                _accumulate_moments(sums, slot, x, rater_values[edge] - origin)


@kernel
def compute_pearson(
    items: np.ndarray,
    ratings: np.ndarray,
    query_user: int,
    linked_users: np.ndarray,
    by_item: Adjacency,
    accumulator: SparseAccumulator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (users, similarities, shared item counts) for all users but `query_user` with a defined similarity.

    Over the n items that both users rated, with ratings x and y:

        vx = n sum(x x) - sum(x) sum(x),  and vy likewise
        similarity = (n sum(x y) - sum(x) sum(y)) / sqrt(vx vy),  rounded to 9 decimals

    It is undefined unless n >= 2, vx > 1e-12 n sum(x x) and vy > 1e-12 n sum(y y). One rating is first subtracted
    from all of them, which changes no similarity and avoids cancellation on a scale far from zero.

    If one of `items` has more than MAX_RATER_COUNT raters, only `linked_users` and the first other co-raters are
    compared, starting from the rarest item: CORATERS_PER_RATING for each of `items`, but from MIN_CORATER_COUNT to
    MAX_CORATER_COUNT. Their similarities are still exact.
    """
    item_indptr, raters, rater_values = by_item
    slots, touched_users, sums = accumulator
    if len(items) < 2 or ratings.min() == ratings.max():
        return np.empty(0, np.int32), np.empty(0), np.empty(0, np.int32)
    starts, ends = np.empty(len(items), np.int64), np.empty(len(items), np.int64)
    negated_rater_counts, most_rated = np.empty(len(items)), 0
    for index, item in enumerate(items):
        starts[index], ends[index] = item_indptr[item], item_indptr[item + 1]
        negated_rater_counts[index] = starts[index] - ends[index]
        if negated_rater_counts[index] < negated_rater_counts[most_rated]:
            most_rated = index
    is_bounded = -negated_rater_counts[most_rated] > MAX_RATER_COUNT
    slot_count, max_slot_count, order = 0, len(touched_users), np.arange(len(items))
    if is_bounded:
        corater_count = min(max(CORATERS_PER_RATING * len(items), MIN_CORATER_COUNT), MAX_CORATER_COUNT)
        max_slot_count = corater_count + len(linked_users)
        order = select_top_k(items, negated_rater_counts, len(items))
        for user in linked_users:
            _, slot_count = get_or_add_slot(UnsignedIndex(user), slots, touched_users, slot_count)

    prefetch_rows(item_indptr, raters, items)
    prefetch_rows(item_indptr, rater_values, items)
    origin = ratings[0]
    for rating_index in order:
        x, start, end = ratings[rating_index] - origin, starts[rating_index], ends[rating_index]
        # A similarity needs two different ratings, so the items of any one rating need not add co-raters.
        if ratings[rating_index] == ratings[most_rated] and end - start > (MAX_RATER_COUNT if is_bounded else 0):
            continue
        while start < end and slot_count < max_slot_count:
            prefetch_elements(slots, raters[start : min(end, start + 256)])
            stop = min(end, start + max_slot_count - slot_count)
            for edge in range(UnsignedIndex(start), UnsignedIndex(stop)):
                slot, slot_count = get_or_add_slot(UnsignedIndex(raters[edge]), slots, touched_users, slot_count)
                _accumulate_moments(sums, slot, x, rater_values[edge] - origin)
            start = stop
        starts[rating_index] = start
    _accumulate_known_raters(starts, ends, ratings, origin, by_item, accumulator, slot_count)

    # Most co-raters share a single item, so they are filtered out before any division.
    users, shared_counts = np.empty(slot_count, np.int32), np.empty(slot_count, np.int32)
    similarities = np.empty(slot_count)
    candidate_count = defined_count = 0
    for used_slot in range(1, slot_count + 1):
        users[UnsignedIndex(candidate_count)] = used_slot  # slots for now, overwritten with users below
        candidate_count += sums[used_slot, 0] >= 2
        slots[UnsignedIndex(touched_users[used_slot])] = 0
    for index in range(candidate_count):
        slot = UnsignedIndex(users[index])
        n, sx, sxx = sums[slot, 0], sums[slot, 1], sums[slot, 2]
        sy, syy, sxy = sums[slot, 3], sums[slot, 4], sums[slot, 5]
        vx, vy = n * sxx - sx * sx, n * syy - sy * sy
        users[defined_count], shared_counts[defined_count] = touched_users[slot], n
        similarities[defined_count] = round_to_9_decimals((n * sxy - sx * sy) / np.sqrt(vx * vy))
        is_defined = (vx > VARIANCE_TOLERANCE * n * sxx) & (vy > VARIANCE_TOLERANCE * n * syy)
        defined_count += is_defined & (touched_users[slot] != query_user)
    sums[: slot_count + 1].fill(0)
    return users[:defined_count], similarities[:defined_count], shared_counts[:defined_count]


@register_jitable  # plain NumPy when called from Python, and compiled when called from a kernel
def shrink_similarity(similarity: Any, shared_count: Any) -> Any:
    """Return the ranking key of "most similar", for scalars or arrays."""
    return similarity * shared_count / (shared_count + SHRINKAGE)


@kernel
def _select_similar_users(
    query_users: np.ndarray, ratings: Adjacency, links: Adjacency, by_item: Adjacency, max_similar: int,
    accumulator: SparseAccumulator, output: SimilarEdges,
) -> int:  # fmt: skip
    """Write each query's most similar users and its trusted users to `output`. Return the number of edges."""
    is_trusted = np.zeros(len(accumulator.slots), np.bool_)
    size = 0
    for query_index, query_user in enumerate(query_users):
        items, values = get_row(ratings, query_index)
        linked_users, link_weights = get_row(links, query_index)
        users, similarities, shared_counts = compute_pearson(
            items, values, query_user, linked_users, by_item, accumulator
        )
        scores = np.empty(len(users))
        for index in range(len(users)):
            scores[index] = shrink_similarity(similarities[index], shared_counts[index])
        cutoff_score, cutoff_user = 0.0, -1
        if len(users) > max_similar:
            cutoff_index = select_top_k(users, scores, max_similar)[-1]
            if scores[cutoff_index] > 0:
                cutoff_score, cutoff_user = scores[cutoff_index], users[cutoff_index]
        for link, user in enumerate(linked_users):
            is_trusted[user] = link_weights[link] >= 0
        for index, user in enumerate(users):
            is_best = scores[index] > cutoff_score or (scores[index] == cutoff_score and user <= cutoff_user)
            if is_best or is_trusted[user]:
                output.source[size], output.target[size], output.best[size] = query_index, user, is_best
                output.similarity[size], output.shared[size] = similarities[index], shared_counts[index]
                size += 1
        for user in linked_users:
            is_trusted[user] = False
    return size


def compute_query_similarities(queries: QueryBatch, data: Dataset, max_similar: int | None) -> SimilarEdges:
    """Return the same as `compute_similar_edges`, with query indices as the sources."""
    user_count, by_item = len(data.user_ids), data.by_item
    max_similar = min(max_similar or user_count, user_count)
    corating_count = int(get_degrees(by_item, queries.ratings.indices).sum())
    capacity = min(max_similar * len(queries.user_indices), corating_count // 2) + len(queries.trusts.indices)
    output = SimilarEdges(*(np.empty(capacity, dtype) for dtype in (np.int32, np.int32, float, np.int32, bool)))
    with acquire_buffer(SparseAccumulator.allocate, user_count) as accumulator:
        size = _select_similar_users(
            queries.user_indices, queries.ratings, queries.trusts, by_item, max_similar, accumulator, output
        )
    order = np.argsort(output.edges[:size].pairs)
    return SimilarEdges(*(column[order] for column in output))


def _compute_block_similarities(context: tuple[Dataset, int | None], block: slice) -> SimilarEdges:
    data, max_similar = context
    users = np.arange(block.start, block.stop, dtype=np.int32)
    similar = compute_query_similarities(QueryBatch.from_outgoing_edges(data, users), data, max_similar)
    return similar._replace(source=users[similar.source])


def validate_similar_pair_count(data: Dataset, max_similar: int | None) -> None:
    """Raise InputError if a sample of users shows that the similar pairs would exceed the limit on derived edges."""
    user_count = len(data.user_ids)
    max_per_user = max_similar or user_count
    if (
        max_per_user > limits.DERIVED_EDGE_ALLOWANCE_PER_USER
        and user_count * max_per_user > limits.MAX_DERIVED_EDGE_COUNT
    ):
        users = np.linspace(0, user_count - 1, PAIR_COUNT_SAMPLE_SIZE).astype(np.int32)
        sample = compute_query_similarities(QueryBatch.from_outgoing_edges(data, users), data, max_similar)
        pair_count = len(sample.source) * user_count // len(users)
        if pair_count > limits.MAX_DERIVED_EDGE_COUNT:
            raise InputError(
                f"max_similar={max_similar} would keep about {pair_count:,} similar pairs, and the limit is "
                f"{limits.MAX_DERIVED_EDGE_COUNT:,}. Choose a smaller max_similar."
            )


def compute_similar_edges(data: Dataset, max_similar: int | None) -> SimilarEdges:
    """Return each user's `max_similar` most similar users, and every stated trust link with a defined similarity.

    The most similar users have a positive similarity and the highest `shrink_similarity`, which is not rounded.
    Ties go to the smaller id, and links do not affect the selection. None selects all positive similarities.
    """
    validate_similar_pair_count(data.as_stated(), max_similar)
    blocks = split_into_blocks(len(data.user_ids))
    results = map_blocks(_compute_block_similarities, (data.as_stated(), max_similar), blocks, "Computing similarities")
    return SimilarEdges(*map(np.concatenate, zip(*results, strict=True)))
