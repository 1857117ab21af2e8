"""Encodes who is behind each published item as the `contributors` property of its RECOMMENDED edge.

The value is the number of all contributors, and then the contribution and id of the largest: `43|+0.21 bob|-0.08 7`.
One string is written faster than two lists, and can hold ids of both types. macros/contributors.j2 decodes it.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from trustgraph.data.ids import UNKNOWN, IdMap, Ids
from trustgraph.models.algorithms.top_contributors import TopContributors
from trustgraph.models.base import RatingModel

STORED_CONTRIBUTOR_COUNT = 5


def recommend_with_contributors(
    model: RatingModel, users: Ids | None, n: int, among: Ids | None = None
) -> Iterator[pd.DataFrame]:
    """Yield the blocks of `recommend` with the column `contributors`: None if `model` cannot explain a rating."""
    for columns in model.recommend_with_contributors(users, n, STORED_CONTRIBUTOR_COUNT, among):
        top = {name: columns.pop(name) for name in TopContributors._fields if name in columns}
        contributors = (
            _encode_contributors(model.data.user_ids, TopContributors(**top), columns["support"]) if top else None
        )
        frame = pd.DataFrame(columns)
        yield frame.assign(contributors=pd.Series(contributors, frame.index, object) if top else None)


def _encode_contributors(user_ids: IdMap, top: TopContributors, total_counts: np.ndarray) -> list[str]:
    is_filled = top.users != UNKNOWN
    id_indices, distinct_users = pd.factorize(top.users[is_filled])
    ids = [str(each).replace("%", "%25").replace("|", "%7C") for each in user_ids.ids[distinct_users]]
    parts = np.full((*is_filled.shape, 2), "", object)
    parts[is_filled, 0] = _format_contributions(top.contributions[is_filled])
    parts[is_filled, 1] = np.array(ids, object)[id_indices]
    rows = parts.reshape(len(parts), 2 * STORED_CONTRIBUTOR_COUNT).tolist()
    return [f"{count}{''.join(row)}" for count, row in zip(total_counts.tolist(), rows, strict=True)]


def _format_contributions(contributions: np.ndarray) -> np.ndarray:
    """Format each with three significant digits. Formatting is slow, so equal results share one call."""
    units = 10.0 ** (np.floor(np.log10(np.maximum(np.abs(contributions), 1e-300))) - 2)
    indices, distinct_values = pd.factorize(np.round(contributions / units) * units, use_na_sentinel=False)
    return np.array([f"|{value:+.3g} " for value in distinct_values.tolist()], object)[indices]
