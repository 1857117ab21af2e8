"""Top-k selection."""

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.runtime.jit import UnsignedIndex, kernel


@kernel
def _filter_top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return indices that include the `k` highest scores: those that reach the lowest maximum of `k` groups."""
    maxima = scores[:k].copy()
    for start in range(k, len(scores) - k + 1, k):
        for group in range(UnsignedIndex(k)):  # SIMD instructions
            score = scores[UnsignedIndex(start) + group]
            maxima[group] = score if score > maxima[group] else maxima[group]
    threshold = maxima[0]
    for maximum in maxima:
        threshold = min(threshold, maximum)
    indices, size = np.empty(len(scores), np.uint32), UnsignedIndex(0)
    for index in range(UnsignedIndex(len(scores))):
        indices[size] = index
        size += UnsignedIndex(not scores[index] < threshold)
    return indices[:size]


@kernel
def _bucket_sort_top_k(scores: np.ndarray, k: int) -> np.ndarray:
    """Return indices that include the `k` highest scores, approximately sorted by a counting sort into buckets."""
    indices = _filter_top_k(scores, k)
    filtered = np.empty(len(indices))
    for position, index in enumerate(indices):
        filtered[position] = scores[index]
    low, high = np.inf, -np.inf
    for score in filtered:
        low, high = score if score < low else low, score if score > high else high
    last_bucket = min(len(filtered), 8 * k)
    scale = last_bucket / (high - low)
    buckets, order = np.empty(len(filtered), np.uint32), np.empty(len(filtered), np.uint32)
    bucket_starts = np.zeros(last_bucket + 2, np.uint32)
    for index, score in enumerate(filtered):
        offset = (high - score) * scale
        buckets[index] = offset if 0 <= offset < last_bucket else last_bucket  # NaN, if all scores are equal
        bucket_starts[buckets[index] + 1] += 1
    selected_count = 0
    for bucket in range(last_bucket + 1):
        bucket_starts[bucket + 1] += bucket_starts[bucket]
        if bucket_starts[bucket] < k:
            selected_count = bucket_starts[bucket + 1]
    for index in range(len(buckets)):
        order[bucket_starts[buckets[index]]] = indices[index]
        bucket_starts[buckets[index]] += 1
    return order[:selected_count]


@kernel
def select_top_k(tie_breaks: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    """Return the indices of the `k` highest scores, by descending score and then by ascending `tie_breaks`."""
    k = min(k, len(tie_breaks))
    top_indices, top_scores = np.empty(k + 1, np.int64), np.empty(k + 1)
    is_presorted = len(tie_breaks) > 12 and k > 0  # insertion sort alone is fast only on few scores
    order = _bucket_sort_top_k(scores, k) if is_presorted else np.empty(0, np.uint32)
    size = 0
    for step in range(len(order) if is_presorted else len(tie_breaks)):
        index = order[step] if is_presorted else step
        score, slot = scores[index], size
        while slot > 0 and (
            top_scores[slot - 1] < score
            or (top_scores[slot - 1] == score and tie_breaks[top_indices[slot - 1]] > tie_breaks[index])
        ):
            top_scores[slot], top_indices[slot] = top_scores[slot - 1], top_indices[slot - 1]
            slot -= 1
        top_scores[slot], top_indices[slot] = score, index
        size = min(size + 1, k)
    return top_indices[:k]


@kernel
def _select_top_k_per_row(indptr: np.ndarray, tie_breaks: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    selected, size = np.empty(len(scores), np.int64), 0
    for row in range(len(indptr) - 1):
        start, end = indptr[row], indptr[row + 1]
        for index in select_top_k(tie_breaks[start:end], scores[start:end], k):
            selected[size] = start + index
            size += 1
    return selected[:size]


def select_top_k_per_row(scores: Adjacency, k: int) -> np.ndarray:
    """Return the positions of each row's `k` best edges, by descending value and then by ascending column."""
    columns, values = scores.indices.astype(np.int32, copy=False), scores.values.astype(float, copy=False)
    return _select_top_k_per_row(scores.indptr, columns, values, k)


def select_top_k_per_query(columns: dict[str, np.ndarray], k: int) -> dict[str, np.ndarray]:
    """Keep the `k` best rows of each "query_index", sorted by descending "score" and then by ascending "target"."""
    order = np.argsort(columns["query_index"], kind="stable")
    indptr = np.append(0, np.cumsum(np.bincount(columns["query_index"])))
    selected = order[select_top_k_per_row(Adjacency(indptr, columns["target"][order], columns["score"][order]), k)]
    return {name: column[selected] for name, column in columns.items()}
