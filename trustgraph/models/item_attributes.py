"""Item attributes as sparse TF-IDF vectors. A token is one column's category, tag, word or range of numbers."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges, expand_ranges, pack_pair_keys, unpack_pair_keys
from trustgraph.data.ids import sort_unique

MAX_TOKENS_PER_CELL = 24
MAX_TOKENS_PER_ITEM = 64
MAX_TEXT_LENGTH = 400  # characters of a cell that are read
MAX_EXACT_NUMBER_COUNT = 100  # a column with more distinct numbers is divided into quantiles
QUANTILE_COUNTS = (4, 16)  # a number gets one token for each, so that closer numbers share more
MAX_CATEGORY_FRACTION = 0.5  # with more distinct tags per cell than this, a column is text and is split into words

_TAG_SEPARATOR = re.compile(r"[|,;]")
_WORD = re.compile(r"\w{2,}")


def encode_item_attributes(data: Dataset) -> Adjacency:
    """Return the items x tokens matrix, with rows of length 1 or 0. Each column of `data.items` has equal weight.

    A token of only one item, such as an identifier, or of all items, distinguishes nothing and is dropped.
    """
    item_count, parts, token_count = len(data.item_ids), [Edges.empty()], 0
    if data.items is None:
        return Adjacency.empty(item_count)
    item_indices = data.item_ids.get_indices(data.items["id"].to_numpy())
    table = data.items.set_axis(item_indices).loc[item_indices >= 0].sort_index()
    for name in sorted(table.columns.drop("id"), key=str):
        items, tokens = _tokenize_column(table[name])
        keys = sort_unique(pack_pair_keys(items, tokens))
        items, tokens = unpack_pair_keys(keys)
        frequencies = np.bincount(tokens)[tokens]
        edges = Edges(items, tokens, np.log1p(item_count / frequencies))[(frequencies > 1) & (frequencies < item_count)]
        used_tokens, tokens = np.unique(edges.target, return_inverse=True)
        parts.append(Edges(edges.source, (tokens + token_count).astype(np.int32), _normalize(edges)))
        token_count += len(used_tokens)
    edges = Edges.concatenate(*parts)
    edges = edges[np.lexsort((-edges.value, edges.source))]
    edges = edges[expand_ranges(np.bincount(edges.source))[1] < MAX_TOKENS_PER_ITEM]
    return Edges(edges.source, edges.target, _normalize(edges)).to_adjacency(item_count)


def count_tokens(attributes: Adjacency) -> int:
    """Return the number of columns of the result of `encode_item_attributes`."""
    return int(attributes.indices.max(initial=-1)) + 1


def _normalize(edges: Edges) -> np.ndarray:
    return edges.value / np.sqrt(np.bincount(edges.source, edges.value**2))[edges.source]


def _tokenize_column(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return the item index and the token index of each token in `cells`, which is indexed by item."""
    values = [
        (item, value) for item, cell in zip(cells.index, cells.tolist(), strict=True) for value in _iter_values(cell)
    ]
    numbers = np.array([pair for pair in values if not isinstance(pair[1], str)], float).reshape(-1, 2)
    texts = [(item, value) for item, value in values if isinstance(value, str)]

    pairs: list[tuple[Any, Any]] = [
        (item, tag.strip())
        for item, text in texts
        for tag in _TAG_SEPARATOR.split(text)[:MAX_TOKENS_PER_CELL]
        if tag.strip()
    ]
    if len({tag for _, tag in pairs}) > MAX_CATEGORY_FRACTION * len(texts):
        pairs = [(item, word) for item, text in texts for word in _WORD.findall(text)[:MAX_TOKENS_PER_CELL] or [text]]
    number_items, numbers = numbers[:, 0].astype(int).tolist(), numbers[:, 1]
    sorted_numbers, distinct_count = np.sort(numbers), len(sort_unique(numbers))
    if distinct_count <= MAX_EXACT_NUMBER_COUNT:  # they may be category codes
        pairs += zip(number_items, numbers.tolist(), strict=True)
    if distinct_count > MAX_EXACT_NUMBER_COUNT or distinct_count > MAX_CATEGORY_FRACTION * len(numbers):
        for count in QUANTILE_COUNTS:
            quantiles = sorted_numbers.searchsorted(numbers) * count // len(numbers)
            pairs += [
                (item, (count, quantile)) for item, quantile in zip(number_items, quantiles.tolist(), strict=True)
            ]
    token_indices: dict[Any, int] = {}
    tokens = [token_indices.setdefault(token, len(token_indices)) for _, token in pairs]
    return np.array([item for item, _ in pairs], np.int32), np.array(tokens, np.int32)


def _iter_values(cell: Any) -> Iterator[str | float]:
    """Yield a cell's values as lowercase text or finite numbers. A date is its day number."""
    for value in islice(cell, MAX_TOKENS_PER_CELL) if isinstance(cell, list | tuple | np.ndarray) else (cell,):
        if isinstance(value, str):
            yield value[:MAX_TEXT_LENGTH].casefold()
        elif isinstance(value, Real | np.bool_):
            if abs(float(value)) < np.inf:
                yield float(value)
        elif isinstance(value, date) and value is not pd.NaT:
            yield value.toordinal()
