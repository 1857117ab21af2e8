"""The most similar users of a user, and the most similar items of an item: one search on transposed matrices."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.edges import Adjacency
from trustgraph.data.ids import IdMap, Ids, to_id_array
from trustgraph.models.algorithms.csr import build_unit_adjacency
from trustgraph.models.algorithms.item_cosine import ItemCosine
from trustgraph.models.algorithms.similarity import compute_pearson, shrink_similarity
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.runtime.buffers import SparseAccumulator
from trustgraph.models.runtime.parallel import map_blocks, split_into_blocks
from trustgraph.settings import validate_list_length


class RatingMatrix(NamedTuple):
    """The ratings, with either users or items as the rows."""

    entity_name: str  # "user" or "item"
    row_ids: IdMap
    by_row: Adjacency
    by_column: Adjacency
    is_likes: bool
    cosine: ItemCosine | None = None  # fills lists that are too short


def find_similar(matrix: RatingMatrix, ids: Ids | None, n: int) -> pd.DataFrame:
    """Return the `n` rows of positive similarity and highest `shrink_similarity` for each of `ids`.

    Pearson similarity is undefined on likes, so they use the cosine: shared count / sqrt(product of the degrees).
    """
    n = min(validate_list_length(n), len(matrix.row_ids))
    if ids is None:
        rows = np.arange(len(matrix.row_ids), dtype=np.int32)
    else:
        rows = matrix.row_ids.get_indices(pd.unique(to_id_array(ids, f"{matrix.entity_name}s")))
    rows = rows[rows >= 0]
    frames = map_blocks(_find_similar_in_block, (matrix, n), [rows[block] for block in split_into_blocks(len(rows))])
    return pd.concat(frames, ignore_index=True)


def _find_similar_in_block(context: tuple[RatingMatrix, int], rows: np.ndarray) -> pd.DataFrame:
    matrix, n = context
    accumulator, degrees = SparseAccumulator.allocate(len(matrix.row_ids)), matrix.by_row.degrees
    empty = np.empty(0, np.int32)
    rankings: list[tuple] = [(empty,) * 5]
    short_lists = []
    for row in rows:
        _, columns, values = matrix.by_row.take_rows(np.array([row]))
        if matrix.is_likes:
            others, shared_counts = np.unique(matrix.by_column.take_rows(columns).indices, return_counts=True)
            similarities = (others != row) * shared_counts / np.sqrt(degrees[row] * degrees[others])
        else:
            others, similarities, shared_counts = compute_pearson(
                columns, values, row, empty, matrix.by_column, accumulator
            )
        top = select_top_k(others, shrink_similarity(similarities, shared_counts), n)
        top = top[similarities[top] > 0]
        ranks = np.arange(1, len(top) + 1)
        rankings.append((np.full(len(top), row), others[top], ranks, similarities[top], shared_counts[top]))
        if matrix.cosine and len(top) < n and matrix.cosine.is_described[row]:
            short_lists.append((row, len(top), np.union1d(others, row)))
    if matrix.cosine and short_lists:
        rankings.append(_fill_short_lists(matrix.cosine, short_lists, n))
    sources, targets, *statistics = map(np.concatenate, zip(*rankings, strict=True))
    id_columns = {matrix.entity_name: matrix.row_ids.ids[sources], "similar": matrix.row_ids.ids[targets]}
    frame = pd.DataFrame(id_columns | dict(zip(("rank", "similarity", "shared"), statistics, strict=True)))
    return frame.take(np.argsort(pd.Index(rows).get_indexer(sources), kind="stable"))


def _fill_short_lists(cosine: ItemCosine, short_lists: list[tuple], n: int) -> tuple[np.ndarray, ...]:
    """Return further entries for each (item, list length, items already compared).

    An entry of similarity 0 is added only to a list that would otherwise be empty.
    """
    item_list, length_list, compared = zip(*short_lists, strict=True)
    items, lengths = np.array(item_list), np.array(length_list)
    indptr = np.cumsum([0, *map(len, compared)])
    top = cosine.find_top_items(items, build_unit_adjacency(indptr, np.concatenate(compared).astype(np.int32)), n)
    query_indices, scores = top["query_index"], top["score"]
    first_rows = np.searchsorted(query_indices, query_indices)
    ranks = lengths[query_indices] + 1 + np.arange(len(scores)) - first_rows
    is_kept = (ranks <= n) & ((scores > 0) | ((lengths[query_indices] == 0) & (scores[first_rows] == 0)))
    return tuple(column[is_kept] for column in (items[query_indices], top["target"], ranks, scores, top["shared"]))
