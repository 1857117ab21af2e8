"""Compares one user's edges in the graph with those in a model, at a fraction of the cost of building a Dataset."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from trustgraph.data.ids import Id, to_id_array
from trustgraph.errors import InputError
from trustgraph.models.base import Model
from trustgraph.models.query import QueryBatch
from trustgraph.store.snapshot import LinkKind, parse_times

_are_equal = partial(np.array_equal, equal_nan=True)

Columns = Mapping[str, list[Any]]  # as `internal/pull_user_edges` returns them


def are_edges_unchanged(model: Model, user: Id, ratings: Columns, links: Columns) -> bool:
    """Return whether `model` has exactly these edges of `user`. Parallel or invalid edges count as a change."""
    data, time_fields = model.data, model._time_fields
    user_indices = data.user_ids.get_indices(to_id_array(user))
    batch = QueryBatch.from_dataset(data, user_indices).with_times(time_fields, data)
    if not set(map(type, ratings["values"] + links["values"])) <= {int, float}:
        return False
    try:
        items = data.item_ids.get_indices(to_id_array(ratings["targets"]))
        sources, targets = (data.user_ids.get_indices(to_id_array(links[end])) for end in ("sources", "targets"))
    except InputError:
        return False
    weights = np.array(links["values"], float)
    if len(items) != len(ratings["values"]) or not len(sources) == len(targets) == len(weights):  # an id is missing
        return False
    weights[np.isnan(weights)] = 1
    weights = np.where(np.array(links["kinds"], int) == LinkKind.DISTRUST, -np.abs(weights), weights.clip(0))
    is_outgoing = sources == user_indices[0]
    for field, columns, others, values, positions in (
        ("ratings", ratings, items, np.array(ratings["values"], float), np.arange(len(items))),
        ("trusts", links, targets, weights, np.flatnonzero(is_outgoing)),
        ("trusted_by", links, sources, weights, np.flatnonzero(~is_outgoing)),
    ):
        adjacency, order = getattr(batch, field), positions[np.argsort(others[positions])]
        if not (_are_equal(others[order], adjacency.indices) and _are_equal(values[order], adjacency.values)):
            return False
        if field in time_fields and not _are_equal(parse_times(columns["times"])[order], getattr(batch.times, field)):
            return False
    return True
